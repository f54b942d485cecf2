"""The public model class, and `load_model`."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import polars as pl

from leadline.core.api import define_api_function
from leadline.core.io.atomic import commit_outputs_atomically, recover_inputs
from leadline.core.io.model_store import validate_save_directory
from leadline.core.io.output_validation import PathLike, TableSources
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.tables import TableSource
from leadline.fleets.io.model_store import is_upgrade_in_place, read_model, write_model
from leadline.fleets.model.metadata import WORKFLOW
from leadline.fleets.model.trained_model import TrainedModel
from leadline.fleets.options import PredictOptions
from leadline.fleets.pipeline.loading import validate_columns_option
from leadline.fleets.pipeline.scoring import score_table

_logger = logging.getLogger(__name__)


class Model(TrainedModel):
    """A trained risk model, from `train` or `load_model`.

    Attributes
    ----------
    provenance
        The settings, the seed and a hash of the training data.
    metadata
        The `variables`, their `definitions`, the feature encoder and the high-risk `threshold`.
    forest
        The forest fitted on all training rows.
    fold_forests
        One forest per fold, fitted without the sources of that fold.
    """

    def save(self, folder: PathLike) -> None:
        """Write the model, without a report.

        The digests that identify its cases are written beside the directory, to `FOLDER.private.json`. Saving a model
        of release 0.1.0, to its own directory or to a new one, moves them there from `model.json`.

        Parameters
        ----------
        folder
            The directory for `model.json` and `arrays.safetensors`. It is created if necessary.

        Returns
        -------
        None

        Raises
        ------
        OutputError
            If the directory is not writable, or contains the report of a different model, or another workflow's model.
        """
        recover_inputs([folder])
        directory = Path(folder) if is_upgrade_in_place(self, folder) else validate_save_directory(folder, WORKFLOW)
        with commit_outputs_atomically():
            write_model(self, directory)

    @define_api_function(PredictOptions)
    def predict(
        self,
        inputs: TableSource,
        *,
        identity: TableSources = (),
        allow_other_definitions: bool = False,
        allow_missing: bool = False,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        decimal: Literal["point", "comma"] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        jobs: int | None = None,
        progress: Progress = True,
    ) -> pl.DataFrame:
        """Return one score per vessel-year, for auditing the model.

        A score is no evidence against a vessel, and does not clear one. Use `score` to rate fleets.

        Parameters
        ----------
        inputs
            Vessel-years: a path, a data frame, or the result of `features` or `pull`.

        Returns
        -------
        polars.DataFrame
            The table that `score` writes as `vessel_scores`, sorted by `mmsi` and `year`. Training cases get
            out-of-fold scores if the model has its private file. Duplicate rows, and rows without a flag or a gear
            that the model covers, are omitted.

        Raises
        ------
        InputError
            If the table cannot be read, or has no usable row.
        ModelError
            If the table lacks variables of the model, or defines them differently.
        SettingError
            If an option is invalid.
        """
        options = parse_options(PredictOptions, locals())
        validate_columns_option(options)
        recover_inputs([inputs])
        scored = score_table(self, inputs, options)
        for level, messages in ((logging.INFO, scored.notes), (logging.WARNING, scored.warnings)):
            for message in messages:
                _logger.log(level, message)
        return scored.vessel_scores


def load_model(folder: PathLike) -> Model:
    """Load a model. No code in the directory is executed.

    Parameters
    ----------
    folder
        A directory written by `train` or `Model.save`. `FOLDER.private.json` is loaded too, if it exists.

    Returns
    -------
    Model
        The stored model.

    Raises
    ------
    ModelError
        If the directory is damaged, has a newer format, or does not contain a fleets model.
    """
    return Model(**vars(read_model(folder)))
