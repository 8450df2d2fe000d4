"""Where the files that ship with the package lie."""

from pathlib import Path

_PACKAGE = Path(__file__).parent

BUNDLED = _PACKAGE / "bundled"
BUILTIN_MODEL = BUNDLED / "builtin.tar.gz"

# A wheel holds the configs inside the package; a checkout keeps them beside it.
_IN_WHEEL = _PACKAGE / "training_configs"
CONFIGS = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "training_configs"
