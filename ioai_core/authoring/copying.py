"""Fills a new plugin's data/ with what is public, and its private/ with the test labels."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ioai_core.authoring.attachments import Attachments
from ioai_core.authoring.files import looks_like_validation
from ioai_core.authoring.holdout import hold_out
from ioai_core.authoring.plan import Plan
from ioai_core.authoring.reading import Reading
from ioai_core.authoring.side_tables import harmless_tables
from ioai_core.errors import UsageError, some
from ioai_core.files.finding import DATA_SUFFIXES, tables_among
from ioai_core.jobs.pretrained import fetched, has_hub, is_hub_name
from ioai_core.jobs.workplace import copy_files
from ioai_core.referee.public import is_named_as_sample
from ioai_core.submissions.sheet import USAGE
from ioai_core.tables.fold_files import holds_labels
from ioai_core.tables.layout import name_key
from ioai_core.tables.reader import read_table
from ioai_core.tables.written import Written


def copy_data(reading: Reading, plan: Plan, plugin: Path, attached: Attachments) -> dict[str, str]:
    """Notes the files' names in the plan, and returns what went where, in words."""
    data, files = plugin / "data", reading.files
    valid = reading.validation if plan.folds and plan.folds.kind == "holdout" else {}
    sources = {"train": files.train, "labels": files.labels, "test": files.test, **valid}
    paths = {role: path for role, path in sources.items() if path}
    names = {role: path.name for role, path in paths.items()}
    data.mkdir()
    if reading.flags.holdout is not None:
        answers = _with_holdout(reading, plan, plugin, names, attached)
        own = [name for name in attached.columns if name in reading.train.frame]
        plan.loading["file_columns"] = own
        paths = {role: path for role, path in paths.items() if role in valid}
    elif files.test is None:
        raise UsageError(
            "There is no test table or folder. Give --test PATH, or cut one with --holdout 0.25."
        )
    else:
        if names["test"] == names.get("train"):
            names["test"] = f"test_{names['test']}"
        answers = _with_answers(reading, plan, plugin)
        attached.copy_to(data)
        if files.sample and is_named_as_sample(files.sample):
            shutil.copyfile(files.sample, data / files.sample.name)
    if reading.flags.public is not None:
        answers += _with_usage(plugin, reading.flags.public, reading.flags.encoding)
    for role, path in paths.items():
        has_labels = role == "test" and reading.test and holds_labels(reading.test, plan.targets)
        if without := [*reading.removed, *(plan.targets if has_labels else ())]:
            table = read_table(path, optional=without, encoding=reading.flags.encoding)
            Written.of(table).save_without(data / names[role], without)
        else:
            shutil.copyfile(path, data / names[role])
    unusual = {
        r: name for r, name in names.items() if name != f"{r}.csv" or r not in ("train", "test")
    }
    plan.loading = unusual | plan.loading
    for path in harmless_tables(reading, sources.values()):
        if not (data / path.name).exists():
            plan.files.append(shutil.copyfile(path, data / path.name).name)
    about_files = {}
    if attached.named:
        about_files["Files"] = attached.in_words(with_test=reading.flags.holdout is None)
    return {"Data": ", ".join([*names.values(), *plan.files]), **about_files, "Answers": answers}


def copy_models(names: Sequence[str], source: Path, plan: Plan, plugin: Path) -> str:
    """A folder joins the data. A model on the hub is fetched now, which proves its name."""
    words = []
    for name in names:
        paths = (path for path in (source / name, Path(name).expanduser()) if path.exists())
        if path := next(paths, None):
            copy_files({(name := path.resolve().name): path}, plugin / "data", may_link=False)
        elif not is_hub_name(name):
            raise UsageError(f"--model: there is no file or folder {name}.")
        elif has_hub():
            fetched(name)
        plan.pretrained.append(name)
        words.append(
            name + " (not fetched: huggingface_hub is not installed)" * (not (path or has_hub()))
        )
    return ", ".join(words)


def _with_holdout(
    reading: Reading, plan: Plan, plugin: Path, names: dict[str, str], files: Attachments
) -> str:
    if any("rows" in part.options for part in plan.parts):
        raise UsageError(
            "The subtasks have test rows of their own, and rows cut by --holdout would belong to "
            "none. Leave it out, or give --answers FILE."
        )
    ending = names["train"].partition(".")[2]
    if names.get("test", "").partition(".")[2] != ending or names["test"] == names["train"]:
        names["test"] = (
            f"test.{ending}" if names["train"] != f"test.{ending}" else f"hidden.{ending}"
        )
    plan.id_columns = [name for name in plan.id_columns if name in reading.train.frame]
    count = hold_out(reading, plan, plugin, names, files)
    return f"private/answers.csv, {count:,} rows cut from {names['train']}, shuffled and renumbered"


def _with_answers(reading: Reading, plan: Plan, plugin: Path) -> str:
    """Only a file that is named as answers are. Another may be someone's leftover submission."""
    file = reading.files.answers
    if not file and reading.test and holds_labels(reading.test, plan.targets):
        file = reading.files.test
    if file is None:
        others = [
            path.name for path in reading.other_labelled_files() if not looks_like_validation(path)
        ]
        if others:
            return f"none (if {some(others)} holds them, give it with --answers)"
        can_cut = plan.targets and not any("rows" in part.options for part in plan.parts)
        return "none" + " (--holdout cuts a hidden test set)" * bool(can_cut)
    (plugin / "private").mkdir()
    name = file.name if file.suffix.lower() in DATA_SUFFIXES else "answers.csv"
    shutil.copyfile(file, plugin / "private" / name)
    return f"private/{name}"


def _with_usage(plugin: Path, share: float, encoding: str | None) -> str:
    """Marks a share of the answers as public, drawn from the system's randomness."""
    if not (files := tables_among((plugin / "private").glob("*"), DATA_SUFFIXES)):
        raise UsageError("--public needs the answers. Give --answers FILE, or --holdout SHARE.")
    written = Written.of(table := read_table(files[0], encoding=encoding))
    if name_key(USAGE) in map(name_key, table.frame):
        raise UsageError(f"{files[0].name} has a {USAGE} column already, so leave out --public.")
    rows = len(table.frame)
    if not 0 < (count := round(share * rows)) < rows:
        raise UsageError(f"--public {share:g} would leave no rows on one side.")
    usage = np.where(np.random.default_rng().permutation(rows) < count, "Public", "Private")
    written.save_with(files[0], USAGE, usage.tolist())
    return f"; {count:,} rows are public"
