"""The step that `trainer.compile` asks for: padded batches, collated ahead and replayed as CUDA graphs."""
