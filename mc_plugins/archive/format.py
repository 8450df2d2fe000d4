"""The format's version, and the names of a saved model's files."""

import re
from typing import Any

from mc_plugins.errors import ArchiveError
from mc_plugins.types import Json
from mc_plugins.version import VERSION

FORMAT_VERSION = 2
ARCHIVE_NAME = "model.tar.gz"
META, CONFIG, WEIGHTS = "meta.json", "config.json", "weights.safetensors"

MAIN = "main"
"""The name of a model's only network. Its files and tensors have no prefix."""

NETWORK_NAME = re.compile(r"\w+")
MEMBER_FOLDER = re.compile(r"featurizer|network_\w+")
MEMBER = re.compile(
    rf"meta\.json|config\.json|weights\.safetensors|(model|network_\w+)\.onnx|({MEMBER_FOLDER.pattern})/\w[\w.-]*"
)


def graph_member(network: str) -> str:
    return "model.onnx" if network == MAIN else f"network_{network}.onnx"


def featurizer_prefix(network: str) -> str:
    return "featurizer/" if network == MAIN else f"network_{network}/"


def tensor_prefix(network: str) -> str:
    return "" if network == MAIN else f"network_{network}/"


def stamped(record: Json) -> Json:
    return record | {"format_version": FORMAT_VERSION, "package_version": VERSION}


class NewerFormatError(ArchiveError):
    """A later release wrote the file. It may be whole, so it must not be treated as damaged."""


def version_of(record: Any, label: object) -> int:
    """The format version that a file records, if this release can read it."""
    version = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(version, int) or version < 1:
        raise ArchiveError(f"{label} records no format version, so mc_plugins did not write it")
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{label} has format version {version}, from mc_plugins {record.get('package_version')}; "
            f"this is {VERSION}, which reads up to {FORMAT_VERSION}. Upgrade mc_plugins to open it."
        )
    return version
