"""Applying a config's augmentations to the samples of a batch."""

import dataclasses
from collections.abc import Sequence
from random import Random

from mc_plugins.data import Augmentation, Edit, Featurizer
from mc_plugins.data.augmentations import with_edits, with_question
from mc_plugins.data.text.editing import edited, in_normal_form
from mc_plugins.training.blame import blamed_on
from mc_plugins.training.samples import NO_ANSWER, Sample
from mc_plugins.training.training_set import answer_tokens
from mc_plugins.types import Example


@dataclasses.dataclass(frozen=True)
class Augmenter:
    """What it does follows from the seed, the epoch, the sample and which copy it is, so recovery repeats it."""

    augmentations: Sequence[Augmentation]
    featurizer: Featurizer
    seed: int

    def __call__(self, sample: Sample, epoch: int, copy: int) -> Sample:
        """The sample stays as it is if the changed text has no window that holds its answer."""
        if not self.augmentations:
            return sample
        original = example = _within_window(sample)
        for number, augmentation in enumerate(self.augmentations):
            # All windows of a question get the same wording of it.
            of_question = Random(f"{self.seed} {epoch} {copy} {number} question {sample.question}")
            of_passage = Random(f"{self.seed} {epoch} {copy} {number} sample {sample.id}")
            with blamed_on(augmentation, f"augmentations[{number}]"):
                example = with_question(example, augmentation.question(example.question, of_question))
                example = with_edits(example, augmentation.passage_edits(example, of_passage))
        if example == original:
            return sample
        (example,) = in_normal_form([example])
        passage = self.featurizer.encode(example.context)
        span = answer_tokens(example, passage)
        for window in self.featurizer.windows(self.featurizer.encode_question(example.question, passage), passage):
            if sample.start == NO_ANSWER:
                return sample._replace(example=example, window=window)
            if span and window.first <= span[0] and span[1] < window.last:
                start, end = span[0] - window.first, span[1] - window.first
                return sample._replace(example=example, window=window, start=start, end=end)
        return sample


def _within_window(sample: Sample) -> Example:
    """The example with only the window's text, so that a long document is not encoded again for each window."""
    example, window = sample.example, sample.window
    cuts = []
    if window.first > 0:
        cuts.append(Edit(0, window.offsets.item(0, 0), ""))
    if window.last < len(window.passage.ids):
        cuts.append(Edit(window.offsets.item(-1, 1), len(example.context), ""))
    return edited(example, cuts) if cuts else example
