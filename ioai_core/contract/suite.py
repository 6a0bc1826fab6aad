"""Runs the checks, for `ioai-run check` or under pytest."""

import functools
from collections.abc import Callable
from pathlib import Path

from ioai_core.contract.subject import Check, Subject
from ioai_core.errors import IoaiError, in_a_line
from ioai_core.listener import Listener
from ioai_core.plugins.discovery import locate
from ioai_core.plugins.manager import Manager
from ioai_core.plugins.plugin import Plugin
from ioai_core.types.records import CheckRecord, CheckResult


class Suite:
    def __init__(self, problem: str | Path, data: str | Path | None = None) -> None:
        self._problem, self.subject = problem, Subject(problem, data)
        self.result = functools.cache(self._run)
        try:
            plugin = Plugin(problem)
            manager, self._waived = plugin.manager, plugin.problem.waived
        except IoaiError:  # The first check will say why.
            manager, self._waived = Manager(), ()
        self.checks: dict[str, Check] = manager.named("checks")

    def record(self, listener: Listener) -> CheckRecord:
        name, results = locate(self._problem).name, []
        for check in self.checks:
            listener.stage(f"{name}: {check}")
            results.append(self.result(check))
        return CheckRecord(problem=name, results=results)

    def _run(self, name: str) -> CheckResult:
        if name in self._waived:
            return CheckResult(check=name, status="passed", message="The problem waives it.")
        for need in getattr(self.checks[name], "after", ["hooks_are_complete"]):
            if self.result(need).status != "passed":
                return CheckResult(check=name, status="skipped", message=f"It needs {need}.")
        try:
            self.checks[name](self.subject)
        except Exception as error:  # A plugin's own scorer or writer may raise anything.
            is_worded = isinstance(error, IoaiError | AssertionError) and str(error)
            return CheckResult(check=name, status="failed", message=is_worded or in_a_line(error))
        return CheckResult(check=name, status="passed")


def contract_tests(problem: str | Path, data: str | Path | None = None) -> Callable[[str], None]:
    """A pytest test for each check: write `test_contract = contract_tests(folder)`."""
    import pytest

    suite = Suite(problem, data)

    @pytest.mark.parametrize("check", suite.checks)
    def test_contract(check: str) -> None:
        result = suite.result(check)
        if result.status == "skipped":
            pytest.skip(result.message)
        if result.status == "failed":
            pytest.fail(result.message, pytrace=False)

    return test_contract
