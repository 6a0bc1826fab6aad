"""Where the target is a class: which columns tell the classes apart, and what made the labels."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from ioai_core.exploring.trials import worth_of
from ioai_core.exploring.view import FALSE_ALARM, View, evenly, filled, label
from ioai_core.scorers import ari
from ioai_core.types.charts import Chart
from ioai_core.types.dataset import Array
from ioai_core.types.findings import Hypothesis, LabelAlgorithm, Separation

STRONG = 0.3
"""The share of the variance of a column's ranks that lies between the classes."""
IN_BANDS = 0.9
MAX_CLUSTERS, MAX_CELLS, MAX_BANDS = 30, 500_000, 12


def separation_finding(view: View) -> Separation | None:
    if view.classes is None or not view.names:
        return None
    from scipy import stats

    rows = evenly(len(view.train), 5 * 10**6 // len(view.names))
    matrix = filled(view.train[rows])
    classes, codes, counts = np.unique(view.classes[rows], return_inverse=True, return_counts=True)
    if not 1 < len(classes) <= len(rows) // 3:
        return None
    ranks = stats.rankdata(matrix, axis=0) - (len(rows) + 1) / 2
    sums = np.zeros((len(classes), len(view.names)))
    np.add.at(sums, codes, ranks)
    explained = (sums**2 / counts[:, None]).sum(axis=0) / np.maximum((ranks**2).sum(axis=0), 1e-9)
    chance = stats.chi2.sf((len(rows) - 1) * explained, len(classes) - 1)  # Kruskal and Wallis.
    # Ranks cannot be split further than the classes' sizes allow.
    explained /= 1 - np.sum((counts / len(rows)) ** 3)
    found = (explained > STRONG) & (chance < FALSE_ALARM / len(view.names))
    best = [place for place in np.argsort(-explained) if found[place]][:5]
    if not best:
        return None
    members = [matrix[codes == code, best[0]] for code in range(len(classes))]
    order = np.argsort([np.median(values) for values in members])
    if (inside := _in_own_band(matrix[:, best[0]], codes)) < IN_BANDS:
        return None
    bands = {str(classes[c]): (float(members[c].min()), float(members[c].max())) for c in order}
    shown = list(bands.items())[:: -(-len(bands) // MAX_BANDS)]
    name = label(view.names[best[0]])
    return Separation(
        columns=[view.names[place] for place in best],
        bands=bands,
        worth=worth_of(inside),
        sentence=f"The classes lie in different bands of {name}.",
        evidence=[
            "How well each column's order follows the classes, from 0 to 1: "
            + ", ".join(f"{label(view.names[p])} {min(explained[p], 1):.2f}" for p in best)
            + ".",
            *(f"Class {each}: {low:,.5g} to {high:,.5g}" for each, (low, high) in shown),
        ],
        next_step=f"Start from {name}, and look at the rows near the edges of the bands.",
        chart=Chart(
            kind="ranges",
            title=f"Each class's range of {name}",
            labels=[each for each, _ in shown],
            x=[low for _, (low, _) in shown],
            y=[high for _, (_, high) in shown],
        ),
    )


def _in_own_band(x: Array, codes: Array) -> float:
    """The least share of a class's held-out rows that lie in the band which the others give it."""
    is_held_out, count = np.random.default_rng(0).random(len(x)) < 0.5, codes.max() + 1
    members = [x[~is_held_out & (codes == code)] for code in range(count)]
    if not all(map(len, members)):
        return 0
    order = np.argsort(list(map(np.median, members)))
    tops, bottoms = ([np.quantile(members[c], q) for c in order] for q in (0.98, 0.02))
    edges = np.sort(np.add(tops[:-1], bottoms[1:]) / 2)
    is_right = (order[np.searchsorted(edges, x)] == codes)[is_held_out]
    sizes = np.bincount(codes[is_held_out], minlength=count)
    return float(np.min(np.bincount(codes[is_held_out], is_right, count) / np.maximum(sizes, 1)))


def label_algorithm_finding(view: View) -> LabelAlgorithm | None:
    if view.classes is None or not view.names:
        return None
    most = max(MAX_CELLS // len(view.names), 500)
    rows = evenly(len(view.train), most)
    classes, codes = np.unique(view.classes[rows], return_inverse=True)
    if not 1 < len(classes) <= min(MAX_CLUSTERS, len(rows) // 5):
        return None
    everyone = filled(np.vstack([view.train[rows], view.test[evenly(len(view.test), most)]]))
    hypotheses = []
    for scaled in (False, True):
        for with_test in (True, False):
            X = everyone if with_test else everyone[: len(rows)]
            X = X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1) if scaled else X
            name = f"{'scaled' if scaled else 'raw'} columns, "
            name += "train and test together" if with_test else "train alone"
            agreement = _agreement(X, codes)
            hypotheses.append(
                Hypothesis(
                    name=f"k-means on {name}", scaled=scaled, with_test=with_test, ari=agreement
                )
            )
    hypotheses.sort(key=lambda hypothesis: -hypothesis.ari)
    best = hypotheses[0]
    if best.ari < 0.9:
        return None
    verb = "probably made the labels" if best.ari > 0.95 else "comes near the labels"
    return LabelAlgorithm(
        hypotheses=hypotheses,
        worth=best.ari,
        sentence=f"K{best.name[1:]}, {verb} (ARI {best.ari:.3f}).",
        evidence=[f"{each.name}: ARI {each.ari:.3f} on the training rows" for each in hypotheses],
        next_step=f"Repeat that clustering with {len(classes)} clusters, starting from the labels.",
        chart=Chart(
            kind="bars",
            title="ARI with the training labels",
            labels=[
                f"{'scaled' if h.scaled else 'raw'}, {'all rows' if h.with_test else 'train'}"
                for h in hypotheses
            ],
            x=[each.ari for each in hypotheses],
        ),
    )


def _agreement(X: Array, codes: Array) -> float:
    """How well k-means on X gives the labels of its first rows."""
    from sklearn.cluster import KMeans

    count, known = codes.max() + 1, X[: len(codes)]
    centres = np.array([known[codes == code].mean(axis=0) for code in range(count)])
    # On data this small, threads spend more time waiting for each other than working.
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore")  # There may be fewer distinct rows than classes.
        restarted, resumed = (
            ari()(codes, model.fit_predict(X)[: len(codes)])
            for model in (
                KMeans(count, n_init=20 if X.size < 50_000 else 3, random_state=0),
                KMeans(count, init=centres, n_init=1),
            )
        )
    # Random starts can miss the organisers' optimum. If k-means started from the labels stays on
    # them, they are one of its optima.
    return max(restarted, resumed) if resumed > 0.9 else restarted
