"""The worked answer that `new --from` writes for a quantity."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CONTESTS, real_contests, save

import ioai_core

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.uniform(1, 5, (600, 3)), columns=list("abc")).assign(
    kind=RNG.choice(["x", "y"], 600)
)
NOISE = RNG.normal(size=600)


@pytest.mark.parametrize(
    ("y", "words", "most"),
    [
        (1e6 + 2e5 * ROWS.a - 1e5 * ROWS.b + 400 * NOISE, "", 350),
        (
            ROWS.a * ROWS.b * np.where(ROWS.kind == "x", 2, 3) + 0.1 * NOISE,
            "PolynomialFeatures(3)",
            0.1,
        ),
        (np.exp(2 + ROWS.a + 0.5 * ROWS.c + 0.01 * NOISE), "log1p", 25),
    ],
    ids=["large", "product", "exponential"],
)
@pytest.mark.slow
def test_it_comes_near_the_noise(new, y, words, most):
    save(train=ROWS.assign(y=y)[:500], test=ROWS[500:])
    new("files", "--metric", "mae")
    source = Path("made/solutions/reference.py").read_text()
    assert ioai_core.run("made").score < most and words in source and source.count("\n") < 50


@real_contests
@pytest.mark.slow
def test_calories(new):
    new(CONTESTS / "ojia-calories", "--metric", "mae")
    assert ioai_core.run("made").score < 0.5
