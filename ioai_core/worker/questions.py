"""Has a solution of hooks answer the problem's questions."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ioai_core.hooks import call
from ioai_core.worker.inputs import InputFile
from ioai_core.worker.slips import Slip
from ioai_core.worker.steps import plain
from ioai_core.worker.tasks import EnterStage, Task

ANSWERS, INDEX = "ioai-answers.json", "ioai-index"


@dataclass(kw_only=True)
class AnswerQuestions(Task):
    tables: dict[str, InputFile]
    """`train` and `test`, where the contest has them."""

    def prepare(self) -> None:
        for table in self.tables.values():
            table.open()

    def work(self, enter_stage: EnterStage) -> None:
        folder, hooks, answers = Path.cwd(), self.load_hooks(enter_stage), {}
        if "ioai_questions" in hooks:
            enter_stage("questions")
            offered = dict.fromkeys(("train", "test"), lambda: None) | {"folder": lambda: folder}
            offered |= {name: table.fresh for name, table in self.tables.items()}
            answers = call(hooks["ioai_questions"], **offered)
        if not isinstance(answers, Mapping):
            fix = "Return a dictionary from each question's name to its answer."
            raise Slip("It did not return a dictionary.", fix)
        given = with_indexes(answers)
        (self.scratch / ANSWERS).write_text(json.dumps(given, default=plain), "utf-8")


def with_indexes(answers: Mapping[Any, Any]) -> dict[str, Any]:
    """A Series keeps its index, since it may have been sorted, filtered or indexed by ID."""
    given = {}
    for name, answer in answers.items():
        if hasattr(answer, "to_frame") and hasattr(answer, "iloc"):
            index = answer.index
            answer = {
                INDEX: index.tolist(),
                "is_named": bool(index.name),
                "values": answer.tolist(),
            }
        if answer is not None:
            given[str(name)] = answer
    return given
