"""What the pydantic models share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    # Most commands use a few of the models, so each is built when it is first needed.
    model_config = ConfigDict(
        protected_namespaces=(), frozen=True, extra="forbid", defer_build=True
    )


class Record(Frozen):
    """The result of a command. `format` changes when a stored record would need migrating."""

    format: Literal[1] = 1

    def _repr_html_(self) -> str:
        from ioai_core.reports.html import fragment

        return fragment(self)
