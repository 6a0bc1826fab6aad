"""The libraries that are imported before the clock starts, and their thread pools."""

import contextlib
import functools
import importlib
import importlib.machinery
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import threadpoolctl

HUB_HOME = ".cache/huggingface"
"""Where Hugging Face's libraries look for models, in a worker's home."""

_ON_TORCH = {"sentence_transformers", "timm", "torchaudio", "torchvision", "transformers"}
_TRUSTED = {
    *("ioai_core", "cloudpickle", "joblib", "matplotlib", "PIL", "soundfile"),
    *("numpy", "pandas", "scipy", "sklearn", "skrub", "torch", *_ON_TORCH),
}
_NOT_IN_ALL = ("ioai_core.worker.", "matplotlib.pyplot", "PIL.Image")
_FIRST_USE = {
    "torch": ["torch._dynamo"],  # An optimiser loads it.
    "transformers": ["transformers.modeling_utils", "transformers.models.auto.modeling_auto"],
}
_KNOW_THE_HUB = (
    *("huggingface_hub.constants", "transformers.dynamic_module_utils"),
    *("transformers.utils", "transformers.utils.hub"),
)
# An indented import of PyTorch is an optional one, which few solutions reach.
_SLOW_IMPORT = re.compile(
    rb"(?:\s+(?!\w+ +torch))?(?:from|import) +(joblib|matplotlib|pandas|scipy|sklearn|skrub|torch)"
    rb"\b(?:(?:\.| +import +)([a-z]\w*))?"
)

_requested: set[str] = set()
_pools: list[threadpoolctl.ThreadpoolController] = []


def to_preload(modules: Iterable[str]) -> tuple[str, ...]:
    """The modules, and the trusted ones that they import in turn, as LightGBM does scikit-learn."""
    modules = list(modules)
    packages = {name.partition(".")[0] for name in modules}
    modules += ["torch"] * bool(packages & _ON_TORCH)
    others = packages - _TRUSTED - sys.stdlib_module_names
    return (*modules, *sorted(name for package in others for name in _slow_imports_of(package)))


@functools.cache
def _slow_imports_of(package: str) -> set[str]:
    """From its source, since importing it here would run its code unconfined."""
    spec = importlib.machinery.PathFinder.find_spec(package)
    if spec is None or spec.origin is None:
        return set()
    origin = Path(spec.origin)
    found = set()
    for file in origin.parent.rglob("*.py") if spec.submodule_search_locations else [origin]:
        if not {"tests", "testing"} & set(file.relative_to(origin.parent).parts):
            with contextlib.suppress(OSError):
                lines = file.read_bytes().splitlines()
                found |= {match.groups(b"") for match in map(_SLOW_IMPORT.match, lines) if match}
    return {b".".join(filter(None, parts)).decode() for parts in found}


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
        with contextlib.suppress(Exception):  # The solution's own import will report it.
            public = getattr(importlib.import_module(package), "__all__", ())
            for later in _FIRST_USE.get(package, ()):
                importlib.import_module(later)
            if module.startswith(_NOT_IN_ALL):
                importlib.import_module(module)
            elif package != "ioai_core" and part in public:
                getattr(sys.modules[package], part, None)  # These packages import on access.
        _pools.clear()
    if not _pools:
        _finish_lazy_imports()
        _pools.append(threadpoolctl.ThreadpoolController())


def _finish_lazy_imports() -> None:
    """scikit-learn imports and searches more at first sight of data, which each job would redo."""
    is_pandas_hidden = sys.modules.get("pandas", True) is None  # As while the server starts.
    if "sklearn" in sys.modules and not is_pandas_hidden:
        import numpy as np
        from sklearn.preprocessing import FunctionTransformer

        samples = [np.zeros((1, 2))]
        if pd := sys.modules.get("pandas"):
            samples.append(pd.DataFrame({"a": [0.0], "b": [0]}))
        for sample in samples:
            FunctionTransformer(validate=True).fit_transform(sample)


def cap_threads(count: int) -> None:
    """Sizes the pools that are loaded, and those that the solution will load."""
    for name in (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
        "RAYON_NUM_THREADS",
    ):
        os.environ[name] = str(count)
    _pools[0].limit(limits=count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


def move_model_hub(home: Path) -> None:
    """These libraries read their variable on import, which was before the job had a folder."""
    old, new = os.environ["HF_HOME"], str(home / HUB_HOME)
    os.environ["HF_HOME"] = new
    for names in (vars(sys.modules[module]) for module in _KNOW_THE_HUB if module in sys.modules):
        paths = {n: v for n, v in names.items() if isinstance(v, str) and v.startswith(old)}
        names |= {name: path.replace(old, new) for name, path in paths.items()}
