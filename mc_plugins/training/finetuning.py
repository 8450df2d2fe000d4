"""The config that fine-tunes a model on a user's data."""

import numpy as np

from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data.words import WordFeaturizer
from mc_plugins.inference.loading import load_model, reader_of
from mc_plugins.types import Json

_MIN_WORD_COUNT = 5


def finetuning_config(model: str, data: str, overrides: Json) -> Json:
    """Repeats the model's own parts, and fits the rest to the data. `overrides` has the last word."""
    overrides = apply_overrides({}, overrides)
    loaded = load_model(model, {key: overrides[key] for key in overrides.keys() & {"dataset_reader"}}, device="cpu")
    featurizer, decoding, reader_spec = loaded.predictor.featurizer, loaded.predictor.decoding, loaded.reader_spec(data)
    examples = list(reader_of(reader_spec).read(data))
    has_unanswerable = any(example.answers == () for example in examples)
    longest = max((example.context for example in examples), key=len, default="")
    has_long_passages = len(featurizer.encode(longest).ids) > 2 * featurizer.window_tokens
    lengths = [len(featurizer.encode(example.answers[0].text).ids) for example in examples if example.answers]
    is_recurrent = isinstance(featurizer, WordFeaturizer)

    config: Json = {key: loaded.config[key] for key in ("featurizer", "model", "decoding") if key in loaded.config}
    fitted = {
        "initial_model": model,
        "train_data_path": data,
        "dataset_reader": reader_spec,
        "holdout": None if overrides.get("validation_data_path") else {"fraction": 0.15, "by": "passage"},
        "scoring": {"by_character": loaded.scoring.by_character},
        "decoding": {
            "max_span_tokens": decoding.max_span_tokens
            and max(decoding.max_span_tokens, int(np.percentile(lengths or [0], 99))),
            # Windows without the answer teach a model to compare scores across a long text.
            "no_answer": decoding.no_answer or has_unanswerable or has_long_passages,
            "threshold": None if has_unanswerable else decoding.threshold,
        },
        "data_loader": {"batch_size": 16, "negatives": 2.0 if has_long_passages else 0.25},
        "trainer": {
            "num_epochs": 8 if is_recurrent else 3,
            "patience": 3,
            "optimizer": {"type": "adam", "lr": 1e-3 if is_recurrent else 3e-5},
            "learning_rate_scheduler": {"type": "linear", "warmup": 0.1},
            "grad_norm": 5 if is_recurrent else 1,
            "train_sample": 0,
        },
    }
    if isinstance(featurizer, WordFeaturizer) and featurizer.min_word_count:
        fitted["featurizer"] = {"min_word_count": min(featurizer.min_word_count, _MIN_WORD_COUNT)}
    return apply_overrides(apply_overrides(config, fitted), overrides)
