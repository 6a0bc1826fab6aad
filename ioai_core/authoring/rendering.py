"""Fills in the files of `ioai_templates`."""

import functools
import re
from pathlib import Path

import jinja2

from ioai_core.authoring.plan import literal


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


def write_rendered(path: Path, template: str, **values: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render(template, **values), encoding="utf-8")


def names_for(folder: Path) -> dict[str, object]:
    """What a plugin in this folder is called, as a problem and as a package."""
    name = re.sub(r"[^a-z0-9_]+", "-", folder.name.lower()).strip("-_") or "problem"
    return {"name": name, "package": f"ioai_{name.replace('-', '_')}"}


def comment(text: str) -> str:
    """Text as Python comments, whatever line ends it has."""
    return "\n".join(f"# {line}".rstrip() for line in text.replace("\0", "").strip().splitlines())


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ioai_templates", "."),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"literal": literal, "comment": comment}
    return environment
