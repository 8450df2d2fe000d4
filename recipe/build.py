"""Builds `builtin` from the files in `$MCRUN_DATA`, in runs/builtin. Run again, it goes on where it stopped."""

import argparse
import logging
import subprocess
import sys
from pathlib import Path

from mc_plugins.archive import ARCHIVE_NAME
from mc_plugins.sources.locations import BUILTIN_MODEL
from recipe import data
from recipe.finishing import finished
from recipe.teacher import provide_answers

_RECIPE, _RUNS = Path(__file__).parent, data.FOLDER.parent
_DATA_IS_WHOLE = data.FOLDER / "whole"
_TRIAL_PARTS = (0, 1)


def write_data() -> None:
    if _DATA_IS_WHOLE.exists():
        return
    data.write_squad()
    for part in range(data.PARTS):
        provide_answers(part)
    data.write_the_rest("quarter", _TRIAL_PARTS)
    data.write_the_rest("all", range(data.PARTS))
    _DATA_IS_WHOLE.touch()


def train(name: str) -> None:
    command = ["train", str(_RECIPE / f"{name}.jsonnet"), "-s", str(_RUNS / name), "--recover"]
    subprocess.run([sys.executable, "-m", "mc_plugins", *command], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-only", action="store_true", help="stop once the files for training are written")
    parser.add_argument("--output", type=Path, default=BUILTIN_MODEL)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    write_data()
    if arguments.data_only:
        return
    first_stage = _RUNS / "first_stage"
    # A folder that holds only an archive is the result of an earlier first stage.
    if [path.name for path in first_stage.glob("*")] != [ARCHIVE_NAME]:
        train("first_stage")
    train("second_stage")
    trained, held_out = data.squad_articles()
    finished(_RUNS / "second_stage", trained + data.other_sources(), held_out).write(arguments.output, compression=9)


if __name__ == "__main__":
    main()
