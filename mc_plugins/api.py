"""The Python API. Each function does what the `mcrun` command of its name does."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mc_plugins.backends.runtime import DEFAULT_BATCH_SIZE, Runtime
from mc_plugins.config import complete
from mc_plugins.config.jsonnet import Overrides, load_config, parse_overrides
from mc_plugins.data.fingerprints import TRAINING, warn_if_trained_on
from mc_plugins.data.readers.answers.predictions import write_predictions
from mc_plugins.data.readers.fields import question_text
from mc_plugins.data.readers.in_memory import LABEL, InMemoryReader
from mc_plugins.data.readers.labelled import checksum
from mc_plugins.documents.asking import Finding, ask_all, passages_to_read
from mc_plugins.documents.corrected_tables import with_table_reader
from mc_plugins.documents.field_tables import check_output, extract_fields, write_fields
from mc_plugins.documents.gathering import Gathering
from mc_plugins.documents.indexing import update_index
from mc_plugins.documents.records import evaluation_on, labelled_questions
from mc_plugins.documents.searching import Documents
from mc_plugins.errors import ArchiveError, ConfigError, DataError
from mc_plugins.inference.answerer import Answerer
from mc_plugins.inference.calibrating import calibrated
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import ModelSource, load_model, reading_overrides
from mc_plugins.inference.model_names import BUILTIN, model_checksum, model_files, model_path
from mc_plugins.inference.predictor import check_top_k
from mc_plugins.inference.skimmers import Skimmer
from mc_plugins.runs.outputs import refuse_overwrite
from mc_plugins.sources.locations import without_secrets
from mc_plugins.training.processes.time_slot import TimeSlot
from mc_plugins.types import DeviceName, Json, device_name

type Paths = str | Path | Iterable[str | Path]


def load(
    model: str | Path = BUILTIN,
    *,
    skimmer: str | Path | None = None,
    always_answer: bool = False,
    overrides: Overrides = None,
    device: DeviceName = None,
    precision: str | None = None,
    backend: str | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> Answerer:
    """Opens a run folder, a `model.tar.gz`, an exported folder, `builtin`, `careful` or `hf://NAME`."""
    runtime = Runtime(device_name(device), precision, backend, batch_size)
    source = ModelSource(model, reading_overrides(overrides, skimmer, always_answer))
    return Answerer(source.load(runtime).predictor, (source, runtime))


def open_documents(paths: Paths, *, encoding: str | None = None, hidden: bool = False) -> Documents:
    """Reads files and folders into memory, and opens indexes, for `ask` to take as often as you like."""
    return Documents.of_paths(_locations(paths), Gathering(encoding, hidden))


def ask(model: Answerer | str | Path, question: str, paths: Paths | Documents, *, top_k: int = 3) -> list[Finding]:
    """The best answers in files, folders or an index, best first."""
    question, top_k = question_text({"question": question}), check_top_k(top_k)
    documents = paths if isinstance(paths, Documents) else open_documents(paths)
    predictor = (model if isinstance(model, Answerer) else load(model)).predictor
    hits = documents.search(question, passages_to_read(predictor))
    ((_, findings),) = ask_all(predictor, [(question, hits)], top_k)
    return findings


def index(paths: Paths, output: str | Path, *, encoding: str | None = None, hidden: bool = False) -> Json:
    """Writes an index of the documents under these paths, or brings it up to date. Returns the counts."""
    refuse_overwrite([Path(output)], [])
    return update_index(_locations(paths), Path(output), Gathering(encoding, hidden))


def extract(
    model: Answerer | str | Path,
    paths: Paths,
    questions: str | Iterable[str],
    *,
    output_file: str | Path | None = None,
    encoding: str | None = None,
    hidden: bool = False,
) -> list[Json]:
    """Asks each document each question, and returns a row for each document."""
    locations, output = _locations(paths), Path(output_file) if output_file else None
    if output:
        check_output(output)
        refuse_overwrite([output], locations, writes=[".xlsx"])
    predictor = (model if isinstance(model, Answerer) else load(model)).predictor
    if isinstance(questions, Mapping):
        raise DataError("give the questions as a list; each names its own column")
    asked = [questions] if isinstance(questions, str) else list(questions)
    rows = extract_fields(predictor, locations, asked, Gathering(encoding, hidden), output)
    if output:
        write_fields(output, rows)
    return rows


def _locations(paths: Paths) -> list[str]:
    locations = [str(paths)] if isinstance(paths, str | Path) else [str(path) for path in paths]
    if not locations or "" in locations:
        raise DataError("give a file, a folder or an index")
    return locations


def train(
    config: str | Path | Json,
    serialization_dir: str | Path,
    *,
    overrides: Overrides = None,
    recover: bool = False,
    force: bool = False,
    device: DeviceName = None,
    max_minutes: float | None = None,
) -> Json:
    """Trains a config, given as a file, a shipped name or a dict, and returns the run's metrics."""
    slot = TimeSlot(max_minutes)
    from mc_plugins.training.run import run_training

    return run_training(
        load_config(config, overrides), Path(serialization_dir), slot, recover, force, device_name(device)
    )


def finetune(
    model: str | Path,
    data: str | Path,
    serialization_dir: str | Path,
    *,
    overrides: Overrides = None,
    recover: bool = False,
    force: bool = False,
    device: DeviceName = None,
) -> Json:
    """Trains a copy of a model further, and returns the run's metrics with the scores before and after."""
    from mc_plugins.runs.folder import RunFolder
    from mc_plugins.training.finetuning import finetuning_config

    resumed = RunFolder(Path(serialization_dir)) if recover else None
    config = finetuning_config(str(model), str(data), with_table_reader(str(data), overrides), resumed)
    return train(config, serialization_dir, recover=recover, force=force, device=device)


def distill(
    teacher: str | Path,
    student: str | Path | Json,
    data: str | Path,
    serialization_dir: str | Path,
    *,
    overrides: Overrides = None,
    teacher_answers: str | Path | None = None,
    recover: bool = False,
    force: bool = False,
    device: DeviceName = None,
) -> Json:
    """Trains a student, which is a model or a config, on a teacher's answers to the data. Returns the run's metrics."""
    from mc_plugins.runs.folder import RunFolder
    from mc_plugins.training.distillation import taught_config

    answers = Path(teacher_answers) if teacher_answers else None
    refuse_overwrite([answers], [data, *model_files(teacher)])
    if (source := model_path(teacher)) and source.resolve().parent == Path(serialization_dir).resolve():
        raise ArchiveError(f"{serialization_dir} holds the teacher; choose another folder with -s")
    config = taught_config(
        str(teacher),
        student if isinstance(student, dict) else str(student),
        str(data),
        RunFolder(Path(serialization_dir)),
        parse_overrides(overrides),
        answers=answers,
        recover=recover,
        force=force,
        device=device,
    )
    return train(config, serialization_dir, recover=recover, force=force, device=device)


def ensemble(models: Sequence[str | Path], output: str | Path) -> Json:
    """Writes several models as one archive, which answers with the mean of their probabilities."""
    from mc_plugins.inference.saving import write_ensemble

    if isinstance(models, str | Path) or len(models) < 2:
        raise ArchiveError("an ensemble needs two models or more")
    if not str(output).endswith(".tar.gz"):
        raise ArchiveError(f"{output}: an ensemble is an archive, so its name must end in .tar.gz")
    refuse_overwrite([Path(output)], model_files(*models), writes=[".gz"])
    return {"members": write_ensemble(models, Path(output)), "model": str(output)}


def evaluate(
    model: str | Path,
    data: str | Path | Iterable[Any],
    *,
    skimmer: str | Path | None = None,
    always_answer: bool = False,
    overrides: Overrides = None,
    holdout: bool = False,
    index: str | Path | None = None,
    predictions_output_file: str | Path | None = None,
    device: DeviceName = None,
    precision: str | None = None,
    backend: str | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> Json:
    """The official scores of a model on labelled data, with its calibration and what it had seen of the data.

    The data is a file, or records as `Answerer.stream` takes them, with their answers. With an `index`, the questions
    are asked of that, and not of their contexts.
    """
    output = Path(predictions_output_file) if predictions_output_file else None
    name, reader = (str(data), None) if isinstance(data, str | Path) else (LABEL, InMemoryReader(data))
    refuse_overwrite([output], [name, *model_files(model, skimmer), index])
    if index and holdout:
        raise ConfigError("--holdout splits data by its contexts, which --index does not read; leave one of them out")
    documents = Documents.of_index(index) if index else None
    runtime = Runtime(device_name(device), precision, backend, batch_size)
    layers = overrides if reader else with_table_reader(name, overrides)
    loaded = load_model(model, reading_overrides(layers, skimmer, always_answer), runtime)
    if documents:
        examples = labelled_questions(reader or loaded.data.reader(name), name)
        evaluation = evaluation_on(documents, loaded.predictor, examples, loaded.scoring)
    else:
        examples = loaded.data.examples(name, holdout, reader)
        goes_by_found = not always_answer and (reader or loaded.data.reader(name)).scores_only_found
        predictor = loaded.predictor.abstaining() if goes_by_found else loaded.predictor
        evaluation = run_evaluation(predictor, examples, loaded.scoring)
    if output:
        write_predictions(output, examples, [prediction.best.answer for prediction in evaluation.predictions])
    seen = loaded.data.already_seen(examples)
    warn_if_trained_on(seen, len(examples), name)
    origin = {
        "data": without_secrets(name),
        "data_sha256": checksum(examples),
        "model_sha256": model_checksum(model),
        "runs_on": loaded.predictor.runs_on,
    }
    if index:
        origin["index"] = str(index)
    if loaded.spec.get("skimmer"):
        origin["skimmer"] = complete(Skimmer, loaded.spec["skimmer"], "skimmer")
    return evaluation.metrics() | origin | {"already_seen": seen}


def calibrate(
    model: str | Path,
    data: str | Path,
    *,
    output: str | Path | None = None,
    skimmer: str | Path | None = None,
    overrides: Overrides = None,
    holdout: bool = False,
    device: DeviceName = None,
) -> Json:
    """Fits the score to held-out data, and stores it in the model or in a copy at `output`.

    A model with a position for no answer also gets its threshold, if the data has unanswerable questions.
    """
    source = model_path(model)
    target = Path(output) if output else source
    if target is None or (model == BUILTIN and not output):
        raise ArchiveError(f"{model} is not yours to change; pass --output for a calibrated copy")
    if skimmer and not output:
        raise ArchiveError("with --skimmer, pass --output for the calibrated pair")
    if not (source and target.resolve() == source.resolve()):
        refuse_overwrite([target], [data, *model_files(skimmer)], writes=[".gz"])
    if source and source.is_dir() and output:
        raise ArchiveError("an exported folder is calibrated in place; copy it first to keep the original")
    opened = ModelSource(
        model, reading_overrides(with_table_reader(str(data), overrides), skimmer, always_answer=False)
    )
    loaded = opened.load(Runtime(device_name(device)))
    examples = loaded.data.examples(str(data), holdout)
    if loaded.data.already_seen(examples).get(TRAINING, 0) > len(examples) / 2:
        raise ArchiveError(
            f"the model was trained on {data}, so it would come out too sure; use other data or --holdout"
        )
    archive, errors = calibrated(opened, loaded, examples)
    if source and source.is_dir():
        archive.write_folder(target)
    else:
        archive.write(target)
    return errors | {"total": len(examples), "decoding": archive.spec["decoding"], "model": str(target)}
