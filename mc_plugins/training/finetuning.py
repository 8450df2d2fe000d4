"""The config that fine-tunes a model on a user's data."""

from collections.abc import Sequence

import numpy as np

from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data.readers import base
from mc_plugins.data.text.layout import borders_of, has_layout
from mc_plugins.inference.loading import LoadedModel, load_on_torch
from mc_plugins.runs.folder import RunFolder
from mc_plugins.sources.muting import muted
from mc_plugins.training.callbacks.final_test import FEWEST_PASSAGES, FEWEST_QUESTIONS
from mc_plugins.types import Example, Json

_MANY_QUESTIONS = 2000
_ANSWERS_ACROSS = 0.01
_PULL = 0.15  # Chosen on generated forms and on builtin's held-out training articles.


def finetuning_config(model: str, data: str, layers: Sequence[Json], resumed: RunFolder | None = None) -> Json:
    """A run that is `resumed` keeps the config that it began with, whichever release chose that."""
    if resumed and resumed.has_spec:
        return apply_overrides(resumed.spec(), {"initial_model": model, "train_data_path": data}, *layers)
    loaded = load_to_train(model, layers)
    with muted(base.logger):  # Training reads the file again, and gives the notices then.
        examples = list(loaded.data.reader(data).read(data))
    return fitted_config(model, loaded, data, examples, layers)


def load_to_train(model: str, layers: Sequence[Json]) -> LoadedModel:
    overrides = apply_overrides({}, *layers)
    named_reader = {key: overrides[key] for key in overrides.keys() & {"dataset_reader"}}
    return load_on_torch(model, named_reader, "cpu")


def fitted_config(
    model: str, loaded: LoadedModel, data: str, examples: Sequence[Example], layers: Sequence[Json]
) -> Json:
    """Repeats the model's own parts, and fits the rest to the data. The layers of overrides have the last word."""
    overrides = apply_overrides({}, *layers)
    featurizer, decoding = loaded.predictor.featurizer, loaded.predictor.decoding
    # Of one document, only questions can be held out.
    holdout = {"fraction": 0.15, "by": "passage" if len({each.context for each in examples}) > 1 else "tail"}
    validates = overrides.get("validation_data_path") or overrides.get("holdout", holdout)
    has_unanswerable = any(example.answers == () for example in examples)
    longest = max((example.context for example in examples), key=len, default="")
    has_long_passages = len(featurizer.encode(longest).ids) > 2 * featurizer.window_tokens
    lengths = [len(featurizer.encode(example.answers[0].text).ids) for example in examples if example.answers]
    is_small = featurizer.feeds_small_models

    config: Json = {key: loaded.spec[key] for key in ("featurizer", "model", "decoding", "frozen_tables")}
    fitted = {
        "initial_model": model,
        "train_data_path": data,
        "dataset_reader": loaded.data.reader_spec(data),
        "featurizer": featurizer.finetuning_overrides(),
        "holdout": None if overrides.get("validation_data_path") else holdout,
        "test_holdout": None if overrides.get("test_data_path") else _test_holdout(examples),
        "scoring": {"by_character": loaded.scoring.by_character},
        "decoding": {
            "max_span_tokens": decoding.max_span_tokens
            and max(decoding.max_span_tokens, int(np.percentile(lengths or [0], 99))),
            # Windows without the answer teach a model to compare scores across a long text.
            "no_answer": decoding.no_answer or has_unanswerable or has_long_passages,
            "threshold": None if has_unanswerable else decoding.threshold,
            "respect_layout": decoding.respect_layout and _keep_to_layout(examples),
        },
        "data_loader": {"batch_size": 16, "negatives": 2.0 if has_long_passages else 0.25},
        "trainer": {
            "num_epochs": 8 if is_small else 3,
            # On few questions the validation score moves by chance, and would stop a run that is still learning.
            "patience": 3 if validates and len(examples) >= _MANY_QUESTIONS else None,
            "optimizer": {"type": "adam", "lr": 1e-3 if is_small else 3e-5},
            "learning_rate_scheduler": {"type": "linear", "warmup": 0.1},
            "pull_to_initial": _PULL if is_small else 0.0,
            "grad_norm": 5 if is_small else 1,
            "train_sample": 0,
        },
    }
    return apply_overrides(config, fitted, *layers)


def _keep_to_layout(examples: Sequence[Example]) -> bool:
    """Whether nearly all answers stay within a paragraph, an item, a field or a cell."""
    answers = [example.answers[0].text for example in examples if example.answers]
    return sum(has_layout(text) and len(borders_of(text)) > 1 for text in answers) <= _ANSWERS_ACROSS * len(answers)


def _test_holdout(examples: Sequence[Example]) -> Json | None:
    """None where the part would be too small to tell anything, and is better trained on."""
    fraction = 0.2 if len(examples) < _MANY_QUESTIONS else 0.1
    examples = [example for example in examples if not example.is_labelled_by_teacher]
    passages = len({example.context for example in examples})
    is_enough = len(examples) * fraction >= FEWEST_QUESTIONS and passages * fraction >= FEWEST_PASSAGES
    return {"fraction": fraction, "by": "passage"} if is_enough else None
