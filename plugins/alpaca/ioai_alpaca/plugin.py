"""The Mistic Alpaca (OPEIA 2025): find the features that make a linear model right."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import ioai_core as ioai

if TYPE_CHECKING:
    from numpy.random import Generator

STATEMENT = """\
Predict the value of an Andean textile from a fragment of it: a 32 x 32 grid of numbers.
There are 40,000 fragments to train on, 20,000 labelled ones that give the score (the live
test), and 40,000 to predict for the submission (the final test).
You may not choose the model, so everything depends on the features that you give it.
"""

# The write-up's RMSE for each of the solutions in solutions/.
PUBLISHED = {
    "reference": 4.727,
    "twelve": 4.727,
    "degree3": 4.75,
    "trimmed_degree2": 4.88,
    "robust_means": 5.59,
    "trimmed_means": 5.71,
    "medians": 6.62,
    "boosting": 7.46,
    "plain_means": 36.79,
    "mean": 97.52,
    "dummy": 181.23,
}


def ioai_problem() -> ioai.Problem:
    return ioai.Problem(
        title="The Mistic Alpaca",
        statement=STATEMENT,
        rules=ioai.Rules(
            model=ioai.FixedModel(estimator="sklearn.linear_model.LinearRegression"),
            max_features=100,
            supervised_features=False,
            seconds=60,
        ),
        published=tuple(
            ioai.Published(solution=name, score=score, on="the official live test")
            for name, score in PUBLISHED.items()
        ),
    )


def ioai_load_data(folder: Path) -> ioai.Dataset:
    from .files import load

    return load(folder)


def ioai_practice_data(folder: Path, seed: int) -> None:
    from .practice import write

    write(folder, seed)


def ioai_validation(dataset: ioai.Dataset, rng: Generator) -> list[ioai.Fold]:
    return ioai.validation.holdout(dataset)


def ioai_scorer() -> ioai.Scorer:
    return ioai.scorers.rmse()


def ioai_submission() -> ioai.SubmissionFormat:
    return ioai.submissions.Columns("ID", "y_pred", file_name="final_predictions.csv")
