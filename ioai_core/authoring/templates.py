"""The built-in templates of `new`. Each makes up its own data."""

import functools
from collections.abc import Callable
from pathlib import Path

from ioai_core.authoring.plan import Choice, Folds, Metric, Part, Plan, call_source
from ioai_core.authoring.rendering import names_for, write_rendered
from ioai_core.types.scoring import Needs


def _write(template: str, folder: Path, plugin: str = "", **values: object) -> None:
    values |= names_for(folder) | {"practice": True}
    write_rendered(folder / "plugin.py", f"{plugin or template}/plugin.py", **values)
    write_rendered(folder / "practice.py", f"{template}/practice.py")
    write_rendered(folder / "solutions/reference.py", f"{template}/reference.py")


def _of_a_table(template: str, target: str, scorer: str, needs: Needs) -> Callable[[Path], None]:
    metric = Metric(Choice(scorer), needs, f"ioai.scorers.{scorer}")
    folds = Folds("kfold" if needs == "values" else "stratified")
    plan = Plan([target], ["id"], [Part(1, metric)], folds, call_source("Columns", "id", target))
    return functools.partial(_write, template, plugin="tables", plan=plan)


TEMPLATES: dict[str, Callable[[Path], None]] = {
    "regression": _of_a_table("regression", "price", "rmse()", "values"),
    "classification": _of_a_table("classification", "species", 'f1(average="macro")', "labels"),
    "clustering": _of_a_table("clustering", "cluster", "ari()", "clusters"),
    "features": functools.partial(_write, "features"),
}
