"""Works out a contest's metric, folds and submission format. What stays open, it asks for."""

from ioai_core.authoring.metrics import metric_for
from ioai_core.authoring.plan import FOLDS, FORMATS, Choice, Metric, Part, Plan
from ioai_core.authoring.reading import Reading
from ioai_core.authoring.subtasks import parts_in, subtask_column
from ioai_core.errors import UsageError, some


def infer_plan(reading: Reading) -> tuple[Plan, dict[str, str]]:
    """The plan, and its decisions in words."""
    flags, labels, sample = reading.flags, reading.labels, reading.sample
    asked = Choice.parse(flags.submission, "--submission", FORMATS) if flags.submission else None
    is_long = asked.kind == "long" if asked else bool(sample.long)
    loading: dict[str, object] = {"drop": reading.drop, "keep_id": reading.keep_id}
    if is_long:
        loading["subtask_column"] = subtask_column(reading)
    if is_long and reading.test and reading.id_column is None:
        loading["first_id"] = sample.first_id(reading.test.frame, 1)
    if is_long or flags.subtask:
        parts = parts_in(reading, is_long, asked.detail if asked else None)
    else:
        parts = [Part(1, metric_for(flags.metric, reading, labels).of_each(len(reading.targets)))]
    metric = next(part.metric for part in parts if part.metric)
    form = _format(reading, metric, Choice("long") if is_long else asked)
    if reading.test and reading.id_column is None and form.kind not in ("no-id", "long"):
        columns = labels.nunique() if form.kind == "probabilities" else len(reading.targets)
        loading["first_id"] = sample.first_id(reading.test.frame, columns)
    source = sample.format_source(form, reading.id_column, reading.targets, labels)
    plan = Plan(reading.targets, reading.id_column, parts, _folds(reading, metric), source, loading)

    decisions = {
        "Target": ", ".join(reading.targets),
        "ID": reading.id_column or "none",
        "Dropped": some(reading.drop) or "nothing",
    }
    assumed = not (
        flags.metric or all(metric for _, metric in flags.predicted.values() or [(0, 0)])
    )
    metric_note = " (assumed: --metric changes it)" * assumed
    if plan.has_subtasks:
        decisions |= {f"Subtask {part.name}": _in_words(part, plan, metric_note) for part in parts}
    else:
        task = "regression" if metric.needs == "values" else f"{labels.nunique():,} classes"
        decisions |= {"Task": task, "Metric": f"{metric.choice}{metric_note}"}
    decisions |= {"Folds": str(plan.folds), "Submission": str(form)}
    if reading.keep_id:
        decisions["ID"] += ", a date, so also an input"
    if reading.drop:
        decisions["Dropped"] += ", which the test file lacks or leaves empty"
    if not (flags.submission or reading.files.sample):
        decisions["Submission"] += " (assumed: --submission changes it)"
    return plan, decisions


def _in_words(part: Part, plan: Plan, metric_note: str) -> str:
    rows = part.options.get("rows")
    where = (
        "for each test row" if part.metric or part.options.get("each_row") else "with one answer"
    )
    if rows:
        pairs = rows.items() if isinstance(rows, dict) else ()
        where = "".join(f"where {n} is {value}" for n, value in pairs) or "for the sample's rows"
    if not part.metric:
        return f"a question {where}: answer it in private/questions.py"
    target = part.options.get("target", plan.targets[0])
    return f"{target} {where}, by {part.metric.choice}{metric_note}"


def _format(reading: Reading, metric: Metric, asked: Choice | None) -> Choice:
    sample, labels, targets = reading.sample, reading.labels, len(reading.targets)
    probabilities = metric.needs == "probabilities"
    needs_columns = probabilities and labels.nunique() > 2
    if asked:
        form = asked
    elif needs_columns or sample.has_class_columns(labels, targets):
        form = Choice("probabilities")
    else:
        has_no_id = sample.frame is not None and sample.frame.shape[1] == targets
        form = Choice("no-id" if has_no_id else "columns")
    if form.kind == "probabilities" and not probabilities:
        raise UsageError("A column for each class needs --metric log-loss or roc-auc.")
    if needs_columns and form.kind != "probabilities":
        raise UsageError(f"{metric.choice} of over two classes needs --submission probabilities.")
    return form


def _folds(reading: Reading, metric: Metric) -> Choice:
    date_id = reading.id_column if reading.keep_id else None
    if not reading.flags.folds:
        if reading.validation_file():
            return Choice("holdout")
        if date_id:
            return Choice("grouped", date_id)
        return Choice("kfold" if metric.needs == "values" else "stratified")
    folds = Choice.parse(reading.flags.folds, "--folds", FOLDS)
    if folds.kind == "holdout" and not reading.validation_file():
        raise UsageError("--folds holdout needs a labelled table with val in its name.")
    column = folds.detail or date_id
    if folds.kind == "grouped" and column is None:
        raise UsageError("Name the column to group by, as in --folds grouped:COL.")
    if folds.kind in ("grouped", "time") and column:
        return Choice(folds.kind, reading.column(column, "--folds", reading.train))
    return Choice(folds.kind)
