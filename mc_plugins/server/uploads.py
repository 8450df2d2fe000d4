"""A document that a client sends, as text. Its name only tells its format, and nothing is written to disk."""

import threading
from pathlib import PurePosixPath

from mc_plugins.documents.joining import joined
from mc_plugins.documents.reading import noting_gaps, read_passages
from mc_plugins.types import Json

# Reading takes far more memory than the file, so uploads take turns.
_ONE_AT_A_TIME = threading.Lock()


def document_json(data: bytes, name: str) -> Json:
    with _ONE_AT_A_TIME, noting_gaps() as gaps:
        whole = joined(read_passages(data, PurePosixPath(name).name))
    return {"text": whole.text, "unit": whole.unit, "marks": whole.marks, "warnings": gaps}
