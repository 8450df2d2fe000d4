"""Turning the location that a config gives into a local file."""

import logging
import time
from pathlib import Path
from typing import NamedTuple

from mc_plugins.errors import DataError
from mc_plugins.sources.locations import (
    cached_path,
    file_name,
    is_url,
    local_path,
    split_zip,
    stand_in,
    without_secrets,
)
from mc_plugins.sources.muting import muted

logger = logging.getLogger(__name__)

KNOWN_SHA256 = {
    "https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v1.1.json": (
        "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9"
    ),
    "https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v1.1.json": (
        "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955"
    ),
    "https://nlp.stanford.edu/data/glove.6B.zip": "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
}
_ATTEMPTS = 3
_FIRST_PAUSE_SECONDS = 0.5


class Located(NamedTuple):
    """A local file and, if that is a zip, the member that was asked for."""

    path: Path
    member: str | None = None


def locate(location: str | Path) -> Located:
    """Finds a path, a `bundled://` name or a URL. `(ZIP)MEMBER` names a member of a zip."""
    name, member = split_zip(location)
    if is_url(name):
        local = stand_in(name, member)
        return Located(local) if local else Located(_fetch(name, member), member)
    path = local_path(name)
    if not path.exists():
        raise DataError(f"{name}: no such file")
    if path.is_dir():
        raise DataError(f"{name} is a folder; name a file")
    return Located(path, member)


def _fetch(url: str, member: str | None) -> Path:
    """Processes that want the same file take turns, so the first downloads it and the others find it."""
    import pooch
    from filelock import FileLock

    target, http = cached_path(url), pooch.HTTPDownloader(timeout=30)

    def download(address: str, scratch: str, owner: object) -> None:
        logger.info("downloading %s", without_secrets(address))
        http(address, scratch, owner)

    target.parent.mkdir(parents=True, exist_ok=True)
    # pooch's own log would print the whole address.
    with FileLock(target.with_name(f".{target.name}.lock")), muted(pooch.get_logger()):
        for attempt in range(_ATTEMPTS):
            time.sleep(attempt * _FIRST_PAUSE_SECONDS)
            try:
                pooch.retrieve(url, KNOWN_SHA256.get(url), target.name, target.parent, downloader=download)
                return target
            except OSError as error:
                status = getattr(getattr(error, "response", None), "status_code", None)
                cause = f"status {status}" if status else type(error).__name__
                if status and status < 500:
                    break
            except ValueError:
                cause = "its checksum is not the known one"
    name, address = file_name(url, member), without_secrets(url)
    raise DataError(
        f"cannot download {address} ({cause}); put {name} or {name}.gz in a folder and set MCRUN_DATA to it"
    )
