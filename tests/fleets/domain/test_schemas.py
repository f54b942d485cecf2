import pytest

from leadline.fleets.io.registry import read_registry
from leadline.fleets.options import TableOptions


@pytest.mark.parametrize(("header", "metres"), [("Length (ft)", 30.48), ("LOA m", 100), ("length", None)])
def test_read_registry_length_needs_explicit_unit(header, metres, write):
    registry, notes = read_registry(TableOptions(vessels=write(f"mmsi,{header}\n412440001,100")))
    assert registry.vessels["length_m"].item() == pytest.approx(metres)
    assert any("did not use length" in note for note in notes) == (metres is None)
