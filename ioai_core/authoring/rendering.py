"""Fills in the files of `ioai_templates`."""

import functools

import jinja2

from ioai_core.authoring.plan import literal


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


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
