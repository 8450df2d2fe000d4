"""A saved model: its complete spec, what is known of its training, and its networks."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from mc_plugins.archive import migrations, tensors
from mc_plugins.archive.checksums import verified, with_checksums
from mc_plugins.archive.container import json_member, read_members, write_tar
from mc_plugins.archive.format import (
    CONFIG,
    MAIN,
    META,
    NETWORK_NAME,
    WEIGHTS,
    featurizer_prefix,
    graph_member,
    stamped,
    version_of,
)
from mc_plugins.errors import ArchiveError
from mc_plugins.scoring.settings import Decoding
from mc_plugins.sources.files import write_together
from mc_plugins.sources.locations import without_secrets
from mc_plugins.types import Array, Json


@dataclasses.dataclass(frozen=True)
class SavedNetwork:
    """`tensors` are by the torch model's names for them.

    An ONNX `graph` shares them: `graph_tensors` says which one each of its initializers is. A graph may keep weights
    in a form of its own, as one in int8 does. Those are then not among the tensors, and `runs_on_torch` is false.
    """

    featurizer_files: Mapping[str, bytes]
    tensors: Mapping[str, Array]
    graph: bytes | None = None
    graph_tensors: Mapping[str, str] = dataclasses.field(default_factory=dict)
    runs_on_torch: bool = True


@dataclasses.dataclass(frozen=True)
class Archive:
    spec: Json
    meta: Json
    networks: Mapping[str, SavedNetwork]

    @property
    def only_network(self) -> SavedNetwork:
        if list(self.networks) != [MAIN]:
            names = ", ".join(self.networks)
            raise ArchiveError(
                f"this model has the networks {names}, which this release cannot combine; upgrade mc_plugins"
            )
        return self.networks[MAIN]

    def with_decoding(self, decoding: Decoding) -> Self:
        return dataclasses.replace(self, spec=self.spec | {"decoding": dataclasses.asdict(decoding)})

    def write(self, path: Path, compression: int = 6) -> None:
        write_tar(path, self.members(), compression)

    def write_folder(self, folder: Path) -> None:
        write_together(folder, self.members())

    def tensor_places(self) -> dict[str, dict[str, range]]:
        """Where each network's tensors lie in the weights' file."""
        pool, aliases = tensors.pooled({name: network.tensors for name, network in self.networks.items()})
        return tensors.by_network(tensors.byte_ranges(tensors.pack(pool)), aliases, list(self.networks))

    def members(self) -> dict[str, bytes]:
        members, described = {CONFIG: _json_bytes(_without_secrets(self.spec))}, {}
        for name, network in self.networks.items():
            if not NETWORK_NAME.fullmatch(name):
                raise ArchiveError(f"'{name}' cannot name a network; use letters, digits and '_'")
            described[name] = {"runs_on_torch": network.runs_on_torch, "graph_tensors": dict(network.graph_tensors)}
            members |= tensors.prefixed(featurizer_prefix(name), network.featurizer_files)
            if network.graph:
                members[graph_member(name)] = network.graph
        pool, aliases = tensors.pooled({name: network.tensors for name, network in self.networks.items()})
        members[WEIGHTS] = tensors.pack(pool)
        meta = with_checksums(stamped(self.meta | {"networks": described, "tensor_aliases": aliases}), members)
        return {META: _json_bytes(meta), **members}

    @classmethod
    def read(cls, path: Path) -> Self:
        """Opens a `model.tar.gz` or an exported folder, of this format or an earlier one."""
        members = read_members(path)
        meta = json_member(members, META, path)
        version = version_of(meta, path)
        if migrations.has_checksums(version) or "checksums" in meta:
            meta, members = verified(meta, members, path)
        spec = json_member(members, CONFIG, path)
        try:
            for migration in migrations.since(version):
                meta, spec, members = migration.model(meta, spec, members)
            described, aliases = meta.pop("networks"), meta.pop("tensor_aliases")
            pool = tensors.unpack(members[WEIGHTS], f"{path}: {WEIGHTS}")
            by_network = tensors.by_network(pool, aliases, list(described))
            networks = {
                name: SavedNetwork(
                    tensors.under(featurizer_prefix(name), members),
                    by_network[name],
                    members.get(graph_member(name)),
                    description["graph_tensors"],
                    description["runs_on_torch"],
                )
                for name, description in described.items()
            }
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ArchiveError(f"{path} is not a whole mc_plugins model ({error!r})") from error
        return cls(spec, meta, networks)


def _json_bytes(value: Json) -> bytes:
    return json.dumps(value, indent=2).encode()


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_secrets(each) for each in value]
    return without_secrets(value) if isinstance(value, str) else value
