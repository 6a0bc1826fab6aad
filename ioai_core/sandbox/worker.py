"""A worker's life: open the inputs, give up its rights, start the clock, run the task."""

import contextlib
import faulthandler
import gc
import os
import pickle
import signal
import sys
import tempfile
import time

from ioai_core.sandbox import confinement, gpus, usage
from ioai_core.sandbox.libraries import cap_threads, move_model_hub, preload
from ioai_core.sandbox.order import Order, Runnable

_SET_TO_SCRATCH = (
    *("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"),
    *("JOBLIB_TEMP_FOLDER", "SKB_DATA_DIRECTORY", "TORCHINDUCTOR_CACHE_DIR"),
)


def main() -> None:
    gc.disable()  # Collections slow the imports.
    with contextlib.redirect_stdout(sys.stderr):
        preload(sys.argv[1:])
    work(confine=False)


def work(confine: bool) -> None:
    """Starts with the keeper's pipes: for its order, its messages and its prints."""
    order: Order = pickle.load(sys.stdin.buffer)
    os.dup2(nothing := os.open(os.devnull, os.O_RDONLY), 0)
    os.close(nothing)
    keeper = os.dup(1)
    os.dup2(2, 1)

    def say(*words: object) -> None:
        os.write(keeper, f"{' '.join(map(str, words))}\n".encode())

    preload(order.libraries)
    task: Runnable = pickle.loads(order.task)
    task.prepare()
    os.chdir(order.scratch)
    for name in _SET_TO_SCRATCH:
        os.environ[name] = str(order.scratch)
    os.environ.update(dict.fromkeys(("LOGNAME", "USER", "USERNAME"), "contestant"))
    os.environ["CUDA_VISIBLE_DEVICES"] = order.grants.gpu or gpus.NONE
    move_model_hub(order.scratch)
    tempfile.tempdir = None
    sys.dont_write_bytecode = True

    # Confinement holds for this thread and those it starts, so no other may exist yet.
    unprotected = confinement.confine(order) if confine else confinement.PROTECTIONS
    cap_threads(order.limits.threads)
    faulthandler.enable(keeper)
    if hasattr(signal, "SIGUSR2"):
        faulthandler.register(signal.SIGUSR2, keeper)
    else:
        faulthandler.dump_traceback_later(max(order.limits.seconds, 0.001), file=keeper)
    gc.enable()

    say("@start", usage.private_memory(os.getpid()), time.process_time(), *unprotected)
    task.run(lambda stage: say("@stage", stage))
    say("@done")
    time.sleep(60)  # The keeper takes a last measurement, and then ends us.
    os._exit(0)
