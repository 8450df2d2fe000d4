"""The SHA-256 of each of a saved model's files, which its `meta.json` lists."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from mc_plugins.archive.container import json_member
from mc_plugins.archive.format import CONFIG, META
from mc_plugins.errors import ArchiveError
from mc_plugins.types import Json

_KEY = "checksums"


def with_checksums(meta: Json, members: Mapping[str, bytes]) -> Json:
    """`members` are the other files."""
    checksums = {META: _of_json(meta)}
    for name, data in members.items():
        checksums[name] = _of_json(json.loads(data)) if name == CONFIG else _of_bytes(data)
    return meta | {_KEY: checksums}


def verified(meta: Json, members: Mapping[str, bytes], path: Path) -> tuple[Json, dict[str, bytes]]:
    """The meta data without its checksums, and the files that those vouch for. Other files are not the model's."""
    checksums, rest = meta.get(_KEY), {key: value for key, value in meta.items() if key != _KEY}
    if not isinstance(checksums, dict) or checksums.get(META) != _of_json(rest):
        raise _damaged(path, META)
    for name in sorted(checksums.keys() - {META}):
        if name not in members:
            raise ArchiveError(f"{path} is not a whole mc_plugins model: it has no {name}")
        found = _of_json(json_member(members, name, path)) if name == CONFIG else _of_bytes(members[name])
        if found != checksums[name]:
            raise _damaged(path, name)
    return rest, {name: members[name] for name in checksums}


def _of_json(value: Json) -> str:
    """Taken of the value, since git may change the line endings of these files."""
    return _of_bytes(json.dumps(value, sort_keys=True).encode())


def _of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _damaged(path: Path, name: str) -> ArchiveError:
    return ArchiveError(f"{path}: {name} is damaged or has been edited; it does not match its checksum")
