"""Works out a contest's metric, folds and submission format. What stays open, it asks for."""

from ioai_core.authoring.folds import folds_for
from ioai_core.authoring.metrics import metric_for
from ioai_core.authoring.plan import FORMATS, Choice, Metric, Part, Plan
from ioai_core.authoring.reading import Reading
from ioai_core.authoring.subtasks import parts_in, subtask_column
from ioai_core.errors import UsageError, some


def infer_plan(reading: Reading, file_columns: list[str]) -> tuple[Plan, dict[str, str]]:
    """The plan, and its decisions in words."""
    flags, labels, sample = reading.flags, reading.labels, reading.sample
    asked = Choice.parse(flags.submission, "--submission", FORMATS) if flags.submission else None
    is_long = asked.kind == "long" if asked else bool(sample.long)
    within = subtask_column(reading) if is_long else None
    loading: dict[str, object] = {
        "drop": reading.drop,
        "keep_id": reading.keep_id,
        "subtask_column": within,
        "encoding": flags.encoding,
        "file_columns": file_columns,
    }
    if reading.test and not reading.id_columns:
        loading["first_id"] = sample.first_id(reading.test.frame)
    if is_long or flags.subtask:
        parts = parts_in(reading, is_long, asked.detail if asked else None)
    else:
        parts = [Part(1, metric_for(flags.metric, reading, labels))]
    metric = next(part.metric for part in parts if part.metric)
    form = _format(reading, metric, Choice("long") if is_long else asked)
    source = sample.format_source(form, reading.id_columns, reading.targets, labels)
    folds = folds_for(reading, metric.needs != "values", within, file_columns)
    plan = Plan(reading.targets, reading.id_columns, parts, folds, source, loading)

    decisions = {
        "Target": ", ".join(reading.targets) or "none, since there is no training table",
        "ID": ", ".join(reading.id_columns) or "none",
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
        task += " (assumed, as the metric is)" * (assumed and labels.dtype.kind == "i")
        decisions |= {"Task": task} if reading.targets else {}
        decisions |= {"Metric": f"{metric.choice}{metric_note}"}
    decisions |= {"Folds": str(plan.folds or "none"), "Submission": str(form)}
    if reading.keep_id:
        decisions["ID"] += ", a date, so also an input"
    if reading.drop:
        decisions["Dropped"] += ", which the test file lacks or leaves empty"
    if not (flags.submission or reading.files.sample):
        is_numbered = form.kind != "no-id" and not reading.id_columns
        decisions["Submission"] += ", with the rows' numbers as ID" * is_numbered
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
    target = part.options.get("target", "".join(plan.targets[:1]) or "an answer")
    return f"{target} {where}, by {part.metric.choice}{metric_note}"


def _format(reading: Reading, metric: Metric, asked: Choice | None) -> Choice:
    sample, labels = reading.sample, reading.labels
    probabilities = metric.needs == "probabilities"
    needs_columns = probabilities and labels.nunique() > 2
    if asked:
        form = asked
    elif needs_columns or sample.class_columns(labels):
        form = Choice("probabilities")
    else:
        has_no_id = bool(reading.files.sample) and not sample.id_names
        form = Choice("no-id" if has_no_id else "columns")
    if form.kind == "probabilities" and not probabilities:
        raise UsageError("A column for each class needs --metric log-loss or roc-auc.")
    if needs_columns and form.kind != "probabilities":
        raise UsageError(f"{metric.choice} of over two classes needs --submission probabilities.")
    return form
