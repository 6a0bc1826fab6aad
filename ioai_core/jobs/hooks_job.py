"""Hooks on one split: a fit for each thing to predict, and then the questions."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.jobs import results
from ioai_core.jobs.job import Failed, Job, WorkerFolder
from ioai_core.jobs.questions import in_rows
from ioai_core.jobs.shared_features import Features
from ioai_core.sandbox import client
from ioai_core.types.attempt import Output, worst_of
from ioai_core.types.dataset import Array, is_table, take
from ioai_core.types.scoring import Predictions
from ioai_core.types.split import Arrays, Split, Training
from ioai_core.worker import fitting, questions
from ioai_core.worker.inputs import InputFile
from ioai_core.worker.sharing import ShareFeatures
from ioai_core.worker.slips import Slip


@dataclass
class _Goal:
    """One thing to predict."""

    arrays: Arrays
    name: str
    split: Split
    rows: int
    settings: dict[str, Any]
    labels: InputFile | None = None

    @property
    def for_hooks(self) -> dict[str, Any]:
        training = self.arrays.training[self.name]
        return self.settings | {"subtask": self.name, "target": training.target if training else ""}


class HooksJob(Job):
    """It may serve two splits that share their arrays, and then fits once for both."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._charged: list[Features] = []
        self._fits: dict[object, Predictions | None] = {}

    def produce(self, split: Split, is_last: bool) -> Output:
        arrays, predictions = split.arrays, {}
        predicted = list(arrays.training if arrays else ())
        for name in filter(split.places.__contains__, predicted):
            assert arrays
            if (of_all_rows := self._fitted(arrays, name, split)) is not None:
                first = 0 if split.is_fold or arrays.X_held_out is None else len(arrays.X_held_out)
                predictions[name] = take(of_all_rows, first + split.places[name])
        if is_last and self._names("ioai_questions"):
            predictions |= self._answers(split, predicted)
        return Output(predictions)

    def _fitted(self, arrays: Arrays, name: str, split: Split) -> Predictions | None:
        """Hooks that are not told their subtask would do the same again for the same training."""
        shared = arrays.training[name], split.expected[name].needs
        if shared not in self._fits and name not in self._fits:
            predictions, by_subtask = self._fit(arrays, name, split)
            self._fits[name if by_subtask else shared] = predictions
        return self._fits[name if name in self._fits else shared]

    def _fit(self, arrays: Arrays, name: str, split: Split) -> tuple[Predictions | None, bool]:
        """The predictions, and whether they are for this subtask alone."""
        rules, training = self.rules, arrays.training[name]
        parts = [X for X in (arrays.X_held_out, arrays.X_test) if X is not None]
        goal = _Goal(arrays, name, split, sum(map(len, parts)), self._settings(name, split))
        if training:
            goal.labels = self.input_file((training, "y"), lambda: training.labels)
        if not rules.supervised_features:
            self.measured["labels"] = "not given"
        if training and (made := self._shared(goal)):
            assert arrays.shared_order is not None
            places, test = np.argsort(arrays.shared_order), np.arange(len(arrays.X_test))
            rest = places[arrays.held_out_rows if split.is_fold else slice(0)]
            own_rows = places[training.rows], np.concatenate([rest, len(places) + test])
            return self._model_on(goal, made.file, made.report, own_rows)
        to_predict = [self.input_file(id(X), lambda X=X: X) for X in parts]  # type: ignore[misc]
        train = (
            self.input_file((training, "X"), lambda: training.inputs(arrays.X))
            if training
            else None
        )
        is_apart = bool(rules.model) or not rules.supervised_features
        with self.worker_folder(arrays.files) as folder:
            task = fitting.UseHooks(
                **self.given(folder) | goal.for_hooks,
                labels=goal.labels if rules.supervised_features else None,
                train=train,
                to_predict=to_predict,
                features_only=is_apart,
            )
            report = self._use_hooks(task, folder, goal)
            if report.declined:
                return None, report.by_subtask
            if is_apart:
                return self._model_on(goal, self._features_in(folder), report)
            return self._predictions(folder.scratch, report, goal), report.by_subtask

    def _settings(self, name: str, split: Split) -> dict[str, Any]:
        model = self.rules.model
        return {
            "max_features": self.rules.max_features,
            "model_rule": model.model_dump() if model else None,
            "needs": split.expected[name].needs,
        }

    def _shared(self, goal: _Goal) -> Features | None:
        """The features of every row, if a plain function makes them and several jobs need them."""
        order, shared = goal.arrays.shared_order, self.supplies.features
        if order is None or not self._names("ioai_features"):
            return None
        if self.is_first and not goal.split.is_fold and (np.diff(order) > 0).all():
            return None  # The test set alone, whose rows are in that order anyway.
        spent, measured = self.spent, self.measured
        made = shared.get(goal.name, self.is_first, functools.partial(self._share_features, goal))
        self.spent, self.measured = spent, measured
        if made.file or made.failure:
            if made not in self._charged:
                self.spent += float(made.measured.get("time", 0))
                self._charged.append(made)
            self.measured = worst_of([measured, made.measured, {"time": self.spent}])
        if made.failure:
            self.fail(made.failure)
        return made if made.file else None

    def _share_features(self, goal: _Goal, keep_as: Path) -> Features:
        X, order, X_test = goal.arrays.X, goal.arrays.shared_order, goal.arrays.X_test
        assert order is not None
        rows = [
            self.input_file("every row", lambda: Training(order, order, "").inputs(X)),
            self.input_file(id(X_test), lambda: X_test),
        ]
        self.spent, self.measured = 0, {}
        with self.worker_folder(goal.arrays.files, is_shared=True) as folder:
            given = self.given(folder) | goal.for_hooks
            task = ShareFeatures(
                **given, labels=None, train=None, to_predict=rows, features_only=True
            )
            try:
                report = self._use_hooks(task, folder, goal)
                file = None if report.declined else self._features_in(folder).rename(keep_as)
            except Failed as failed:
                return Features(results.Report(), self.measured, failure=failed.failure)
        return Features(report, self.measured, file)

    def _model_on(
        self,
        goal: _Goal,
        features: Path | None,
        first: results.Report,
        own_rows: tuple[Array, Array] | None = None,
    ) -> tuple[Predictions | None, bool]:
        """In another worker than the one that made the features."""
        made: dict[str, Any] = {"labels": goal.labels, "features": features, "own_rows": own_rows}
        if model := self.rules.model:
            ruled = fitting.FitRuledModel(
                **goal.settings | made,
                seed=self.terms.seed,
                choice=first.choice,
                rows_to_predict=goal.rows,
            )
            with client.scratch_folder() as scratch:
                last = self.work(ruled, scratch, [model.estimator])
                self.measured["model"] = last.model or ""
                return self._predictions(scratch, last, goal), first.by_subtask
        with self.worker_folder(goal.arrays.files) as folder:
            given = self.given(folder) | goal.for_hooks | made
            task = fitting.UseHooks(**given, train=None, to_predict=[], features_only=False)
            last = self._use_hooks(task, folder, goal)
            predictions = None if last.declined else self._predictions(folder.scratch, last, goal)
            return predictions, last.by_subtask

    def _use_hooks(
        self, task: fitting.UseHooks, folder: WorkerFolder, goal: _Goal
    ) -> results.Report:
        files = filter(None, [task.train, *task.to_predict])
        size = sum(file.path.stat().st_size for file in files)
        libraries = self.libraries(*["pandas"] * is_table(goal.arrays.X_test))
        return self.work(task, folder.scratch, libraries, folder.laid_out, size)

    def _features_in(self, folder: WorkerFolder) -> Path:
        if (file := client.result_file(folder.scratch, fitting.FEATURES)) is None:
            self.slip(Slip("Its features did not arrive."), "features")
        return file

    def _predictions(self, scratch: Path, report: results.Report, goal: _Goal) -> Predictions:
        try:
            return results.read_predictions(
                scratch, report, goal.rows, goal.split.expected[goal.name]
            )
        except Slip as slip:
            self.slip(slip, "model")

    def _names(self, hook: str) -> bool:
        """A worker is not started for a hook that is nowhere named."""
        return (
            hook.encode() in (self.solution.code.objects or b"") or hook in self.solution.all_code
        )

    def _answers(self, split: Split, predicted: list[str]) -> dict[str, Predictions]:
        tables = {
            name: self.input_file((split, name), lambda table=table: table)  # type: ignore[misc]
            for name, table in split.tables.items()
        }
        with self.worker_folder(split.files, with_labels=not split.is_fold) as folder:
            task = questions.AnswerQuestions(**self.given(folder), tables=tables)
            self.work(
                task, folder.scratch, self.libraries(*["pandas"] * bool(tables)), folder.laid_out
            )
            try:
                given = results.read_values(
                    folder.scratch, questions.ANSWERS, dict, split.max_bytes
                )
                return in_rows(given, split, predicted)
            except Slip as slip:
                self.slip(slip, "questions")
