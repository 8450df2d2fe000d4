"""The recipe of `builtin`: its data, its config and the trials that chose it."""
