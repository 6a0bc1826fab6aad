"""Segment & Conquer (BdAIO 2024): work out how a shop's customers were clustered."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import ioai_core as ioai

if TYPE_CHECKING:
    from numpy.random import Generator

STATEMENT = """\
A clustering algorithm has put a shop's 1,000 customers into five segments.
train.csv gives the Cluster of 800 of them. Give the cluster of the 200 in test.csv.
The score is the adjusted Rand index, so the numbers that you give the clusters do not matter.
"""


def ioai_problem() -> ioai.Problem:
    training_rows = "the official training rows"
    return ioai.Problem(
        title="Segment & Conquer",
        statement=STATEMENT,
        published=(
            ioai.Published(
                solution="writeup", score=0.975, on="noisy quarters of the official data"
            ),
            ioai.Published(solution="nearest_centroid", score=0.987, on=training_rows),
            ioai.Published(solution="train_only", score=0.978, on=training_rows),
            ioai.Published(solution="standardised", score=0.081, on=training_rows),
        ),
    )


def ioai_load_data(folder: Path) -> ioai.Dataset:
    return ioai.load_tables(folder, target="Cluster", id_column="CustomerID")


def ioai_practice_data(folder: Path, seed: int) -> None:
    from .practice import write

    write(folder, seed)


def ioai_validation(dataset: ioai.Dataset, rng: Generator) -> list[ioai.Fold]:
    """Hides each quarter in turn, and makes it as noisy as the test file."""
    from .noise import with_test_noise

    quarters = ioai.validation.stratified(dataset, rng, folds=4)
    return [with_test_noise(quarter, dataset, rng) for quarter in quarters]


def ioai_scorer() -> ioai.Scorer:
    return ioai.scorers.ari()


def ioai_submission() -> ioai.SubmissionFormat:
    return ioai.submissions.Columns("CustomerID", "Cluster")
