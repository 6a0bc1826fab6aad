"""Runs the checks, for `ioai-run check` or under pytest."""

from collections.abc import Callable
from pathlib import Path

from ioai_core.contract.checks import CHECKS, Check, Subject
from ioai_core.errors import IoaiError
from ioai_core.loading.discovery import locate
from ioai_core.referee.listener import Listener
from ioai_core.types.records import CheckRecord, CheckResult


class Suite:
    def __init__(self, problem: str | Path, data: str | Path | None = None) -> None:
        self._problem, self._subject = problem, Subject(problem, data)
        self._results: dict[Check, CheckResult] = {}

    def record(self, listener: Listener) -> CheckRecord:
        name, results = locate(self._problem).name, []
        for check in CHECKS:
            listener.stage(f"{name}: {check.__name__}")
            results.append(self.result(check))
        return CheckRecord(problem=name, results=results)

    def result(self, check: Check) -> CheckResult:
        if check not in self._results:
            self._results[check] = self._run(check)
        return self._results[check]

    def _run(self, check: Check) -> CheckResult:
        name = check.__name__
        if unmet := [
            need.__name__ for need in CHECKS[check] if self.result(need).status != "passed"
        ]:
            return CheckResult(check=name, status="skipped", message=f"It needs {unmet[0]}.")
        try:
            check(self._subject)
        except Exception as error:  # A plugin's own scorer or writer may raise anything.
            message = str(error) if isinstance(error, IoaiError) else repr(error)
            return CheckResult(check=name, status="failed", message=message)
        return CheckResult(check=name, status="passed")


def contract_tests(problem: str | Path, data: str | Path | None = None) -> Callable[[Check], None]:
    """A pytest test for each check: write `test_contract = contract_tests(folder)`."""
    import pytest

    suite = Suite(problem, data)

    @pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
    def test_contract(check: Check) -> None:
        result = suite.result(check)
        if result.status == "skipped":
            pytest.skip(result.message)
        if result.status == "failed":
            pytest.fail(result.message, pytrace=False)

    return test_contract
