"""Works out a contest's metric, folds and submission format. What stays open, it asks for."""

from ioai_core.authoring.plan import FOLDS, FORMATS, METRICS, Choice, Plan
from ioai_core.authoring.reading import Reading
from ioai_core.errors import UsageError, some
from ioai_core.parts.predictions import label_key
from ioai_core.parts.tables.contest import MANY_VALUES
from ioai_core.parts.tables.layout import respell
from ioai_core.parts.tables.reader import is_numeric


def infer_plan(reading: Reading) -> tuple[Plan, dict[str, str]]:
    """The plan, and its decisions in words."""
    flags, labels, sample = reading.flags, reading.labels, reading.sample
    if not is_numeric(labels) and labels.nunique() > max(MANY_VALUES, len(labels) / 2):
        raise UsageError(
            f"{labels.name} holds text ({some(labels.dropna().head(3))}) that seldom repeats, "
            "so neither numbers nor classes. Remove any units from it, or give --target."
        )
    metric = _chosen_metric(flags.metric, reading) if flags.metric else _usual_metric(reading)
    rows = len(reading.test.frame) if reading.test else 0
    form, source = sample.format_source(
        _format(reading, metric), reading.id_column, reading.targets, labels, rows
    )
    loading: dict[str, object] = {"drop": reading.drop, "keep_id": reading.keep_id}
    if reading.test and reading.id_column is None and form.kind != "no-id":
        columns = labels.nunique() if form.kind == "probabilities" else len(reading.targets)
        loading["first_id"] = sample.first_id(reading.test.frame, columns)
    plan = Plan(
        reading.targets, reading.id_column, metric, _folds(reading, metric), source, loading
    )

    decisions = {
        "Target": ", ".join(reading.targets),
        "ID": reading.id_column or "none",
        "Dropped": some(reading.drop) or "nothing",
        "Task": "regression" if plan.needs == "values" else f"{labels.nunique():,} classes",
        "Metric": str(metric),
        "Folds": str(plan.folds),
        "Submission": str(form),
    }
    if reading.keep_id:
        decisions["ID"] += ", a date, so also an input"
    if reading.drop:
        decisions["Dropped"] += ", which the test file lacks or leaves empty"
    if not flags.metric:
        decisions["Metric"] += " (assumed: --metric changes it)"
    if not (flags.submission or reading.files.sample):
        decisions["Submission"] += " (assumed: --submission changes it)"
    return plan, decisions


def _usual_metric(reading: Reading) -> Choice:
    """Files never state their metric, but a sample shows what kind of prediction is wanted."""
    labels, sample = reading.labels, reading.sample
    if not reading.has_classes:
        return Choice("rmse")
    asked = (reading.flags.submission or "").lower().startswith("proba")
    if asked or sample.has_class_columns(labels, len(reading.targets)):
        return Choice("log-loss")
    if labels.nunique() == 2:
        return Choice("roc-auc" if sample.has_probabilities() else "accuracy")
    # Whole numbers, such as marks out of 10, may be quantities. A sample of means says so.
    return Choice("rmse" if is_numeric(labels) and sample.has_fractions() else "accuracy")


def _chosen_metric(flag: str, reading: Reading) -> Choice:
    labels, metric = reading.labels, Choice.parse(flag, "--metric", tuple(METRICS))
    if metric.kind == "f1" and metric.detail in ("macro", "weighted", "binary"):
        metric = Choice.parse(f"f1-{metric.detail}", "--metric", tuple(METRICS))
    call, needs = METRICS[metric.kind]
    if needs == "values" and not is_numeric(labels):
        raise UsageError(f"{metric} needs numbers, and {labels.name} has {some(labels.unique())}.")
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
        raise UsageError(f"Name a class, as in --metric {metric.kind}:CLASS. They are {options}.")
    return Choice(metric.kind, classes[wanted[0]])


def _format(reading: Reading, metric: Choice) -> Choice:
    sample, labels, targets = reading.sample, reading.labels, len(reading.targets)
    probabilities = METRICS[metric.kind][1] == "probabilities"
    needs_columns = probabilities and labels.nunique() > 2
    if reading.flags.submission:
        form = Choice.parse(reading.flags.submission, "--submission", FORMATS)
    elif sample.is_long:
        form = Choice("long")
    elif needs_columns or sample.has_class_columns(labels, targets):
        form = Choice("probabilities")
    else:
        has_no_id = sample.frame is not None and sample.frame.shape[1] == targets
        form = Choice("no-id" if has_no_id else "columns")
    if form.kind == "probabilities" and not probabilities:
        raise UsageError("A column for each class needs --metric log-loss or roc-auc.")
    if needs_columns and form.kind != "probabilities":
        raise UsageError(f"{metric} of over two classes needs --submission probabilities.")
    return form


def _folds(reading: Reading, metric: Choice) -> Choice:
    date_id = reading.id_column if reading.keep_id else None
    if not reading.flags.folds:
        if reading.validation_file():
            return Choice("holdout")
        if date_id:
            return Choice("grouped", date_id)
        return Choice("kfold" if METRICS[metric.kind][1] == "values" else "stratified")
    folds = Choice.parse(reading.flags.folds, "--folds", FOLDS)
    if folds.kind == "holdout" and not reading.validation_file():
        raise UsageError("--folds holdout needs a labelled table with val in its name.")
    column = folds.detail or date_id
    if folds.kind == "grouped" and column is None:
        raise UsageError("Name the column to group by, as in --folds grouped:COL.")
    if folds.kind in ("grouped", "time") and column:
        return Choice(folds.kind, reading.column(column, "--folds", reading.train))
    return Choice(folds.kind)
