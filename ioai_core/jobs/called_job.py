"""A called solution on one split: its code runs, and the problem's ioai_call gets predictions."""

from collections.abc import Callable

from ioai_core.jobs import results
from ioai_core.jobs.job import Job
from ioai_core.jobs.questions import in_rows
from ioai_core.solutions.imports import imports_of
from ioai_core.types.attempt import Output
from ioai_core.types.dataset import Inputs, is_table, take
from ioai_core.types.split import Split, Training
from ioai_core.worker import questions
from ioai_core.worker.calling import CallSolution
from ioai_core.worker.inputs import InputFile
from ioai_core.worker.slips import Slip


class CalledJob(Job):
    def produce(self, split: Split, is_last: bool) -> Output:
        terms, arrays = self.terms, split.arrays
        X = arrays and (arrays.X_held_out if split.is_fold else arrays.X_test)
        needs = {
            name: split.expected[name].needs for name in terms.predicted if name in split.places
        }
        libraries = [name for name, _ in imports_of(terms.call_source)] + ["pandas"] * is_table(X)
        self.explain.public_names = list(split.files)
        files = split.files | (arrays.files if arrays else {})
        with self.worker_folder(files, with_labels=not split.is_fold) as folder:
            task = CallSolution(
                **self.given(folder),
                source=terms.call_source,
                flags=terms.problem.flags,
                model_file=terms.problem.model_file,
                network_rules=self.rules.on_networks,
                inputs={
                    "X_test": {} if X is None else {"": self.input_file(id(X), lambda: X)},
                    "X_train": self._training(split, "X", lambda t: t.inputs(arrays and arrays.X)),
                    "y_train": self._training(split, "y", lambda training: training.labels),
                },
                needs=dict(needs),
                rows=split.size,
            )
            report = self.work(task, folder.scratch, self.libraries(*libraries), folder.laid_out)
            try:
                answers = results.read_values(
                    folder.scratch, questions.ANSWERS, dict, split.max_bytes
                )
                answers = {n: a for n, a in answers.items() if n not in terms.predicted}
                predictions = in_rows(answers, split, list(terms.predicted))
                for place, name in enumerate(needs):
                    if name in report.answered:
                        of_all_rows = results.read_predictions(
                            folder.scratch, report, split.size, split.expected[name], str(place)
                        )
                        predictions[name] = take(of_all_rows, split.places[name])
            except Slip as slip:
                self.slip(slip, "call")
        return Output(predictions)

    def _training(
        self, split: Split, role: str, values: Callable[[Training], Inputs]
    ) -> dict[str, InputFile]:
        files = {
            name: self.input_file((training, role), lambda t=training: values(t))  # type: ignore[misc]
            for name, training in (split.arrays.training if split.arrays else {}).items()
            if training
        }
        is_one = len({file.path for file in files.values()}) == 1
        return {"": next(iter(files.values()))} if is_one else files
