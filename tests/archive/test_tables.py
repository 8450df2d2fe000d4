import numpy as np
import pytest
from samples import quick_config, tiny_bert

import mc_plugins
from mc_plugins import testing
from mc_plugins.archive import Archive
from mc_plugins.archive.tables import compacted, unscaled


def stored_and_read(table, storage):
    return unscaled(compacted("table", table, storage))["table"].astype(np.float32)


@pytest.mark.parametrize(("storage", "error"), [("fp32", 0), ("fp16", 1 / 2000), ("int8", 1 / 250)])
def test_a_table_is_close_after_one_storing_and_the_same_after_another(storage, error):
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(5000, 7)) * 10 ** rng.uniform(-2, 3, (5000, 1))).astype(np.float32)
    table[0] = 0
    once = stored_and_read(table, storage)
    assert (np.abs(once - table) <= error * np.abs(table).max(1, keepdims=True)).all()
    assert np.array_equal(stored_and_read(once, storage), once)


def test_numbers_that_fp16_cannot_hold_are_refused():
    with pytest.raises(mc_plugins.McError, match="too large for fp16"):
        compacted("table", np.array([[1e5]], np.float32), "fp16")


@pytest.mark.parametrize(("storage", "dtype"), [("fp16", np.float16), ("int8", np.int8)])
@pytest.mark.parametrize("model", ["words", "a frozen transformer"])
def test_only_frozen_tables_are_compact_and_the_saved_model_is_the_trained_one(model, storage, dtype, tmp_path):
    config, tables = quick_config(), ["embedder.parts.1.vectors"]
    if model != "words":
        config = testing.tiny_config("transformer_gated_dmn", {"featurizer.model_name": tiny_bert(tmp_path / "bert")})
        kinds = ("position", "token_type", "word")
        tables = [f"embedder.network.embeddings.{kind}_embeddings.weight" for kind in kinds]
    testing.check_trains_saves_and_loads(config | {"frozen_tables": storage}, tmp_path)
    tensors = Archive.read(tmp_path / "run" / "model.tar.gz").only_network.tensors
    assert [name for name, array in tensors.items() if array.dtype == dtype] == tables
