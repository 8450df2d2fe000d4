"""The format of saved models, its migrations, and the names of tensors. Nothing here imports torch."""

from mc_plugins.archive.format import ARCHIVE_NAME, MAIN
from mc_plugins.archive.saved_model import Archive, SavedNetwork

__all__ = ["ARCHIVE_NAME", "MAIN", "Archive", "SavedNetwork"]
