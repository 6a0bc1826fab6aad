"""News topics, from China's NOAI 2024: a notebook that is run again, at its judge's own paths."""

import ioai_core as ioai


def ioai_problem():
    return ioai.Problem(
        title="News",
        statement="Give each article's category. The test file lies under $DATA_PATH.",
        rules=ioai.Rules(seconds=600, gpu=False),
        shown_at=["/bohr/train-t05i/v2", "$DATA_PATH"],
        code_only=True,
    )


def ioai_load_data(folder):
    names = {"train": "train_news.csv", "test": "test_news_nolabel.csv"}
    return ioai.load_tables(folder, target="category", **names)


def ioai_validation(dataset, rng):
    return ioai.validation.stratified(dataset, rng)


def ioai_scorer():
    return ioai.scorers.f1(average="macro")


def ioai_submission():
    return ioai.submissions.Columns(None, "category", ignored=["text"])
