"""Writes a contest's worked answer: the best of a few standard models, by validation."""

import dataclasses

import numpy as np

from ioai_core.authoring.hints import Hints, hints_for
from ioai_core.authoring.media import readings_of
from ioai_core.authoring.plan import Metric, Plan, literal
from ioai_core.authoring.program_starter import program_text
from ioai_core.authoring.rendering import render
from ioai_core.listener import Listener, Prefixed
from ioai_core.referee.contest import Contest
from ioai_core.referee.referee import Referee
from ioai_core.solutions.files import from_source
from ioai_core.storage import slug
from ioai_core.types.dataset import Dataset, Fold, Inputs, is_table, take
from ioai_core.types.scoring import Expected
from ioai_core.types.split import Split
from ioai_core.types.subtasks import Subtask

# The choice is made on a part of the data, so that it takes seconds whatever their size.
TRIAL_FOLDS, TRIAL_ROWS, TRIAL_SECONDS = 2, 10_000, 20
TRIAL_FILES, RARE_ROWS = 1_500, 100
MAX_BOOSTED_CLASSES = 20
"""Boosting grows a tree for each class in each round."""
FREE_TEXT_WORDS = 6
NONE_WORKS = "none that runs"
_ONLY_THIS = """
def ioai_model(subtask, usual=ioai_model):
    return usual() if subtask == {} else None
"""


def worked_answer(contest: Contest, plan: Plan, listener: Listener) -> tuple[dict[str, str], str]:
    """The files for solutions/, and a line that says how each candidate did."""
    if not plan.folds:
        source = program_text(Referee(contest), "")
        return {"reference.py": source}, "the sample itself, since there is nothing to learn from"
    rng = np.random.default_rng(0)
    has_files = bool(contest.dataset.attached)
    if has_files and not readings_of(contest.dataset):
        return {"reference.py": program_text(Referee(contest), "")}, f"{NONE_WORKS} on such files"
    rows = TRIAL_FILES if has_files else TRIAL_ROWS
    tried = slice(None if _has_a_rare_class(contest) else -TRIAL_FOLDS, None)
    folds = [_cut_short(fold, rows, rng) for fold in contest.folds(seed=0)[tried]]
    referee = Referee(contest, time_limit=TRIAL_SECONDS, folds=folds)
    metrics = {str(part.name): part.metric for part in plan.parts if part.metric}
    alike: dict[object, list[Subtask]] = {}
    for subtask in contest.predicted:
        alike.setdefault((subtask.targets, metrics[subtask.name]), []).append(subtask)
    files, modules, summaries = dict[str, str](), dict[str, str](), []
    for group in alike.values():
        judged = max(group, key=lambda subtask: subtask.name in referee.held_out_subtasks)
        source, summary = _best(referee, judged, metrics[judged.name], listener)
        module = f"_subtask_{len(files) + 1 if not judged.name.isalnum() else slug(judged.name)}"
        files[f"{module}.py"] = source
        modules |= dict.fromkeys((subtask.name for subtask in group), module)
        summaries.append(f"{judged.name}: " * (len(alike) > 1) + summary)
    if len(files) == 1:
        return {"reference.py": source}, summary
    return files | {"reference.py": render("subtasks/reference.py", modules=modules)}, "; ".join(
        summaries
    )


def _has_a_rare_class(contest: Contest) -> bool:
    """Two folds would then hold too few of its rows to choose by."""
    if contest.main.scorer.needs not in ("labels", "probabilities"):
        return False
    counts = np.unique(contest.dataset_of(contest.main).y_train, return_counts=True)[1]
    return len(counts) == 2 and counts.min() < min(RARE_ROWS, counts.sum() / 10)


def _cut_short(fold: Fold, most: int, rng: np.random.Generator) -> Fold:
    fold = dataclasses.replace(fold, train=np.sort(rng.permutation(fold.train)[:most]))
    if fold.held_out is None or len(fold.held_out) <= most:
        return fold
    return Fold(fold.train, rng.permutation(fold.held_out)[:most])


def _best(
    referee: Referee, subtask: Subtask, metric: Metric, listener: Listener
) -> tuple[str, str]:
    contest, name = referee.contest, subtask.name
    sources = _candidates(contest.dataset_of(subtask), contest.expected[name], metric)
    linear = next(iter(sources))
    if name not in referee.held_out_subtasks:
        return sources[linear], "linear (no fold can stand for it, so nothing was tried)"
    splits = list(map(_with_one_test_row, referee.fold_splits))
    only_this = _ONLY_THIS.format(literal(name))
    scores, failures = {}, {}
    for kind, source in sources.items():
        solution = from_source(f"{kind}.py", source + only_this)
        result = referee.judge_on(solution, splits, Prefixed(listener, kind, prints=False))
        if (score := result.subtasks[contest.subtasks.index(subtask)].score) is not None:
            scores[kind] = score
        elif result.failure:
            failures[kind] = result.failure
    ranked = sorted(scores, key=lambda kind: -subtask.scorer.merit(scores[kind])) or [linear]
    slow = {
        kind: "too slow" if f.rule == "time" else f"failed with {f.detail[:60]}"
        for kind, f in failures.items()
    }
    results = ", ".join(
        [*(f"{k} {scores[k]:.4g}" for k in ranked if k in scores), *map(" ".join, slow.items())]
    )
    if not scores and all(each.rule is None for each in failures.values()):
        return sources[linear], f"{NONE_WORKS} ({results})"
    return sources[ranked[0]], f"{ranked[0]} ({subtask.scorer.name} in a trial: {results})"


def _with_one_test_row(split: Split) -> Split:
    assert split.arrays
    arrays = dataclasses.replace(split.arrays, X_test=take(split.arrays.X_test, slice(1)))
    return dataclasses.replace(split, arrays=arrays)


def _candidates(dataset: Dataset, expected: Expected, metric: Metric) -> dict[str, str]:
    """The simplest first."""
    shared = {
        "metric": metric.choice.kind,
        "regression": metric.needs == "values",
        "several_targets": expected.n_targets > 1,
        "fractional_classes": expected.classes.dtype.kind == "f" and (expected.classes % 1).any(),
    }
    if dataset.attached or not is_table(dataset.X_train):
        return {
            f"{kind} on {way['reads']}": render("media.py", **shared, **way, kind=kind)
            for way in readings_of(dataset)
            for kind in ["linear", *["forest"] * (way["reads"] != "words")]
        }
    hints = hints_for(dataset) if metric.needs == "values" else Hints()
    variants: dict[str, dict[str, object]] = {"linear": {"kind": "linear"}}
    if metric.needs != "values":  # Classes that lie well apart need a weak penalty.
        variants["linear with C=100"] = {"kind": "linear", "clean": True}
    for degree in (2, 3) if hints.numbers else ():
        variants[f"products of {degree}"] = {"kind": "linear", "degree": degree}
    if len(expected.classes) <= MAX_BOOSTED_CLASSES:
        variants["boosted"] = {"kind": "boosted"}
    if hints.log and metric.choice.kind != "rmsle":
        variants |= {
            f"{n} on logs": v | {"log": True} for n, v in variants.items() if "degree" not in v
        }
    shared |= {"free_text": _free_text(dataset.X_train), "hints": hints}
    shared |= {"clean": False, "degree": 0, "log": metric.choice.kind == "rmsle"}
    return {name: render("baseline.py", **shared | options) for name, options in variants.items()}


def _free_text(X: Inputs) -> list[str]:
    samples = {
        name: column.dropna().head(500) for name, column in X.items() if column.dtype.kind == "O"
    }
    return [
        name
        for name, cells in samples.items()
        if cells.nunique() > 50
        and cells.astype(str).str.split().str.len().mean() >= FREE_TEXT_WORDS
    ]
