import os
import stat

import polars as pl
import pytest
from kill_injection import call_unprivileged, requires_posix

from leadline import fleets
from leadline.core.io.atomic import stage_directory
from leadline.core.tables import write_table

pytestmark = [requires_posix, pytest.mark.usefixtures("default_umask")]


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def write_files(directory, names):
    with stage_directory(directory) as staging_directory:
        for name in names:
            (staging_directory / name).write_text("new")


def test_stage_directory_new_outputs_and_parents_are_private(tmp_path):
    tmp_path.chmod(0o755)
    with stage_directory(tmp_path / "a" / "b") as staging_directory:
        write_table(pl.DataFrame({"id": [1]}), staging_directory / "c" / "nested.csv")
        assert get_mode(staging_directory.parent) == 0o700
    modes = {path.name: get_mode(path) for path in tmp_path.rglob("*")}
    assert modes == {"a": 0o700, "b": 0o700, "c": 0o700, "nested.csv": 0o600} and get_mode(tmp_path) == 0o755


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o444])
@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_stage_directory_replaced_file_keeps_mode_and_owners_but_not_time(tmp_path, mode, names):
    (path := tmp_path / "a").write_text("old")
    owners = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups(), default=os.getegid()))
    os.chown(path, *owners), path.chmod(mode), os.utime(path, (0, 0))
    write_files(tmp_path, names)
    assert (path.read_text(), get_mode(path), path.stat().st_uid, path.stat().st_gid) == ("new", mode, *owners)
    assert path.stat().st_mtime > 0


def test_stage_directory_group_that_cannot_be_kept_passes_no_rights_on(public_directory):
    (path := public_directory / "a").touch()
    path.chmod(0o660), public_directory.chmod(0o777)
    original_group = path.stat().st_gid
    call_unprivileged(lambda: write_files(public_directory, ["a"]), public_directory)
    assert get_mode(path) == (0o660 if path.stat().st_gid == original_group else 0o600)


def test_init_templates_follow_umask(tmp_path):
    assert set(map(get_mode, fleets.init(tmp_path / "project"))) == {0o644} and get_mode(tmp_path / "project") == 0o755
