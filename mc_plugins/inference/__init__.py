"""The one path from a question to its answer, and the saved models that it runs on."""
