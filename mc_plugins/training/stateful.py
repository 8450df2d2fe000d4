"""A part whose state is kept in checkpoints."""

from mc_plugins.types import Json


class Stateful:
    def state_dict(self) -> Json:
        """What each checkpoint keeps for this part, as JSON."""
        return {}

    def load_state_dict(self, state: Json) -> None:
        """Is called when a run is resumed, before anything else."""
