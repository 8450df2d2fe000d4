import shutil

from samples import BRIDGE

from mc_plugins.inference.loading import ModelSource
from mc_plugins.sources.locations import BUILTIN_MODEL
from mc_plugins.types import Question


def test_a_model_comes_from_one_reading_of_its_file(tiny_run, tmp_path):
    path = shutil.copy(tiny_run / "model.tar.gz", tmp_path)
    source = ModelSource(path)
    first = source.load().predictor
    shutil.copy(BUILTIN_MODEL, path)
    asked = [Question("When did it open?", (BRIDGE,))]
    assert list(first.answer_all(asked)) == list(source.load().predictor.answer_all(asked))
