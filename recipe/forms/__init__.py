"""Generated forms, tables, lists and letters, with generated questions and answers."""
