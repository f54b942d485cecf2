"""Tickets and their catch matrix: the input of every step after reading."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from leadline.core.provenance import is_simulated
from leadline.core.tables import normalise_header
from leadline.core.typing import Bools, Floats, Ints
from leadline.landings.domain.pacfin_codes import get_synonyms
from leadline.landings.domain.schemas import DISTANCE, MEASURES


@dataclass(frozen=True)
class Landings:
    """One row of `tickets` and one row of `catch` per ticket. `catch` has a column of weights per species."""

    tickets: pl.DataFrame
    catch: csr_array
    species: tuple[str, ...]

    def __len__(self) -> int:
        return self.tickets.height

    @property
    def simulated(self) -> bool:
        return is_simulated(self.tickets)

    @property
    def variables(self) -> list[str]:
        """The candidate features: measures, then species."""
        return [*(name for name in MEASURES if name in self.tickets.columns), *self.species]

    @property
    def is_federal(self) -> Bools:
        return (self.get_column("label") == "federal").fill_null(False).to_numpy()

    @property
    def is_distance_missing(self) -> Bools:
        return self.get_column(DISTANCE).is_null().to_numpy()

    @cached_property
    def ports(self) -> pl.Series:
        """Each ticket's port in upper case, or "" if it has none."""
        return self.get_column("port").str.to_uppercase().fill_null("")

    @cached_property
    def _species_indices(self) -> dict[str, int]:
        return {normalise_header(name): index for index, name in enumerate(self.species)}

    def get_column(self, name: str) -> pl.Series:
        """Return a column of `tickets`, or a null column if there is none of that name."""
        if name in self.tickets.columns:
            return self.tickets[name]
        return pl.repeat(None, len(self), dtype=pl.String, eager=True).alias(name)

    def has_variable(self, name: str) -> bool:
        return name in self.tickets.columns if name in MEASURES else normalise_header(name) in self._species_indices

    def find_species(self, name: str) -> str | None:
        """Return the catch column for a species code or name, if there is one."""
        indices = self._species_indices
        return next((self.species[indices[key]] for key in get_synonyms(name) if key in indices), None)

    def count_tickets_by_species(self) -> Ints:
        return np.bincount(self.catch.indices, minlength=len(self.species))

    def compute_max_weights(self) -> Floats:
        """Return the largest species weight of each ticket, or 0 if it has none."""
        return np.asarray(self.catch.max(axis=1).toarray()) if self.catch.nnz else np.zeros(len(self))

    def filter_rows(self, mask: Bools) -> Self:
        return replace(self, tickets=self.tickets.filter(mask), catch=self.catch[np.flatnonzero(mask)])

    def drop_small_weights(self, min_kg: float | None) -> Self:
        """Remove the species weights below `min_kg`. The tickets and their totals are unchanged."""
        if not min_kg:
            return self
        catch = self.catch.copy()
        catch.data *= catch.data >= min_kg
        catch.eliminate_zeros()
        return replace(self, catch=catch)

    def drop_absent_species(self) -> Self:
        indices = np.flatnonzero(self.count_tickets_by_species())
        return replace(self, catch=self.catch[:, indices], species=tuple(self.species[index] for index in indices))

    def to_matrix(self, variables: Sequence[str]) -> Floats:
        """Return a dense column for each of `variables`. An absent species and a null distance are 0."""
        matrix = np.zeros((len(self), len(variables)), dtype=np.float32, order="F")
        column_by_species = {}
        for column, name in enumerate(variables):
            if name in MEASURES:
                matrix[:, column] = self.get_column(name).cast(pl.Float64).fill_null(0).to_numpy()
            elif (species_index := self._species_indices.get(normalise_header(name))) is not None:
                column_by_species[species_index] = column
        cells = self.catch[:, list(column_by_species)].tocoo()
        matrix[cells.row, np.array(list(column_by_species.values()), np.intp)[cells.col]] = cells.data
        return matrix
