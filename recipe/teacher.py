"""The answers of `careful` to SQuAD's training questions, which take two hours of a core to work out.

So they are kept, rounded, in teacher_answers/. They are offsets and probabilities, and hold no text. Delete a file to
have its part answered again.
"""

import json
import lzma
from pathlib import Path

from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.inference.model_names import CAREFUL
from mc_plugins.inference.teaching import teach
from mc_plugins.sources.files import write_bytes
from mc_plugins.types import Json
from recipe.data import part_files

_KEPT = Path(__file__).with_name("teacher_answers")


def provide_answers(part: int) -> None:
    questions, answers = part_files(part)
    kept = _KEPT / f"{answers.name}.xz"
    if not kept.exists():
        teach(CAREFUL, read_dataset(questions).examples, answers, device=None, replace=True)
        header, *lines = map(json.loads, answers.read_bytes().splitlines())
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in (header, *map(_rounded, lines)))
        write_bytes(kept, lzma.compress(text.encode()))
    write_bytes(answers, lzma.decompress(kept.read_bytes()))


def _rounded(line: Json) -> Json:
    edges = {side: [[offset, _roughly(chance)] for offset, chance in line[side]] for side in ("starts", "ends")}
    return line | edges | {"no_answer": _roughly(line["no_answer"])}


def _roughly(chance: float) -> float:
    return float(f"{chance:.2g}" if chance > 0.1 else f"{chance:.1g}")
