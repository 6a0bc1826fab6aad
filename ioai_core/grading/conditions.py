"""Digests of all that a job's output depends on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ioai_core.referee.fingerprints import digest_of
from ioai_core.referee.referee import Referee
from ioai_core.solutions.solution import Solution
from ioai_core.storage import digest, file_digest, file_digests
from ioai_core.types.split import Split, each_file


def conditions_of(referee: Referee, splits: Sequence[Split]) -> str:
    contest, terms = referee.contest, referee.terms
    places = terms.problem.model_dump_json(
        include={"shown_at", "working_folder", "flags", "model_file"}
    )
    public = each_file(referee.splitter.public)
    return digest(
        contest.name,
        terms.call_source,
        contest.source.fingerprint,
        terms.rules.model_dump_json(),
        f"{terms.seed} {terms.threads} {terms.submission_name} {places}",
        *(piece for split in splits for piece in _of_split(split)),
        *public,
        *file_digests(list(public.values())),
    )


def digest_of_entry(content: Solution | Path) -> str:
    if isinstance(content, Path):
        return digest(content.name, file_digest(content, remember=False))
    files: dict[str, str | bytes] = {**content.written, **content.helpers, **content.files}
    about = repr(content.refusal), str(content.own_bytes), *content.folders
    return digest(*about, *files, *files.values())


def _of_split(split: Split) -> Iterator[str]:
    yield split.name
    for name, expected in split.expected.items():
        yield f"{name} {expected.needs} {expected.max_bytes} {digest_of(expected.ids)}"
    if split.arrays:
        yield digest_of(split.arrays.X_held_out)
        for training in filter(None, split.arrays.training.values()):
            yield from map(digest_of, (training.rows, training.labels))
