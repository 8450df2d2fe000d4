"""How a small model does on what people bring: other domains, forms, rough questions, long texts and no answer.

    python -m benchmarks.real_use [MODEL] [--name NAME] [--tuning]

With --tuning it reads held-out training articles in place of dev, and the other half of every other set.
"""

import argparse
import dataclasses
import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.harness import DEV, record
from benchmarks.samples import on_whole_articles
from mc_plugins import Answer, Example
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.data.augmentations import KeywordQuestion, LowerCaseQuestion, QuestionTypo
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.inference.evaluation import Evaluation, questions_of, run_evaluation
from mc_plugins.inference.loading import load_model
from mc_plugins.inference.predictor import Predictor, read_to_the_end
from mc_plugins.inference.probabilities import on_tokens, probabilities_of
from mc_plugins.inference.skimmers import ModelSkimmer, Skim
from mc_plugins.scoring.metrics import averages
from mc_plugins.scoring.settings import Scoring
from mc_plugins.types import Json
from recipe.data import source, squad_articles
from recipe.forms.generator import Generator

EVERYDAY = Path(__file__).with_name("everyday_documents.jsonl")
_UNSEEN_DOMAINS = ("tweetqa", "fairytaleqa", "quoref_dev")
_QUESTIONS_A_DOMAIN, _GENERATED, _ROUGHENED, _ON_ARTICLES = 1000, 1500, 3000, 700
_SKIMMED_WORDS = 70
_ROUGHENINGS: dict[str, Callable[[str, Random], str]] = {
    "as_written": lambda text, _: text,
    "lower_case": LowerCaseQuestion(1).question,
    "capitals": lambda text, _: text.upper(),
    "typo": QuestionTypo(1).question,
    "keywords": KeywordQuestion(1).question,
}


@dataclasses.dataclass(frozen=True)
class Trial:
    """`share` of each sample is used."""

    predictor: Predictor
    is_tuning: bool
    share: float = 1.0

    def answers(self, examples: Sequence[Example]) -> Evaluation:
        return run_evaluation(self.predictor, examples, Scoring())

    def sample(self, examples: Sequence[Example], count: int) -> list[Example]:
        return list(examples[:: max(1, round(len(examples) / (count * self.share)))])

    def own_half(self, examples: Sequence[Example]) -> list[Example]:
        passages = list(dict.fromkeys(example.context for example in examples))
        # Four at a time, since the everyday documents take turns among four kinds.
        own = {text for index, text in enumerate(passages) if index // 4 % 2 == self.is_tuning}
        return [example for example in examples if example.context in own]

    def domains(self) -> Json:
        sets = {name: self.own_half(read_dataset(source(f"more/{name}")).examples) for name in _UNSEEN_DOMAINS}
        figures = {name: self.answers(self.sample(each, _QUESTIONS_A_DOMAIN)).official() for name, each in sets.items()}
        return figures | {"mean_f1": float(np.mean([each["f1"] for each in figures.values()]))}

    def documents(self, examples: Sequence[Example]) -> Json:
        """By the kind of document, which is its title."""
        evaluation, by_kind = self.answers(examples), defaultdict(list)
        for example, scores in zip(examples, evaluation.scores(), strict=True):
            if example.answers:
                by_kind["all"].append(scores)
                by_kind[example.title].append(scores)
        figures = {kind: averages(scores) | {"total": len(scores)} for kind, scores in by_kind.items()}
        return figures | {"found": _found(evaluation)}

    def roughened(self, squad: Sequence[Example]) -> Json:
        examples, figures = self.sample(squad, _ROUGHENED), {}
        for name, roughen in _ROUGHENINGS.items():
            rng = Random(0)
            rough = [dataclasses.replace(each, question=roughen(each.question, rng)) for each in examples]
            figures[name] = self.answers(rough).official()
        return figures

    def articles(self, squad: Sequence[Example]) -> Json:
        own, whole = (self.sample(each, _ON_ARTICLES) for each in (squad, on_whole_articles(squad)))
        on_own, on_whole = self.answers(own), self.answers(whole)
        rest = [
            dataclasses.replace(article, context=article.context.replace(each.context, ""), answers=())
            for each, article in zip(own, whole, strict=True)
        ]
        return {
            "paragraph": on_own.official() | _scores_of_right_answers(on_own),
            "article": on_whole.official() | _scores_of_right_answers(on_whole),
            "found": _found(on_whole, self.answers(rest[::4])),
        }

    def other_paragraphs(self, squad: Sequence[Example]) -> Json:
        """Each question is also asked of a random paragraph of its article that lacks the words of its answer."""
        examples, paragraphs, rng = self.sample(squad, _ROUGHENED), defaultdict(dict), Random(0)
        for example in squad:
            paragraphs[example.title][example.context] = None
        elsewhere = []
        for example in examples:
            answers = [answer.text for answer in example.answers or ()]
            if others := [text for text in paragraphs[example.title] if not any(each in text for each in answers)]:
                elsewhere.append(dataclasses.replace(example, context=rng.choice(others), answers=()))
        return _found(self.answers(examples), self.answers(elsewhere))

    def skimming(self, squad: Sequence[Example]) -> float:
        """The percentage of questions with a gold answer in the sentences that the model would pass on."""
        examples, hits = self.sample(squad, len(squad)), 0
        skimmer = ModelSkimmer(min_words=_SKIMMED_WORDS, max_words=_SKIMMED_WORDS)
        jobs = [self.predictor.prepare(question) for question in questions_of(examples)]
        read_to_the_end(jobs)
        for example, job in zip(examples, jobs, strict=True):
            passage = job.passages[0]
            chances = on_tokens(probabilities_of(job.readings, False).passages[0], passage.sentences).mean(1)
            chosen = skimmer.choose(Skim(example.question, passage.sentence_texts, passage.sentence_words, chances))
            text = " ".join(passage.sentence_texts[index] for index in sorted(chosen))
            hits += any(answer.text in text for answer in example.answers or ())
        return 100 * hits / len(examples)


def _found(*evaluations: Evaluation) -> Json:
    """Percentages: of right answers, those marked as found, and of questions without an answer, those that are not."""
    right, missing = [], []
    for each in evaluations:
        for example, prediction, scores in zip(each.examples, each.predictions, each.scores(), strict=True):
            if not example.answers:
                missing.append(not prediction.best.found)
            elif scores.exact_match:
                right.append(prediction.best.found)
    return {"right_found": 100 * np.mean(right), "missing_not_found": 100 * np.mean(missing), "missing": len(missing)}


def _scores_of_right_answers(evaluation: Evaluation) -> Json:
    pairs = zip(evaluation.predictions, evaluation.scores(), strict=True)
    right = [prediction.best.score for prediction, scores in pairs if scores.exact_match]
    error = evaluation.metrics()["calibration_error"]["first_answer"]
    return {"median_score_when_right": float(np.median(right)), "calibration_error": error}


def everyday_documents() -> list[Example]:
    """Written and labelled by a language model that had not seen the generator."""
    examples = []
    for document in map(json.loads, EVERYDAY.read_text(encoding="utf-8").splitlines()):
        for asked in document["questions"]:
            answers = tuple(map(Answer, asked["answers"]))
            examples.append(Example(None, asked["question"], document["context"], answers, document["kind"]))
    return examples


def measure(trial: Trial) -> Json:
    _, held_out = squad_articles()
    squad = held_out if trial.is_tuning else read_dataset(DEV).examples
    generated = Generator(held_out, seed=1 + trial.is_tuning, unseen=True).examples()
    return {
        "domains": trial.domains(),
        "generated": trial.documents(list(itertools.islice(generated, round(_GENERATED * trial.share)))),
        "everyday": trial.documents(trial.own_half(everyday_documents())),
        "roughened": trial.roughened(squad),
        "articles": trial.articles(squad),
        "other_paragraphs": trial.other_paragraphs(squad),
        "skimming": trial.skimming(squad),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="builtin")
    parser.add_argument("--name", default="real_use", help="The name of the file in results/benchmarks.")
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    keep_freed_memory()
    predictor = load_model(arguments.model).predictor
    record(arguments.name, measure(Trial(predictor, arguments.tuning, share=0.4 if arguments.tuning else 1.0)))


if __name__ == "__main__":
    main()
