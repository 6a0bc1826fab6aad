"""ioai-run's own metrics, templates, findings and checks. They come as any extension's would."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

ByName: TypeAlias = Mapping[str, Callable[..., Any]]


def ioai_metrics() -> ByName:
    from ioai_core.scorers import METRICS

    return METRICS


def ioai_templates() -> ByName:
    from ioai_core.authoring.templates import TEMPLATES

    return TEMPLATES


def ioai_findings() -> ByName:
    from ioai_core.exploring.explore import SEARCHES

    return SEARCHES


def ioai_checks() -> ByName:
    from ioai_core.contract.checks import CHECKS

    return CHECKS
