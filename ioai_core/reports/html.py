"""Records as HTML: a whole page that works offline, or a fragment for Jupyter."""

import functools

import jinja2
from markupsafe import Markup

from ioai_core.reports import words
from ioai_core.storage import write_whole
from ioai_core.types.base import Record
from ioai_core.types.charts import Chart
from ioai_core.types.findings import ExploreRecord
from ioai_core.types.rankings import CompareRecord, GradeRecord


def fragment(record: Record) -> str:
    return render(_kind(record), record=record)


def write_page(record: CompareRecord | ExploreRecord | GradeRecord) -> None:
    """Writes the record's page, and the record beside it."""
    write_whole(record.page.with_suffix(".json"), record.model_dump_json(indent=2))
    write_whole(record.page, page(f"{_kind(record)} {record.problem}", fragment(record)))


def page(title: str, body: str) -> str:
    return render("page", title=title, body=Markup(body))


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)


def _kind(record: Record) -> str:
    return type(record).__name__.removesuffix("Record").lower()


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
    environment.globals |= {"words": words, "svg": _svg}
    return environment
