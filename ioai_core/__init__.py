"""Run, check and grade solutions to AI-olympiad problems.

Each public name is imported on first use, so that `ioai-run --help` does not wait for NumPy.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ioai_core import scorers as scorers
    from ioai_core import submissions as submissions
    from ioai_core import validation as validation
    from ioai_core.api import check as check
    from ioai_core.api import compare as compare
    from ioai_core.api import explore as explore
    from ioai_core.api import grade as grade
    from ioai_core.api import history as history
    from ioai_core.api import load as load
    from ioai_core.api import review as review
    from ioai_core.api import round as round
    from ioai_core.api import run as run
    from ioai_core.api import verify as verify
    from ioai_core.contract.suite import contract_tests as contract_tests
    from ioai_core.errors import DataError as DataError
    from ioai_core.errors import InvalidSubmission as InvalidSubmission
    from ioai_core.errors import IoaiError as IoaiError
    from ioai_core.errors import PluginError as PluginError
    from ioai_core.errors import UsageError as UsageError
    from ioai_core.files.arrays import read_array as read_array
    from ioai_core.files.pickles import read_pickle as read_pickle
    from ioai_core.hookspecs import hookimpl as hookimpl
    from ioai_core.tables.loader import load_tables as load_tables
    from ioai_core.tables.reader import read_table as read_table
    from ioai_core.types.dataset import Array as Array
    from ioai_core.types.dataset import Dataset as Dataset
    from ioai_core.types.dataset import Fold as Fold
    from ioai_core.types.findings import Finding as Finding
    from ioai_core.types.points import LinearScale as LinearScale
    from ioai_core.types.points import PiecewiseScale as PiecewiseScale
    from ioai_core.types.points import RelativeScale as RelativeScale
    from ioai_core.types.points import Thresholds as Thresholds
    from ioai_core.types.problem import BoundedModel as BoundedModel
    from ioai_core.types.problem import FixedModel as FixedModel
    from ioai_core.types.problem import Problem as Problem
    from ioai_core.types.problem import Published as Published
    from ioai_core.types.problem import Rules as Rules
    from ioai_core.types.records import RunRecord as RunRecord
    from ioai_core.types.scoring import Expected as Expected
    from ioai_core.types.scoring import Scorer as Scorer
    from ioai_core.types.scoring import SubmissionFormat as SubmissionFormat
    from ioai_core.types.subtasks import Question as Question
    from ioai_core.types.subtasks import Subtask as Subtask

_MODULES = {
    "api": "check compare explore grade history load review round run verify",
    "contract.suite": "contract_tests",
    "errors": "DataError InvalidSubmission IoaiError PluginError UsageError",
    "": "scorers submissions validation",
    "files.arrays": "read_array",
    "files.pickles": "read_pickle",
    "tables.loader": "load_tables",
    "tables.reader": "read_table",
    "types.points": "LinearScale PiecewiseScale RelativeScale Thresholds",
    "types.subtasks": "Question Subtask",
    "types.findings": "Finding",
    "hookspecs": "hookimpl",
    "types.dataset": "Array Dataset Fold",
    "types.problem": "BoundedModel FixedModel Problem Published Rules",
    "types.records": "RunRecord",
    "types.scoring": "Expected Scorer SubmissionFormat",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = [name for name in _HOMES if name != "round"]  # `import *` must not hide Python's.


def __dir__() -> list[str]:
    return list(_HOMES)


if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'ioai_core' has no attribute {name!r}")
        if not _HOMES[name]:
            return importlib.import_module(f"ioai_core.{name}")
        return getattr(importlib.import_module(f"ioai_core.{_HOMES[name]}"), name)
