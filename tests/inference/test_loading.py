import shutil

from samples import BRIDGE

from mc_plugins.inference.loading import ModelSource
from mc_plugins.sources.locations import BUILTIN_MODEL
from mc_plugins.types import Question


def test_copies_share_no_part_and_come_from_one_reading_of_the_file(tiny_run, tmp_path):
    path = shutil.copy(tiny_run / "model.tar.gz", tmp_path)
    source = ModelSource(path)
    first = source.load("cpu").predictor
    shutil.copy(BUILTIN_MODEL, path)
    second = source.load("cpu").predictor
    assert first.featurizer is not second.featurizer
    assert first.network.model is not second.network.model
    asked = [Question("When did it open?", (BRIDGE,))]
    assert list(first.answer_all(asked)) == list(second.answer_all(asked))
