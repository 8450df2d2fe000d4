"""From text to the batches that a network takes."""
