"""Where files lie: those that ship with the package, and those that a user names."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent

BUNDLED = _PACKAGE / "bundled"
BUILTIN_MODEL = BUNDLED / "builtin.tar.gz"

# A wheel holds the configs inside the package; a checkout keeps them beside it.
_IN_WHEEL = _PACKAGE / "training_configs"
CONFIGS = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "training_configs"


def local_path(name: str) -> Path:
    """The file that a name means. `bundled://` is the package's own data, and `-` is standard input."""
    if name.startswith("bundled://"):
        return BUNDLED / name.removeprefix("bundled://")
    # Names are UTF-8 on disk, whatever the locale says.
    return Path(
        os.path.expanduser(os.fsdecode(("/dev/stdin" if name == "-" else name).encode("utf-8", "surrogateescape")))
    )
