"""One verdict for each rule that a run reached, which says how far it can be trusted."""

from ioai_core.referee.attempt import Attempt
from ioai_core.types.problem import Rules
from ioai_core.types.records import Verdict


def verdicts_of(attempt: Attempt, rules: Rules) -> list[Verdict]:
    # A free model could make features of its own, from inputs that it smuggled through.
    ruled_model = rules.model is not None
    table: dict[str, tuple[int | float | str | None, str, bool]] = {
        "time": (rules.seconds, "s", True),
        "features": (rules.max_features, "", ruled_model),
        "labels": ("not given", "", ruled_model and "files" not in attempt.unprotected),
        "model": (str(rules.model), "", True),
        "memory": (rules.memory_mb, "MB", True),
        "threads": (rules.threads, "cores", not attempt.escapes),
        "libraries": (", ".join(rules.libraries or ()), "", False),
    }
    broken = attempt.failure.rule if attempt.failure else None
    statements = rules.in_words()
    if attempt.failure and broken and broken not in statements:  # A limit that guards the machine.
        statements[broken] = attempt.failure.headline.partition(": ")[2]
    verdicts = []
    for rule, statement in statements.items():
        if rule in attempt.measured or rule == broken:
            limit, unit, enforced = table.get(rule, (None, "", True))
            verdicts.append(
                Verdict(
                    rule=rule,
                    statement=statement,
                    ok=rule != broken,
                    limit=statement if limit is None else limit,
                    measured=attempt.measured.get(rule, "more"),
                    unit=unit,
                    enforced=enforced,
                )
            )
    if "time" in attempt.measured:
        missing = ", ".join(sorted(attempt.unprotected))
        verdicts.append(
            Verdict(
                rule="confinement",
                statement="no outside files, no network",
                ok=True,
                limit="files, network, signals",
                measured=f"protection missing: {missing}" if missing else "confined",
                enforced=not attempt.escapes,
            )
        )
    return verdicts
