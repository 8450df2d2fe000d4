"""An Answerer among threads, processes and tables."""

import dataclasses
import os
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from samples import BRIDGE, FakeNetwork

import mc_plugins
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.errors import DataError

WHEN = "When did the bridge open?"
DEV = "bundled://quickstart_dev.json"


@pytest.fixture(scope="module")
def examples():
    return read_dataset(DEV).examples


@pytest.fixture
def _two_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


def places(predictions):
    return [number for each in predictions for number in (each.best.start, each.best.end, each.best.score)]


def test_builtin_is_pickled_by_name_with_its_options_and_copies_share_one_model():
    model = mc_plugins.load("builtin", skimmer="builtin", overrides={"decoding.max_span_tokens": 1})
    data = pickle.dumps(model)
    copy, other = pickle.loads(data), pickle.loads(pickle.dumps(pickle.loads(data)))
    assert len(data) < 20_000
    assert copy.answers("Who crosses it?", BRIDGE) == model.answers("Who crosses it?", BRIDGE)
    assert copy.predictor is other.predictor


def test_a_users_model_is_pickled_with_its_weights(tiny_run, tmp_path):
    path = shutil.copy(tiny_run / "model.tar.gz", tmp_path)
    model = mc_plugins.load(path)
    os.remove(path)
    program = f"import pickle, sys; print(pickle.load(sys.stdin.buffer).answer({WHEN!r}, {BRIDGE!r}))"
    done = subprocess.run([sys.executable, "-c", program], input=pickle.dumps(model), capture_output=True, check=True)
    assert done.stdout.decode().strip() == str(model.answer(WHEN, BRIDGE))


@pytest.mark.usefixtures("_two_cores")
@pytest.mark.parametrize("options", [{}, {"skimmer": "builtin"}, {"backend": "torch"}])
def test_threads_that_share_a_model_get_the_answers_of_one(examples, options):
    model = mc_plugins.load("builtin", batch_size=2, **options)
    wanted = places(next(model.stream([example])) for example in examples[:24])
    with ThreadPoolExecutor(6) as pool:
        for got in pool.map(lambda _: places(model.stream(examples[:24])), range(6)):
            assert got == pytest.approx(wanted, abs=1e-5)


def test_one_call_reads_its_batches_side_by_side(builtin, examples):
    both_are_reading = threading.Barrier(2, timeout=30)

    def logits(batch):
        both_are_reading.wait()
        return builtin.predictor.network(batch)

    network = FakeNetwork(logits)
    network.copies, network.max_rows = 2, 1
    model = mc_plugins.Answerer(dataclasses.replace(builtin.predictor, network=network))
    assert places(model.stream(examples[:8])) == pytest.approx(places(builtin.stream(examples[:8])), abs=1e-5)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.usefixtures("_two_cores")
@pytest.mark.parametrize("backend", ["onnxruntime", "torch"])
def test_a_forked_child_answers_and_ends(backend):
    program = f"""
import gc, os, sys, mc_plugins
model = mc_plugins.load(backend={backend!r})
asked = {WHEN!r}, "Rain fell. " * 2000 + {BRIDGE!r}
print(model.answer(*asked).answer, flush=True)
if os.fork() == 0:
    print(model.answer(*asked).answer, flush=True)
    del model
    gc.collect()
    sys.exit()
print(os.wait()[1], model.answer(*asked).answer)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True, timeout=120)
    assert done.stdout.split() == ["1932", "1932", "0", "1932"]


@pytest.mark.parametrize("form", [lambda table: table, lambda table: table.to_dict("records")])
@pytest.mark.parametrize("kind", [object, "string"])
def test_stream_passes_over_bad_rows_and_keeps_the_rest_in_place(builtin, form, kind):
    columns = {"question": [WHEN, np.nan, WHEN, WHEN, WHEN], "context": [BRIDGE, BRIDGE, None, " ", None]}
    lists = pd.Series([np.nan] * 4 + [np.array(["Bees hum.", BRIDGE], object)], dtype=object)
    table = pd.DataFrame(columns, dtype=kind).assign(contexts=lists)
    assert [(each.best.answer, each.error) for each in builtin.stream(form(table), skip_errors=True)] == [
        ("1932", None),
        ("", "'question' is missing"),
        ("", "'context' is missing"),
        ("", "'context' is empty"),
        ("1932", None),
    ]
    predictions = builtin.stream(form(table))
    assert next(predictions).best.answer == "1932"
    with pytest.raises(DataError, match="record 2: 'question' is missing"):
        next(predictions)


def test_one_record_is_not_taken_for_a_list_of_them(builtin):
    with pytest.raises(DataError, match="give a list of records"):
        builtin.stream({"question": WHEN, "context": BRIDGE}, skip_errors=True)


def test_evaluate_scores_records_as_it_scores_their_file(examples):
    wanted = mc_plugins.evaluate("builtin", DEV)
    answers = [{"text": np.array([answer.text for answer in each.answers])} for each in examples]
    table = pd.DataFrame({"Question": each.question, "context": each.context} for each in examples).assign(
        answers=answers
    )
    assert mc_plugins.evaluate("builtin", iter(examples)) == wanted | {"data": "the records"}
    assert mc_plugins.evaluate("builtin", table)["f1"] == wanted["f1"]
    with pytest.raises(DataError, match="the records, record 1: it has no answers"):
        mc_plugins.evaluate("builtin", table.drop(columns="answers"))
