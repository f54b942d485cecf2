"""Simulated fish, scans and age reads. Growth resembles that of sablefish, but no value here was measured."""

import struct
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from leadline.core.typing import Floats, Ints
from leadline.otoliths.io.opus import ABSORBANCE_BLOCK, INSTRUMENT_BLOCK, MAGIC_NUMBER, STATUS_BIT
from leadline.otoliths.io.scan_files import SIMULATED_INSTRUMENT
from leadline.otoliths.preprocessing.spectra import build_grid

WAVENUMBERS = build_grid((8000, 3952))
FIRST_DAY = date(2024, 5, 6)
# The centre, width and height of each absorption band.
_WATER_BANDS = [(6900, 210, 0.10), (5170, 120, 0.22), (5600, 260, 0.03)]
_PROTEIN_BANDS = [(4870, 70, 0.035), (4590, 55, 0.03), (5880, 90, 0.012), (6600, 190, 0.02)]
_CARBONATE_BANDS = [(4270, 45, 0.10), (3980, 70, 0.30), (5000, 50, 0.02), (4400, 80, 0.03)]


@dataclass(frozen=True)
class SimulatedSample:
    fish: pl.DataFrame  # with `true_age`, and `age` as a reader would give it
    spectra: Floats

    def to_table(self) -> pl.DataFrame:
        """Return a table of spectra, as `otoliths read` would write it."""
        spectra = pl.DataFrame(self.spectra, [f"wn{wavenumber:.0f}" for wavenumber in WAVENUMBERS], orient="row")
        return self.fish.drop("true_age").hstack(spectra)


def simulate_reads(true_age: Ints, rng: np.random.Generator, cv: float = 0.07) -> Ints:
    return np.rint(rng.normal(true_age, 0.15 + cv * true_age)).clip(0).astype(np.int64)


def simulate_fish(count: int, *, seed: int = 0, years: tuple[int, ...] = (2022,)) -> SimulatedSample:
    rng = np.random.default_rng(seed)
    year = rng.choice(years, count)
    age = np.floor(rng.exponential(np.where(rng.random(count) < 0.55, 3.0, 13.0))).clip(0, 80).astype(np.int64)
    month, is_female = rng.integers(5, 11, count), rng.random(count) < 0.5
    exact_age = age + (month - 2) / 12
    growth_effect = rng.normal(size=count)  # a slow-growing fish is small, and its otolith appears older
    length = np.where(is_female, 65, 56) * (1 - np.exp(-0.33 * (exact_age + 1.1))) * np.exp(0.07 * growth_effect)
    weight = 3.3e-6 * length**3.27 * rng.lognormal(0, 0.09, count)
    otolith_weight = 1.6e-4 * length**1.05 * (1 + exact_age) ** 0.33 * rng.lognormal(0, 0.08, count)
    depth = (130 + 800 * exact_age / (exact_age + 9)) * rng.lognormal(0, 0.35, count)
    barcodes = (100_000_000 + seed % 800 * 1_000_000 + np.arange(count)).astype(str)
    fish = pl.DataFrame({"fish": barcodes, "year": year, "true_age": age, "age": simulate_reads(age, rng)}).select(
        pl.format("SIMU_DEMO{}_NIR0001A_PRD_{}_{}_O1.0", "year", pl.int_range(1, count + 1), "fish").alias("id"),
        pl.all(),
        otolith_weight_g=otolith_weight.round(4),
        length_cm=(2 * length).round() / 2,
        weight_kg=weight.round(2).clip(0.01),
        depth_m=depth.clip(55, 1280).round(1),
        latitude=rng.uniform(33, 48, count).round(3),
        sex=pl.Series(np.where(is_female, "F", "M")),
        month=month,
        catch_day=rng.integers(1, 29, count),
        simulated=True,
    )
    # An otolith's composition changes quickly in young fish, slowly in old fish, and slightly between years.
    apparent_age = exact_age * np.exp(rng.normal(0, 0.17, count) - 0.05 * growth_effect + 0.03 * np.sin(2.0 * year))
    protein, mineral, water = 1 / (1 + apparent_age / 5), np.log1p(apparent_age) / 4, 1 + 0.1 * rng.normal(size=count)
    strengths = np.column_stack([*[water] * 3, *[0.5 + protein] * 4, *[0.7 + mineral] * 2, *[1 + mineral**2] * 2])
    strengths *= rng.lognormal(0, 0.04, strengths.shape) * (otolith_weight[:, None] / 0.02) ** 0.3
    centres, widths, heights = np.array([*_WATER_BANDS, *_PROTEIN_BANDS, *_CARBONATE_BANDS]).T[:, :, None]
    profiles = heights * np.exp(-(((WAVENUMBERS - centres) / widths) ** 2) / 2)
    return SimulatedSample(fish, add_scan_noise(0.15 + strengths @ profiles, rng))


def add_scan_noise(spectra: Floats, rng: np.random.Generator) -> Floats:
    """Add the random gain, offset, tilt and noise of a new placement of each otolith."""
    gain, offset, tilt = rng.normal([[1], [0], [0]], [[0.04], [0.015], [0.004]], (3, len(spectra)))[:, :, None]
    ramp = np.linspace(-1, 1, spectra.shape[1])
    return np.asarray(gain * spectra + offset + tilt * ramp + rng.normal(0, 1e-4, spectra.shape), np.float32)


def write_scan(path: Path, absorbance: Floats, day: date = FIRST_DAY) -> None:
    """Write an OPUS file with only the blocks that Leadline reads."""
    values = absorbance.astype("<f4")
    status = {"DPF": 1, "NPT": len(values), "FXV": WAVENUMBERS[0], "LXV": WAVENUMBERS[-1], "CSF": 1.0}
    status |= {"MXY": float(values.max()), "MNY": float(values.min()), "DAT": f"{day:%d/%m/%Y}", "DXU": "WN"}
    blocks = {INSTRUMENT_BLOCK: _encode_parameters({"INS": SIMULATED_INSTRUMENT, "SRN": "1"})}
    blocks |= {ABSORBANCE_BLOCK | STATUS_BIT: _encode_parameters(status), ABSORBANCE_BLOCK: values.tobytes()}
    header, offset = MAGIC_NUMBER + struct.pack("<d3i", 920622.0, 24, len(blocks), len(blocks)), 24 + 12 * len(blocks)
    for block_type, content in blocks.items():
        header += struct.pack("<3i", block_type, len(content) // 4, offset)
        offset += len(content)
    path.write_bytes(header + b"".join(blocks.values()))


def _encode_parameters(parameters: dict[str, object]) -> bytes:
    content = b""
    for key, value in parameters.items():
        if isinstance(value, str):
            type_code, data = 2, value.encode().ljust(len(value) // 4 * 4 + 4, b"\0")
        else:
            type_code, data = (0, struct.pack("<i", value)) if isinstance(value, int) else (1, struct.pack("<d", value))
        content += struct.pack("<4s2h", key.encode(), type_code, len(data) // 2) + data
    return content + b"END".ljust(8, b"\0")


def write_batch(
    directory: Path, sample: SimulatedSample, *, day_count: int = 15, drifting_day: int | None = None, seed: int = 0
) -> None:
    """Write scans of `sample` over `day_count` days, with four reference otoliths a day. `drifting_day` is an index."""
    rng, references = np.random.default_rng(seed), simulate_fish(4, seed=799).spectra
    drift = 0.012 * np.exp(-(((WAVENUMBERS - 4870) / 90) ** 2) / 2)
    directory.mkdir(parents=True, exist_ok=True)
    for day_index, rows in enumerate(np.array_split(np.arange(len(sample.fish)), day_count)):
        day, offset = FIRST_DAY + timedelta(day_index), drift * (day_index == drifting_day)
        for index, spectrum in enumerate(add_scan_noise(references, rng)):
            name = f"SIMU_DEMO2024_NIR{day_index:04}A_SREF_{index + 1}_90000000{index}_O1.0"
            write_scan(directory / name, spectrum + offset, day)
        for row in rows:
            write_scan(directory / sample.fish["id"][int(row)], sample.spectra[row] + offset, day)
