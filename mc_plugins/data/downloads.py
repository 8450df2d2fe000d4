"""Turning the location that a config gives into a local file."""

import logging
import os
import re
import time
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

from mc_plugins.errors import DataError
from mc_plugins.locations import local_path

logger = logging.getLogger(__name__)

KNOWN_SHA256 = {
    "https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v1.1.json": (
        "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9"
    ),
}
_ATTEMPTS = 3
_FIRST_PAUSE_SECONDS = 0.5


class Located(NamedTuple):
    """A local file and, if that is a zip, the member that was asked for."""

    path: Path
    member: str | None = None


def locate(location: str | Path) -> Located:
    """Finds a path, a `bundled://` name or a URL. `(ZIP)MEMBER` names a member of a zip."""
    name, member = str(location), None
    if zipped := re.fullmatch(r"\((.+\.zip)\)(.+)", name):
        name, member = zipped.groups()
    if re.match(r"https?://", name):
        return _fetch(name, member)
    path = local_path(name)
    if not path.exists():
        raise DataError(f"{name}: no such file")
    if path.is_dir():
        raise DataError(f"{name} is a folder; name a file")
    return Located(path, member)


def _fetch(url: str, member: str | None) -> Located:
    basename = PurePosixPath(member or urlsplit(url).path).name
    if folder := os.environ.get("MCRUN_DATA"):
        for candidate in (Path(folder, basename), Path(folder, basename + ".gz")):
            if candidate.is_file():
                return Located(candidate)
    import pooch

    pooch.get_logger().setLevel(logging.ERROR)
    cache = Path(os.environ.get("MCRUN_CACHE") or pooch.os_cache("mc_plugins"))
    http = pooch.HTTPDownloader(timeout=30)

    def download(address: str, target: str, owner: object) -> None:
        logger.info("downloading %s", address)
        http(address, target, owner)

    for attempt in range(_ATTEMPTS):
        time.sleep(attempt * _FIRST_PAUSE_SECONDS)
        try:
            return Located(Path(pooch.retrieve(url, KNOWN_SHA256.get(url), path=cache, downloader=download)), member)
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"status {status}" if status else type(error).__name__
            if status and status < 500:
                break
        except ValueError:
            cause = "its checksum is not the known one"
    raise DataError(
        f"cannot download {url} ({cause}); put {basename} or {basename}.gz in a folder and set MCRUN_DATA to it"
    )
