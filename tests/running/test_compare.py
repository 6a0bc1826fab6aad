import pytest
from support import LEAST_SQUARES, ZEROS, cli_json, write_files, write_plugin

import ioai_core


@pytest.mark.slow
def test_alpaca_gives_the_write_ups_table():
    rows = ioai_core.compare("alpaca").rows
    ranked, apart = [row for row in rows if row.rank], [row for row in rows if not row.rank]
    assert len(ranked) == 9 and all(row.score for row in ranked)
    published = [row.published.score for row in ranked]
    assert published == sorted(published)
    assert [(row.solution, row.status, row.score) for row in apart] == [
        ("degree3", "violation", None),
        ("boosting", "violation", None),
    ]
    assert ranked[1].score < apart[0].analysis_score < ranked[2].score
    assert ranked[5].score < apart[1].analysis_score < ranked[6].score
    assert {row.solution: row.n_features for row in ranked}["mean"] == 1


def test_segment_is_ranked_on_the_same_folds_as_a_run(segment_data):
    record = ioai_core.compare("segment", data=segment_data)
    assert (record.rows[0].solution, record.rows[-1].solution) == ("reference", "standardised")
    assert record.rows[0].fold_scores == ioai_core.run("segment", data=segment_data).fold_scores
    assert sum(map(sum, record.confusion.counts)) == 800


@pytest.mark.slow
def test_ties_noise_failures_and_a_breaker_past_the_budget(tmp_path):
    write_plugin(tmp_path / "toy", 'libraries=["numpy"]')
    files = {
        "twin.py": LEAST_SQUARES,
        "near.py": LEAST_SQUARES.replace(
            "@ self.weights", "@ self.weights + 0.05 * (-1) ** X.index.to_numpy()"
        ),
        "zero.py": ZEROS,
        "crash.py": "1 / 0",
        "slow.py": "import psutil\nwhile True: pass",
    }
    write_files(".", files)
    record = cli_json("compare", "toy", "reference", *files, "--time-limit", 0.5)
    rows = {row["solution"]: row for row in record["rows"]}
    assert rows["twin.py"]["rank"] == rows["reference"]["rank"] and rows["zero.py"]["rank"] == 4
    assert all(row["gap"]["within_noise"] for row in record["rows"][1:3])
    assert not rows["zero.py"]["gap"]["within_noise"]
    assert rows["zero.py"]["gap"]["size"] == pytest.approx(
        rows["zero.py"]["score"] - record["rows"][0]["score"]
    )
    assert (rows["crash.py"]["status"], rows["slow.py"]["status"]) == ("error", "violation")
    assert rows["slow.py"]["analysis_score"] is None
