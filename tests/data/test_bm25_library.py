import os
import subprocess
import sys

PROGRAM = """
import mc_plugins
from mc_plugins.data.text.retrieval import Retriever
print(Retriever(["a red door", "a blue gate"]).best("Which gate?", 1)[0])
print(mc_plugins.load("builtin", device="cpu").answer("WHEN DID IT OPEN?", "It opened in 1932.").answer)
import jax.lax
"""


def test_searching_does_not_start_jax_and_leaves_it_importable(tmp_path):
    (tmp_path / "jax").mkdir()
    (tmp_path / "jax" / "lax.py").write_text("print('imported')\ndef top_k(*_): print('took the GPU')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert printed.splitlines() == ["1", "1932", "imported"]
