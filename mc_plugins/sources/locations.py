"""Where files lie: those that ship with the package, and those that a user names."""

import os
import re
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import platformdirs

_PACKAGE = Path(__file__).parent.parent

BUNDLED = _PACKAGE / "bundled"
BUILTIN_MODEL = BUNDLED / "builtin.tar.gz"
BUILTIN_GRAPH = BUNDLED / "builtin_graph.tar.gz"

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


def split_zip(location: str | Path) -> tuple[str, str | None]:
    """The file or URL of a location, and its member if it is written `(FILE.zip)MEMBER`."""
    zipped = re.fullmatch(r"\((.+\.zip)\)(.+)", str(location), re.IGNORECASE)
    return (zipped[1], zipped[2]) if zipped else (str(location), None)


def is_url(name: str) -> bool:
    return re.match(r"https?://", name) is not None


def file_name(url: str, member: str | None) -> str:
    return PurePosixPath(member or urlsplit(url).path).name


def stand_in(url: str, member: str | None) -> Path | None:
    """The file in `$MCRUN_DATA` that is read instead of a download."""
    folder, name = os.environ.get("MCRUN_DATA"), file_name(url, member)
    candidates = (Path(folder, name), Path(folder, name + ".gz")) if folder else ()
    return next((path for path in candidates if path.is_file()), None)


def cache_folder() -> Path:
    return Path(os.environ.get("MCRUN_CACHE") or platformdirs.user_cache_dir("mc_plugins"))


def cached_path(url: str) -> Path:
    """Where a download is kept."""
    import pooch

    return cache_folder() / pooch.utils.unique_file_name(url)


def local_files(location: str | Path) -> list[Path]:
    """The files on this machine that reading a location could open. Nothing is downloaded."""
    name, member = split_zip(location)
    paths = [stand_in(name, member), cached_path(name)] if is_url(name) else [local_path(name)]
    return [path for path in paths if path and path.is_file()]


def without_secrets(text: str) -> str:
    """The text with the passwords and queries of its URLs left out. A signed link keeps its key there."""
    return re.sub(r"(https?://)(?:[^/\s?#]*@)?([^\s?#)]*)(?:[?#][^\s)]*)?", r"\1\2", text)
