"""The tables of `builtin`'s model card."""

from benchmarks.evidence.stored import Cells, benchmark, em_f1

_REAL_USE = {
    "TweetQA, F1": ("domains", "tweetqa", "f1"),
    "FairytaleQA, F1": ("domains", "fairytaleqa", "f1"),
    "Quoref, F1": ("domains", "quoref_dev", "f1"),
    "Generated forms and tables of unseen kinds, % exact": ("generated", "all", "exact_match"),
    "Model-written everyday documents, % exact": ("everyday", "all", "exact_match"),
    "The same, F1": ("everyday", "all", "f1"),
    "Every 4th dev question, F1": ("roughened", "as_written", "f1"),
    "The same in lower case, without the question mark": ("roughened", "lower_case", "f1"),
    "The same in capitals": ("roughened", "capitals", "f1"),
    "The same with a typo": ("roughened", "typo", "f1"),
    "The same as keywords": ("roughened", "keywords", "f1"),
    "Every 15th dev question, asked of its paragraph, F1": ("articles", "paragraph", "f1"),
    "The same, asked of its whole article": ("articles", "article", "f1"),
    "Dev answers that are in the 70 words it would pass on as a skimmer, %": ("skimming",),
}


def builtin_scores() -> Cells:
    names = {
        "dev": "SQuAD 1.1 dev",
        "dev_int8": "The same, exported in int8",
        "dev_first_answer": "The same, against each question's first answer alone",
        "held_out_articles": "Held-out training articles, which have one answer a question",
        "whole_article_retrieve_3": "Every 15th dev question, asked of its whole article with `--retrieve 3`",
        "adversarial": "Adversarial SQuAD (AddOneSent)",
        "covid_qa": "Every 4th COVID-QA question, on whole research papers",
        "xquad_de": "XQuAD German",
        "xquad_zh": "XQuAD Chinese, scored by character",
    }
    scores = benchmark("accuracy")
    rows = [[name, f"{scores[key]['total']:,}", em_f1(scores[key])] for key, name in names.items()]
    return [["Data", "Questions", "EM / F1"], *rows]


def builtin_real_use() -> Cells:
    rows = [["Measure", "After the first stage", "`builtin`"]]
    models = [benchmark("real_use_first_stage"), benchmark("real_use")]
    for name, path in _REAL_USE.items():
        figures = models
        for key in path:
            figures = [each[key] for each in figures]
        rows.append([name, *(f"{each:.1f}" for each in figures)])
    return rows


def builtin_found() -> Cells:
    measured = benchmark("real_use")
    cases = {
        ("Dev paragraphs", "Another paragraph of the same article"): measured["other_paragraphs"],
        ("Whole dev articles", "The article without the question's paragraph"): measured["articles"]["found"],
        ("Generated forms and tables", "A field that is not there"): measured["generated"]["found"],
        ("Everyday documents", "A likely question that it leaves open"): measured["everyday"]["found"],
    }
    rows = [
        [texts, f"{each['right_found']:.0f}%", missing, f"{each['missing_not_found']:.0f}% of {each['missing']:,}"]
        for (texts, missing), each in cases.items()
    ]
    return [["Texts", "Right answers found", "Case without an answer", "Not found"], *rows]


def builtin_calibration() -> Cells:
    measured = benchmark("real_use")["articles"]
    rows = [
        [name, f"{measured[key]['calibration_error']:.2f}", f"{measured[key]['median_score_when_right']:.2f}"]
        for key, name in (("paragraph", "Its paragraph"), ("article", "Its whole article"))
    ]
    return [["Every 15th dev question, asked of", "Calibration error", "Median score of a right answer"], *rows]


def builtin_coverage() -> Cells:
    dev = benchmark("accuracy")["dev"]
    rows = [[share, f"{scores['min_score']:.2f}", em_f1(scores)] for share, scores in dev["coverage"].items()]
    return [["Most confident share of dev", "Lowest score", "EM / F1"], *rows]


TABLES = {
    table.__name__: table
    for table in (builtin_scores, builtin_real_use, builtin_found, builtin_calibration, builtin_coverage)
}
