"""What happens around the training loop: saving the best model, writing metrics, showing progress, stopping early."""

from mc_plugins.training.callbacks import early_stopping, progress_bar, tensorboard
from mc_plugins.training.callbacks.callback import Callback, Epoch
from mc_plugins.training.callbacks.run_state import RunState

__all__ = ["Callback", "Epoch", "RunState", "early_stopping", "progress_bar", "tensorboard"]
