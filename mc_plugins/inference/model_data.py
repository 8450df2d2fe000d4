"""Data as a trained model sees it: which reader suits a file, what it held out, and what it has met before."""

import contextlib
import dataclasses
import itertools
from typing import Any

from mc_plugins.config import build, complete
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data import DatasetReader
from mc_plugins.data.fingerprints import already_seen, is_whole_set
from mc_plugins.data.holdout import Holdout
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.data.training_files import training_paths
from mc_plugins.errors import ConfigError, DataError
from mc_plugins.sources.text_files import is_file
from mc_plugins.types import Example, Json


@dataclasses.dataclass(frozen=True)
class ModelData:
    """`seen` has the model's fingerprints, and `named_reader` what the overrides say of the reader, if anything."""

    spec: Json
    seen: list[Json]
    named_reader: Any

    def reader(self, path: str) -> DatasetReader:
        return reader_of(self.reader_spec(path))

    def reader_spec(self, path: str) -> Any:
        """The reader that the overrides name, or the automatic one. An encoding alone names none.

        The reader of the model's training data steps in for that data, and for a file that the automatic one cannot
        start on.
        """
        named = self.named_reader or {}
        if not isinstance(named, dict) or named.keys() - {"encoding"}:
            return named
        automatic = complete(DatasetReader, named, "dataset_reader")
        own = apply_overrides(self.spec, {"dataset_reader": named})["dataset_reader"]
        if own == automatic or path in (*training_paths(self.spec), self.spec.get("validation_data_path")):
            return own
        return own if is_file(path) and not _can_start(automatic, path) and _can_start(own, path) else automatic

    def examples(self, path: str, holdout: bool = False, reader: DatasetReader | None = None) -> list[Example]:
        """Labelled examples. With `holdout`, only those that the model's config held out for validation."""
        examples = read_dataset(path, reader or self.reader(path)).examples
        return self._split(examples)[1] if holdout else examples

    def already_seen(self, examples: list[Example]) -> dict[str, int]:
        """How many of the examples served the model in training, in validation or in calibration."""
        counts = already_seen(self.seen, examples)
        # Sets that are known only as wholes may be the two parts of this one.
        whole_sets = [each for each in self.seen if is_whole_set(each)]
        if self.spec.get("holdout") and len(examples) == sum(each["questions"] for each in whole_sets):
            with contextlib.suppress(DataError):
                for part in self._split(examples):
                    counts |= already_seen(whole_sets, part)
        return counts

    def _split(self, examples: list[Example]) -> tuple[list[Example], list[Example]]:
        if not self.spec.get("holdout"):
            raise ConfigError("this model's config held nothing out, so --holdout has no part to pick")
        if self.spec.get("test_holdout"):
            examples = build(Holdout, self.spec["test_holdout"], "test_holdout").split(examples)[0]
        return build(Holdout, self.spec["holdout"], "holdout").split(examples)


def reader_of(spec: Any) -> DatasetReader:
    return build(DatasetReader, spec, "dataset_reader")  # type: ignore[type-abstract]


def _can_start(spec: Any, path: str) -> bool:
    try:
        records = (row.fields for row in reader_of(spec).rows(path) if row.is_record)
        first = list(itertools.islice(records, 3))
    except (ConfigError, DataError):
        return False
    return any("question" in fields and fields.keys() & {"context", "contexts"} for fields in first)
