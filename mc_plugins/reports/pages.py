"""Self-contained HTML pages. Values are escaped, and a policy lets no script run but the page's own."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from mc_plugins.types import Json

_WEB = Path(__file__).with_name("web")
_VIEW_SCRIPTS = ("view.js", "maps.js")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_WEB), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)


_TEMPLATES.policies["json.dumps_kwargs"] = {}  # Maps keep the order in which the model made them.


def render_page(template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    script = "\n".join((_WEB / name).read_text(encoding="utf-8") for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _TEMPLATES.get_template(template).render(script=script, script_digest=digest, **values)


def explanation_page(explanations: Sequence[Json]) -> str:
    return render_page("explanation.html", [*_VIEW_SCRIPTS, "explanation.js"], explanations=list(explanations))


def asking_page(model: str, has_index: bool, suffixes: Sequence[str]) -> str:
    return render_page("ask.html", [*_VIEW_SCRIPTS, "ask.js"], model=model, has_index=has_index, suffixes=suffixes)
