"""The docs' examples run, their links lead somewhere, and what is generated is current."""

import re
import shlex

import pytest
from samples import ROOT

from benchmarks.evidence import rebuild
from mc_plugins.config import Registrable
from mc_plugins.config.jsonnet import load_config
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.processes.sweep import plan_sweep

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(bash|python|jsonnet)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, mcrun):
    monkeypatch.chdir(tmp_path)
    for kind in Registrable.__subclasses__():
        monkeypatch.setattr(kind, "_parts", kind.registered())
    namespace = {"__name__": "docs"}
    for language, source in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(source, namespace)
        elif language == "jsonnet":
            (path := tmp_path / "example.jsonnet").write_text(source, "utf-8")
            plan_sweep(str(path), tmp_path / "runs", {}) if "configs" in load_config(path) else Experiment.from_config(
                load_config(path)
            )
        else:
            for program, *arguments in map(shlex.split, source.splitlines()):
                result = mcrun(*arguments)
                assert (program, result.status) == ("mcrun", 0), result.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_reference_is_current(mcrun):
    assert mcrun("components", "--markdown", "--no-plugins").out == (ROOT / "docs" / "reference.md").read_text(
        "utf-8"
    ), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_are_those_of_the_results(page):
    assert rebuild.filled(page.read_text("utf-8")) == page.read_text("utf-8"), "run `make docs`"
