"""Writing answers to files, and reading them back for scoring."""
