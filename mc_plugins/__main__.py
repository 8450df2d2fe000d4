"""`python -m mc_plugins` is `mcrun`, in the form that torchrun can start."""

from mc_plugins.cli.main import main

main()
