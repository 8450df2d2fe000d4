"""The evidence behind the docs: metrics of real runs, and the commands that collect and tabulate them."""
