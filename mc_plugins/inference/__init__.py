"""The one path from a question to its answer, and the loading and saving of the models that it runs on."""
