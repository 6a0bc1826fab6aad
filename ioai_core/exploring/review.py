"""A stored run, looked at closely: its mistakes, its plots, and how it stands to earlier runs."""

import base64
from pathlib import Path

from ioai_core.errors import UsageError
from ioai_core.exploring.mistakes import mistakes_in
from ioai_core.referee.contest import Contest
from ioai_core.referee.ranking import Resampled
from ioai_core.referee.referee import Referee
from ioai_core.running.history import merit_of, with_a_score
from ioai_core.running.stored_runs import comparison_key, runs_in, score_again
from ioai_core.types.findings import Example
from ioai_core.types.rankings import ReviewRecord
from ioai_core.types.records import RunRecord
from ioai_core.units import MB

MAX_PLOTS, MAX_PLOT_BYTES = 20, 2 * MB
_PLOT_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".svg": "svg+xml"}


def review_of(run: RunRecord) -> ReviewRecord:
    mistakes = earlier = gap = None
    if run.score is not None:
        if run.plugin is None:
            raise UsageError(f"{run.folder.name} has no stored predictions. Run it again.")
        if Path(run.plugin).is_absolute() and not Path(run.plugin).exists():
            raise UsageError(f"{run.folder.name} ran on {run.plugin}, which is no longer there.")
        data = run.data.folder if run.data.folder.is_dir() else None  # A cache may be cleared.
        referee = Referee(Contest(run.plugin, data), run.seed)
        score, scorer = score_again(referee, run), referee.contest.main.scorer
        if scorer.name != run.metric:
            raise UsageError(
                f"{run.folder.name} was scored by {run.metric}, and the problem now has "
                f"{scorer.name}. Run it again."
            )
        mistakes = mistakes_in(referee, score)
        rivals = [
            each
            for each in with_a_score(runs_in(run.folder.parent)[0])
            if comparison_key(each) == comparison_key(run) and each.started < run.started
        ]
        if earlier := max(rivals, key=merit_of, default=None):
            ours, theirs = (
                Resampled(scorer, s.marks) for s in (score, score_again(referee, earlier))
            )
            gap = ours.gap_to(theirs) or theirs.gap_to(ours)
    return ReviewRecord(
        problem=run.problem,
        data=run.data,
        run=run,
        mistakes=mistakes,
        best_earlier=earlier,
        gap=gap,
        pictures=_plots(run.folder / "files"),
        page=run.folder / "review.html",
    )


def _plots(folder: Path) -> list[Example]:
    """A browser runs no script in an SVG that is shown as an image."""
    paths = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() in _PLOT_TYPES)
    return [
        Example(
            label=path.name,
            picture=f"data:image/{_PLOT_TYPES[path.suffix.lower()]};base64,"
            + base64.b64encode(path.read_bytes()).decode(),
        )
        for path in [p for p in paths if p.is_file() and p.stat().st_size < MAX_PLOT_BYTES][
            :MAX_PLOTS
        ]
    ]
