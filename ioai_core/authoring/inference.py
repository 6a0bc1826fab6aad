"""Works out a contest's ID, targets, task, folds and format. What stays open, it asks for."""

import re
from pathlib import Path

from ioai_core.authoring.files import (
    Flags,
    find_files,
    given_file,
    looks_like_answers,
    looks_like_validation,
)
from ioai_core.authoring.plan import FOLDS, FORMATS, METRICS, Choice, Plan
from ioai_core.authoring.sample import Sample
from ioai_core.errors import UsageError, some, suggestion
from ioai_core.parts.predictions import label_key
from ioai_core.parts.tables.contest import MANY_VALUES, holds_labels, load_tables
from ioai_core.parts.tables.dates import holds_dates
from ioai_core.parts.tables.layout import name_key, respell
from ioai_core.parts.tables.reader import Table, column_names, is_numeric, read_table
from ioai_core.types.dataset import Dataset

_ID_NAME = re.compile(r"(?i:^(id|index|row|key)$|^id[\W_]|[\W_]id$)|[a-z](ID|Id)$")


class Reading:
    """A folder of contest files, read far enough to know its columns' roles."""

    def __init__(self, folder: Path, flags: Flags) -> None:
        self.folder, self.flags = folder, flags
        self.files = find_files(folder, flags)
        self.train = read_table(self.files.train)
        names = list(self.train.frame.columns)
        self.test = read_table(self.files.test, optional=names) if self.files.test else None
        self.sample = Sample.read(self.files.sample)
        self.decisions: dict[str, str] = {}
        present = self.test.frame.dropna(axis=1, how="all") if self.test else self.train.frame
        absent = [name for name in names if name not in present]
        self.targets = self._targets(absent)
        self.labels = read_table(self.files.train, labels=self.targets).frame[self.targets[0]]
        self.id_column = self._id_column()
        # An input that is empty in the test file is of no more use than one that is absent.
        self.drop = [name for name in absent if name not in self.targets]
        ids = self.train.frame.get(self.id_column)
        self.keep_id = ids is not None and holds_dates(ids)

    @property
    def has_classes(self) -> bool:
        labels = self.labels
        if not is_numeric(labels) or self.sample.class_columns(labels):
            return True
        few = labels.nunique() <= min(MANY_VALUES, len(labels) // 2)
        return bool(few and labels.dtype.kind == "i")

    def plan(self) -> Plan:
        metric = self._metric()
        probabilities = METRICS[metric.kind][1] == "probabilities"
        many = probabilities and self.labels.nunique() > 2
        form = self.sample.default_format(self.labels, len(self.targets), many)
        if self.flags.submission:
            form = Choice.parse(self.flags.submission, "--submission", FORMATS)
        if form.kind == "probabilities" and not probabilities:
            raise UsageError("A column for each class needs --metric log-loss or roc-auc.")
        if many and form.kind != "probabilities":
            raise UsageError(f"{metric} of over two classes needs --submission probabilities.")
        rows = len(self.test.frame) if self.test else 0
        form, source = self.sample.format_source(
            form, self.id_column, self.targets, self.labels, rows
        )

        loading: dict[str, object] = {"drop": self.drop, "keep_id": self.keep_id}
        if self.test and self.id_column is None and form.kind != "no-id":
            columns = self.labels.nunique() if form.kind == "probabilities" else len(self.targets)
            loading["first_id"] = self.sample.first_id(self.test.frame, columns)
        plan = Plan(self.targets, self.id_column, metric, self._folds(metric), source, loading)
        classes = f"{self.labels.nunique():,} classes"
        self.decisions |= {
            "Target": ", ".join(self.targets),
            "ID": (self.id_column or "none") + ", a date, so also an input" * self.keep_id,
            "Dropped": f"{some(self.drop)}, which the test file lacks" if self.drop else "nothing",
            "Task": "regression" if plan.needs == "values" else f"classification, {classes}",
            "Metric": f"{metric}{' (assumed: --metric changes it)' * (not self.flags.metric)}",
            "Folds": str(plan.folds),
            "Submission": f"{form}{' (assumed: --submission changes it)' * self._form_is_assumed}",
        }
        return plan

    @property
    def _form_is_assumed(self) -> bool:
        return not (self.flags.submission or self.files.sample)

    def validation_file(self) -> Path | None:
        labelled = filter(self._has_targets, filter(looks_like_validation, self.files.others))
        return next(labelled, None)

    def answers_file(self) -> Path | None:
        """The table that holds the test labels, which may be the test file itself."""
        if self.flags.answers or self.test is None:
            return given_file(self.folder, self.flags.answers)
        if holds_labels(self.test, self.targets):
            return self.files.test
        for path in self.files.others:
            if path == self.validation_file() or not (
                looks_like_answers(path) or self._has_targets(path)
            ):
                continue
            other = read_table(path, optional=list(self.test.frame.columns)).frame
            shared = [
                name for name in self.test.frame if name in other and name not in self.targets
            ]
            same_rows = len(other) == len(self.test.frame) and all(
                set(other[name].dropna()) == set(self.test.frame[name].dropna()) for name in shared
            )
            if same_rows and (shared or looks_like_answers(path)):
                return path
        return None

    def _has_targets(self, path: Path) -> bool:
        return set(self.targets) <= set(column_names(path, self.targets))

    def _column(self, name: str, flag: str, table: Table) -> str:
        columns = list(table.frame.columns)
        if (spelt := respell([name], columns)[0]) not in columns:
            raise UsageError(
                f"{flag}: {table.name} has no column {name}. {suggestion(name, columns)}"
            )
        return spelt

    def _targets(self, absent: list[str]) -> list[str]:
        given, frame = self.flags.target, self.train.frame
        if given:
            names = [given] if isinstance(given, str) else given
            names = [
                part for name in names for part in ([name] if name in frame else name.split(","))
            ]
            return [self._column(name, "--target", self.train) for name in dict.fromkeys(names)]
        in_sample = [name for name in respell(self.sample.names, frame.columns) if name in frame]
        if found := [name for name in in_sample if name in absent]:
            return found
        if len(absent) == 1:
            return absent
        if found := [name for name in absent if self.sample.class_columns(frame[name])]:
            return found[:1]
        if not absent and len(in_sample) == len(self.sample.names) > 1:
            return in_sample[1:]
        choices = some(absent or frame.columns, 12)
        raise UsageError(
            f"The files do not say which column is the target. Give --target: {choices}."
        )

    def _id_column(self) -> str | None:
        table = self.test or self.train
        if given := self.flags.id_column:
            is_none = given.lower() == "none" and given not in table.frame
            return None if is_none else self._column(given, "--id", table)
        frame = table.frame.drop(columns=self.targets, errors="ignore")
        unique = [name for name in frame if frame[name].is_unique and not frame[name].hasnans]
        if self.sample.frame is not None and len(self.sample.names) > 1:
            name = self.sample.names[1 if self.sample.is_long else 0]
            if (spelt := respell([name], frame.columns)[0]) in frame:
                return spelt
            listed = set(map(label_key, self.sample.frame[name].unique()))
            unique = [each for each in unique if listed.issuperset(map(label_key, frame[each]))]
            if len(unique) == 1:
                return str(unique[0])
        named = [name for name in unique if _ID_NAME.search(name) and frame[name].dtype.kind != "f"]
        if len(named) > 1 and not (named := [n for n in named if name_key(n) == "id"]):
            raise UsageError("Several columns could be the ID. Give --id COL.")
        return named[0] if named else None

    def _metric(self) -> Choice:
        labels = self.labels
        if not is_numeric(labels) and labels.nunique() > max(MANY_VALUES, len(labels) / 2):
            raise UsageError(
                f"{labels.name} holds text ({some(labels.dropna().head(3))}) that seldom repeats, "
                "so neither numbers nor classes. Remove any units from it, or give --target."
            )
        if not self.flags.metric:
            if not self.has_classes:
                return Choice("rmse")
            if self.sample.class_columns(labels) and len(self.sample.names) > len(self.targets) + 1:
                return Choice("log-loss")
            if self.flags.submission and self.flags.submission.lower().startswith("proba"):
                return Choice("log-loss")
            if self.sample.has_fractions() and labels.nunique() == 2:
                return Choice("roc-auc")
            if is_numeric(labels) and labels.nunique() > 2 and self._sample_has_other_values():
                return Choice("rmse")
            return Choice("accuracy")
        metric = Choice.parse(self.flags.metric, "--metric", tuple(METRICS))
        if metric.kind == "f1" and metric.detail in ("macro", "weighted", "binary"):
            metric = Choice.parse(f"f1-{metric.detail}", "--metric", tuple(METRICS))
        call, needs = METRICS[metric.kind]
        if needs == "values" and not is_numeric(labels):
            raise UsageError(
                f"{metric} needs numbers, and {labels.name} holds {some(labels.unique())}."
            )
        if needs != "values" and labels.dtype.kind == "f" and labels.nunique() > MANY_VALUES:
            raise UsageError(f"{metric} needs classes, and {labels.name} holds measurements.")
        if metric.kind == "rmsle" and labels.min() < 0:
            raise UsageError(f"rmsle needs a target of 0 or more, and {labels.name} goes below.")
        if "{}" not in call:
            return Choice(metric.kind)
        classes = {label_key(each): str(each) for each in labels.unique()}
        usual = [key for key in ("1", "true") if key in classes and len(classes) == 2]
        wanted = respell([label_key(metric.detail)], classes) if metric.detail else usual
        if not wanted or wanted[0] not in classes:
            options = some(classes.values(), 12)
            raise UsageError(
                f"Name one of the classes, as in --metric {metric.kind}:CLASS: {options}."
            )
        return Choice(metric.kind, classes[wanted[0]])

    def _sample_has_other_values(self) -> bool:
        """Whole numbers, such as marks out of 10, may be quantities. A sample of means says so."""
        last = None if self.sample.frame is None else self.sample.frame.iloc[:, -1]
        return last is not None and not self.sample.is_long and last.dtype.kind == "f"

    def _folds(self, metric: Choice) -> Choice:
        if not self.flags.folds:
            if self.validation_file():
                return Choice("holdout")
            if self.keep_id:
                return Choice("grouped", self.id_column)
            return Choice("kfold" if METRICS[metric.kind][1] == "values" else "stratified")
        folds = Choice.parse(self.flags.folds, "--folds", FOLDS)
        if folds.kind == "holdout" and not self.validation_file():
            raise UsageError("--folds holdout needs a labelled table with val in its name.")
        column = folds.detail or (self.id_column if self.keep_id else None)
        if folds.kind == "grouped" and column is None:
            raise UsageError("Name the column to group by, as in --folds grouped:COL.")
        if folds.kind in ("grouped", "time") and column:
            return Choice(folds.kind, self._column(column, "--folds", self.train))
        return Choice(folds.kind)


def dataset_in(folder: Path, flags: Flags) -> tuple[Dataset, bool]:
    """A folder's public data, and whether its target is a class."""
    reading = Reading(folder, flags)
    if reading.files.test is None:
        raise UsageError(f"{folder} has no test table. Give --test FILE.")
    dataset = load_tables(
        folder,
        target=reading.targets,
        id_column=reading.id_column,
        train=str(reading.files.train),
        test=str(reading.files.test),
        drop=reading.drop,
        keep_id=reading.keep_id,
    )
    return dataset, reading.has_classes
