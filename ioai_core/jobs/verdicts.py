"""One verdict for each rule that a run reached, which says how far it can be trusted."""

from collections.abc import Sequence
from typing import Any

from ioai_core.types.attempt import Attempt, Measured, escapes_of, worst_of
from ioai_core.types.problem import Rules
from ioai_core.types.records import Verdict


def measurements_of(attempts: Sequence[Attempt], rules: Rules) -> dict[str, Any]:
    """As records have them."""
    measured = worst_of(attempt.measured for attempt in attempts)
    return {
        "n_features": measured.get("features"),
        "seconds": measured.get("time"),
        "verdicts": _verdicts(attempts, measured, rules),
    }


def _verdicts(attempts: Sequence[Attempt], measured: Measured, rules: Rules) -> list[Verdict]:
    escapes = escapes_of(attempts)
    unprotected = {name for each in attempts for name in each.unprotected}
    failure = attempts[-1].failure
    # A free model could make features of its own, from inputs that it smuggled through.
    ruled_model = rules.model is not None
    table: dict[str, tuple[int | float | str | None, str, bool]] = {
        "time": (rules.seconds, "s", True),
        "features": (rules.max_features, "", ruled_model),
        "labels": ("not given", "", ruled_model and "files" not in unprotected),
        "model": (str(rules.model), "", True),
        "memory": (rules.memory_mb, "MB", True),
        "threads": (rules.threads, "cores", not escapes),
        "libraries": (", ".join(rules.libraries or ()), "", False),
        "size": (rules.hand_in_mb, "MB", True),
        "pretrained": (None, "", not escapes),
        "gpu": (None, "", "files" not in unprotected),
        "parameters": (rules.max_parameters, "", False),
        "layers": (None, "", False),
        "units": (rules.max_units, "", False),
        "allow": (None, "", False),
    }
    broken = failure.rule if failure else None
    statements = rules.in_words() | {"allow": "added by --allow, beyond the rules"}
    if failure and broken and broken not in statements:  # A limit that guards the machine.
        statements[broken] = failure.headline.partition(": ")[2]
    verdicts = []
    for rule, statement in statements.items():
        if rule in measured or rule == broken:
            limit, unit, enforced = table.get(rule, (None, "", True))
            verdicts.append(
                Verdict(
                    rule=rule,
                    statement=statement,
                    ok=rule != broken,
                    limit=statement if limit is None else limit,
                    measured=measured.get(rule, "more"),
                    unit=unit,
                    enforced=enforced,
                )
            )
    if "time" in measured:
        missing = ", ".join(sorted(unprotected))
        verdicts.append(
            Verdict(
                rule="confinement",
                statement="no outside files, no network",
                ok=True,
                limit="files, network, signals",
                measured=f"protection missing: {missing}" if missing else "confined",
                enforced=not escapes,
            )
        )
    return verdicts
