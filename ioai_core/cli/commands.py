"""The commands. Each reads its flags, makes one call, and prints the record."""

from __future__ import annotations

import contextlib
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ioai_core
from ioai_core.errors import IoaiError, cannot_spell

if TYPE_CHECKING:
    from ioai_core.cli.progress import Progress
    from ioai_core.types.base import Record

FINE, FAILED, BAD_USAGE, INTERRUPTED = 0, 1, 2, 130

problem_argument = click.argument("problem")
data_option = click.option("--data", metavar="DIR", help="The contest's files.")
answers_option = click.option("--answers", metavar="FILE", help="The hidden test labels.")
out_option = click.option("--out", metavar="DIR", default="runs", help="Where results go [runs].")
seed_option = click.option("--seed", metavar="N", default=0, help="For folds and solutions [0].")
time_option = click.option("--time-limit", metavar="S", type=float, help="Replaces the budget.")
threads_option = click.option("--threads", metavar="N", type=int, help="For libraries' pools [1].")
allow_option = click.option(
    "--allow", metavar="MODEL|PATH", multiple=True, help="A model or folder beyond the rules."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the record as JSON.")


def options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


file_options = options(
    click.option("--train", metavar="FILE", help="The training table."),
    click.option("--test", metavar="FILE", help="The test table."),
    click.option("--target", metavar="COL", multiple=True, help="The target. Repeat for several."),
    click.option("--id", "id_column", metavar="COL", help="The ID column, or 'none'."),
    click.option(
        "--encoding", metavar="NAME", help="Of files that are not Unicode, such as cp1250."
    ),
)
grading_options = options(
    click.option("--live", is_flag=True, help="Score the public rows alone."),
    click.option("--again", is_flag=True, help="Run everyone, even if a result is stored."),
    click.option("--jobs", metavar="N", type=int, help="Entrants at once [one a core]."),
    click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run them on."),
    click.option("--trust-solutions", is_flag=True, help="Run code that cannot be confined."),
    json_option,
)


class _RunByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "-h", "--help", "--version"):
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_RunByDefault, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ioai-run")
def commands() -> None:
    """Run, check and grade solutions to AI-olympiad problems.

    \b
    ioai-run PROBLEM [--data DIR] [--solution NAME|FILE|DIR] [--allow MODEL|PATH]...
                     [--quick | --no-folds | --debug]
                     [--out DIR] [--seed N] [--time-limit S] [--threads N] [--watch] [--json]

    PROBLEM is an installed name (see `ioai-run list`) or a plugin's folder.
    """


@commands.command()
@options(problem_argument, data_option)
@click.option("--solution", metavar="NAME|FILE|DIR", help="A name, script, notebook or folder.")
@click.option("--quick", is_flag=True, help="Run the first fold alone.")
@click.option("--no-folds", is_flag=True, help="Run the test set alone.")
@click.option("--debug", is_flag=True, help="Run one fold in this process, with no rules.")
@options(out_option, seed_option, time_option, threads_option, allow_option)
@click.option("--watch", is_flag=True, help="Run again on each save.")
@json_option
def run(watch: bool, as_json: bool, **flags: Any) -> int:
    """Score a solution under the rules. The word `run` is optional."""
    if watch:
        if flags.pop("debug"):
            raise click.UsageError("--debug cannot go with --watch.")
        from ioai_core.cli.watch import watch_solution

        watch_solution(as_json=as_json, **flags)
        return FINE
    with _progress(ticking=not flags["debug"]) as listener:
        from ioai_core.reports import text

        record = ioai_core.run(listener=listener, **flags)
    _print(record, text.run_text, as_json)
    if record.fold_scores and Path(flags["solution"] or "").is_file() and not as_json:
        click.echo(text.next_step_text(record, flags["problem"], flags["data"]))
    return FINE if record.status == "ok" else FAILED


@commands.command("list")
@click.argument("problem", required=False)
def list_problems(problem: str | None) -> int:
    """Show the problems, or one's statement, rules and solutions."""
    from ioai_core.plugins.discovery import installed, summary_of

    if problem is None:
        width = max((len(location.name) for location in installed()), default=0)
        for location in installed():
            click.echo(f"{location.name:{width}}  {summary_of(location.file)}")
        return FINE
    from ioai_core.plugins.plugin import Plugin
    from ioai_core.reports import text

    plugin = Plugin(problem)
    subtasks = plugin.subtasks if plugin.defines("ioai_subtasks") else []
    solutions = {name: summary_of(file) for name, file in plugin.solutions().items()}
    click.echo(text.problem_text(plugin.name, plugin.problem, subtasks, solutions))
    return FINE


@commands.command()
@options(problem_argument, click.argument("file", type=Path), data_option)
@click.option("--program", is_flag=True, help="One that reads the files, in place of hooks.")
def starter(problem: str, file: Path, data: str | None, program: bool) -> int:
    """Write a commented .py or .ipynb solution that already runs."""
    from ioai_core.authoring.starter import write_starter

    with _progress():
        files, command = write_starter(problem, data, file, program)
    click.echo(f"Wrote {' and '.join(map(str, files))}. Run it with:\n  {command}")
    return FINE


@commands.command()
@options(problem_argument, data_option, out_option, file_options, json_option)
def explore(as_json: bool, **flags: Any) -> int:
    """Look for structure in a problem, or a folder of contest files."""
    from ioai_core.reports import text

    with _progress() as listener:
        listener.stage("searching the data")
        record = ioai_core.explore(**flags)
    _print(record, text.explore_text, as_json)
    return FINE


@commands.command()
@options(problem_argument, click.argument("solutions", nargs=-1))
@options(data_option, out_option, time_option, threads_option, allow_option, json_option)
@click.option("--seed", metavar="N", type=int, help="For folds and solutions [a run's, or 0].")
def compare(as_json: bool, **flags: Any) -> int:
    """Rank solutions and stored runs on the same folds."""
    from ioai_core.reports import text

    with _progress() as listener:
        record = ioai_core.compare(listener=listener, **flags)
    _print(record, text.compare_text, as_json)
    return FINE


@commands.command()
@options(click.argument("run", metavar="[RUN_FOLDER]", required=False), out_option, json_option)
def review(as_json: bool, **flags: Any) -> int:
    """Show where a run goes wrong, and write its page."""
    from ioai_core.reports import text

    with _progress():
        record = ioai_core.review(**flags)
    _print(record, text.review_text, as_json)
    return FINE


@commands.command()
@options(click.argument("problem", required=False), out_option, json_option)
def history(as_json: bool, **flags: Any) -> int:
    """List the runs, with their scores and what changed."""
    from ioai_core.reports import text

    _print(ioai_core.history(**flags), text.history_text, as_json)
    return FINE


@commands.command()
@options(problem_argument, click.argument("file"), data_option, answers_option, json_option)
def verify(as_json: bool, **flags: Any) -> int:
    """Say whether the organisers would accept a submission."""
    from ioai_core.reports import text

    with _progress():
        record = ioai_core.verify(**flags)
    _print(record, text.verify_text, as_json)
    return FINE if record.valid else FAILED


@commands.command()
@click.argument("folder", metavar="DIR", type=Path)
@click.option(
    "--template", metavar="NAME", help="regression, classification, images, text, called..."
)
@click.option("--from", "source", metavar="DIR|ZIP", type=Path, help="A contest's files.")
@options(file_options, answers_option)
@click.option("--holdout", metavar="SHARE", type=float, help="Cut a hidden test set from training.")
@click.option("--public", metavar="SHARE", type=float, help="Of the answers, for grade --live.")
@click.option("--metric", metavar="NAME[:CLASS]", help="Such as mae, log-loss or precision:Dead.")
@click.option(
    "--subtask", metavar="NAME:TARGET:METRIC", multiple=True, help="A predicted one. Repeat it."
)
@click.option("--model", metavar="NAME|DIR", multiple=True, help="A pretrained model to offer.")
@click.option("--drop", metavar="COL", multiple=True, help="Take it out of the public files.")
@click.option("--folds", metavar="KIND[:COL]", help="kfold, stratified, grouped, time or holdout.")
@click.option(
    "--submission", metavar="FORMAT[:SUBTASK]", help="columns, probabilities, no-id, long."
)
def new(folder: Path, template: str | None, source: Path | None, **flags: Any) -> int:
    """Write a plugin, from a template or from a contest's files."""
    from ioai_core.sandbox.forked import warm_up

    if source:
        warm_up()
    from ioai_core.authoring.files import Flags
    from ioai_core.authoring.scaffold import new_plugin
    from ioai_core.reports import text

    with _progress() as listener:
        decisions, failed = new_plugin(folder, template, source, Flags(**flags), listener)
    click.echo(text.new_text(folder, decisions, failed))
    return FAILED if failed else FINE


@commands.command()
@options(click.argument("problems", nargs=-1), data_option, json_option)
def check(problems: tuple[str, ...], data: str | None, as_json: bool) -> int:
    """Run the contract checks on plugins, or on all installed ones."""
    from ioai_core.plugins.discovery import installed
    from ioai_core.reports import text

    problems = problems or tuple(location.name for location in installed())
    if (data or as_json) and len(problems) != 1:
        raise click.UsageError("With --data or --json, name one problem.")
    status = FINE
    for problem in problems:
        with _progress() as listener:
            record = ioai_core.check(problem, data=data, listener=listener)
        _print(record, text.check_text, as_json)
        status = status if record.passed else FAILED
    return status


@commands.command()
@options(problem_argument, click.argument("file", metavar="FILE.zip", type=Path), data_option)
def handout(problem: str, file: Path, data: str | None) -> int:
    """Pack the problem, its public data and a starter for students."""
    from ioai_core.authoring.handout import write_handout
    from ioai_core.reports import text

    with _progress() as listener:
        listener.stage("packing")
        names = write_handout(problem, data, file)
    click.echo(text.handout_text(file, names))
    return FINE


@commands.command()
@options(problem_argument, click.argument("entrants", metavar="DIR|ZIP"))
@options(data_option, answers_option, out_option, seed_option, time_option, threads_option)
@grading_options
def grade(as_json: bool, **flags: Any) -> int:
    """Grade a folder or an export of entrants. The same command resumes."""
    from ioai_core.reports import text

    with _progress() as listener:
        record = ioai_core.grade(listener=listener, **flags)
    _print(record, text.grade_text, as_json)
    return FINE


@commands.command("round")
@options(click.argument("file", metavar="FILE.toml"), out_option, grading_options)
def grade_round(as_json: bool, **flags: Any) -> int:
    """Grade several problems, and give the standings."""
    from ioai_core.reports import text

    with _progress() as listener:
        record = ioai_core.round(listener=listener, **flags)
    _print(record, text.round_text, as_json)
    return FINE


def run_command(arguments: Sequence[str] | None = None) -> int:
    """The one place where an error becomes a message and an exit status.

    Left to read the arguments itself, click expands *.py for cmd.exe, which does not.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return int(commands.main(arguments, "ioai-run", standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except IoaiError as error:
        click.echo(f"Error: {error}", err=True)
    except UnicodeEncodeError as error:
        click.echo(f"Error: {cannot_spell(error)}", err=True)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        click.echo(f"Error: {place}{error.strerror or error}.", err=True)
    except (click.Abort, KeyboardInterrupt):
        click.echo("Stopped.", err=True)
        return INTERRUPTED
    return BAD_USAGE


@contextlib.contextmanager
def _progress(ticking: bool = True) -> Iterator[Progress]:
    from ioai_core.cli.progress import Progress

    progress = Progress()
    with progress.shown(ticking):
        yield progress


def _print(record: Record, as_text: Callable[[Any], str], as_json: bool) -> None:
    # As bytes, since JSON is UTF-8 whatever the terminal's encoding.
    click.echo(record.model_dump_json(indent=2).encode() if as_json else as_text(record))
