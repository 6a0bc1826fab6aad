"""The built-in templates of `new`. Each makes up its own data."""

import functools
from collections.abc import Callable
from pathlib import Path

from ioai_core.authoring.plan import Choice, Folds, Metric, Part, Plan, call_source
from ioai_core.authoring.rendering import names_for, write_rendered
from ioai_core.types.scoring import Needs

_ON_PIXELS: dict[str, object] = {
    "kind": "linear",
    "reads": "pixels",
    "metric": "accuracy",
    "columns": ["image"],
    "others": [],
}
_ON_PIXELS |= dict.fromkeys(["regression", "several_targets", "is_array"], False)


def _write(
    template: str, folder: Path, plugin: str = "", reference: str = "", **values: object
) -> None:
    values |= names_for(folder) | {"practice": True}
    write_rendered(folder / "plugin.py", f"{plugin or template}/plugin.py", **values)
    write_rendered(folder / "practice.py", f"{template}/practice.py")
    write_rendered(
        folder / "solutions/reference.py", reference or f"{template}/reference.py", **_ON_PIXELS
    )


def _of_a_table(
    template: str, target: str, scorer: str, needs: Needs, **loading: object
) -> Callable[[Path], None]:
    metric = Metric(Choice(scorer), needs, f"ioai.scorers.{scorer}")
    folds = Folds("kfold" if needs == "values" else "stratified")
    form = call_source("Columns", "id", target)
    plan = Plan([target], ["id"], [Part(1, metric)], folds, form, loading)
    return functools.partial(_write, template, plugin="tables", plan=plan)


def _with_subtasks(folder: Path) -> None:
    _write("subtasks", folder, reference="subtasks/answer.py")
    write_rendered(folder / "private/questions.py", "subtasks/true_answers.py")


def _called(folder: Path) -> None:
    _write("called", folder)
    write_rendered(folder / "solutions/starter.py", "called/starter.py")


TEMPLATES: dict[str, Callable[[Path], None]] = {
    "regression": _of_a_table("regression", "price", "rmse()", "values"),
    "classification": _of_a_table("classification", "species", 'f1(average="macro")', "labels"),
    "clustering": _of_a_table("clustering", "cluster", "ari()", "clusters"),
    "features": functools.partial(_write, "features"),
    "images": _of_a_table("images", "shape", "accuracy()", "labels", file_columns="image"),
    "text": _of_a_table("text", "topic", 'f1(average="macro")', "labels"),
    "subtasks": _with_subtasks,
    "called": _called,
}
