"""The format of saved models, its migrations, and the names of tensors. Nothing here imports torch."""
