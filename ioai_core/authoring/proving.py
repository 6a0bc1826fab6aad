"""Shows that a new plugin fits the organisers' sample and passes the checks on its data."""

import shutil
from dataclasses import replace
from pathlib import Path

from ioai_core.authoring.reading import Reading
from ioai_core.contract.suite import Suite
from ioai_core.errors import InvalidSubmission, UsageError, some
from ioai_core.referee.public import is_named_as_sample
from ioai_core.referee.referee import Referee
from ioai_core.submissions.sample import like_sample
from ioai_core.submissions.whole import read_file
from ioai_core.tables.reader import column_names
from ioai_core.types.records import CheckResult

EXCERPT_ROWS = 10
"""A sample this short may show only the first few rows."""
_NEED_A_SOLUTION = ("worked_answer_wins", "same_seed_repeats", "rules_stop_breakers")


def prove_sample(referee: Referee, reading: Reading) -> str | None:
    """Returns how the sample fared, in words. Raises where it shows a decision to be wrong."""
    contest, sample, file = referee.contest, reading.sample, reading.files.sample
    if file is None or (reading.flags.submission and not _same_columns(referee, reading)):
        return None
    if not _same_columns(referee, reading):
        raise _unfit(file, f"It has the columns {some(sample.names, 8)}, and the plugin would not.")
    if reading.flags.holdout is not None:
        if is_named_as_sample(file):
            like_sample(ours := referee.splitter.plain_sample(), file)
            shutil.copyfile(ours, contest.folder / file.name)
        return "written anew for the hidden rows, with the same columns"
    if sample.frame is None:
        return "it has only a header, which the plugin's submission has too"
    expected = [replace(each, may_have_index=True) for each in contest.expected.values()]

    def faults(needs: str | None) -> list[str]:
        wanted = [replace(each, needs=needs or each.needs) for each in expected]  # type: ignore[arg-type]
        found = []
        for each, read in zip(wanted, read_file(contest.submission, file, wanted), strict=True):
            if read is None:
                found.append(f"No row has the subtask {each.subtask}.")
            elif isinstance(read, InvalidSubmission):
                found += read.faults
        return found

    if not (found := faults(None)):
        return "valid"
    if len(sample.value_names) == 1:
        of_rows = faults("any")
    else:
        of_rows = [fault for fault in found if not fault.startswith("Row ") or "test set" in fault]
    is_excerpt = len(sample.frame) <= EXCERPT_ROWS < sum(len(each.ids) for each in expected)
    if is_excerpt and all(
        fault.startswith(("No row", "The same", "There are")) for fault in of_rows
    ):
        return f"it shows only {len(sample.frame)} rows, which fit"
    values = sample.frame[sample.value_names]
    groups = values.groupby(sample.frame[sample.long[0]]) if sample.long else values
    if not of_rows and (groups.nunique() <= 1).all(axis=None) and not sample.has_fractions():
        return "its rows and columns fit, and its one answer is only a placeholder"
    raise _unfit(file, (of_rows or found)[0])


def failed_checks(plugin: Path) -> list[CheckResult]:
    suite = Suite(plugin)
    results = (suite.result(name) for name in suite.checks if name not in _NEED_A_SOLUTION)
    return [result for result in results if result.status == "failed"]


def _same_columns(referee: Referee, reading: Reading) -> bool:
    names = reading.sample.names
    return not names or column_names(referee.splitter.plain_sample(), names) == names


def _unfit(file: Path, reason: str) -> UsageError:
    return UsageError(
        f"{file.name} would not be valid under the new plugin. {reason} "
        "Settle it with --target, --id, --metric, --submission or --subtask. "
        "If no flag fits, write the plugin by hand, from one of `new --template`."
    )
