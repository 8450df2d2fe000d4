"""Moving a learner to the tuned step, where its device and its model allow that."""

import dataclasses
import logging
from collections.abc import Sequence

from mc_plugins.training.learner import Learner
from mc_plugins.training.pieces import Collator
from mc_plugins.training.samples import Sample
from mc_plugins.training.tuned import graphs
from mc_plugins.training.tuned.capture_check import why_not_capturable

logger = logging.getLogger(__name__)


def tune(learner: Learner, collator: Collator, samples: Sequence[Sample]) -> Collator:
    """On a GPU, gives the learner CUDA graphs or says why it cannot. Returns the collator that suits it then."""
    recorder = graphs.recorder_for(learner.workers.device)
    if recorder is None:
        return collator
    padded = dataclasses.replace(collator, padded=True)
    own_reason = why_not_capturable(learner.model, learner.add_gradients, padded, samples, recorder)
    learner.take_metric_sums()  # The trial's passes are no part of training.
    if reasons := [reason for reason in learner.workers.gather(own_reason) if reason]:
        logger.warning("training with the plain step, since this model cannot be captured: %s", reasons[0])
        return collator
    learner.graphs = graphs.Graphs(learner.add_gradients, recorder, learner.workers.device)
    return padded
