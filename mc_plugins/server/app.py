"""The routes."""

import asyncio
import functools
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mc_plugins.data.readers.fields import FieldNames
from mc_plugins.documents import readable_suffixes
from mc_plugins.documents.searching import Documents
from mc_plugins.errors import DataError
from mc_plugins.inference.explanation import EXPLAINED_ANSWERS
from mc_plugins.inference.predictor import Predictor, check_top_k
from mc_plugins.inference.records import error_json
from mc_plugins.reports.pages import asking_page
from mc_plugins.server import schemas
from mc_plugins.server.answering import Asked, answers_json, asked_by, explanation_json
from mc_plugins.server.batcher import Batcher, QueueFullError
from mc_plugins.server.metrics import Measured, Metrics
from mc_plugins.server.origins import Access, OriginGuard
from mc_plugins.server.uploads import document_json
from mc_plugins.server.worker import Conclusion
from mc_plugins.sources.json_text import json_line, parse_json
from mc_plugins.types import Json, Question
from mc_plugins.version import VERSION

logger = logging.getLogger(__name__)

_NAMES = FieldNames()
_CLIENT_LEFT = 499  # Nobody receives it, but the metrics count it.


class Limits(NamedTuple):
    body_bytes: int
    queued_records: int
    answers: int
    file_bytes: int


class Served(NamedTuple):
    """`name` is what the page calls the model."""

    predictor: Predictor
    name: str
    documents: Documents | None = None


def create_app(served: Served, workers: int, limits: Limits, access: Access) -> FastAPI:
    predictor, documents = served.predictor, served.documents
    metrics, page = Metrics(), asking_page(served.name, documents is not None, readable_suffixes())
    batcher = Batcher(predictor, workers, limits.queued_records, metrics.round_windows.observe)
    metrics.waiting.set_function(lambda: batcher.records)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(batcher.close)

    # FastAPI's own documentation pages load scripts from elsewhere, so only /openapi.json is kept.
    app = FastAPI(title="mc_plugins", version=VERSION, lifespan=lifespan, docs_url=None, redoc_url=None)
    if access.origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=[*access.origins], allow_methods=["POST"], allow_headers=["Authorization"]
        )
    app.add_middleware(OriginGuard, access=access)
    app.add_middleware(Measured, metrics=metrics)
    for kind in (HTTPException, RequestValidationError, DataError):
        app.add_exception_handler(kind, _refusal)
    guarded = [Depends(_bearer_check(access.token))] if access.token else []

    async def run(request: Request, questions: Sequence[Question], top_k: int, conclude: Conclusion) -> Any:
        try:
            return await _unless_abandoned(request, batcher.submit(questions, top_k, conclude))
        except QueueFullError:
            raise HTTPException(503, "the queue is full; try again shortly", {"Retry-After": "1"}) from None
        except (DataError, HTTPException):
            raise
        except Exception as error:
            logger.error("the model failed with %s", type(error).__name__)  # Its message might quote the request.
            raise HTTPException(500, "the model failed on this request") from None

    async def asked_in(records: Sequence[Any]) -> list[Asked]:
        rows = [_NAMES.row("", record) for record in records]
        if documents is None:
            return asked_by(rows, predictor, None)
        try:
            return await asyncio.to_thread(asked_by, rows, predictor, documents)
        except DataError as error:
            logger.error("%s", error)  # It names a path on this machine, which is not for the client.
            raise HTTPException(503, "the index cannot be searched; the server's log says why") from None

    @app.post("/predict", dependencies=guarded, **schemas.PREDICT)
    async def predict(request: Request, top_k: Annotated[int | None, Query(ge=1)] = None) -> Response:
        """Answers a record, or a list of them, as `mcrun predict` does."""
        body, count = await _read_json(request, limits.body_bytes), check_top_k(top_k or 1)
        is_list = isinstance(body, list)
        if is_list and len(body) > limits.queued_records:
            raise HTTPException(
                413, f"a list may hold {limits.queued_records:,} records; split it, or raise --max-queue"
            )
        if count * (len(body) if is_list else 1) > limits.answers:
            raise HTTPException(
                413, f"records times top_k may be {limits.answers:,}; ask for fewer, or raise --max-answers"
            )
        asked = await asked_in(body if is_list else [body])
        questions = [each.question for each in asked if isinstance(each.question, Question)]
        predictions = await run(request, questions, count, lambda _, found: found) if questions else []
        answers = answers_json(asked, predictions, top_k)
        return _json(answers) if is_list else _json(answers[0], 200 if questions else 422)

    @app.post("/explain", dependencies=guarded, **schemas.EXPLAIN)
    async def explain(request: Request) -> Response:
        """The best answers to one record, with the maps that the model's parts offer."""
        (asked,) = await asked_in([await _read_json(request, limits.body_bytes)])
        if isinstance(asked.question, str):
            return _json(error_json(asked.row, asked.question), 422)
        conclude = functools.partial(explanation_json, asked)
        return _json(await run(request, [asked.question], EXPLAINED_ANSWERS, conclude))

    @app.post("/read", dependencies=guarded, **schemas.READ)
    async def read(request: Request, name: Annotated[str, Query(min_length=1, max_length=255)]) -> Response:
        """The text of the document in the body. The ending of `name` tells its format."""
        data = await _read_body(request, limits.file_bytes, "--max-file-bytes")
        return _json(await asyncio.to_thread(document_json, data, name))

    @app.get("/health")
    async def health() -> Json:
        return {"status": "ok", "version": VERSION}

    @app.get("/metrics", dependencies=guarded, response_class=PlainTextResponse)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", response_class=HTMLResponse)
    async def home() -> str:
        return page

    schemas.describe_records(app)
    return app


def _bearer_check(token: str) -> Callable[..., Any]:
    async def check(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        # Headers arrive as Latin-1, which gives back the bytes that were sent.
        sent = given.credentials.encode("latin-1") if given else b""
        if not secrets.compare_digest(sent, token.encode("utf-8", "surrogateescape")):
            raise HTTPException(401, "this server needs its access token", {"WWW-Authenticate": "Bearer"})

    return check


async def _unless_abandoned(request: Request, work: Future[Any]) -> Any:
    """The work's result. If the client hangs up first, the work is dropped."""
    result = asyncio.wrap_future(work)
    hang_up = asyncio.ensure_future(request.receive())  # The body has been read, so nothing else can arrive.
    await asyncio.wait([result, hang_up], return_when=asyncio.FIRST_COMPLETED)
    hang_up.cancel()
    if result.cancel():
        raise HTTPException(_CLIENT_LEFT, "the client has left")
    return result.result()


async def _read_body(request: Request, limit: int, option: str) -> bytes:
    too_large = HTTPException(413, f"the body is over {limit:,} bytes; send less, or raise {option}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the body is not whole") from None
    return bytes(body)


async def _read_json(request: Request, limit: int) -> Any:
    body = await _read_body(request, limit, "--max-body-bytes")
    try:
        return parse_json(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise HTTPException(400, "the body is not whole UTF-8 text") from None
    except DataError as error:
        raise HTTPException(400, f"body: {error}") from None


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return _json({"error": f"'{problem['loc'][-1]}': {problem['msg']}"}, 422)
    return _json({"error": str(error)}, 422)


def _json(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json_line(value), status, headers, "application/json")
