"""A run's folder, with its metrics and checkpoints as typed values. Nothing here imports torch."""
