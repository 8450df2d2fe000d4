"""Builds `mc_plugins`. slim/setup.py takes its settings from here too."""

import runpy
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).resolve().parent

TO_ANSWER = [
    "bm25s>=0.2,<1",
    "filelock>=3.12,<5",
    "jinja2>=3.1,<4",
    "numpy>=2,<3",
    "onnxruntime>=1.21,<2",
    "overrides>=7.7,<8",
    "platformdirs>=4,<5",
    "pydantic>=2.9,<3",
    "regex>=2024.11.6",
    "rich>=13,<16",
    "safetensors>=0.5,<1",
    "tabulate>=0.9,<1",
    "typer>=0.20,<1",
]
TO_TRAIN = [
    "jsonnet>=0.21,<1",
    "onnx>=1.17,<2",
    "pooch>=1.8,<2",
    "spacy>=3.8.4,<4",
    "tensorboardX>=2.6,<3",
    "torch>=2.9,<3",
]
EXTRAS = {
    "documents": ["lxml>=5.3,<7", "markdown-it-py>=3,<5", "pypdfium2>=5,<6", "python-docx>=1.1.2,<2"],
    "parquet": ["pyarrow>=17"],
    "reports": ["matplotlib>=3.9,<4", "scipy>=1.13,<2"],
    "serve": ["fastapi>=0.115,<1", "prometheus-client>=0.21,<1", "uvicorn>=0.32,<1"],
    "transformers": ["transformers>=5,<6"],
    "xlsx": ["openpyxl>=3.1.3,<4"],
}
EXTRAS["all"] = sorted({requirement for group in EXTRAS.values() for requirement in group})
EXTRAS["dev"] = [
    *EXTRAS["all"],
    "dask[dataframe,distributed]",
    *("hypothesis", "import-linter", "mypy", "pandas", "playwright", "psutil", "pytest", "pytest-xdist", "ruff"),
    *("schemathesis", "setuptools", "tensorboard", "types-tabulate", "wheel"),
]

# The configs stay at the top of a checkout, and travel inside the package in a wheel.
CONFIGS = {
    ".".join(["mc_plugins", *folder.relative_to(ROOT).parts]): folder.relative_to(ROOT).as_posix()
    for folder in sorted({path.parent for path in (ROOT / "training_configs").rglob("*sonnet")})
}

SHARED = {
    "version": runpy.run_path(str(ROOT / "mc_plugins" / "version.py"))["VERSION"],
    "long_description": (ROOT / "README.md").read_text(encoding="utf-8"),
    "long_description_content_type": "text/markdown",
    "license": "MIT",
    "python_requires": ">=3.12",
    "package_data": {"": ["*.jsonnet", "*.libsonnet", "py.typed", "bundled/*", "web/*"]},
    "include_package_data": False,
    "entry_points": {"console_scripts": ["mcrun = mc_plugins.cli.main:main"]},
}
PACKAGES = [*find_packages(ROOT, include=["mc_plugins*"]), *CONFIGS]

if __name__ == "__main__":
    setup(
        name="mc_plugins",
        description="Extractive question answering on plain torch, assembled from registered parts and Jsonnet",
        packages=PACKAGES,
        package_dir=CONFIGS,
        install_requires=[*TO_ANSWER, *TO_TRAIN],
        extras_require=EXTRAS,
        **SHARED,
    )
