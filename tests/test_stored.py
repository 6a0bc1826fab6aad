"""What a release stored opens, whole. `stored/` has a folder for each, as that release wrote it."""

import json
import zipfile
from pathlib import Path

import pytest

import ioai_core
from ioai_core.referee.store import Store
from ioai_core.types.findings import ExploreRecord
from ioai_core.types.rankings import CompareRecord, GradeRecord
from ioai_core.types.records import CheckRecord, VerifyRecord

STORED = Path(__file__).parent / "stored"
MODELS = {
    "run": ioai_core.RunRecord,
    "leaderboard": GradeRecord,
    "compare": CompareRecord,
    "explore": ExploreRecord,
    "verify": VerifyRecord,
    "check": CheckRecord,
}


def each(pattern):
    paths = sorted(STORED.glob(f"*/{pattern}"))
    assert paths
    names = [path.relative_to(STORED).as_posix() for path in paths]
    return pytest.mark.parametrize("path", paths, ids=names)


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def unpack(path):
    with zipfile.ZipFile(path) as archive:
        archive.extractall()
        return Path(archive.namelist()[0].split("/")[0])


def assert_holds(opened, stored):
    """A later release may add fields, and loses none."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(opened[key], value)
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair)
    else:
        assert opened == stored or Path(opened) == Path(stored)


@each("records/*.json")
def test_a_record_opens_and_displays(path):
    record = MODELS[path.stem.split("-")[0]].model_validate_json(path.read_bytes())
    assert_holds(record.model_dump(mode="json"), read(path))
    assert record.problem in record._repr_html_()


@each("plugins/*.zip")
def test_a_generated_plugin_gives_the_scores_that_it_gave(path):
    then, plugin = read(path.parents[1] / "scores.json")[path.stem], unpack(path)
    record = ioai_core.run(plugin)
    assert record.fold_scores == pytest.approx(then["fold_scores"], rel=0.01)
    assert record.submission.read_text().splitlines()[0] == then["header"]
    for answers in plugin.glob("private/*"):
        hidden = ioai_core.verify(plugin, record.submission, answers=answers).score
        assert hidden == pytest.approx(then["hidden"], rel=0.01)


@pytest.mark.slow
@each("plugins/*.zip")
def test_a_generated_plugin_passes_its_checks(path):
    assert ioai_core.check(unpack(path)).passed


@each("handout.zip")
@pytest.mark.parametrize("solution", [None, "starter.ipynb"])
def test_a_handout_runs_with_both_its_starters(path, solution, monkeypatch):
    monkeypatch.chdir(unpack(path))
    then = read(path.with_name("scores.json"))["handout"]["fold_scores"]
    assert ioai_core.run(".", solution=solution).fold_scores == pytest.approx(then)


@each("graded-class.zip")
def test_stored_grades_open_and_the_class_gets_the_same_leaderboard(path):
    unpack(path)
    before = {file: file.read_bytes() for file in Path("runs/stored-grades").iterdir()}
    for file in Path("runs/stored-grades").glob("*.json"):
        result, predictions = Store(file.parent, []).read(file.stem)
        assert_holds(result.model_dump(mode="json"), read(file))
        assert [len(each) for each in predictions] == ([] if result.error else [30])
    plugin = unpack(path.parent / "plugins/columns.zip")
    rows = ioai_core.grade(plugin, "class", trust_solutions=True).rows
    then = read(path.parent / "records/leaderboard.json")["rows"]
    for row, old in zip(rows, then, strict=True):
        assert (row.solution, row.status, row.rank) == (old["solution"], old["status"], old["rank"])
        assert row.score == pytest.approx(old["score"])
    assert all(file.read_bytes() == content for file, content in before.items())
