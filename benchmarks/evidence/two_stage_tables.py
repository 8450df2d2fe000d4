"""The docs' tables on `careful` and on the skimmer's settings."""

from benchmarks.evidence.stored import Cells, benchmark

_SETS = {"paragraphs": "Paragraphs", "long_texts": "Long texts", "unanswerable": "Paragraphs without the answer"}


def careful_scores() -> Cells:
    dev, measured = benchmark("prediction")["paragraphs"], benchmark("careful")
    ours, theirs = (dev["scores"][key]["f1"] for key in ("careful", "roberta_torch"))
    abstaining = measured["abstaining_on_dev"]
    rows = [
        ["Data", "Questions", "`careful`", "RoBERTa", "Difference"],
        [
            "SQuAD dev, always answering",
            f"{dev['questions']:,}",
            f"{ours:.1f}",
            f"{theirs:.1f}",
            f"{ours - theirs:+.1f}",
        ],
        ["The same, free to abstain", f"{abstaining['total']:,}", f"{abstaining['f1']:.1f}", "", ""],
    ]
    names = {"articles": "Dev questions on whole articles, always answering", "squad2": "SQuAD 2.0, free to abstain"}
    for key, name in names.items():
        each = measured[key]
        difference, low, high = (100 * each["difference"][part] for part in ("difference", "low", "high"))
        scores = f"{each['f1']:.1f}", f"{100 * each['roberta_f1']:.1f}"
        rows.append([name, f"{each['total']:,}", *scores, f"{difference:+.1f} ({low:+.1f} to {high:+.1f})"])
    return rows


def skimmer_settings() -> Cells:
    measured = benchmark("two_stage_tuning")
    rows = [["Second model, texts", "Setting", "Value: F1, and tokens read closely"]]
    for model, name in (("careful", "RoBERTa"), ("distilbert", "DistilBERT")):
        alone = measured[model].pop("alone")
        rows.append([f"{name}, paragraphs", "No skimmer", f"{alone['f1']:.1f}, {alone['tokens']:.0f}"])
        for texts, settings in measured[model].items():
            for key, values in settings.items():
                tried = [f"`{value}`: {each['f1']:.1f}, {each['tokens']:.0f}" for value, each in values.items()]
                rows.append([f"{name}, {_SETS[texts].lower()}", f"`{key}`", "; ".join(tried).replace("None", "null")])
    return rows


def careful_calibration() -> Cells:
    answers = benchmark("two_stage_tuning")["calibration"]["answers"]
    rows = [["Texts", "Answers given", "Mean score", "Share exactly right", "Calibration error", "Before calibration"]]
    for key, name in (_SETS | {"together": "All three"}).items():
        raw, fitted = answers[key]["raw"], answers[key]["fitted"]
        figures = fitted["mean_score"], fitted["exactly_right"], fitted["error"], raw["error"]
        rows.append([name, f"{answers[key]['count']:,}", *(f"{each:.2f}" for each in figures)])
    return rows


def careful_thresholds() -> Cells:
    thresholds = benchmark("two_stage_tuning")["calibration"]["thresholds"]
    rows = [[f"{float(value):g}", *(f"{scores[key]:.1f}" for key in _SETS)] for value, scores in thresholds.items()]
    return [["`decoding.threshold`", "F1 on paragraphs", "F1 on long texts", "Abstains without the answer, %"], *rows]


TABLES = {each.__name__: each for each in (careful_scores, skimmer_settings, careful_calibration, careful_thresholds)}
