"""Chooses folds whose held-out rows differ from the others as the test rows do."""

from dataclasses import replace

from ioai_core.authoring.plan import FOLDS, Choice, Folds
from ioai_core.authoring.reading import Reading
from ioai_core.errors import UsageError
from ioai_core.tables.structure import Structure, groups_of, structure_of

USUAL_COUNT = 5


def folds_for(reading: Reading, has_classes: bool, subtask_column: str | None) -> Folds | None:
    if not reading.targets:
        if reading.flags.folds or reading.flags.holdout:
            raise UsageError("With no training table there is nothing to hold out.")
        return None
    found = structure_of(reading.dataset(subtask_column)) if reading.test else None
    if reading.flags.folds:
        return _asked(reading, found)
    if reading.validation_file():
        return Folds("holdout")
    if found and found.kind == "either":
        name = found.columns[0]
        raise UsageError(
            f"The test rows go on where {name} ends in training. If that is time, give "
            f"--folds time:{name}. If it names groups, give --folds grouped:{name}."
        )
    if found:
        return _sized(
            reading, Folds(found.kind, found.columns, found.series, f"the test rows {found}")
        )
    if reading.keep_id and reading.id_column and not reading.test:
        return _sized(reading, Folds("grouped", (reading.id_column,)))
    return Folds("stratified" if has_classes else "kfold")


def _asked(reading: Reading, found: Structure | None) -> Folds:
    choice = Choice.parse(reading.flags.folds or "", "--folds", FOLDS)
    if choice.kind == "holdout" and not reading.validation_file():
        raise UsageError("--folds holdout needs a labelled table with val in its name.")
    columns: tuple[str, ...] = ()
    if choice.kind in ("grouped", "time"):
        if given := choice.detail:
            names = (
                [given]
                if given in reading.train.frame or choice.kind == "grouped"
                else given.split(",")
            )
            columns = tuple(reading.column(name, "--folds") for name in names)
        elif reading.keep_id:
            columns = tuple(reading.id_columns)
        elif found and found.kind in (choice.kind, "either"):
            columns = found.columns
        elif choice.kind == "grouped":
            raise UsageError("Name the column to group by, as in --folds grouped:COL.")
    agrees = (
        found is not None and found.columns == columns and found.kind in (choice.kind, "either")
    )
    series = found.series if found and agrees else None
    return _sized(
        reading, Folds(choice.kind, columns, series, is_overruled=bool(found) and not agrees)
    )


def _sized(reading: Reading, folds: Folds) -> Folds:
    """Fewer than the usual five, where there are only a few groups or moments."""
    if not folds.columns:
        return folds
    frame = reading.train.frame[list(folds.columns)]
    count = (
        groups_of(frame.iloc[:, 0]).max() + 1
        if folds.kind == "grouped"
        else len(frame.drop_duplicates()) - 1
    )
    count = int(count * (1 - (reading.flags.holdout or 0)))
    return replace(folds, count=count) if 0 < count < USUAL_COUNT else folds
