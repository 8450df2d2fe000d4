"""Starting from another model's weights, and freezing some."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from torch import Tensor, nn
from torch.nn import functional

from mc_plugins.backends.torch_weights import distinct_state, frozen_tables, load_state
from mc_plugins.config import Regex
from mc_plugins.config.mistakes import mistake_at
from mc_plugins.errors import ArchiveError
from mc_plugins.training.weight_names import described, matching, matching_parameters

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InitialModel:
    """The object form of `initial_model`: a MODEL, whose vocabulary is taken, and which of its weights go where.

    Of the weights whose names match a `pick` (by default all), those that match a `skip` are left out. `rename` has
    pairs of a regular expression and its replacement, and the first that matches applies. Other weights start fresh.
    A matrix whose name matches a `widen` may have more columns than it had, which start at zero. So a trained model
    can take a further embedder, as the last in its list, and start out with the answers that it gave before.
    """

    path: str
    pick: list[Regex] = field(default_factory=list)
    skip: list[Regex] = field(default_factory=list)
    rename: list[tuple[Regex, str]] = field(default_factory=list)
    widen: list[Regex] = field(default_factory=list)

    @property
    def is_taken_whole(self) -> bool:
        return not (self.pick or self.skip or self.rename or self.widen)

    def load(self, source: nn.Module, model: nn.Module) -> None:
        weights = _under_first_names(self._renamed(self._picked(distinct_state(source))), model)
        weights = _tables_of_the_vocabulary(source, model) | self._widened(weights, model)
        try:
            load_state(model, weights, grow=True)
        except ArchiveError as error:
            raise mistake_at("initial_model", f"{error}; skip or rename it, or repeat that model's parts") from error
        names = list(distinct_state(model))
        loaded, fresh = [name for name in names if name in weights], [name for name in names if name not in weights]
        logger.info("loaded from %s: %s; fresh: %s", self.path, described(loaded, names), described(fresh, names))

    def _picked(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        picked = matching(self.pick, weights, "initial_model.pick") if self.pick else set(weights)
        picked -= matching(self.skip, weights, "initial_model.skip")
        return {name: tensor for name, tensor in weights.items() if name in picked}

    def _renamed(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        matching([pattern for pattern, _ in self.rename], weights, "initial_model.rename")
        old_names: dict[str, str] = {}
        for name in weights:
            new = self._new_name(name)
            if old_names.setdefault(new, name) != name:
                raise mistake_at("initial_model.rename", f"{old_names[new]} and {name} would both become {new}")
        return {new: weights[old] for new, old in old_names.items()}

    def _widened(self, weights: Mapping[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
        state, widened = distinct_state(model), dict(weights)
        for name in matching(self.widen, weights, "initial_model.widen") & state.keys():
            added = state[name].shape[-1] - weights[name].shape[-1] if weights[name].ndim == 2 else 0
            widened[name] = functional.pad(weights[name], (0, max(added, 0)))
        return widened

    def _new_name(self, name: str) -> str:
        for pattern, replacement in self.rename:
            try:
                renamed, count = re.subn(pattern, replacement, name, count=1)
            except (re.error, IndexError) as error:
                raise mistake_at("initial_model.rename", f"'{replacement}' is no replacement: {error}") from error
            if count:
                return renamed
        return name


def freeze(model: nn.Module, patterns: Sequence[str]) -> None:
    if not patterns:
        return
    frozen, parameters = matching_parameters(patterns, model, "trainer.no_grad"), dict(model.named_parameters())
    for parameter in frozen:
        parameter.requires_grad_(False)
    if not any(parameter.requires_grad for parameter in parameters.values()):
        raise mistake_at("trainer.no_grad", "it freezes every weight, so nothing is left to train")
    logger.info("frozen: %s", described((name for name, each in parameters.items() if each in frozen), parameters))


def _under_first_names(weights: Mapping[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
    """A weight may have been given any of a tied tensor's names."""
    state = model.state_dict(keep_vars=True)
    first_names = {state[name]: name for name in distinct_state(model)}
    given: dict[str, str] = {}
    for name in weights:
        first = first_names[state[name]] if name in state else name
        if given.setdefault(first, name) != name:
            raise mistake_at("initial_model", f"{given[first]} and {name} are one weight in this model; skip one")
    return {first: weights[name] for first, name in given.items()}


def _tables_of_the_vocabulary(source: nn.Module, model: nn.Module) -> dict[str, Tensor]:
    """Word vectors come with the vocabulary whatever is picked, since nothing would train them."""
    known, tables = frozen_tables(source), {}
    for name, table in frozen_tables(model).items():
        alike = [each for each in known.values() if each.shape == table.shape]
        if len(alike) == 1:
            tables[name] = alike[0]
    return tables
