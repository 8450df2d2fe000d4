"""Whether a difference is more than noise."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mc_plugins.errors import import_extra
from mc_plugins.scoring.metrics import Scores

_Z = 1.96


class Welch(NamedTuple):
    t: float
    degrees_of_freedom: float
    p: float
    low: float
    high: float


def welch(sample: Sequence[float], baseline: Sequence[float]) -> Welch | None:
    """The two-sided test of sample minus baseline, with its 95% interval. None if no variance can be estimated."""
    if min(len(sample), len(baseline)) < 2 or len(set(sample)) == len(set(baseline)) == 1:
        return None
    stats = import_extra("scipy.stats", "reports")
    result = stats.ttest_ind(sample, baseline, equal_var=False)
    return Welch(*map(float, (result.statistic, result.df, result.pvalue, *result.confidence_interval(0.95))))


class Bootstrap(NamedTuple):
    difference: float
    p: float
    low: float
    high: float


def paired_bootstrap(differences: Sequence[float], groups: Sequence[str], resamples: int = 10_000) -> Bootstrap:
    """The mean of per-question differences, with its 95% interval and two-sided p.

    Whole groups are resampled, because questions on one passage succeed and fail together.
    """
    members = defaultdict(list)
    for difference, group in zip(differences, groups, strict=True):
        members[group].append(difference)
    sums, sizes = (np.array([measure(each) for each in members.values()]) for measure in (sum, len))
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(resamples))
    means = np.array([sums[drawn].sum() / sizes[drawn].sum() for drawn in draws])
    tail = min(int((means <= 0).sum()), int((means >= 0).sum()))
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return Bootstrap(float(sums.sum() / sizes.sum()), min(1.0, 2 * (tail + 1) / (resamples + 1)), low, high)


def paired_gains(first: Sequence[Scores], second: Sequence[Scores], passages: Sequence[str]) -> dict[str, Bootstrap]:
    """For each measure, the points from 0 to 100 that the second scores gain over the first."""
    gains = {}
    for measure in Scores._fields:
        pairs = zip(first, second, strict=True)
        differences = [100 * (getattr(new, measure) - getattr(old, measure)) for old, new in pairs]
        gains[measure] = paired_bootstrap(differences, passages)
    return gains


def score_interval(scores: Sequence[float], groups: Sequence[str], count: int) -> tuple[float, float]:
    """The 95% interval of a mean of scores from 0 to 100, on `count` distinct questions.

    Resampling sees no doubt where all scores are alike, so it is never narrower than Wilson's for a share.
    """
    resampled, share = paired_bootstrap(scores, groups), sum(scores) / len(scores) / 100
    middle = share + _Z**2 / (2 * count)
    reach = _Z * math.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
    low, high = (100 * (middle + side * reach) / (1 + _Z**2 / count) for side in (-1, 1))
    return max(0.0, min(low, resampled.low)), min(100.0, max(high, resampled.high))
