import pickle

import pytest

from leadline import OutputError, fleets, landings, otoliths

pytestmark = pytest.mark.parametrize("workflow", [landings, fleets, otoliths])


def test_init_new_directory_returns_written_files(workflow, tmp_path):
    paths = workflow.init(folder=str(tmp_path / "a" / "b"))
    assert paths == sorted((tmp_path / "a" / "b").iterdir()) and tmp_path / "a" / "b" / "leadline.toml" in paths
    assert pickle.loads(pickle.dumps(workflow.init)) is workflow.init


def test_init_existing_file_raises_and_writes_nothing(workflow, tmp_path, write_file):
    config_path = write_file("# edited", "leadline.toml")
    with pytest.raises(OutputError, match="already exists"):
        workflow.init(tmp_path)
    assert list(tmp_path.iterdir()) == [config_path] and config_path.read_text() == "# edited"


def test_init_path_of_file_raises(workflow, write_file):
    with pytest.raises(OutputError, match="cannot write here"):
        workflow.init(write_file("text"))
