"""Writes a contest's worked answer: the best of a few standard models, by validation."""

import dataclasses

import numpy as np

from ioai_core.authoring.plan import Plan
from ioai_core.authoring.rendering import render
from ioai_core.errors import UsageError
from ioai_core.loading.contest import Contest
from ioai_core.loading.solution import Solution
from ioai_core.referee.jobs import plan_jobs
from ioai_core.referee.listener import Listener, Prefixed
from ioai_core.referee.referee import Referee, overall, score_attempt
from ioai_core.referee.runner import Runner
from ioai_core.types.dataset import Inputs, take

# The choice is made on a part of the data, so that it takes seconds whatever their size.
TRIAL_FOLDS, TRIAL_ROWS, TRIAL_SECONDS = 2, 10_000, 20
MAX_BOOSTED_CLASSES = 20
"""Boosting grows a tree for each class in each round."""
FREE_TEXT_WORDS = 6


def choose_baseline(contest: Contest, plan: Plan, listener: Listener) -> tuple[str, str]:
    """The source of the best candidate, and a line that says how each did."""
    referee, rng = Referee(contest, time_limit=TRIAL_SECONDS), np.random.default_rng(0)
    folds = [
        dataclasses.replace(fold, train=np.sort(rng.permutation(fold.train)[:TRIAL_ROWS]))
        for fold in referee.folds[-TRIAL_FOLDS:]
    ]
    few = {"X_test": take(contest.dataset.X_test, slice(1)), "test_ids": contest.expected.ids[:1]}
    jobs = plan_jobs(dataclasses.replace(contest.dataset, **few), folds)
    trials = (job for job in jobs if job.X_held_out is not None)
    runner = Runner(trials, contest.expected, referee.seed, referee.private)

    # One thread is as fast at this size, and keeps its pace when the machine is busy.
    rules = referee.rules.model_copy(update={"threads": 1})
    sources, scores, failures = _candidates(contest, plan), {}, {}
    for name, source in sources.items():
        solution = Solution.from_source(f"{name}.py", source)
        attempt = runner.attempt(solution, rules, Prefixed(listener, name, prints=False))
        truths = referee.truths[-TRIAL_FOLDS:]
        score = overall(score_attempt(attempt, contest.scorer, truths, attempt.held_out))
        if score is not None:
            scores[name] = score
        elif attempt.failure:
            failures[name] = attempt.failure
    if not scores:
        raise UsageError(f"No standard model runs on these files. {failures['linear'].detail}")
    ranked = sorted(scores, key=lambda name: -contest.scorer.merit(scores[name]))
    results = ", ".join(f"{name} {scores[name]:.4g}" for name in ranked)
    for name, failure in failures.items():
        results += f", {name} {'too slow' if failure.rule == 'time' else 'failed'}"
    return sources[ranked[0]], f"{ranked[0]} ({contest.scorer.name}: {results})"


def _candidates(contest: Contest, plan: Plan) -> dict[str, str]:
    variants: dict[str, dict[str, object]] = {"linear": {"kind": "linear", "clean": False}}
    if plan.needs != "values":  # Classes that lie well apart need a weak penalty.
        variants["linear with C=100"] = {"kind": "linear", "clean": True}
    if len(contest.expected.classes) <= MAX_BOOSTED_CLASSES:
        variants["boosted"] = {"kind": "boosted", "clean": False}
    shared = {
        "metric": plan.metric.kind,
        "regression": plan.needs == "values",
        "several_targets": len(plan.targets) > 1,
        "free_text": _free_text(contest.dataset.X_train),
    }
    return {name: render("baseline.py", **shared, **options) for name, options in variants.items()}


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
