"""What the keys that a config of format 1 left out stood for. These values are history, and never change.

A key that format 1 did not have gets the value that does what format 1 did.
"""

import json
from typing import Any, NamedTuple

from mc_plugins.types import Json

_REQUIRED = object()


class _Nested(NamedTuple):
    """A key that holds a part or a section of this kind: one, or `many` in a list or by name."""

    kind: str
    default: Any = _REQUIRED
    many: bool = False


_ENCODER = _Nested("encoder")
_READER = {"columns": None, "encoding": None}

_OF_ANY_MODEL: Json = {
    "dataset_reader": _Nested("reader", "auto"),
    "featurizer": _Nested("featurizer", "words"),
    "model": _Nested("model"),
    "decoding": _Nested("decoding", {}),
    "scoring": _Nested("scoring", {}),
    "frozen_tables": "fp32",
}
_SECTIONS: dict[str, Json] = {
    "hub_model": _OF_ANY_MODEL,
    "experiment": {
        **_OF_ANY_MODEL,
        "validation_data_path": None,
        "test_data_path": None,
        "augmentations": [],
        "holdout": _Nested("holdout", None),
        "test_holdout": _Nested("holdout", None),
        "training_filter": _Nested("training_filter", {}),
        "data_loader": _Nested("data_loader", {}),
        "trainer": _Nested("trainer", {}),
        "initial_model": None,
        "random_seed": 13,
    },
    "holdout": {"fraction": 0.1, "by": "passage", "keep_related_together": False},
    "training_filter": {
        "fraction": 1.0,
        "max_passage_tokens": None,
        "max_question_tokens": None,
        "max_answer_end": None,
    },
    "vectors": {"max_words": None},
    "decoding": {
        "max_span_tokens": 30,
        "no_answer": False,
        "threshold": None,
        "found_threshold": None,
        "respect_layout": False,
        "relevance_weight": 0.0,
        "retrieve": None,
        "calibration": _Nested("calibration", {}),
    },
    "calibration": {"slope": 1.0, "intercept": 0.0},
    "scoring": {"cut_passages": False, "by_character": False},
    "data_loader": {"batch_size": 32, "max_tokens": None, "negatives": 0.25, "answering_negatives": True},
    "trainer": {
        "num_epochs": 10,
        "patience": None,
        "loss": _Nested("loss", "span"),
        "optimizer": _Nested("optimizer", {"type": "adam", "lr": 0.001}),
        "learning_rate_scheduler": _Nested("schedule", "constant"),
        "callbacks": [],
        "enable_default_callbacks": True,
        "metrics": [],
        "validation_metric": "+f1",
        "no_grad": [],
        "moving_average": None,
        "pull_to_initial": 0.0,
        "grad_norm": None,
        "num_gradient_accumulation_steps": 1,
        "train_sample": 1000,
        "precision": "auto",
        "compile": False,
        "checkpoint_minutes": 3.0,
        "keep_checkpoints": 2,
    },
}

# Parts that have no defaults and hold no other part need no entry.
_PARTS: dict[str, dict[str, Json]] = {
    "reader": dict.fromkeys(["auto", "csv", "json", "jsonl", "mrqa", "squad", "tsv", "xlsx"], _READER),
    "tokenizer": {"spacy": {"language": "en"}},
    "featurizer": {
        "transformer": {"window_tokens": 384, "overlap_tokens": 128, "max_question_tokens": 64},
        "words": {
            "tokenizer": _Nested("tokenizer", "regex"),
            "vectors": _Nested("vectors", None),
            "min_word_count": 11,
            "tuned_words": 0,
            "min_character_count": 51,
            "max_word_length": 16,
            "match_features": False,
            "window_tokens": 400,
            "overlap_tokens": 100,
            "max_question_tokens": 64,
            "min_word_passages": 1,
            "layout": False,
            "mend_typos": False,
        },
    },
    "model": {
        "staged": {
            "embedder": _Nested("embedder"),
            "question_encoder": _ENCODER,
            "passage_encoder": _ENCODER,
            "interaction": _ENCODER,
            "head": _Nested("head"),
            "summary": _Nested("summary", "final_states"),
            "shared": _Nested("encoder", None, many=True),
        },
    },
    "embedder": {
        "character_cnn": {"character_dim": 8, "num_filters": 100, "width": 5, "dropout": 0.0},
        "concat": {"parts": _Nested("embedder", many=True)},
        "match_features": {"scale": 1.0},
        "transformer": {"trainable": True},
        "word_shapes": {"dim": 8},
        "words": {"dim": None, "unknown": "trained"},
    },
    "encoder": {
        "attention_mix": {"similarity": "dot"},
        "chain": {"parts": _Nested("encoder", many=True)},
        "concat": {"branches": _Nested("encoder", many=True)},
        "dropout": {"shared_over_time": False},
        "episodic_memory": {"readout": _ENCODER, "passes": 1, "gate_hidden_size": None, "gate_bias": 0.0},
        "fused_attention": {"over": "question", "key_dim": 64},
        "gated_document": {"plain": _ENCODER, "gated": _ENCODER, "fusion": "product"},
        "gru": {"bidirectional": True},
        "highway": {"num_layers": 2},
        "lstm": {"bidirectional": True, "forget_bias": 1.0},
        "residual": {"encoder": _ENCODER},
    },
    "summary": {"final_states": {"follow_encoder": True}},
    "head": {
        "bidaf": {"modelling": _ENCODER, "end_encoder": _ENCODER, "dropout": 0.0},
        "pointer": {"end_encoder": _Nested("encoder", None)},
    },
    "loss": {"span": {"label_smoothing": 0.0}},
    "optimizer": {
        "adadelta": {"rho": 0.95, "parameter_groups": []},
        "adam": {"betas": [0.9, 0.999], "eps": 1e-8, "weight_decay": 0.0, "parameter_groups": []},
        "muon": {"weight_decay": 0.0, "momentum": 0.95, "parameter_groups": []},
        "sgd": {"momentum": 0.0, "parameter_groups": []},
    },
    "schedule": {"cosine": {"warmup": 0.05}, "linear": {"warmup": 0.05}},
}
_DEFAULT_TYPES = {"reader": "auto", "tokenizer": "regex", "featurizer": "words", "model": "staged", "optimizer": "adam"}


def complete_spec(config: Json) -> Json:
    """Where a new key makes no difference it gets today's value, so that old and new runs of a config compare."""
    spec = _completed("experiment" if "train_data_path" in config else "hub_model", config)
    if spec.get("holdout") and spec["holdout"]["by"] == "tail":
        spec["holdout"]["keep_related_together"] = True
    if "data_loader" in spec and not spec["decoding"]["no_answer"]:
        spec["data_loader"]["answering_negatives"] = False
    model = spec.get("model", {})
    if model.get("type") == "staged" and model["summary"]["type"] == "final_states":
        # The summary always took the second half of the features for backward states. Only these parts lay them
        # out otherwise.
        question_side = json.dumps([model["question_encoder"], model["shared"]])
        if '"bidirectional": false' in question_side or '"type": "concat"' in question_side:
            model["summary"]["follow_encoder"] = False
    return spec


def _completed(kind: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_completed(kind, member) for member in value]
    if kind in _SECTIONS:
        return _with_defaults(_SECTIONS[kind], value)
    part = {"type": value} if isinstance(value, str) else {"type": _DEFAULT_TYPES.get(kind)} | value
    if part["type"] in _PARTS[kind]:
        return _with_defaults(_PARTS[kind][part["type"]], part)
    return _inside_plugin(part) if kind in ("model", "embedder", "encoder", "summary", "head") else part


def _with_defaults(defaults: Json, given: Json) -> Json:
    completed = dict(given)
    for key, default in defaults.items():
        if not isinstance(default, _Nested):
            completed.setdefault(key, default)
            continue
        value = default.default if given.get(key) is None else given[key]
        if value is None:
            completed[key] = None
        elif default.many and isinstance(value, dict):
            completed[key] = {name: _completed(default.kind, member) for name, member in value.items()}
        elif value is not _REQUIRED:
            completed[key] = _completed(default.kind, value)
    return completed


def _inside_plugin(value: Any) -> Any:
    """A plugin's own defaults are not known here, but those of our encoders in its keys are."""
    if isinstance(value, list):
        return [_completed("encoder", each) if _is_our_encoder(each) else _inside_plugin(each) for each in value]
    if isinstance(value, dict):
        return dict(zip(value, _inside_plugin(list(value.values())), strict=True))
    return value


def _is_our_encoder(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("type"), str) and value["type"] in _PARTS["encoder"]
