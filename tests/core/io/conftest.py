import os
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def public_directory():
    """A directory that an unprivileged process can reach, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        yield Path(directory).resolve()


@pytest.fixture
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)
