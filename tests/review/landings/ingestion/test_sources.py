import polars as pl
import pytest
import sqlalchemy

from leadline import InputError


def test_inbox_empty_table_and_other_files_are_skipped_with_notes(run_job, ticket_lines, inbox):
    ticket_lines.clear().write_csv(inbox / "empty.csv")
    for file_name in ("~$open.xlsx", "cover.pdf"):
        (inbox / file_name).write_bytes(b"\0")
    output = str(run_job())
    assert "lists no tickets" in output and "cover.pdf" in output and "Stored 0 new tickets" in output


def test_execute_ticket_query_rows_are_imported_once(create_database, run_job, ticket_lines):
    lines = ticket_lines.head(8).with_columns(FISH_TICKET_ID="Q" + pl.col("FISH_TICKET_ID"))
    address = create_database()
    source = address.replace("postgresql:", "postgresql+psycopg:") if "://" in address else f"sqlite:///{address}"
    sql_types = {"LANDING_DATE": "DATE", "LANDED_WEIGHT_LBS": "NUMERIC", "DEALER_ID": "INTEGER"}
    columns = ", ".join(f"{name} {sql_types.get(name, 'TEXT')}" for name in lines.columns)
    with sqlalchemy.create_engine(source, poolclass=sqlalchemy.NullPool).begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE ft ({columns})")
        connection.exec_driver_sql(f"INSERT INTO ft VALUES {', '.join(map(str, lines.rows()))}")
    options, query = {"source": source, "tickets": ()}, "SELECT * FROM ft WHERE FISH_TICKET_ID LIKE 'Q%'"
    assert run_job(query=query, **options).counts["new"] == lines["FISH_TICKET_ID"].n_unique()
    assert not run_job(query=query, **options).changed and not run_job(query=f"{query} AND 0 = 1", **options).changed
    with pytest.raises(InputError, match=r"the query failed.*other"):
        run_job(query="SELECT * FROM other", **options)
