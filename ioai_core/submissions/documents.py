"""The JSON formats."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.errors import DataError, InvalidSubmission, listed, some
from ioai_core.files.text import read_utf8
from ioai_core.submissions.values import from_list, in_test_order
from ioai_core.submissions.whole import Parts, WithSubtasks
from ioai_core.types.scoring import Expected, Predictions, Read, or_faults


@dataclass(frozen=True)
class JsonLines:
    """A line for each test row: its value, or an object with these keys.

    With no `id_key`, the lines follow the test file's order.
    """

    file_name: str = "submission.jsonl"
    id_key: str | None = None
    value_key: str | None = None

    def write(self, path: Path, predictions: Predictions, expected: Expected) -> None:
        entries = _entries(predictions, expected, self.id_key, self.value_key)
        path.write_text("".join(f"{_dumps(entry)}\n" for entry in entries), "utf-8")

    def read(self, path: Path, expected: Expected) -> Predictions:
        lines = enumerate(_text(path, expected).split("\n"), 1)
        entries = {
            number: _loads(line, path.name, number) for number, line in lines if line.strip()
        }
        return _from_entries(entries, expected, self.id_key, self.value_key, "Line")


@dataclass(frozen=True)
class Json(WithSubtasks):
    """An object from each ID to its value, or a list of what JsonLines has as lines.

    Several subtasks stand in an outer object, under their names.
    """

    file_name: str = "submission.json"
    id_key: str | None = None
    value_key: str | None = None
    as_list: bool = False
    """Implied by either key."""

    @property
    def _is_list(self) -> bool:
        return bool(self.as_list or self.id_key or self.value_key)

    def write_subtasks(self, path: Path, parts: Parts) -> None:
        documents: dict[str, object] = {}
        for predictions, expected in parts:
            entries = _entries(predictions, expected, self.id_key, self.value_key)
            by_id = zip(map(str, expected.ids), entries, strict=True)
            documents[expected.subtask] = entries if self._is_list else dict(by_id)
        whole = documents[expected.subtask] if expected.is_alone else documents
        path.write_text(f"{_dumps(whole)}\n", "utf-8")

    def read_subtasks(self, path: Path, expected: Sequence[Expected]) -> list[Read]:
        document = _loads(_text(path, expected[0]), path.name)
        if expected[0].is_alone:
            return [self._read(document, expected[0])]
        names = [each.subtask for each in expected]
        if not isinstance(document, dict) or document.keys() - set(names):
            raise InvalidSubmission([f"{path.name} must be an object with the keys {some(names)}."])
        return [
            or_faults(self._read, document[each.subtask], each)
            if each.subtask in document
            else None
            for each in expected
        ]

    def _read(self, document: Any, expected: Expected) -> Predictions:
        if not isinstance(document, list if self._is_list else dict):
            wanted = "a list" if self._is_list else "an object from each ID to its answer"
            raise InvalidSubmission([f"The answers must be {wanted}."])
        entries = dict(enumerate(document, 1))
        if isinstance(document, list):
            return _from_entries(entries, expected, self.id_key, self.value_key, "Item")
        return from_list(in_test_order(list(document.values()), entries, expected, "Key"), expected)


def _entries(
    predictions: Predictions, expected: Expected, id_key: str | None, value_key: str | None
) -> list[Any]:
    values = np.asarray(predictions).tolist()
    if value_key:
        values = [{value_key: value} for value in values]
    if id_key:
        pairs = zip(expected.ids.tolist(), values, strict=True)
        values = [
            {id_key: name} | (v if isinstance(v, dict) else {"answer": v}) for name, v in pairs
        ]
    return list(values)


def _from_entries(
    entries: dict[int, Any],
    expected: Expected,
    id_key: str | None,
    value_key: str | None,
    unit: str,
) -> Predictions:
    keys = [key for key in (id_key, value_key) if key]
    wrong = [
        number
        for number, entry in entries.items()
        if keys and not (isinstance(entry, dict) and all(key in entry for key in keys))
    ]
    if wrong:
        faults = (
            f"{unit} {number} is not an object with {' and '.join(keys)}." for number in wrong
        )
        raise InvalidSubmission(listed(faults, len(wrong)))
    ids = {number: entry.pop(id_key) for number, entry in entries.items()} if id_key else None
    values = [entry[value_key] if value_key else entry for entry in entries.values()]
    return from_list(
        values if ids is None else in_test_order(values, ids, expected, unit), expected
    )


def _text(path: Path, expected: Expected) -> str:
    try:
        return read_utf8(path, expected.max_bytes, expected.encoding).decode()
    except DataError as error:
        raise InvalidSubmission([str(error)]) from None


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())


def _loads(text: str, name: str, line: int | None = None) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_with_unique_keys, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        place = f"line {line or error.lineno}, column {error.colno}"
        hint = " Write it with json.dump, and not with str." * (text[error.pos :][:1] == "'")
        raise InvalidSubmission([f"{name} is not JSON at {place}: {error.msg}.{hint}"]) from None
    except (RecursionError, ValueError):
        raise InvalidSubmission([f"{name} is nested too deep, or has too long a number."]) from None


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InvalidSubmission([f"The key {key[:40]!r} stands twice in one object."])
    return result
