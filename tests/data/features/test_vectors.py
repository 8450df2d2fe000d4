import gzip
import zipfile

import pytest
import torch

import mc_plugins
from mc_plugins import Example
from mc_plugins.backends.torch_network import to_tensors
from mc_plugins.data.features.vectors import VectorFile
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.tokenizers import RegexTokenizer
from mc_plugins.errors import DataError

CLEAN = "Łódź 0.5 0.25\na b 1 2\nroute 66 3 4\n"


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize("form", ["clean", "header", "spaces", "bom", "cr", "gzip", "zip", "member"])
def test_vector_files_load_in_every_form(form, tmp_path):
    text = {
        "header": "3 2\n" + CLEAN,
        "cr": CLEAN.replace("\n", "\r"),
        "spaces": CLEAN.replace("\n", " \r\n") + "\n",
        "bom": "\ufeff" + CLEAN,
    }.get(form, CLEAN)
    (path := tmp_path / "v.txt").write_bytes(gzip.compress(text.encode()) if form == "gzip" else text.encode())
    if form == "zip":
        path = zipped(tmp_path / "v.zip", only=CLEAN)
    if form == "member":
        path = f"({zipped(tmp_path / 'v.zip', other='x 1', wanted=CLEAN)})wanted"
    words, table = VectorFile(str(path), 2).read()
    assert words == ["Łódź", "a b", "route 66"]
    assert table.tolist() == [[0, 0], [0.5, 0.25], [1, 2], [3, 4]]


@pytest.mark.parametrize("dim", [1, 3])
def test_another_width_is_refused_with_both_sizes(dim, tmp_path):
    (tmp_path / "v.txt").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(DataError, match=f"line 1: the vector has 2 numbers, but featurizer.vectors.dim is {dim}"):
        VectorFile(str(tmp_path / "v.txt"), dim).read()


def test_a_zip_of_several_lists_its_members(tmp_path):
    with pytest.raises(DataError, match="it holds small, large"):
        VectorFile(str(zipped(tmp_path / "v.zip", small=CLEAN, large=CLEAN)), 2).read()


def test_vectors_that_cover_nothing_are_refused():
    with pytest.raises(DataError, match="covers 0 of the data's 3 words"):
        WordFeaturizer(RegexTokenizer(), vectors=VectorFile("bundled://tiny_vectors.txt", 10)).fit(
            [Example(1, "gdzie", "w Łodzi")]
        )


def test_max_words_keeps_the_training_words_beyond_it(tmp_path):
    (tmp_path / "v.txt").write_text("a 1\nb 2\nc 3\nd 4\n")
    assert VectorFile(str(tmp_path / "v.txt"), 1, max_words=2).read(wanted={"d"})[0] == ["a", "b", "d"]


def test_a_word_that_training_never_met_gets_its_vector(tiny_run):
    predictor = mc_plugins.load(tiny_run, device="cpu", backend="torch").predictor
    featurizer = predictor.featurizer
    batch = featurizer.collate(featurizer.windows(featurizer.encode("?"), featurizer.encode("Otter")))
    embedded = predictor.network.model.embedder(to_tensors(batch, torch.device("cpu"))).passage[0, 0, -10:]
    words, table = VectorFile("bundled://tiny_vectors.txt", 10).read()
    assert embedded.tolist() == table[words.index("otter") + 1].tolist()
