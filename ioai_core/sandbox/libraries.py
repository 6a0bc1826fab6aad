"""The libraries that are imported before the clock starts, and their thread pools."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterable

import threadpoolctl

_TRUSTED = {"ioai_core", "cloudpickle", "joblib", "numpy", "pandas", "scipy", "sklearn", "skrub"}
_requested: set[str] = set()
_pools: list[threadpoolctl.ThreadpoolController] = []


def preload(modules: Iterable[str]) -> None:
    """Imports the public parts of trusted libraries. A solution imports the rest in its own time.

    This runs unconfined on names that a solution chose, so it never imports a test or a script.
    """
    for module in modules:
        package, _, rest = module.partition(".")
        if package not in _TRUSTED or module in _requested:
            continue
        _requested.add(module)
        part = rest.partition(".")[0]
        with contextlib.suppress(ImportError):  # The solution's own import will report it.
            public = getattr(importlib.import_module(package), "__all__", ())
            if module.startswith("ioai_core.worker."):
                importlib.import_module(module)
            elif package != "ioai_core" and part in public:
                getattr(sys.modules[package], part, None)  # These packages import on access.
        _pools.clear()
    if not _pools:
        _finish_lazy_imports()
        _pools.append(threadpoolctl.ThreadpoolController())


def _finish_lazy_imports() -> None:
    """scikit-learn imports more when it first sees a table, which each job would pay for anew."""
    if "sklearn" in sys.modules and sys.modules.get("pandas"):
        import pandas as pd
        from sklearn.preprocessing import FunctionTransformer

        FunctionTransformer(validate=True).fit_transform(pd.DataFrame({"a": [0.0], "b": [0]}))


def cap_threads(count: int) -> None:
    """Sizes the pools that are loaded, and those that the solution will load."""
    for name in (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ):
        os.environ[name] = str(count)
    _pools[0].limit(limits=count)
