from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from leadline import otoliths
from leadline.otoliths.simulation.scans import FIRST_DAY, WAVENUMBERS, add_scan_noise, simulate_fish, write_batch


def simulate_references(days, shift=0.0):
    spectra = np.tile(simulate_fish(4, seed=799).spectra, (len(days), 1))
    spectra = add_scan_noise(spectra, np.random.default_rng(days[0])) + shift * np.exp(
        -(((WAVENUMBERS - 4870) / 90) ** 2)
    )
    columns = {"id": [f"ref{i}" for _ in days for i in range(4)], "scan_type": "SREF", "simulated": True}
    columns["scan_date"] = [FIRST_DAY + timedelta(day) for day in days for _ in range(4)]
    return pl.DataFrame(columns).hstack(pl.DataFrame(spectra, [f"wn{wavenumber:.0f}" for wavenumber in WAVENUMBERS]))


@pytest.mark.parametrize("drifting", [None, 2, 12])
def test_predict_drifting_day_is_charted_and_flagged(model, new_sample, tmp_path, drifting):
    write_batch(tmp_path, new_sample, drifting_day=drifting)
    result = otoliths.predict(model, tmp_path)
    (chart,) = result.summary["drift"]
    assert [i for i, day in enumerate(chart["days"]) if day["drifting"]] == [drifting] * (drifting is not None)
    assert len(result.table) == 300
    assert result.table["note"].str.contains("drifted").sum() == 20 * (drifting is not None)


def test_predict_one_new_day_uses_stored_references_as_baseline(training_table, model):
    with_baseline = otoliths.train([training_table.head(100), simulate_references(range(12))], repeats=1, folds=3).model
    for shift in (0, 0.03):
        (chart,) = otoliths.predict(with_baseline, simulate_references([400], shift)).summary["drift"]
        assert chart["days"][-1]["drifting"] == (shift > 0)
    assert "is not judged" in repr(otoliths.predict(model, simulate_references([400])))
