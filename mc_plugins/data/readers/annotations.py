"""The records that Label Studio and doccano export, as plain ones."""

from typing import Any

from mc_plugins.data.readers.fields import MISPLACED, FieldNames, Row, Source
from mc_plugins.data.readers.values import unpacked
from mc_plugins.types import Json

NOT_ANNOTATED = "not_annotated"
"""A field that marks a task of an annotation tool which has no label yet. It is not unanswerable."""

_SPAN_LISTS = ("label", "labels", "entities")


def is_label_studio_task(node: Any) -> bool:
    return isinstance(node, dict) and isinstance(node.get("data"), dict)


def label_studio_row(names: FieldNames, where: str, task: Json) -> Row:
    """Every annotator's spans are gold answers. An annotation without a span says that there is no answer."""
    row = names.row(where, {"id": task.get("id")} | task["data"])
    try:
        annotations = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
        values = [result.get("value", {}) for each in annotations for result in each.get("result") or ()]
        spans = [_span_of(value, row.fields["context"]) for value in values if "start" in value]
        typed = [{"text": value["text"]} for value in values if "start" not in value and "text" in value]
    except (AttributeError, LookupError, TypeError):
        return row._replace(problem="'annotations' is not as Label Studio writes it")
    if not annotations:
        return row if "answer" in row.fields else row._replace(fields=row.fields | {NOT_ANNOTATED: True})
    source = Source([*row.source.columns, "annotations"], [*row.source.cells, task["annotations"]])
    return row._replace(fields=row.fields | {"answer": spans or typed}, source=source)


def with_marked_spans(row: Row) -> Row:
    """Takes the answers from doccano's `label` or `entities`, or from the `label` of Label Studio's short exports."""
    context = row.fields.get("context")
    if "answer" in row.fields or not isinstance(context, str):
        return row
    record = dict(zip(row.source.columns, row.source.cells, strict=False))
    marks = next((each for each in map(unpacked, map(record.get, _SPAN_LISTS)) if isinstance(each, list)), None)
    if marks is None:  # Label Studio leaves the field out of an annotation without a span.
        return row._replace(fields=row.fields | {"answer": []}) if record.get("annotator") else row
    try:
        spans = [_span_of(mark, context) for mark in marks]
    except (LookupError, TypeError):  # Labels of another kind, such as classes.
        return row
    # doccano exports the documents that nobody has opened, too.
    return row._replace(
        fields=row.fields | {"answer": spans, NOT_ANNOTATED: not spans and "is_impossible" not in row.fields}
    )


def _span_of(mark: Any, context: str) -> Json:
    if not isinstance(mark, dict):
        return _marked(context, mark[0], mark[1])
    if mark.get("text"):
        return mark
    start, end = (mark[key] if key in mark else mark[f"{key}_offset"] for key in ("start", "end"))
    return _marked(context, start, end)


def _marked(context: str, start: int, end: int) -> Json:
    """Offsets count code points. A browser counts UTF-16 units, which shows when only those fall between words."""
    units = context.encode("utf-16-le", "surrogatepass")
    in_units = tuple(len(units[: 2 * offset].decode("utf-16-le", "replace")) for offset in (start, end))
    if not _is_words(context, start, end) and _is_words(context, *in_units):
        start, end = in_units
    if not 0 <= start < end <= len(context):
        return {MISPLACED: f"the label from {start} to {end} is not within the passage's {len(context)} characters"}
    return {"text": context[start:end], "start": start}


def _is_words(context: str, start: int, end: int) -> bool:
    text = context[start:end]
    cuts = (context[max(place - 1, 0) : place + 1] for place in (start, end))
    return end <= len(context) and text == text.strip() and not any(len(cut) == 2 and cut.isalnum() for cut in cuts)
