"""The trained model: an ensemble with its postprocessing, calibration data and input checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from leadline.core.parallel.executor import create_thread_pool
from leadline.core.provenance import Provenance
from leadline.core.typing import Floats, Ints
from leadline.otoliths.model.gaussian_process import GaussianProcess
from leadline.otoliths.model.imputation import GaussianImputer
from leadline.otoliths.model.neural_network import Network
from leadline.otoliths.model.novelty import NoveltyDetector
from leadline.otoliths.model.out_of_fold import OutOfFoldEstimates, TrainingSampleHashes
from leadline.otoliths.model.outliers import PlausibilityLimits
from leadline.otoliths.model.pls import PLSModel
from leadline.otoliths.model.postprocessing import Postprocessor
from leadline.otoliths.options import WAVENUMBER_LIMITS
from leadline.otoliths.preprocessing.design_matrix import Features, to_log_age
from leadline.otoliths.preprocessing.spectra import build_grid

WORKFLOW = "otoliths"
Learner = GaussianProcess | PLSModel | Network
LEARNER_CLASSES: dict[str, type[Learner]] = {"gp": GaussianProcess, "pls": PLSModel, "fcnn": Network}
_MIN_THREADED_FISH_COUNT, _MAX_THREAD_COUNT = 100, 8
_Wavenumber = Annotated[int, Field(ge=WAVENUMBER_LIMITS[0], le=WAVENUMBER_LIMITS[1])]


@dataclass(frozen=True)
class Member:
    """The learners that were fitted to one training split."""

    imputer: GaussianImputer
    learners: Mapping[str, Learner]
    max_age: Ints  # in that split

    def predict_log_ages(self, features: Features) -> Floats:
        """Return a row of log(age + 2) per learner, with ages clipped to 1.5 * `max_age` + 1."""
        imputed = self.imputer.impute_measurements(features)
        log_ages = np.array([learner.predict(imputed) for learner in self.learners.values()])
        return np.asarray(log_ages.clip(to_log_age(0 * self.max_age), to_log_age(1.5 * self.max_age + 1)))


class ReferenceScan(BaseModel, frozen=True):
    fish: str
    instrument: str | None
    scan_date: date


class ModelMetadata(BaseModel, frozen=True):
    """The part of a model that is stored in `model.json`. The field names are its keys."""

    learners: list[str]
    repeats: PositiveInt
    folds: PositiveInt
    wavenumbers: tuple[_Wavenumber, _Wavenumber] | None
    units: dict[str, str | None]  # of each covariate, in order
    plausible: PlausibilityLimits
    species: str | None
    instruments: list[str]
    references: list[ReferenceScan]
    skilful: bool


@dataclass(frozen=True, repr=False)
class TrainedModel:
    provenance: Provenance
    metadata: ModelMetadata
    members: Sequence[Member]
    postprocessor: Postprocessor
    out_of_fold: OutOfFoldEstimates
    training_hashes: TrainingSampleHashes
    novelty: NoveltyDetector | None
    reference_spectra: Floats  # of `metadata.references`

    def __repr__(self) -> str:
        return f"<otoliths model: {' + '.join(self.metadata.learners)} on {len(self.out_of_fold.ages):,} fish>"

    @property
    def covariates(self) -> list[str]:
        return list(self.metadata.units)

    @property
    def wavenumbers(self) -> Floats:
        return build_grid(self.metadata.wavenumbers) if self.metadata.wavenumbers else np.empty(0)

    def predict_log_ages(self, spectra: Floats, measurements: Floats) -> Floats:
        """Return log(age + 2) with shape (member, learner, fish)."""
        features = Features.from_spectra(spectra, measurements, self.covariates)
        if len(features) < _MIN_THREADED_FISH_COUNT:
            return np.array([member.predict_log_ages(features) for member in self.members])
        with create_thread_pool(_MAX_THREAD_COUNT) as pool:
            return np.array(list(pool.map(lambda member: member.predict_log_ages(features), self.members)))
