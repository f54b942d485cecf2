import numpy as np
import pytest
from pydantic import BaseModel, Field

from leadline import ModelError, OutputError
from leadline.core.io.model_store import read_model_directory, validate_save_directory, write_model_directory
from leadline.core.provenance import Provenance

PROVENANCE = Provenance(workflow="fleets", data_sha256="0", settings={}, seed=7, simulated=True)


class Metadata(BaseModel):
    row_count: int = Field(alias="rows")


@pytest.fixture
def model_directory(tmp_path):
    write_model_directory(tmp_path, PROVENANCE, Metadata(rows=3), {"weights": np.arange(4).reshape(2, 2).T})
    return tmp_path


def test_read_model_directory_written_model_round_trips_by_alias(model_directory):
    provenance, metadata, arrays = read_model_directory(model_directory, "fleets", lambda *parts: parts)
    assert (provenance, metadata, arrays["weights"].tolist()) == (PROVENANCE, {"rows": 3}, [[0, 2], [1, 3]])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("model.json", b'"seed": 7', b'"seed": 8', "has been changed"),
        ("model.json", b'"format_version": 1', b'"format_version": 99', "Upgrade"),
        ("model.json", b"fleets", b"landings", "a model for landings"),
        ("arrays.safetensors", b"weights", b"heights", "does not match its checksum"),
    ],
)
def test_read_model_directory_modified_file_raises(model_directory, name, old, new, message):
    (model_directory / name).write_bytes((model_directory / name).read_bytes().replace(old, new))
    with pytest.raises(ModelError, match=message):
        read_model_directory(model_directory, "fleets", lambda *parts: parts)


def test_validate_save_directory_other_workflow_or_report_raises(model_directory):
    assert validate_save_directory(str(model_directory), "fleets") == model_directory
    with pytest.raises(OutputError, match="another workflow"):
        validate_save_directory(model_directory, "landings")
    (model_directory / "report.html").touch()
    with pytest.raises(OutputError, match="contains a report"):
        validate_save_directory(model_directory, "fleets")
