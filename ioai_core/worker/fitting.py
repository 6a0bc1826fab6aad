"""The tasks that take hooks from inputs to predictions.

One UseHooks does it all where the features may see labels and the model is free. Otherwise one
worker makes the features and another fits the model: a FitRuledModel, which runs none of the
solution's code, or a second UseHooks.
"""

import inspect
import json
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.hooks import Hooks, call
from ioai_core.types.dataset import Array, Inputs, take
from ioai_core.worker import estimators, matrix, steps
from ioai_core.worker.inputs import InputFile, stack
from ioai_core.worker.settings import settings_of
from ioai_core.worker.slips import Slip
from ioai_core.worker.tasks import EnterStage, Task

FEATURES, PREDICTIONS, RAGGED = "ioai-features", "ioai-predictions{}.npy", "ioai-predictions{}.json"
_MODEL_METHODS = ["predict", "predict_proba"]


class SubtaskName(str):
    """Equal to its number too, so that `subtask == 5` is not false in silence."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


@dataclass(kw_only=True)
class _Fit(Task):
    max_features: int | None
    model_rule: estimators.ModelRule | None
    needs: str
    labels: InputFile | None
    features: Path | None = None
    """What the worker before this one made. Being the solution's, it is read only once confined."""
    own_rows: tuple[Array, Array] | None = None
    """Where the folds share those features: this job's rows to train on, and to predict."""

    def prepare(self) -> None:
        if self.labels:
            self.labels.open()
        if self.features:
            self._features = self.features.open("rb")

    def predict(self, model: Any, train: Inputs | None, rest: Inputs) -> None:
        y = None
        if self.labels and train is not None:
            y = steps.repeat_labels(self.labels.fresh(), train.shape[0])
        predictions, self.report["classes"] = steps.fit_and_predict(
            model, train, y, rest, self.needs
        )
        save_predictions(predictions, self.scratch)


def save_predictions(predictions: Array, scratch: Path, mark: str = "") -> None:
    if predictions.dtype.hasobject:
        text = json.dumps(predictions, default=steps.plain)
        (scratch / RAGGED.format(mark)).write_text(text, "utf-8")
    else:
        np.save(scratch / PREDICTIONS.format(mark), predictions, allow_pickle=False)


@dataclass(kw_only=True)
class UseHooks(_Fit):
    subtask: str
    target: str
    train: InputFile | None
    to_predict: list[InputFile]
    """Empty where the features are already made."""
    features_only: bool
    _is_plain = False

    def prepare(self) -> None:
        super().prepare()
        for inputs in filter(None, [self.train, *self.to_predict]):
            inputs.open()

    def work(self, enter_stage: EnterStage) -> None:
        hooks = self.load_hooks(enter_stage)
        self.report["by_subtask"] = any(
            "subtask" in inspect.signature(hook).parameters for hook in hooks.values()
        )
        if hooks.keys() == {"ioai_questions"} or self._declines(hooks):
            self.report["declined"] = True
        elif self.model_rule:
            self._note_choice(hooks, enter_stage)
            self._save_features(self._make_features(hooks, enter_stage))
        elif "ioai_model" not in hooks:
            raise Slip("It defines no ioai_model.", "This problem fixes no model, so define one.")
        else:
            self._with_free_model(hooks, enter_stage)

    def _with_free_model(self, hooks: Hooks, enter_stage: EnterStage) -> None:
        made = pickle.load(self._features) if self.features else None
        parts = made or list(self._make_features(hooks, enter_stage))
        if self.features_only:
            self._save_features(iter(parts))
            return
        if self.own_rows:
            parts = [take(parts[0], rows) for rows in self.own_rows]
        enter_stage("model")
        if made or self._is_plain:
            self.reseed()  # The same stream, whether or not the features were made here.
        model = self._given_by(hooks, "ioai_model", _MODEL_METHODS)
        self.predict(model, parts.pop(0) if self.labels else None, stack(parts))

    def _note_choice(self, hooks: Hooks, enter_stage: EnterStage) -> None:
        if self.model_rule and "ioai_model" in hooks:
            enter_stage("model")
            chosen = self._given_by(hooks, "ioai_model", _MODEL_METHODS)
            self.report["choice"] = estimators.choice_of(chosen, self.model_rule)
            estimators.build(self.model_rule, self.report["choice"])  # To fail early.

    def _save_features(self, parts: Iterator[Inputs]) -> None:
        if self.model_rule:
            matrix.write_matrix(parts, self.scratch / FEATURES)
        else:
            with (self.scratch / FEATURES).open("wb") as file:
                pickle.dump(list(parts), file, pickle.HIGHEST_PROTOCOL)

    def _declines(self, hooks: Hooks) -> bool:
        """A model hook that is told its subtask may give None for one that it leaves out."""
        hook = hooks.get("ioai_model")
        if hook is None or not {"subtask", "target"} & set(inspect.signature(hook).parameters):
            return False
        self._model = self._call(hook)
        return self._model is None

    def _call(self, hook: Any) -> Any:
        return call(hook, subtask=lambda: SubtaskName(self.subtask), target=lambda: self.target)

    def _given_by(self, hooks: Hooks, name: str, methods: Sequence[str] = ()) -> Any:
        known = getattr(self, "_model", None) if name == "ioai_model" else None
        thing = steps.usable(self._call(hooks[name]) if known is None else known, methods)
        self.report.setdefault("settings", {}).update(
            settings_of(thing, name.removeprefix("ioai_"))
        )
        return thing

    def _make_features(self, hooks: Hooks, enter_stage: EnterStage) -> Iterator[Inputs]:
        splits: list[steps.FreshRows] = [
            f.fresh for f in filter(None, [self.train, *self.to_predict])
        ]
        if "ioai_augment" in hooks and self.train:
            enter_stage("augment")
            splits[0] = steps.augment(self._given_by(hooks, "ioai_augment"), splits[0]).copy
        enter_stage("features")
        if "ioai_features" in hooks:
            thing = self._given_by(hooks, "ioai_features", ["transform"])
            self._is_plain = not hasattr(thing, "fit")
            made = steps.make_features(thing, splits, self.labels.fresh() if self.labels else None)
        else:
            made = (split() for split in splits)
        return map(self._within_limit, made)

    def _within_limit(self, features: Inputs) -> Inputs:
        self.report["n_features"] = matrix.check_width(features, self.max_features)
        return features


@dataclass(kw_only=True)
class FitRuledModel(_Fit):
    """Checks the solution's choice and the width of its matrix again, where it cannot interfere."""

    choice: estimators.ChosenModel | None
    rows_to_predict: int

    def work(self, enter_stage: EnterStage) -> None:
        assert self.model_rule
        enter_stage("model")
        model = estimators.build(self.model_rule, self.choice)
        self.report["model"] = estimators.in_words(model, self.model_rule)
        X = matrix.read_matrix(self._features)
        self.report["n_features"] = matrix.check_width(X, self.max_features)
        train, rest = self.own_rows or (
            slice(-self.rows_to_predict),
            slice(-self.rows_to_predict, None),
        )
        self.predict(model, X[train] if self.labels else None, X[rest])
