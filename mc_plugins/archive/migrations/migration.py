"""What a migration does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mc_plugins.types import Array, Json


class ParameterOrder(NamedTuple):
    """The names of a model's trainable parameters, in the model's order and in that of each optimizer."""

    trainable: Sequence[str]
    by_optimizer: Sequence[Sequence[str]]


class Migration(ABC):
    """Turns each kind of stored thing from one format version into the next."""

    @abstractmethod
    def model(self, meta: Json, config: Json, members: Mapping[str, bytes]) -> tuple[Json, Json, dict[str, bytes]]:
        """An archive's or an export's meta data, config and files."""

    @abstractmethod
    def run(self, record: Json, config: Json) -> tuple[Json, Json]:
        """A run's `run.json` and `config.json`."""

    @abstractmethod
    def checkpoint(self, header: Json, featurizer_files: Mapping[str, bytes]) -> tuple[Json, dict[str, bytes]]: ...

    @abstractmethod
    def training_state(self, tensors: Mapping[str, Array], order: ParameterOrder) -> dict[str, Array]:
        """A checkpoint's tensors. They come last, since the model can be built only from the rest."""
