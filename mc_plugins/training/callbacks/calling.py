"""Calling a run's callbacks, and naming the one that fails."""

import contextlib
import json
from collections.abc import Callable, Mapping

from mc_plugins.training.blame import blamed_on
from mc_plugins.training.callbacks.callback import Callback
from mc_plugins.training.metrics import Metric
from mc_plugins.training.stateful import Stateful
from mc_plugins.types import Json


class Callbacks:
    """The metrics are here for their state, which is saved with that of the callbacks."""

    def __init__(self, callbacks: Mapping[str, Callback], metrics: Mapping[str, Metric]) -> None:
        self._callbacks = {f"the callback '{name}'": callback for name, callback in callbacks.items()}
        self._stateful: dict[str, Stateful] = {
            **{f"callback {name}": callback for name, callback in callbacks.items()},
            **{f"metric {name}": metric for name, metric in metrics.items()},
        }

    def call[T](self, hook: Callable[[Callback], T]) -> list[T]:
        results = []
        for name, callback in self._callbacks.items():
            with blamed_on(callback, name):
                results.append(hook(callback))
        return results

    def close(self) -> None:
        """Closes all, even if one fails."""
        with contextlib.ExitStack() as stack:
            for name, callback in self._callbacks.items():
                stack.callback(blamed_on(callback, name)(callback.close))

    def states(self) -> dict[str, Json]:
        states = {}
        for name, part in self._stateful.items():
            with blamed_on(part, f"the state of the {name}"):
                states[name] = json.loads(json.dumps(part.state_dict()))
        return states

    def restore(self, states: Mapping[str, Json]) -> None:
        for name, part in self._stateful.items():
            if name in states:
                with blamed_on(part, f"the state of the {name}"):
                    part.load_state_dict(states[name])
