import os

import pytest
from review.helpers import PASSWORD, connect_database, extract_database, for_each_format, sign_in_admin

from leadline import OutputError, SettingError, review
from leadline.review.landings.models.tickets import Ticket


def test_backup_copy_is_usable_and_private(simulation, tmp_path):
    copy_path = tmp_path / "copies" / "review.sqlite3"
    review.backup(copy_path, database=simulation.database)
    review.add_user("admin", PASSWORD, database=copy_path)
    with connect_database(copy_path):
        assert Ticket.objects.filter(was_flagged=True).count() == simulation.scored.summary["flagged"]
        assert sign_in_admin().get("/?status=withdrawn").text.count("data-row") == 2
    if os.name == "posix":
        assert {path.stat().st_mode & 0o777 for path in (copy_path, copy_path.with_name("review.key"))} == {0o600}


def test_backup_existing_output_or_missing_database_raises(simulation, write, tmp_path):
    with pytest.raises(OutputError, match="already exists"):
        review.backup(write("content"), database=simulation.database)
    with pytest.raises(SettingError, match="no such database"):
        review.backup(tmp_path / "other", database=tmp_path / "none.sqlite3")


@for_each_format
def test_backup_released_format_is_not_migrated(format_directory, tmp_path):
    original_content = (path := extract_database(format_directory, tmp_path)).read_bytes()
    review.backup(tmp_path / "copy", database=path)
    assert path.read_bytes() == original_content
