"""The OpenAPI description of what the routes take and give.

Records are checked by the code that checks them for `mcrun predict`, so these schemas only describe.
"""

from mc_plugins.types import Json

_TEXT = {"type": "string", "minLength": 1}
_OFFSET = {"type": ["integer", "null"], "description": "In code points; null in an abstention."}
_SPAN_FIELDS = {
    "answer": {"type": "string"},
    "start": _OFFSET,
    "end": _OFFSET,
    "score": {"type": "number", "minimum": 0, "maximum": 1},
    "context_index": {"type": ["integer", "null"], "description": "Which of `contexts` holds the answer."},
}
_SPAN = {"type": "object", "properties": _SPAN_FIELDS, "required": ["answer", "start", "end", "score"]}
_SPANS = {"type": "array", "items": _SPAN}
_ANSWER = _SPAN | {"properties": {"id": {}, **_SPAN_FIELDS, "answers": _SPANS}}
_ERROR = {"type": "object", "properties": {"id": {}, "error": {"type": "string"}}, "required": ["error"]}
_RECORD = {
    "type": "object",
    "properties": {
        "id": {"description": "Any JSON value. It is echoed."},
        "question": _TEXT,
        "context": _TEXT,
        "passage": _TEXT | {"description": "Another name for `context`."},
        "contexts": {"type": "array", "items": {"type": "string"}, "minItems": 1},
    },
    "required": ["question"],
    "anyOf": [{"required": [name]} for name in ("context", "passage", "contexts")],
    "examples": [{"question": "When did the bridge open?", "context": "The bridge opened in 1932."}],
}
_EXPLANATION = {
    "type": "object",
    "properties": {
        "question": _TEXT,
        "context": _TEXT,
        "answers": _SPANS,
        **dict.fromkeys(["tokens", "question_tokens"], {"type": "array", "description": "[start, end] of each token."}),  # noqa: RUF024
        "token_maps": {"type": "object", "description": "By name, a value for each token."},
        "attention_maps": {"type": "object", "description": "By name, a row for each token of the passage."},
    },
}
_FAILURES = {
    400: "The body is not JSON.",
    401: "The bearer token is missing or wrong.",
    403: "The request names a foreign host or comes from a foreign origin.",
    413: "The request, or the response that it asks for, is too large.",
    422: "A field is missing, empty or of the wrong type.",
    503: "The queue is full; try again.",
}


def _route(takes: Json, gives: Json) -> Json:
    def content(schema: Json) -> Json:
        return {"content": {"application/json": {"schema": schema}}}

    failures = {status: {"description": text, **content(_ERROR)} for status, text in _FAILURES.items()}
    return {
        "openapi_extra": {"requestBody": {"required": True, **content(takes)}},
        "responses": {200: content(gives), **failures},
        "response_model": None,
    }


PREDICT = _route(
    {
        "anyOf": [
            _RECORD,
            {"type": "array", "items": {"anyOf": [_RECORD, {"description": "A bad record gets its error."}]}},
        ]
    },
    {"anyOf": [_ANSWER, {"type": "array", "items": {"anyOf": [_ANSWER, _ERROR]}}]},
)
EXPLAIN = _route(_RECORD, _EXPLANATION)
