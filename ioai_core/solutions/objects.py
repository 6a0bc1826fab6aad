"""Makes a solution of functions, classes and estimators from a live notebook's cells."""

import io
import linecache
import marshal
from collections.abc import Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ioai_core.errors import UsageError
from ioai_core.solutions.imports import editable_roots, gather, imports_of
from ioai_core.solutions.solution import Solution
from ioai_core.worker.code import Code


def from_objects(objects: dict[str, Any], private: Sequence[Path]) -> Solution:
    """The objects are by hook name."""
    name = " + ".join(getattr(o, "__name__", type(o).__name__) for o in objects.values())
    pickled, modules, functions, fitted = _pickle(
        {hook: _unfitted(o) for hook, o in objects.items()}
    )
    cells = {code.co_filename: "".join(linecache.getlines(code.co_filename)) for code in functions}
    found = [(module, ("", 0)) for module in sorted(modules - {"__main__"})]
    for code in functions:
        lines = {line for _, _, line in code.co_lines()}
        inside = imports_of(cells[code.co_filename])
        found += [(module, (code.co_filename, n)) for module, n in inside if n in lines]
    helpers, imports = gather(found, editable_roots(), private)
    return Solution(
        name,
        Code(objects=pickled),
        imports,
        cells,
        helpers,
        own_bytes=len(pickled),
        fitted=next(iter(fitted), None),
    )


def _unfitted(thing: Any) -> Any:
    """An estimator that was fitted in the notebook may have seen the held-out labels."""
    if isinstance(thing, type) or not hasattr(thing, "get_params"):
        return thing
    from sklearn.base import clone

    try:
        return clone(thing)
    except Exception as error:
        raise UsageError(f"{type(thing).__name__} cannot be cloned: {error}") from None


def _is_fitted(thing: Any) -> bool:
    """By scikit-learn's convention, what fit has learnt has a name that ends in an underscore."""
    is_estimator = hasattr(type(thing), "fit") and hasattr(type(thing), "get_params")
    names = getattr(thing, "__dict__", ()) if is_estimator else ()
    return any(name.endswith("_") and not name.startswith("_") for name in names)


def _pickle(objects: dict[str, Any]) -> tuple[bytes, set[str], list[CodeType], list[str]]:
    """The pickle, the modules that it refers to, and the code and fitted models that it carries."""
    import cloudpickle

    modules: set[str] = set()
    functions: list[CodeType] = []
    fitted: list[str] = []

    class Noting(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, thing: Any) -> Any:
            if isinstance(thing, CodeType):
                functions.append(thing)
                return marshal.loads, (marshal.dumps(thing),)  # cloudpickle drops the file name.
            if _is_fitted(thing):
                fitted.append(type(thing).__name__)
            module = thing.__name__ if isinstance(thing, ModuleType) else None
            modules.add(str(module or getattr(thing, "__module__", None) or type(thing).__module__))
            return super().reducer_override(thing)

    buffer = io.BytesIO()
    try:
        Noting(buffer).dump(objects)
    except Exception as error:
        raise UsageError(
            f"The solution cannot be sent to a worker: {error}. "
            "It must not refer to an open file, a connection or a lock."
        ) from None
    return (
        buffer.getvalue(),
        {m for m in modules if not m.startswith("cloudpickle")},
        functions,
        fitted,
    )
