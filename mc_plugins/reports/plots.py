"""Figures, drawn without pyplot so that they need no screen and leave no global state."""

import io
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mc_plugins.errors import ConfigError, import_extra
from mc_plugins.runs.metrics import EpochMetrics
from mc_plugins.scoring.calibration import Bin
from mc_plugins.sources.files import write_bytes
from mc_plugins.types import Json

FORMATS = ("png", "svg")
Figure = Any


def new_figure(columns: int = 1, width: float = 4.2, height: float = 3.4) -> tuple[Figure, list[Any]]:
    figure = import_extra("matplotlib.figure", "reports").Figure((width * columns, height), layout="constrained")
    axes = list(figure.subplots(1, columns, squeeze=False)[0])
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(alpha=0.25)
        each.set_axisbelow(True)
    return figure, axes


def to_bytes(figure: Figure, image_format: str) -> bytes:
    """The same figure gives the same bytes."""
    buffer = io.BytesIO()
    settings = import_extra("matplotlib", "reports").rc_context({"svg.hashsalt": "mc_plugins", "svg.fonttype": "none"})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=image_format, dpi=130, metadata={"Date": None} if image_format == "svg" else None)
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    if (image_format := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise ConfigError(f"{path}: a plot's name must end in .png or .svg")
    write_bytes(path, to_bytes(figure, image_format))


def histograms(lengths: Mapping[str, Json]) -> Figure:
    figure, axes = new_figure(len(lengths))
    for each, (kind, shape) in zip(axes, lengths.items(), strict=True):
        width = shape["bin_width"]
        each.bar(
            [index * width - 0.5 for index in range(len(shape["counts"]))], shape["counts"], width * 0.95, align="edge"
        )
        each.set(xlabel=f"tokens in the {kind} (last bar: all longer)", ylabel="questions")
    return figure


def looks_of(runs: Sequence[str]) -> dict[str, Json]:
    """Each run's colour and marker, which it keeps in every plot."""
    return {name: {"color": f"C{index % 10}", "marker": "os^D"[index // 10 % 4]} for index, name in enumerate(runs)}


def learning_curves(
    runs: Mapping[str, Sequence[EpochMetrics]], looks: Mapping[str, Json], data: Mapping[str, str]
) -> Figure:
    """`data` names what each run was scored on, here and below."""
    figure, (loss, f1, exact_match) = new_figure(3)
    handles = []
    for name, epochs in runs.items():
        style = looks[name] | {"markersize": 3.5}
        trained = [metrics.epoch + 1 for metrics in epochs]
        handles += loss.plot(trained, [metrics.training_loss for metrics in epochs], **style)
        validation = [metrics.validation for metrics in epochs if metrics.validation]
        training = [metrics.training for metrics in epochs if metrics.training]
        for figures, line in ((validation, {}), (training, {"linestyle": "--", "fillstyle": "none"})):
            if figures:
                f1.plot(trained, [each.f1 for each in figures], **style, **line)
                exact_match.plot(trained, [each.exact_match for each in figures], **style, **line)
    titles = ("Training loss", "F1 (dashed: on a sample of train)", "Exact match (dashed: on a sample of train)")
    for each, title in zip((loss, f1, exact_match), titles, strict=True):
        each.set_title(title, fontsize=10)
        each.set_xlabel("epochs trained")
        each.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    _legend(figure, handles, _with_data(runs, data))
    return figure


def breakdown(
    runs: Mapping[str, Mapping[str, Mapping[str, Json]]], looks: Mapping[str, Json], data: Mapping[str, str]
) -> Figure:
    """F1 of each run, by each way of grouping questions."""
    groupings = list(next(iter(runs.values())))
    figure, axes = new_figure(len(groupings))
    for each, grouping in zip(axes, groupings, strict=True):
        labels = list(dict.fromkeys(label for run in runs.values() for label in run[grouping]))
        width, handles = 0.8 / len(runs), []
        for index, (name, run) in enumerate(runs.items()):
            places = [labels.index(label) - 0.4 + (index + 0.5) * width for label in run[grouping]]
            handles.append(
                each.bar(places, [group["f1"] for group in run[grouping].values()], width, color=looks[name]["color"])
            )
        each.set_xticks(range(len(labels)), labels, fontsize=8)
        each.set(xlabel=grouping, ylabel="F1", ylim=(0, 100))
    _legend(figure, handles, _with_data(runs, data))
    return figure


def calibration(runs: Mapping[str, Sequence[Bin]], looks: Mapping[str, Json], data: Mapping[str, str]) -> Figure:
    figure, (axes,) = new_figure(width=5.5, height=4.2)
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    handles = [
        axes.plot([b.score for b in bins], [b.accuracy for b in bins], **looks[name])[0] for name, bins in runs.items()
    ]
    axes.set(xlabel="score", ylabel="share that match the first gold answer", xlim=(0, 1), ylim=(0, 1))
    _legend(figure, handles, _with_data(runs, data), columns=1)
    return figure


def _with_data(runs: Iterable[str], data: Mapping[str, str]) -> list[str]:
    return [f"{name}, on {data[name]}" for name in runs]


def _legend(figure: Figure, handles: Sequence[Any], names: Sequence[str], columns: int = 3) -> None:
    figure.set_figheight(figure.get_figheight() + 0.25 * math.ceil(len(names) / columns))
    legend = figure.legend(handles, ["run"] * len(names), loc="outside lower center", ncols=columns, frameon=False)
    # Set afterwards, because matplotlib would hide a name that starts with `_` and typeset one with `$`.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text="".join(sign if sign.isprintable() else " " for sign in name), parse_math=False)
