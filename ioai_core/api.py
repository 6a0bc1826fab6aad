"""The Python calls. Each joins the layers below for one command, and imports only what it needs."""

from __future__ import annotations

import contextlib
import functools
import importlib
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ioai_core.errors import IoaiError, PluginError, UsageError
from ioai_core.listener import Listener
from ioai_core.plugins.discovery import installed, plugin_in
from ioai_core.referee.contest import Contest
from ioai_core.referee.referee import Referee, extent_of
from ioai_core.running.run import library_versions, run_solution, verify_file
from ioai_core.running.stored_runs import is_run, read_run, runs_in
from ioai_core.sandbox.forked import warm_up
from ioai_core.storage import given_path, new_folder
from ioai_core.types.dataset import PublicData
from ioai_core.types.records import RunRecord

if TYPE_CHECKING:
    from ioai_core.grading.grader import Grader, Options
    from ioai_core.solutions.choosing import GivenCode
    from ioai_core.solutions.solution import Solution
    from ioai_core.types.findings import ExploreRecord
    from ioai_core.types.rankings import CompareRecord, GradeRecord, ReviewRecord, RoundRecord
    from ioai_core.types.records import CheckRecord, HistoryRecord, VerifyRecord

PathLike: TypeAlias = str | Path
Allowed: TypeAlias = PathLike | Sequence[PathLike]


def run(
    problem: PathLike,
    *,
    data: PathLike | None = None,
    solution: PathLike | None = None,
    features: Any = None,
    model: Any = None,
    augment: Any = None,
    questions: Any = None,
    out: PathLike = "runs",
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    quick: bool = False,
    no_folds: bool = False,
    debug: bool = False,
    allow: Allowed = (),
    listener: Listener | None = None,
) -> RunRecord:
    """Runs a solution under the problem's rules, scores it and writes its submission.

    The solution is a name, a file or a folder. Or it is `features`, `model` and `augment`, which
    are what those hooks would return, and `questions`, which is that hook. With none of these it is
    the worked answer. Its failure is in the record.
    """
    given = {"augment": augment, "features": features, "model": model, "questions": questions}
    objects = {f"ioai_{hook}": thing for hook, thing in given.items() if thing is not None}
    if objects and solution is not None:
        raise UsageError("Give either solution=, or features=, model= and augment=.")
    if not isinstance(solution, str | Path | None):
        raise UsageError("solution= is a name or a file. Give objects as features= or model=.")
    warm_up()
    listener, out = listener or Listener(), given_path(out)
    extent = extent_of(quick, no_folds, debug)
    contest = _open(problem, data, listener)
    referee = Referee(
        contest, seed, time_limit, threads, private=[out], allow=_listed(allow), debug=debug
    )
    if objects:
        from ioai_core.solutions.objects import from_objects

        chosen = from_objects(objects, referee.contest.private_paths())
    else:
        chosen = solution_for(referee, solution)
    with _meanwhile(lambda: _prepare_for_record(referee.contest)):
        return run_solution(referee, chosen, out, listener, extent)


def load(problem: PathLike, *, data: PathLike | None = None) -> PublicData:
    """The training inputs and labels and the test inputs, as a solution gets them."""
    warm_up()  # So that the run which usually follows finds the workers ready.
    return Contest(problem, data).public_data()


def verify(
    problem: PathLike,
    file: PathLike,
    *,
    data: PathLike | None = None,
    answers: PathLike | None = None,
) -> VerifyRecord:
    """Says whether the organisers would accept a submission, and scores it given the answers."""
    if not (path := given_path(file)).is_file():
        raise UsageError(f"There is no file {file}.")
    known = given_path(answers) if answers else None
    return verify_file(Referee(Contest(problem, data), answers=known, folds=[]), path)


def compare(
    problem: PathLike,
    solutions: Sequence[PathLike | RunRecord] = (),
    *,
    data: PathLike | None = None,
    out: PathLike = "runs",
    seed: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    allow: Allowed = (),
    listener: Listener | None = None,
) -> CompareRecord:
    """Ranks solutions and stored runs on the same folds: by default, the problem's named ones.

    The data and the seed are those of the first stored run, unless they are given.
    """
    from ioai_core.exploring.mistakes import mistakes_in
    from ioai_core.running.compare import compare_solutions

    warm_up()
    listener, out = listener or Listener(), given_path(out)
    given = [solutions] if isinstance(solutions, str | Path | RunRecord) else solutions
    choices = [each.folder if isinstance(each, RunRecord) else each for each in given]
    runs = {each: read_run(given_path(each)) for each in choices if is_run(given_path(each))}
    if first := next(iter(runs.values()), None):
        location = plugin_in(given_path(problem))
        if first.plugin in (str(problem), location and str(location.file)):
            data = data or (first.data.folder if first.data.folder.is_dir() else None)
        seed = first.seed if seed is None else seed
    contest = _open(problem, data, listener)
    referee = Referee(contest, seed or 0, time_limit, threads, private=[out], allow=_listed(allow))
    if not (choices := choices or list(contest.plugin.solutions())):
        raise UsageError(f"{contest.name} has no named solutions. Give the files to compare.")
    entries = {
        runs[each].folder.name if each in runs else str(each): runs.get(each)
        or solution_for(referee, each)
        for each in choices
    }
    folder = new_folder(out, "compare", contest.name, "practice" * contest.practice)
    with _meanwhile(_prepare_for_page):
        mistakes = functools.partial(mistakes_in, referee)
        record = compare_solutions(referee, entries, mistakes, listener, folder / "compare.html")
    _publish(record, "compare")
    return record


def review(run: PathLike | RunRecord | None = None, *, out: PathLike = "runs") -> ReviewRecord:
    """Shows where a stored run goes wrong, and writes its page. By default it is the latest."""
    from ioai_core.exploring.review import review_of

    if run is None and not (run := next(reversed(runs_in(given_path(out))[0]), None)):
        raise UsageError(f"There is no run in {out}.")
    with _meanwhile(_prepare_for_page):
        record = review_of(run if isinstance(run, RunRecord) else read_run(given_path(run)))
    _publish(record, "review")
    return record


def history(problem: PathLike | None = None, *, out: PathLike = "runs") -> HistoryRecord:
    """Lists the stored runs, the oldest first, with what changed in each."""
    from ioai_core.running.history import history_of

    name = problem and (plugin_in(path := given_path(problem)) or path).name
    return history_of(given_path(out), str(name) if name else None)


def explore(
    problem: PathLike, *, data: PathLike | None = None, out: PathLike = "runs", **flags: Any
) -> ExploreRecord:
    """Looks for structure in a problem's data, or in a folder of contest files.

    For a folder, `target`, `id_column`, `train`, `test` and `encoding` settle what is open.
    """
    from ioai_core.exploring.explore import findings_in
    from ioai_core.plugins.manager import Manager
    from ioai_core.referee.fingerprints import source_of
    from ioai_core.types.findings import ExploreRecord

    path = given_path(problem)
    is_problem = any(location.name == problem for location in installed()) or plugin_in(path)
    scope: list[str] = []
    with _meanwhile(_prepare_for_page), contextlib.ExitStack() as stack:
        if is_problem or not path.is_dir():
            if any(flags.values()):
                raise UsageError(
                    "--train, --test, --target, --id and --encoding are for a folder of files."
                )
            contest = Contest(problem, data)
            name, dataset, source = contest.name, contest.dataset_of(contest.main), contest.source
            classes, manager = contest.main.scorer.needs != "values", contest.plugin.manager
            if len(contest.predicted) > 1:
                scope.append(f"Of the subtasks, {contest.main.name} was searched.")
        else:
            from ioai_core.authoring.files import Flags
            from ioai_core.authoring.raw_data import dataset_in

            if data is not None:
                raise UsageError(f"{problem} is a folder of data already, so leave out --data.")
            dataset, classes = stack.enter_context(dataset_in(path, Flags(**flags)))
            name, source = path.resolve().name, source_of(path.resolve(), dataset)
            manager = Manager()
        findings, notes, target = findings_in(dataset, classes, manager.named("findings"))
    folder = new_folder(given_path(out), "explore", name, "practice" * source.practice)
    record = ExploreRecord(
        problem=name,
        data=source,
        target=target,
        findings=findings,
        notes=scope + notes,
        page=folder / "explore.html",
    )
    _publish(record, "explore")
    return record


def grade(
    problem: PathLike,
    entrants: PathLike,
    *,
    data: PathLike | None = None,
    answers: PathLike | None = None,
    out: PathLike = "runs",
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    trust_solutions: bool = False,
    live: bool = False,
    again: bool = False,
    listener: Listener | None = None,
) -> GradeRecord:
    """Grades a folder or an export of entrants. Results that are already stored are kept."""
    from ioai_core.grading import exports
    from ioai_core.grading.grader import Options
    from ioai_core.reports.leaderboard import write_grades

    source, listener = given_path(entrants), listener or Listener()
    options = Options(given_path(out), jobs, cluster, trust_solutions, live, again)
    options.require_apart_from(source)
    warm_up()
    known = given_path(answers) if answers else None
    contest = _open(problem, data, listener)
    grader = _grader(
        contest, known, [source], options, seed=seed, time_limit=time_limit, threads=threads
    )
    with exports.opened(source, grader.referee.private) as hand_ins:
        if not hand_ins:
            raise UsageError(f"{source} holds no entrants.")
        record = grader.grade(hand_ins, listener)
    write_grades(record)
    return record


def round(
    file: PathLike,
    *,
    out: PathLike = "runs",
    jobs: int | None = None,
    cluster: str | None = None,
    trust_solutions: bool = False,
    live: bool = False,
    again: bool = False,
    listener: Listener | None = None,
) -> RoundRecord:
    """Grades each problem that a round's file names, and gives the standings."""
    from ioai_core.grading.grader import Options
    from ioai_core.grading.round_file import read_round
    from ioai_core.grading.standings import grade_round
    from ioai_core.reports.leaderboard import write_round

    warm_up()
    path, listener = given_path(file).absolute(), listener or Listener()
    options = Options(given_path(out), jobs, cluster, trust_solutions, live, again)
    plan, home, contests = read_round(path), path.parent, []
    private = [path, *(home / name for name in [plan.roster] if name)]
    for each in plan.problem:
        options.require_apart_from(home / each.entrants)
        is_installed = each.plugin in (location.name for location in installed())
        plugin = each.plugin if is_installed else home / each.plugin
        contests.append(_open(plugin, home / each.data if each.data else None, listener))
        private += [home / name for name in (each.entrants, each.answers) if name]
        private += contests[-1].private_paths()
    graders = []
    for each, contest in zip(plan.problem, contests, strict=True):
        answers = home / each.answers if each.answers else None
        terms = each.model_dump(include={"seed", "time_limit", "threads"})
        graders.append(_grader(contest, answers, private, options, **terms))
    record = grade_round(plan, home, graders, options, listener)
    write_round(record)
    return record


def check(
    problem: PathLike, *, data: PathLike | None = None, listener: Listener | None = None
) -> CheckRecord:
    """Runs the contract checks on a problem's plugin."""
    from ioai_core.contract.suite import Suite

    if data is not None and not given_path(data).is_dir():
        raise UsageError(f"There is no folder {data}.")
    return Suite(problem, data).record(listener or Listener())


def solution_for(referee: Referee, choice: PathLike | None) -> Solution:
    """In a folder, it is the file that grading would judge."""

    def given() -> GivenCode:
        from ioai_core.authoring.handout import given_code

        return given_code(referee)

    solution = referee.solution(choice, given)
    if solution.is_program:
        _require_hidden_answers(referee)
    return solution


def _listed(paths: PathLike | Sequence[PathLike]) -> Sequence[PathLike]:
    return [paths] if isinstance(paths, str | Path) else paths


def _open(problem: PathLike, data: PathLike | None, listener: Listener) -> Contest:
    listener.stage("loading the data")
    return Contest(problem, data)


def _grader(
    public: Contest,
    answers: Path | None,
    private: Sequence[Path],
    options: Options,
    **terms: Any,
) -> Grader:
    """`terms` are the seed, the time limit and the threads."""
    from ioai_core.authoring.handout import given_code
    from ioai_core.grading.entry import Handout
    from ioai_core.grading.grader import Grader
    from ioai_core.referee.private import PrivateFolder

    contest, private = public, [*private, options.out]
    if (folder := PrivateFolder(public)).hidden_inputs:
        contest, answers = folder.with_hidden_inputs(answers)
        private += public.private_paths()
    referee = Referee(contest, **terms, answers=answers, private=private, live=options.live)
    _require_hidden_answers(referee)
    as_shown = referee if contest is public else Referee(public, folds=[])
    handout = Handout(given_code(as_shown), as_shown.test.files, as_shown.splitter.sample_name)
    return Grader(referee, public.source, handout, options, contest is not public)


def _require_hidden_answers(referee: Referee) -> None:
    """`load_tables` keeps test labels from programs. Another loader's files go as they are."""
    contest = referee.contest
    is_known = contest.data_files or contest.dataset.test_labels_in
    is_exempt = "answers_stay_hidden" in contest.problem.waived
    is_exempt |= bool(contest.problem.rules.against_programs)
    if not (is_known or is_exempt) and referee.answers.hidden:
        from ioai_core.contract.checks import cheats_in

        for cheat in cheats_in(referee):
            raise PluginError(
                f"A program could read the answers. {cheat} "
                'If that is meant, give Problem(waived=["answers_stay_hidden"]).'
            )


def _publish(record: CompareRecord | ExploreRecord | ReviewRecord, command: str) -> None:
    from ioai_core.reports.html import write_page

    write_page(record, f"{command} {record.problem}")


@contextlib.contextmanager
def _meanwhile(preparation: Callable[[], object]) -> Iterator[None]:
    """Uses the time spent waiting for workers. An error will come again where it matters."""

    def quietly() -> None:
        with contextlib.suppress(IoaiError, OSError, ImportError):
            preparation()

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    yield
    thread.join()


def _prepare_for_record(contest: Contest) -> object:
    for module in (
        *(name for each in contest.subtasks for name in each.scorer.imports),
        "ioai_core.submissions.sheet",
    ):
        importlib.import_module(module)
    return contest.source, library_versions()


def _prepare_for_page() -> None:
    importlib.import_module("ioai_core.reports.charts")
