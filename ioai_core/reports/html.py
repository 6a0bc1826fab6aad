"""Records as HTML: a whole page that works offline, or a fragment for Jupyter."""

import functools
import os
import urllib.parse
from pathlib import Path

import jinja2
from markupsafe import Markup

from ioai_core.reports import grades, words
from ioai_core.storage import write_whole
from ioai_core.types.base import Record
from ioai_core.types.charts import Chart
from ioai_core.types.findings import ExploreRecord
from ioai_core.types.rankings import CompareRecord, GradeRecord, ReviewRecord, RoundRecord


def fragment(record: Record, in_notebook: bool = True) -> str:
    """A notebook is the coach's own, and a page may be passed on."""
    return render(_kind(record), record=record, in_notebook=in_notebook)


def write_page(
    record: CompareRecord | ExploreRecord | GradeRecord | ReviewRecord | RoundRecord, title: str
) -> None:
    """Writes the record's page, and the record beside it."""
    write_whole(record.page.with_suffix(".json"), record.model_dump_json(indent=2))
    write_whole(record.page, page(title, fragment(record, in_notebook=False)))


def page(title: str, body: str) -> str:
    return render("page", title=title, body=Markup(body))


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)


def _kind(record: Record) -> str:
    return type(record).__name__.removesuffix("Record").lower()


def _link(target: Path, page: Path) -> str:
    return urllib.parse.quote(Path(os.path.relpath(target, page.parent)).as_posix())


def _svg(chart: Chart) -> Markup:
    from ioai_core.reports.charts import svg

    return svg(chart)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ioai_core.reports", "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"words": words, "grades": grades, "svg": _svg, "link": _link}
    return environment
