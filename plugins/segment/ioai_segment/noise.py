"""The test rows carry noise that the training rows lack. A fair validation adds it too."""

from dataclasses import replace

import numpy as np

import ioai_core as ioai

LARGEST_DRAW = 2.7  # The largest of 200 normal draws, in standard deviations.
LEAST_NOISE = 0.0065  # Of a column's standard deviation: the write-up found 35 on 5,400.


def with_test_noise(fold: ioai.Fold, dataset: ioai.Dataset, rng: np.random.Generator) -> ioai.Fold:
    train = dataset.X_train.select_dtypes("number")
    known, test = train.to_numpy(float), dataset.X_test[train.columns].to_numpy(float)
    below = np.fmin.reduce(known) - np.fmin.reduce(test)
    above = np.fmax.reduce(test) - np.fmax.reduce(known)
    # Noise shows only where it pushes a value out of the training range, which it often does not.
    noise = np.fmax(np.fmax(below, above) / LARGEST_DRAW, LEAST_NOISE * train.std().to_numpy())

    X = fold.held_out_inputs(dataset)
    noisy = known[fold.held_out] + noise * rng.standard_normal((len(X), len(noise)))
    X[train.columns] = noisy
    return replace(fold, X_held_out=X)
