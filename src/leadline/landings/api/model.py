"""The public model class, and `load_model`."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from leadline.core.api import append_option_help
from leadline.core.io.model_store import validate_save_directory
from leadline.core.io.output_validation import PathLike, TableSources
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.landings.api.score import score
from leadline.landings.domain.schemas import WORKFLOW
from leadline.landings.io.model_store import read_model, write_model
from leadline.landings.model.trained_model import TrainedModel
from leadline.landings.options import CopyOptions, ScoreOptions


class Model(TrainedModel):
    """A trained landings model, from `train` or `load_model`.

    Attributes
    ----------
    provenance
        The hash of the training data, the settings and the seed.
    metadata
        The recipe, each estimator's variables and hyperparameters, and the thresholds.
    variables
        The variables that either estimator uses.
    """

    def save(self, folder: PathLike) -> None:
        """Write `model.json` and `arrays.safetensors`.

        Parameters
        ----------
        folder
            The model directory. It is created if necessary.

        Raises
        ------
        OutputError
            If `folder` cannot be written, or contains a report or a model of another workflow.
        """
        write_model(self, validate_save_directory(folder, WORKFLOW))

    @append_option_help(CopyOptions)
    def predict(
        self,
        inputs: TableSources,
        *,
        false_flag_rate: float | None = None,
        repeated_tickets: Literal["replace", "merge"] | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        decimal: Literal["point", "comma"] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        jobs: int | None = None,
        progress: Progress = True,
    ) -> pl.DataFrame:
        """Return the table of `score` for `inputs`. Use `score` itself for findings and for the summary.

        Parameters
        ----------
        inputs
            Ticket lines or prepared tables, as paths, data frames or results of `prepare`.
        false_flag_rate
            As in `score`.

        Returns
        -------
        polars.DataFrame
            One row per ticket of the model's fishery, with its probabilities, flags, reason and note.

        Raises
        ------
        InputError
            If a table is invalid.
        ModelError
            If the model is incompatible with the tickets.
        SettingError
            If an option is invalid.
        """
        return score(self, inputs, progress=progress, **vars(parse_options(ScoreOptions, locals()))).table


def load_model(folder: PathLike) -> Model:
    """Load a model. No code in its files is executed.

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
        If `folder` is not a landings model, is damaged, or has a newer format.
    """
    return Model(**vars(read_model(folder)))
