"""The public model class, which adds file I/O to `TrainedModel`."""

from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl

from leadline.core.api import append_option_help
from leadline.core.io.model_store import validate_save_directory
from leadline.core.io.output_validation import PathLike, TableSources
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.otoliths.api.predict import predict
from leadline.otoliths.io.model_store import read_model, write_model
from leadline.otoliths.model.trained_model import WORKFLOW, TrainedModel
from leadline.otoliths.options import PredictOptions


class Model(TrainedModel):
    """A trained otolith model, from `train` or `load_model`. Predicting needs neither scikit-learn nor JAX.

    Attributes
    ----------
    covariates
        The measurements that the model uses.
    wavenumbers
        The spectral grid that the model needs; empty if it uses no spectra.
    provenance
        The hash of the training data, the settings and the seed.
    """

    def save(self, folder: PathLike) -> None:
        """Write `model.json` and `arrays.safetensors`.

        Parameters
        ----------
        folder
            The model directory. It is created if necessary.

        Returns
        -------
        None

        Raises
        ------
        OutputError
            If `folder` cannot be written, or contains a report or another workflow's model.
        """
        write_model(self, validate_save_directory(folder, WORKFLOW))

    @append_option_help(PredictOptions)
    def predict(
        self,
        inputs: TableSources,
        *,
        level: float = 0.9,
        max_width: float | None = None,
        budget: int | None = None,
        check: int | None = None,
        ignore: str | Sequence[str] = (),
        report: PathLike | None = None,
        seed: int = 0,
        metadata: TableSources = (),
        references: TableSources = (),
        species: str | None = None,
        max_crystallised: float = 15,
        max_missing: float = 10,
        set_aside: PathLike | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        decimal: Literal["point", "comma"] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        jobs: int | None = None,
        progress: Progress = True,
    ) -> pl.DataFrame:
        """Predict each fish's age and interval.

        Parameters
        ----------
        inputs
            OPUS files, directories of them, or tables of spectra as paths, data frames or the result of `read`.

        Returns
        -------
        polars.DataFrame
            The `table` of `otoliths.predict`, with one row per fish.

        Raises
        ------
        LeadlineError
            As `otoliths.predict` does.
        """
        options = parse_options(PredictOptions, locals())
        return predict(self, inputs, progress=progress, **vars(options)).table


def load_model(folder: PathLike) -> Model:
    """Load a stored model. No code from the directory is executed.

    Parameters
    ----------
    folder
        A directory that `train` or `Model.save` wrote.

    Returns
    -------
    Model
        The model.

    Raises
    ------
    ModelError
        If `folder` has no otolith model, or the model is damaged or has a newer format.
    """
    return read_model(folder, Model)
