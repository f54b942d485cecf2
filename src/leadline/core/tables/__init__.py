"""Reading and writing of tables in all supported formats."""

from leadline.core.tables.raw_table import RawTable, TableSource, open_table
from leadline.core.tables.reader import Table, convert_table, read_table
from leadline.core.tables.row_filter import ROW
from leadline.core.tables.schema import Column, Schema, normalise_header
from leadline.core.tables.writer import get_output_format, write_table

__all__ = ["ROW", "Column", "RawTable", "Schema", "Table", "TableSource"]
__all__ += ["convert_table", "get_output_format", "normalise_header", "open_table", "read_table", "write_table"]
