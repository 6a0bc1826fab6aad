"""Runs a solution's jobs on this machine. It has no answers, so it can run anywhere."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ioai_core.jobs.beforehand import check_beforehand
from ioai_core.jobs.called_job import CalledJob
from ioai_core.jobs.hooks_job import HooksJob
from ioai_core.jobs.job import Job, Share, Supplies, Terms
from ioai_core.jobs.pretrained import models_for
from ioai_core.jobs.program_job import ProgramJob
from ioai_core.jobs.shared_features import SharedFeatures
from ioai_core.listener import InTurn, Listener
from ioai_core.sandbox import system
from ioai_core.sandbox.client import Cancelled, Switch, folder_of
from ioai_core.sandbox.grants import grants_without
from ioai_core.sandbox.waiting import as_finished
from ioai_core.solutions.solution import Solution
from ioai_core.types.attempt import Attempt
from ioai_core.types.dataset import Inputs
from ioai_core.types.split import Split
from ioai_core.units import MB
from ioai_core.worker.inputs import InputFile


class Runner:
    """Writes the jobs' inputs once, for any number of solutions."""

    def __init__(self, private: Sequence[Path], own_code: bool) -> None:
        self._private, self._own_code = private, own_code
        self._folder, self._lock = folder_of(self), threading.RLock()
        self._input_files: dict[object, InputFile] = {}

    def attempts(
        self,
        solution: Solution,
        splits: Sequence[Split],
        terms: Terms,
        listener: Listener,
        shares: Sequence[Share] = (),
        switch: Switch | None = None,
    ) -> Generator[Attempt, None, None]:
        """In the splits' order, up to the first that fails. Jobs run side by side, one a share.

        A program that fails on a fold, say through a size that is written out, goes on to the
        test set.
        """
        beforehand, refusal = check_beforehand(solution, terms)
        if refusal := solution.refusal or refusal:
            yield Attempt(splits[-1].name, failure=refusal, measured=beforehand)
            return
        shares = shares or _spare_shares(terms, len(splits))
        with contextlib.closing(
            self._side_by_side(solution, splits, terms, listener, shares, switch or Switch())
        ) as attempts:
            for attempt in attempts:
                rule = attempt.failure and attempt.failure.rule
                if rule == "memory" and len(shares) > 1 and not terms.rules.memory_mb:
                    attempts.close()  # It had only a part of the memory that is its due.
                    alone = _spare_shares(terms, 1)
                    rest = splits[[split.name for split in splits].index(attempt.split) :]
                    yield from self.attempts(solution, rest, terms, listener, alone, switch)
                    return
                yield replace(attempt, measured=beforehand | attempt.measured)

    def _side_by_side(
        self,
        solution: Solution,
        splits: Sequence[Split],
        terms: Terms,
        listener: Listener,
        shares: Sequence[Share],
        switch: Switch,
    ) -> Generator[Attempt, None, None]:
        # Anew, for a package installed since.
        grants = replace(grants_without(self._private), any_unix_socket=self._own_code)
        if terms.hub_models:
            listener.stage("fetching the pretrained models")
        models, features = models_for(solution, terms.hub_models), SharedFeatures()
        supplies = Supplies(
            grants, self._input_file, models, features, {} if self._own_code else None
        )
        make: type[Job] = CalledJob if terms.call_source else ProgramJob
        make = make if solution.is_program else HooksJob
        free: queue.SimpleQueue[Share] = queue.SimpleQueue()
        for share in shares:
            free.put(share)
        groups: dict[object, list[Split]] = {}
        for split in splits:
            groups.setdefault(split if solution.is_program else split.arrays, []).append(split)
        # A program prints much the same on every split.
        turns = {
            key: InTurn(listener, prints=not (n and solution.is_program))
            for n, key in enumerate(groups)
        }
        switches = {key: Switch() for key in groups}

        def run(key: object) -> dict[Split, Attempt]:
            share, attempts, is_first = free.get(), {}, splits[0] in groups[key]
            try:
                job = make(
                    terms,
                    solution,
                    supplies,
                    share,
                    turns[key],
                    switches[key],
                    is_first,
                    splits[-1] in groups[key],
                )
                for split in groups[key]:
                    if switches[key].is_off:
                        raise Cancelled
                    attempts[split] = attempt = job.attempt(split, is_last=split is splits[-1])
                    if attempt.failure:
                        for later in splits[splits.index(split) + 1 :]:
                            if not _goes_on(solution, attempt, later):
                                switches[_key_of(later, groups)].close()
                        break
            finally:
                free.put(share)
                if is_first:
                    features.first_has_begun.set()
            return attempts

        if terms.debug:  # On this thread, where the debugger can be typed to and interrupted.
            turns[key := next(iter(groups))].begin()
            yield replace(run(key)[splits[0]], saved=supplies.saved or {})
            return
        with ThreadPoolExecutor(len(shares)) as pool, contextlib.ExitStack() as stack:
            for each in switches.values():
                stack.enter_context(switch.over(each))
            futures = {key: pool.submit(run, key) for key in groups}
            failed = None
            for split in splits:
                if failed is None or _goes_on(solution, failed, split):
                    turns[key := _key_of(split, groups)].begin()
                    attempt = next(as_finished([futures[key]])).result()[split]
                    failed = attempt if attempt.failure else failed
                    yield replace(attempt, saved=supplies.saved or {})

    def _input_file(self, key: object, values: Callable[[], Inputs]) -> InputFile:
        with self._lock:
            if key not in self._input_files:
                self._input_files[key] = InputFile.of(
                    values(), self._folder / str(len(self._input_files))
                )
            return self._input_files[key]


def _key_of(split: Split, groups: dict[object, list[Split]]) -> object:
    return next(key for key, group in groups.items() if split in group)


def _goes_on(solution: Solution, failed: Attempt, later: Split) -> bool:
    is_error = failed.failure is not None and not failed.failure.rule
    return solution.is_program and is_error and not later.is_fold


def _spare_shares(terms: Terms, jobs: int) -> list[Share]:
    """As many as the machine has room for. Only a rule on threads pins them to their cores."""
    cores, memory, each = system.usable_cores(), system.spare_memory(), terms.threads
    first = os.getpid() % len(cores)  # So that two runs at once tend to get different ones.
    cores = cores[first:] + cores[:first]
    count = max(1, min(jobs, len(cores) // each, memory // ((terms.rules.memory_mb or 1) * MB)))
    return [
        Share(
            tuple(cores[n * each : (n + 1) * each]) if terms.rules.threads else None,
            memory // count,
        )
        for n in range(count)
    ]
