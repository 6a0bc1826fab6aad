"""The `ioai-run` process: a quick start and a quick exit around the command line."""

import atexit
import contextlib
import gc
import os
import sys

_RUN_NO_SOLUTION = {"list", "starter", "verify", "explore", "handout", "new", "history", "review"}


def main() -> None:
    arguments = sys.argv[1:]
    asks_for_help = {"-h", "--help", "--version"}.intersection(arguments)
    if arguments and arguments[0] not in _RUN_NO_SOLUTION and not asks_for_help:
        from ioai_core.sandbox import forked, spawned

        forked.warm_up()  # Importing scikit-learn is the longest step of most runs.
        if "--watch" not in arguments:
            spawned.is_last_run.set()
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    from ioai_core.cli.commands import run_command

    status = run_command()
    # Taking NumPy and pandas apart, object by object, would cost a tenth of a short run.
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
