"""The archive of a model that reads in two stages: the second model's, with the skimmer's model inside it."""

from mc_plugins.archive.saved_model import Archive
from mc_plugins.archive.tensors import prefixed, under

_STORED = "skimmer_model"
_PREFIX = "skimmer_"


def with_skimmer(second: Archive, first: Archive) -> Archive:
    networks = {**second.networks, **prefixed(_PREFIX, first.networks)}
    return Archive(second.spec | {_STORED: first.spec}, second.meta | {_STORED: first.meta}, networks)


def stages_of(archive: Archive) -> tuple[Archive, Archive | None]:
    """The model that answers, and the one that skims for it, if there is one."""
    if _STORED not in archive.spec:
        return archive, None
    spec, meta = dict(archive.spec), dict(archive.meta)
    first = Archive(spec.pop(_STORED), meta.pop(_STORED, {}), under(_PREFIX, archive.networks))
    networks = {name: network for name, network in archive.networks.items() if not name.startswith(_PREFIX)}
    return Archive(spec, meta, networks), first
