import math

import numpy as np
import pytest

from mc_plugins import Answer, Example
from mc_plugins.scoring.calibration import Calibration, best_threshold, calibration_error
from mc_plugins.scoring.metrics import score_answers, summarize
from mc_plugins.scoring.significance import paired_bootstrap, welch


def example(*golds):
    return Example(0, "?", "", tuple(map(Answer, golds)))


@pytest.mark.parametrize(
    ("golds", "answer", "scores"),
    [
        (["The Old Mill"], "old  mill!", (1, 1)),
        (["old mill", "the red old mill house"], "red old mill", (0, 6 / 7)),
        (["mill mill"], "mill", (0, 2 / 3)),
        (["1914–1918"], "1914-1918", (0, 0)),
        (["the"], "a", (1, 0)),
        (["mill"], "", (0, 0)),
        (["mill"], None, (0, 0)),
        ([], "", (1, 1)),
        ([], "mill", (0, 0)),
        ([], None, (0, 0)),
    ],
)
def test_the_official_rules(golds, answer, scores):
    assert score_answers([example(*golds)], [answer]) == [pytest.approx(scores)]


def test_chinese_is_split_only_when_asked():
    assert score_answers([example("大阪市")], ["大阪。"])[0].f1 == 0
    assert score_answers([example("大阪市")], ["大阪。"], by_character=True)[0].f1 == pytest.approx(0.8)


def test_squad_2_shows_its_two_parts():
    examples = [example("mill"), example(), example()]
    summary = summarize(examples, score_answers(examples, ["mill", "", "mill"]))
    assert (summary["total"], summary["answerable"]["f1"], summary["unanswerable"]["f1"]) == (3, 100, 50)


@pytest.mark.parametrize(
    ("name", "exact_match", "f1"),
    [
        ("bidaf_single", 67.67265846736045, 77.30557071003261),
        ("logistic_regression", 40.14191106906339, 50.98153647324461),
        ("bert_ensemble", 86.20624408703878, 92.19557978351145),
    ],
)
def test_published_predictions_get_their_published_scores(mcrun, real_data, name, exact_match, f1):
    scores = mcrun("score", real_data("dev-v1.1.json.gz"), real_data(f"predictions/{name}.json.gz")).json
    assert scores == pytest.approx({"exact_match": exact_match, "f1": f1, "total": 10570}, abs=1e-9)


def test_calibration_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 2, 20_000)
    right = rng.random(len(odds)) < 1 / (1 + np.exp(-(0.5 * odds - 1)))
    log_probabilities = -np.log1p(np.exp(-odds))
    fitted = Calibration.fit(log_probabilities, right)
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -1), abs=0.05)
    assert calibration_error(np.exp(log_probabilities), right) > 0.15
    assert calibration_error(np.array([fitted(each) for each in log_probabilities]), right) < 0.02
    assert Calibration()(math.log(0.3)) == pytest.approx(0.3)


def test_calibration_error_by_hand():
    assert calibration_error(np.array([0.9, 1.0, 0.2, 0.2]), np.array([1, 0, 0, 0])) == pytest.approx((0.45 + 0.2) / 2)


def test_the_threshold_equals_brute_force():
    rng = np.random.default_rng(0)
    margins, answered, abstained = rng.integers(-5, 5, 50).astype(float), rng.random(50), rng.integers(0, 2, 50)

    def total(threshold):
        return np.where(margins < threshold, abstained, answered).sum()

    assert total(best_threshold(margins, answered, abstained)) == max(map(total, range(-6, 7)))


def test_welch_by_hand():
    result = welch([2, 4, 6], [1, 2, 3])  # The squared standard errors are 4/3 and 1/3.
    assert result.t == pytest.approx(2 / math.sqrt(5 / 3))
    assert result.degrees_of_freedom == pytest.approx((5 / 3) ** 2 / ((4 / 3) ** 2 / 2 + (1 / 3) ** 2 / 2))
    assert result.low < 0 < result.high
    assert 0.2 < result.p < 0.25
    assert welch([1], [1, 2]) is welch([1, 1], [2, 2]) is None


def test_the_bootstrap_resamples_passages_and_not_questions():
    differences = [1.0] * 300 + [-1.0] * 200
    apart = paired_bootstrap(differences, list(map(str, range(500))), 500)
    together = paired_bootstrap(differences, [str(n // 100) for n in range(500)], 500)
    assert apart.difference == together.difference == pytest.approx(0.2)
    assert apart.p < 0.01 < 0.3 < together.p
