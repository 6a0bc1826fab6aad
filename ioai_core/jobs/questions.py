"""Puts what ioai_questions gave, for a solution or for the problem, in the order of the IDs."""

from collections.abc import Mapping
from typing import Any

from ioai_core.errors import some
from ioai_core.predictions import label_key
from ioai_core.types.dataset import Array, as_cells
from ioai_core.types.split import Split
from ioai_core.worker.questions import INDEX
from ioai_core.worker.slips import Slip


def in_rows(given: Mapping[str, Any], split: Split, predicted: list[str]) -> dict[str, Array]:
    """What ioai_questions gave, as a value for each of a question's IDs. Raises Slip."""
    questions = [name for name in split.expected if name not in predicted]
    if strange := [name for name in given if name not in questions]:
        raise Slip(
            f"It answered {strange[0]}, which is no question.", f"They are {some(questions, 12)}."
        )
    rows = {}
    for name, answer in given.items():
        ids, places = split.expected[name].ids, split.places.get(name)
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        if isinstance(answer, Mapping) and INDEX in answer:
            answer = _by_index(answer, split.size, ids, places)
        if places is None:
            answer = [answer]
        elif isinstance(answer, Mapping):
            by_id = {label_key(key): value for key, value in answer.items()}
            answer = [by_id.get(label_key(each)) for each in ids.tolist()]
        elif isinstance(answer, list) and len(answer) == split.size:
            answer = [answer[place] for place in places]
        if not isinstance(answer, list) or len(answer) != len(ids):
            fix = "Give one for each row of `test`, in its order, or a dictionary by ID."
            raise Slip(f"It did not give the {len(ids):,} answers of question {name}.", fix)
        if any(cell is None or cell != cell or isinstance(cell, list | dict) for cell in answer):
            fix = "Give a number or a piece of text."
            raise Slip(f"It gave NaN, None or a list as an answer to question {name}.", fix)
        rows[name] = as_cells(answer)
    return rows


def _by_index(series: Mapping[str, Any], size: int, ids: Array, places: Array | None) -> Any:
    """Its index holds the row numbers of `test`, or else the IDs."""
    try:
        values = dict(zip(series[INDEX], series["values"], strict=True))
    except (KeyError, TypeError, ValueError):
        return None
    if places is None or list(values) == list(range(len(ids))) != list(range(size)):
        return list(values.values())
    if series.get("is_named") or not set(values) <= set(range(size)):
        return values
    return [values.get(place) for place in places.tolist()]
