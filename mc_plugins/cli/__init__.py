"""The `mcrun` command, one file to a subcommand. Each imports what it needs when it runs, so `--help` is quick."""
