"""An ensemble's archive: one network for each member, whose own specs stand under the key `ensemble`."""

import statistics
from collections.abc import Sequence

from mc_plugins.archive.format import MAIN
from mc_plugins.archive.saved_model import Archive
from mc_plugins.config import complete
from mc_plugins.errors import ArchiveError
from mc_plugins.scoring.settings import Decoding
from mc_plugins.types import Json

ENSEMBLE = "ensemble"
_OF_A_MEMBER = ("featurizer", "model", "decoding", "frozen_tables")
_OF_THE_DATA = ("train_data_path", "validation_data_path", "holdout", "test_holdout")


def members_of(archive: Archive) -> list[Archive]:
    """Each member as a model of its own. A model that is no ensemble is its only member."""
    if ENSEMBLE not in archive.spec:
        return [archive]
    if archive.spec[ENSEMBLE].keys() != archive.networks.keys():
        raise ArchiveError("the ensemble's members are not the networks that it holds")
    shared = {key: value for key, value in archive.spec.items() if key != ENSEMBLE}
    return [
        Archive(shared | spec, archive.meta, {MAIN: archive.networks[name]})
        for name, spec in archive.spec[ENSEMBLE].items()
    ]


def with_members(spec: Json, meta: Json, members: Sequence[Archive]) -> Archive:
    named = {MAIN if number == 1 else f"member_{number}": each for number, each in enumerate(members, start=1)}
    specs = {name: {key: member.spec[key] for key in _OF_A_MEMBER} for name, member in named.items()}
    return Archive(spec | {ENSEMBLE: specs}, meta, {name: member.only_network for name, member in named.items()})


def ensemble_of(models: Sequence[Archive]) -> Archive:
    """It has seen what any member has. It abstains only if all of them do, and its score is not calibrated."""
    members = [member for model in models for member in members_of(model)]
    first, decodings = members[0].spec, [member.spec["decoding"] for member in members]
    thresholds = [decoding["threshold"] for decoding in decodings]
    decoding = {
        "max_span_tokens": first["decoding"]["max_span_tokens"],
        "no_answer": all(decoding["no_answer"] for decoding in decodings),
        "threshold": None if None in thresholds else statistics.fmean(thresholds),
    }
    spec = {
        "dataset_reader": first["dataset_reader"],
        "scoring": first["scoring"],
        "decoding": complete(Decoding, decoding),
    }
    if all(member.spec.get(key) == first.get(key) for member in members for key in _OF_THE_DATA):
        spec |= {key: first[key] for key in _OF_THE_DATA if key in first}
    seen = [each for model in models for each in model.meta.get("seen", ())]
    return with_members(spec, {"seen": [each for index, each in enumerate(seen) if each not in seen[:index]]}, members)
