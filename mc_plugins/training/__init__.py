"""Training runs: their settings, loop, checkpoints, workers and sweeps."""
