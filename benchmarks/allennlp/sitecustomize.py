"""Shims that let unmodified allennlp 2.10.1 run on torch 2.13 / Python 3.11. Imports nothing eagerly."""

import importlib.abc
import importlib.machinery
import sys
import types

STUBS = ("torchvision", "datasets", "rouge")  # imported at start-up by other models, unused by BiDAF


class _Stub(types.ModuleType):
    __path__ = ()

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {"__init__": lambda self, *a, **kw: None})


def _patch_spacy(spacy):  # en_core_web_sm is not on PyPI: use the blank English tokenizer
    load = spacy.load
    spacy.load = lambda name, **kw: spacy.blank("en") if name == "en_core_web_sm" else load(name, **kw)


def _patch_nltk(nltk):  # allennlp_models.rc.tools.narrativeqa calls nltk.download() on import
    nltk.download = lambda *a, **kw: False


def _patch_scheduler(module):  # torch no longer takes ReduceLROnPlateau(verbose=...)
    init = module.ReduceLROnPlateau.__init__
    module.ReduceLROnPlateau.__init__ = lambda self, *a, verbose=None, **kw: init(self, *a, **kw)


PATCHES = {"spacy": _patch_spacy, "nltk": _patch_nltk, "torch.optim.lr_scheduler": _patch_scheduler}


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, path=None, target=None):
        if name.split(".")[0] in STUBS:
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        if name in PATCHES:
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            if spec:
                run = spec.loader.exec_module
                spec.loader.exec_module = lambda m: (run(m), PATCHES[name](m))
            return spec
        return None

    def create_module(self, spec):
        return _Stub(spec.name)

    def exec_module(self, module):
        pass


sys.meta_path.insert(0, _Finder())
