"""The otoliths demo: train on simulated fish, then age a directory of simulated scans."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from leadline import otoliths
from leadline.core.io.atomic import stage_directory
from leadline.core.progress import track_task
from leadline.core.tables import write_table
from leadline.otoliths.simulation.scans import simulate_fish, simulate_reads, write_batch

_TRAINING_FISH_COUNT, _NEW_FISH_COUNT, _READING_BUDGET = 500, 300, 40


@dataclass(frozen=True, repr=False)
class OtolithsDemo:
    trained: otoliths.Trained
    predicted: otoliths.Predicted
    checked: pl.DataFrame  # the predicted ages, with the simulation's `true_age`
    reports: dict[str, Path]

    def __repr__(self) -> str:
        error = (self.checked["predicted_age"] - self.checked["true_age"]).abs().to_numpy().mean()
        return "\n".join(
            [
                *self.trained.format_summary_lines()[:2],
                *(line for line in self.predicted.format_summary_lines() if not line.startswith("Report")),
                f"The simulation knows the truth: the predicted ages are {error:.2f} years off on average.",
            ]
        )


def run_otoliths_demo(output_directory: Path, seed: int = 0) -> OtolithsDemo:
    """Write under `output_directory`/otoliths. One scanning day drifts, and the chosen fish get simulated reads."""
    directory, rng = output_directory / "otoliths", np.random.default_rng(seed)
    training_sample, new_sample = (
        simulate_fish(_TRAINING_FISH_COUNT, seed=seed, years=(2021, 2022)),
        simulate_fish(_NEW_FISH_COUNT, seed=seed + 1, years=(2023,)),
    )
    for stale_scan in (directory / "scans").glob("SIMU_DEMO*.0"):  # written with a different seed
        stale_scan.unlink()
    with stage_directory(directory) as staging_directory, track_task("Simulating otoliths"):
        write_table(training_sample.to_table(), staging_directory / "aged_fish.csv")
        write_batch(staging_directory / "scans", new_sample, drifting_day=11, seed=seed)
        write_table(
            new_sample.fish.drop("id", "age", "true_age").rename({"fish": "specimen_id"}),
            staging_directory / "survey.csv",
        )
    trained = otoliths.train(directory / "aged_fish.csv", out=directory / "model", holdout=15, repeats=2, seed=seed)

    metadata_paths = [directory / "survey.csv", directory / "reads.csv"]
    initial_predictions = otoliths.predict(
        trained.model, directory / "scans", metadata=metadata_paths[0], budget=_READING_BUDGET, seed=seed
    ).table
    selected_fish = initial_predictions.filter(pl.col("picked") | pl.col("check_sample")).select("fish", "check_sample")
    write_table(
        selected_fish.join(new_sample.fish.select("fish", read_age="age"), on="fish").sort("fish"),
        directory / "reads.csv",
    )
    predicted = otoliths.predict(
        directory / "model", directory / "scans", metadata=metadata_paths, out=directory / "ages.csv"
    )

    second_reads = training_sample.fish.select(
        "id", "simulated", second_read=simulate_reads(training_sample.fish["true_age"].to_numpy(), rng)
    )
    write_table(
        trained.table.select("id", "read_age", "predicted_age").join(second_reads, on="id").sort("id"),
        directory / "double_reads.csv",
    )
    reads = ["read_age", "second_read", "predicted_age"]
    otoliths.agree(directory / "double_reads.csv", reads=reads[:2], out=directory / "agreement")
    otoliths.error(directory / "double_reads.csv", reads=reads, out=directory / "ageing-error")
    pages = {
        "Otolith model": "model",
        "Predicted ages": "ages-report",
        "Reader agreement": "agreement",
        "Ageing error": "ageing-error",
    }
    checked = predicted.table.join(new_sample.fish.select("fish", "true_age"), on="fish")
    return OtolithsDemo(
        trained, predicted, checked, {title: directory / name / "report.html" for title, name in pages.items()}
    )
