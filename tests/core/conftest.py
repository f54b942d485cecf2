import pytest


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a file in `tmp_path`, and returns its path."""

    def write_content(content, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return tmp_path / name

    return write_content
