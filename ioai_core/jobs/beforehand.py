"""The rules that are settled before any of a solution's code runs."""

import math
import sys

from ioai_core.jobs.explain import Explainer
from ioai_core.jobs.job import Terms
from ioai_core.solutions.solution import Solution
from ioai_core.types.attempt import Measured
from ioai_core.types.records import Failure
from ioai_core.units import MB


def check_beforehand(solution: Solution, terms: Terms) -> tuple[Measured, Failure | None]:
    rules, explain = terms.rules, Explainer(solution, terms.rules)
    measured: Measured = {"gpu": "none given", "pretrained": "no other on offer"}
    if terms.allowed:
        measured |= {"allow": ", ".join(terms.allowed), "pretrained": "see --allow"}
    if rules.hand_in_mb:
        measured["size"] = size = math.ceil(100 * solution.size / MB) / 100
        if solution.size > rules.hand_in_mb * MB:
            return measured, explain.broken("size", f"Its files come to {size:g} MB.", "import")
    if rules.libraries is not None:
        used = {name.partition(".")[0]: place for name, place in solution.imports.items()}
        used = {n: p for n, p in used.items() if n not in {*sys.stdlib_module_names, "ioai_core"}}
        measured["libraries"] = ", ".join(sorted(used)) or "none"
        for name in sorted(used.keys() - set(rules.libraries)):
            detail = f"It imports {name}."
            return measured, explain.broken("libraries", detail, "import", [used[name]])
    return measured, None
