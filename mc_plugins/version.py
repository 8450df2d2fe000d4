"""The package version, which setup.py reads too."""

VERSION = "0.2.0.dev0"
