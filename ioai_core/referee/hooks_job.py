"""Hooks on one split: a fit for each thing to predict, and then the questions."""

from collections.abc import Callable
from typing import Any, NoReturn

from ioai_core.referee import results
from ioai_core.referee.answers import in_rows
from ioai_core.referee.job import Job
from ioai_core.sandbox import client
from ioai_core.types.attempt import Output
from ioai_core.types.dataset import Inputs, is_table, take
from ioai_core.types.scoring import Predictions
from ioai_core.types.split import Arrays, Split
from ioai_core.worker import fitting, questions
from ioai_core.worker.inputs import InputFile
from ioai_core.worker.slips import Slip

Stage = Callable[[object, Callable[[], Inputs]], InputFile]
"""Writes values for workers to open, once for each key."""


class HooksJob(Job):
    """It may serve two splits that share their arrays, and then fits once for both."""

    def __init__(self, stage: Stage, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._stage = stage
        self._fits: dict[object, Predictions | None] = {}

    def produce(self, split: Split, is_last: bool) -> Output:
        arrays, predictions = split.arrays, {}
        predicted = list(arrays.training if arrays else ())
        for name in filter(split.places.__contains__, predicted):
            assert arrays
            if (of_all_rows := self._fitted(arrays, name, split)) is not None:
                first = 0 if split.is_fold or arrays.X_held_out is None else len(arrays.X_held_out)
                predictions[name] = take(of_all_rows, first + split.places[name])
        if is_last and self._may_answer():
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
        rules, training, expected = self.rules, arrays.training[name], split.expected[name]
        parts = [X for X in (arrays.X_held_out, arrays.X_test) if X is not None]
        to_predict = [self._stage(id(X), lambda X=X: X) for X in parts]  # type: ignore[misc]
        train = labels = None
        if training:
            train = self._stage((training, "X"), lambda: training.inputs(arrays.X))
            labels = self._stage((training, "y"), lambda: training.labels)
        size = sum(file.path.stat().st_size for file in filter(None, [train, *to_predict]))
        rows, libraries = (
            sum(map(len, parts)),
            self.libraries(*["pandas"] * is_table(arrays.X_test)),
        )
        is_apart = bool(rules.model) or not rules.supervised_features
        fit: dict[str, Any] = {
            "max_features": rules.max_features,
            "model_rule": rules.model.model_dump() if rules.model else None,
            "needs": expected.needs,
        }
        use: dict[str, Any] = fit | {"subtask": name, "target": training.target if training else ""}
        with self.desk() as first, client.scratch_folder() as second:
            task = fitting.UseHooks(
                **self.given(first) | use,
                labels=labels if rules.supervised_features else None,
                train=train,
                to_predict=to_predict,
                features_only=is_apart,
            )
            report = self.work(task, first.scratch, libraries, first.laid_out, size)
            if not rules.supervised_features:
                self.measured["labels"] = "not given"
            if report.declined:
                return None, report.by_subtask
            if not is_apart:
                return self._predictions(
                    first.scratch, report, rows, split, name
                ), report.by_subtask
            made: dict[str, Any] = {
                "labels": labels,
                "features": client.result_file(first.scratch, fitting.FEATURES),
            }
            if made["features"] is None:
                self._slip(Slip("Its features did not arrive."), "features")
            if rules.model:
                ruled = fitting.FitRuledModel(
                    **fit | made, seed=self.terms.seed, choice=report.choice, rows_to_predict=rows
                )
                last = self.work(ruled, second, [rules.model.estimator], input_bytes=size)
                self.measured["model"] = last.model or ""
                return self._predictions(second, last, rows, split, name), report.by_subtask
            with self.desk() as desk:
                given = self.given(desk) | use | made
                task = fitting.UseHooks(**given, train=None, to_predict=[], features_only=False)
                last = self.work(task, desk.scratch, libraries, desk.laid_out, size)
                return self._predictions(desk.scratch, last, rows, split, name), report.by_subtask

    def _predictions(
        self, scratch: Any, report: results.Report, rows: int, split: Split, name: str
    ) -> Predictions:
        try:
            return results.read_predictions(scratch, report, rows, split.expected[name])
        except Slip as slip:
            self._slip(slip, "model")

    def _may_answer(self) -> bool:
        """A worker is not started for a hook that is nowhere named."""
        texts = [self.solution.source, *self.solution.helpers.values()]
        hook, objects = "ioai_questions", self.solution.code.objects or b""
        return hook.encode() in objects or any(hook in text for text in texts)

    def _answers(self, split: Split, predicted: list[str]) -> dict[str, Predictions]:
        tables = {
            name: self._stage((split, name), lambda table=table: table)  # type: ignore[misc]
            for name, table in split.tables.items()
        }
        with self.desk(split.files, with_labels=not split.is_fold) as desk:
            task = questions.AnswerQuestions(**self.given(desk), tables=tables)
            self.work(task, desk.scratch, self.libraries(*["pandas"] * bool(tables)), desk.laid_out)
            try:
                limit = next(iter(split.expected.values())).max_bytes
                given = results.read_values(desk.scratch, questions.ANSWERS, dict, limit)
                return in_rows(given, split, predicted)
            except Slip as slip:
                self._slip(slip, "questions")

    def _slip(self, slip: Slip, stage: str) -> NoReturn:
        self.fail(self.explain.raised(results.Raised(message=str(slip), fix=slip.fix), stage))
