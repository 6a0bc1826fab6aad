"""The tasks that make up a job. Each leaves a report, and features or predictions.

A job is one SolutionTask where the features may see labels and the model is free. Otherwise the
features are made by one worker and the model is fitted by another: a RuledFit, which runs none of
the solution's code, or a second SolutionTask.
"""

import abc
import json
import pickle
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.hooks import Hooks
from ioai_core.types.dataset import Inputs
from ioai_core.worker import estimators, matrix, steps
from ioai_core.worker.code import Code
from ioai_core.worker.inputs import InputFile, stack
from ioai_core.worker.slips import Slip, describe

REPORT, FEATURES, PREDICTIONS = "ioai-report.json", "ioai-features", "ioai-predictions.npy"
PLACES = "ioai-places.json"


@dataclass(kw_only=True)
class _Task(abc.ABC):
    seed: int
    max_features: int | None
    model_rule: estimators.Rule | None
    probabilities: bool
    labels: InputFile | None
    features: Path | None = None
    """What the worker before this one made. Being the solution's, it is read only once confined."""

    def prepare(self) -> None:
        if self.labels:
            self.labels.open()
        if self.features:
            self._features = self.features.open("rb")

    def run(self, enter_stage: Callable[[str], None]) -> None:
        self._scratch = Path.cwd()  # The solution may change folder.
        self._report: dict[str, Any] = {}
        random.seed(self.seed)
        np.random.seed(self.seed)
        try:
            self._work(enter_stage)
        except BaseException as error:
            self._report["fault"] = describe(error)
        (self._scratch / REPORT).write_text(json.dumps(self._report, default=str), "utf-8")

    @abc.abstractmethod
    def _work(self, enter_stage: Callable[[str], None]) -> None: ...

    def _predict(self, model: Any, train: Inputs, rest: Inputs) -> None:
        assert self.labels
        y = steps.repeat_labels(self.labels.fresh(), train.shape[0])
        predictions, classes = steps.fit_and_predict(model, train, y, rest, self.probabilities)
        self._report["classes"] = classes
        np.save(self._scratch / PREDICTIONS, predictions, allow_pickle=False)


@dataclass(kw_only=True)
class SolutionTask(_Task):
    code: Code
    splits: list[InputFile]
    """The training inputs, then those to predict. Empty where the features are already made."""

    def prepare(self) -> None:
        super().prepare()
        for split in self.splits:
            split.open()

    def _work(self, enter_stage: Callable[[str], None]) -> None:
        enter_stage("import")
        places: dict[str, tuple[str, int]] = {}
        try:
            hooks = self.code.load(places)
        finally:  # In a file of their own, so that they outlast a crash or a hang.
            (self._scratch / PLACES).write_text(json.dumps(places), "utf-8")
        if self.model_rule:
            if "ioai_model" in hooks:
                enter_stage("model")
                chosen = steps.given_by(hooks, "ioai_model", ["predict", "predict_proba"])
                self._report["choice"] = estimators.choice_of(chosen, self.model_rule)
                estimators.build(self.model_rule, self._report["choice"])  # To fail early.
            matrix.write_matrix(self._make_features(hooks, enter_stage), self._scratch / FEATURES)
            return
        if "ioai_model" not in hooks:
            raise Slip("It defines no ioai_model.", "This problem fixes no model, so define one.")
        parts = pickle.load(self._features) if self.features else None
        train, *rest = parts or self._make_features(hooks, enter_stage)
        if self.labels is None:
            with (self._scratch / FEATURES).open("wb") as file:
                pickle.dump([train, *rest], file, pickle.HIGHEST_PROTOCOL)
            return
        enter_stage("model")
        model = steps.given_by(hooks, "ioai_model", ["predict", "predict_proba"])
        self._predict(model, train, stack(rest))

    def _make_features(self, hooks: Hooks, enter_stage: Callable[[str], None]) -> Iterator[Inputs]:
        splits: list[steps.Source] = [split.fresh for split in self.splits]
        if "ioai_augment" in hooks:
            enter_stage("augment")
            splits[0] = steps.augment(steps.given_by(hooks, "ioai_augment"), splits[0]).copy
        enter_stage("features")
        if "ioai_features" in hooks:
            thing = steps.given_by(hooks, "ioai_features", ["transform"])
            made = steps.make_features(thing, splits, self.labels.fresh() if self.labels else None)
        else:
            made = (split() for split in splits)
        return map(self._within_limit, made)

    def _within_limit(self, features: Inputs) -> Inputs:
        self._report["n_features"] = matrix.check_width(features, self.max_features)
        return features


@dataclass(kw_only=True)
class RuledFit(_Task):
    """Checks the solution's choice and the width of its matrix again, where it cannot interfere."""

    choice: estimators.Choice | None
    rows_to_predict: int

    def _work(self, enter_stage: Callable[[str], None]) -> None:
        assert self.model_rule
        enter_stage("model")
        model = estimators.build(self.model_rule, self.choice)
        self._report["model"] = estimators.in_words(model, self.model_rule)
        X = matrix.read_matrix(self._features)
        self._report["n_features"] = matrix.check_width(X, self.max_features)
        self._predict(model, X[: -self.rows_to_predict], X[-self.rows_to_predict :])
