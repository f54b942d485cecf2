"""Serialisation of model components that consist of arrays only."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from numpy.typing import NDArray


@dataclass(frozen=True)
class ArrayState:
    """A dataclass whose fields are all arrays, stored under the keys `<prefix>.<field name>`.

    The keys are part of the model format. To rename a field, map its new name to its key in `STORED_NAMES`.
    """

    STORED_NAMES: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def _get_keys(cls, prefix: str) -> dict[str, str]:
        return {field.name: f"{prefix}.{cls.STORED_NAMES.get(field.name, field.name)}" for field in fields(cls)}

    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {key: getattr(self, name) for name, key in self._get_keys(prefix).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> Self:
        return cls(**{name: arrays[key] for name, key in cls._get_keys(prefix).items()})
