"""The pretrained models that a job may open: the problem's, and those that --allow adds."""

import functools
import importlib.util
import json
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePath

from ioai_core.errors import MachineError, UsageError
from ioai_core.sandbox.libraries import HUB_HOME
from ioai_core.solutions.solution import Solution
from ioai_core.storage import cache_folder, cached_folder, digest, link_or_copy, slug
from ioai_core.types.split import Files, each_file

TORCH_HOME = ".cache/torch/hub/checkpoints"

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_USE_THE_HUB = {"huggingface_hub", "sentence_transformers", "timm", "transformers", "diffusers"}
_FOR_OTHER_RUNTIMES = re.compile(r"(^|/)(onnx|openvino|coreml)/|\.(onnx|h5|msgpack|ot|tflite)$")
_PICKLED_WEIGHTS = re.compile(r"pytorch_model.*\.bin")
_WEIGHTS = (".safetensors", ".bin")
_NAMES = "names.json"


def is_hub_name(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name))


def has_hub() -> bool:
    return importlib.util.find_spec("huggingface_hub") is not None


def models_for(solution: Solution, names: Sequence[str]) -> Files:
    """Under the paths that they have in a worker's home. None is fetched if none could be used."""
    is_named = any(name.rpartition("/")[2] in solution.all_code for name in names)
    if not (names and (is_named or solution.packages & _USE_THE_HUB) and has_hub()):
        return {}
    return {
        f"{HUB_HOME}/hub/models--{spelling.replace('/', '--')}": folder / "model"
        for folder in map(fetched, names)
        for spelling in json.loads((folder / _NAMES).read_bytes())
    }


def fetched(name: str) -> Path:
    """A folder of our own, so that nothing near the user's token is ever granted."""
    slot = f"models/{slug(name)}-{digest(name)[:8]}"
    return cached_folder(slot, "main", functools.partial(_fetch, name))


def _fetch(name: str, folder: Path) -> None:
    import huggingface_hub as hub

    try:
        about = hub.model_info(name, timeout=30)
        files = _needed([each.rfilename for each in about.siblings or ()])
        full_name, snapshot = about.id, Path(hub.snapshot_download(name, allow_patterns=files))
    except Exception as error:  # Offline, the user's own cache may have it.
        full_name, snapshot = name, _already_here(name, error)
    for inner, path in each_file({".": snapshot}).items():
        (target := folder / "model/snapshots" / snapshot.name / inner).parent.mkdir(
            parents=True, exist_ok=True
        )
        link_or_copy(path.resolve(), target)
    (folder / "model/refs").mkdir()
    (folder / "model/refs/main").write_text(snapshot.name)
    # Older models are also known without their owner's name.
    (folder / _NAMES).write_text(json.dumps([name, full_name, full_name.rpartition("/")[2]]))


def _needed(files: list[str]) -> list[str]:
    """A model often has its weights in five forms."""
    kept = [name for name in files if not _FOR_OTHER_RUNTIMES.search(name)]
    if any(name.endswith(".safetensors") for name in kept):
        return [name for name in kept if not _PICKLED_WEIGHTS.search(name)]
    return kept if any(name.endswith(_WEIGHTS) for name in kept) else files


def _already_here(name: str, error: Exception) -> Path:
    from huggingface_hub import constants

    home = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    if (home / "refs/main").is_file():
        snapshot = home / "snapshots" / (home / "refs/main").read_text().strip()
        if any(path.suffix in _WEIGHTS for path in snapshot.rglob("*")):
            return snapshot
    reason = str(error).strip().partition("\n")[0][:150] or type(error).__name__
    raise MachineError(
        f"{name} is no folder, and cannot be fetched from Hugging Face ({reason}). "
        "Give a model's full name, such as sentence-transformers/all-MiniLM-L6-v2."
    ) from None


def sort_allowed(
    allowed: Sequence[str | Path], private: Collection[Path]
) -> tuple[list[str], dict[str, str]]:
    """What --allow names: models on the hub, and paths by their places in the working folder."""
    names, paths, secrets = [], dict[str, str](), [*private, cache_folder(), *_tokens()]
    for given in allowed:
        if not (path := Path(given).expanduser()).exists():
            if isinstance(given, Path) or not is_hub_name(given):
                raise UsageError(f"--allow: there is no file or folder {given}.")
            names.append(given)
            continue
        # A snapshot of Hugging Face's is all links.
        links = filter(Path.is_symlink, path.rglob("*"))
        for real in (each.resolve() for each in (path, *links)):
            for secret in map(Path.resolve, secrets):
                if real.is_relative_to(secret) or secret.is_relative_to(real):
                    raise UsageError(
                        f"--allow {given} would show {secret} to the solution. Move what it needs "
                        "to a folder of its own."
                    )
            paths.setdefault(_place_of(path) if real == path.resolve() else str(real), str(real))
    return names, paths


def _place_of(path: PurePath) -> str:
    return path.name if path.anchor or ".." in path.parts else path.as_posix()


def _tokens() -> list[Path]:
    cache = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    home = Path(os.environ.get("HF_HOME", f"{cache}/huggingface")).expanduser()
    return [
        home / "token",
        home / "stored_tokens",
        Path(os.environ.get("HF_TOKEN_PATH", home / "token")),
    ]
