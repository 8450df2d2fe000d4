"""What the routes take and give, for the OpenAPI description.

Records are checked by the code that checks them for `mcrun predict`, so these models only describe.
"""

from typing import Annotated, Any, Literal

from fastapi import FastAPI
from pydantic import BaseModel, Field, TypeAdapter

from mc_plugins.types import Json

_Text = Annotated[str, Field(min_length=1)]
_Offset = Annotated[int | None, Field(description="In code points; null in an abstention.")]
_Tokens = Annotated[list[list[int]], Field(description="[start, end] of each token.")]


class _Asking(BaseModel):
    id: Any = Field(None, description="Any JSON value. It is echoed.")
    question: _Text = Field(examples=["When did the bridge open?"])


class OneContext(_Asking):
    context: _Text = Field(description="It may also be named `passage`.", examples=["The bridge opened in 1932."])


class SeveralContexts(_Asking):
    contexts: list[str] = Field(min_length=1)


class NoContext(_Asking):
    """Only for a server with an index, which it is asked of."""


class _Scored(BaseModel):
    answer: str
    score: float = Field(ge=0, le=1)
    found: bool = Field(description="False if the model judges that the text does not say.")


class Finding(_Scored):
    """An answer from the index. An abstention has no place."""

    file: str | None = None
    page: int | None = None
    line: int | None = None
    sentence: str | None = None


class Span(_Scored):
    start: _Offset
    end: _Offset
    context_index: int | None = Field(None, description="Which of `contexts` holds the answer.")


class Answer(Span):
    id: Any = None
    answers: list[Span] = Field([], description="With `top_k`, that many different answers at most, best first.")


class AnswerFromIndex(Finding):
    id: Any = None
    answers: list[Finding] = Field([], description="With `top_k`, that many different answers at most, best first.")


class DocumentText(BaseModel):
    text: str
    unit: Literal["page", "line"]
    marks: list[list[int]] = Field(description="[offset in code points, the page or line from there on].")
    warnings: list[str] = Field(description="What could not be read, such as scanned pages.")


class Error(BaseModel):
    id: Any = None
    error: str


class Explanation(BaseModel):
    question: str
    context: str
    answers: list[Span]
    tokens: _Tokens
    question_tokens: _Tokens
    question_capped: bool = Field(description="Whether the question is longer than the tokens that were read.")
    findings: list[Finding] = Field([], description="From an index, the answers in all of its passages.")
    token_maps: dict[str, list[float]] = Field(description="By name, a value for each token.")
    attention_maps: dict[str, list[list[float]]] = Field(description="By name, a row for each token of the passage.")


_Record = OneContext | SeveralContexts | NoContext
_BadRecord = Annotated[Any, Field(description="In a list, a bad record gets its error and the others their answers.")]
_FAILURES = {
    400: "The body is not JSON.",
    401: "The bearer token is missing or wrong.",
    403: "The request names a foreign host or comes from a foreign origin.",
    413: "The request, or the response that it asks for, is too large.",
    422: "A field is missing, empty or of the wrong type.",
    503: "The queue is full, or the index cannot be searched; try again.",
}


def _schema_of(annotation: Any) -> Json:
    return TypeAdapter(annotation).json_schema(ref_template="#/components/schemas/{model}")


def _route(takes: Any, gives: Any, media_type: str = "application/json") -> Json:
    schema = {key: value for key, value in _schema_of(takes).items() if key != "$defs"}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}},
        "responses": {status: {"description": text, "model": Error} for status, text in _FAILURES.items()},
        "response_model": gives,
    }


PREDICT = _route(
    _Record | list[_Record | _BadRecord], Answer | AnswerFromIndex | list[Answer | AnswerFromIndex | Error]
)
EXPLAIN = _route(_Record, Explanation)
READ = _route(bytes, DocumentText, "application/octet-stream")


def describe_records(app: FastAPI) -> None:
    """FastAPI does not parse the requests, so their models must be added to its description."""
    app.openapi()["components"]["schemas"].update(_schema_of(_Record)["$defs"])
