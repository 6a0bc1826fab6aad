"""Runs the benchmarks that are named, or all of them, and prints a Markdown table."""

import compileall
import contextlib
import os
import sys
import sysconfig
import tempfile
from pathlib import Path

from benchmarks import (
    alpaca,
    grading,
    media,
    referee,
    segment,
    student,
    tables,
    tricks,
    worked_answer,
)
from benchmarks.harness import Skipped, show

BENCHMARKS = {
    "alpaca": alpaca.speed,
    "alpaca-edits": alpaca.edits,
    "alpaca-analysis": alpaca.analysis,
    "alpaca-large": alpaca.large,
    "alpaca-score": alpaca.score,
    "segment": segment.speed,
    "segment-score": segment.score,
    "notebook": student.notebook,
    "cores": student.cores,
    "after-a-run": student.after_a_run,
    "spawned": student.spawned,
    "start": referee.start,
    "referee": referee.overheads,
    "tricks": tricks.each_trick,
    "tables": tables.million_rows,
    "worked-answer": worked_answer.against_flaml,
    "grade": grading.class_of_30,
    "notebooks": grading.notebooks,
    "torch-notebooks": grading.torch_notebooks,
    "images": media.images,
    "embeddings": media.embeddings,
    "round": grading.large_round,
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if set(names) - set(BENCHMARKS):
        sys.exit(f"Choose from: {', '.join(BENCHMARKS)}")
    root = Path(__file__).parents[1]
    for folder in (sysconfig.get_path("purelib"), root / "ioai_core", root / "plugins"):
        compileall.compile_dir(folder, quiet=2)
    print("| What | ioai-run | Baseline | Baseline / ours |\n|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["IOAI_RUN_CACHE"] = f"{folder}/cache"
            try:
                BENCHMARKS[name]()
            except Skipped as reason:
                show(name, f"skipped: {reason}")


main()
