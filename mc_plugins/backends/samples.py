"""Made-up batches, on which a network is traced, measured for int8, and checked."""

from mc_plugins.data import Featurizer
from mc_plugins.types import Batch

_FERRY = (
    "The ferry to Holm leaves at 6.40 from the north pier, and carries 212 passengers. It was built in 1987 by "
    "the yard at Lerwick. In winter a smaller boat takes its place, because the harbour is too shallow at low tide. "
)
_QUESTIONS = ("When was the ferry built?", "Why?", "How many passengers does the ferry to Holm carry on each trip?")
# Rows, and characters of the longest passage.
_SHAPES = ((2, 120), (1, 3), (3, 60), (2, 900))

_VARIED = (
    (
        "Who proposed the amendment, and when?",
        "After the flood of 1953, the council met in St Anne's (the town hall was under water). Dr. Miriam Okafor, "
        'who had warned that the dyke was "a wall of sugar", proposed an amendment on 4 March; it passed by 19 votes '
        "to 7. Historians still disagree about whether it saved the lower town.",
    ),
    (
        "what does the enzyme break down",
        "Amylase is an enzyme in saliva that breaks starch down into sugars. It works best near pH 6.8 and at 37 °C, "
        "so most of its activity stops in the stomach.",
    ),
    (
        "How much is the deposit?",
        "Tenant: J. Alvarez\nRent: $1,450 per month\nDeposit: $2,900, refundable within 30 days\n\n"
        "The Landlord shall not enter the premises without 24 hours' written notice, except in an emergency.",
    ),
    ("Which port does the router use?", "lol no idea, I just rebooted it twice and the wifi came back :)"),
    ("Where was she born?", "In Tromsø."),
)


def shaped_batches(featurizer: Featurizer) -> list[Batch]:
    """Of several sizes and lengths. The first is traced, and the others test the trace."""
    return [
        _batch(featurizer, [(_QUESTIONS[(row + rows) % 3], (_FERRY * 5)[: length // (row + 1)]) for row in range(rows)])
        for rows, length in _SHAPES
    ]


def varied_batches(featurizer: Featurizer) -> list[Batch]:
    """Of one row each, so that they hold no padding, and in several styles of writing."""
    return [_batch(featurizer, [pair]) for pair in _VARIED]


def _batch(featurizer: Featurizer, texts: list[tuple[str, str]]) -> Batch:
    return featurizer.collate([featurizer.windows(*map(featurizer.encode, pair))[0] for pair in texts])
