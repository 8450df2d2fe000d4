"""Builds `mc_plugins_slim`: the same code, with only the requirements for answering and serving."""

import runpy
from pathlib import Path

from setuptools import setup

FULL = runpy.run_path(str(Path(__file__).resolve().parent.parent / "setup.py"))

setup(
    name="mc_plugins_slim",
    description="mc_plugins for answering and serving, without torch",
    packages=FULL["PACKAGES"],
    package_dir={name: f"../{folder}" for name, folder in ({"mc_plugins": "mc_plugins"} | FULL["CONFIGS"]).items()},
    install_requires=[*FULL["TO_ANSWER"], *FULL["EXTRAS"]["serve"]],
    extras_require={
        "documents": FULL["EXTRAS"]["documents"],
        "parquet": FULL["EXTRAS"]["parquet"],
        "transformers": ["tokenizers>=0.22,<1"],  # An exported transformer needs no more.
        "xlsx": FULL["EXTRAS"]["xlsx"],
    },
    **FULL["SHARED"],
)
