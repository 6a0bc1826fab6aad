"""Holds a PyTorch network against the rules. It only checks: the solution is here too."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ioai_core.worker.slips import Slip

_WIDTHS = ("out_features", "out_channels", "hidden_size", "embedding_dim")
_CONTAINERS = ("Sequential", "ModuleList", "ModuleDict")


def check_network(network: Any, rules: Mapping[str, Any], measured: dict[str, int | str]) -> None:
    if not all(hasattr(network, name) for name in ("parameters", "modules")):
        fix = "Make it a subclass of torch.nn.Module."
        raise Slip(f"Its model is a {type(network).__name__}, whose layers cannot be seen.", fix)
    from torch import nn

    modules = list(_modules_in(network, set()))
    layers = list(filter(_is_layer, modules))
    weights = {each for module in modules for each in module.parameters(recurse=False)}
    if any(map(nn.parameter.is_lazy, weights)):
        fix = "Give each layer its number of inputs, or run the model once where it is defined."
        raise Slip("Its model has a lazy layer, whose size cannot be checked yet.", fix)
    counts = Counter(map(_kind, layers))
    parameters = sum(each.numel() for each in weights)
    units = max(map(_units, layers), default=0)
    spelt = ", ".join(f"{count} {kind}" for kind, count in counts.items()) or "no layers"
    measured |= {"parameters": parameters, "layers": spelt, "units": units}
    if parameters > rules.get("max_parameters", parameters):
        raise Slip(f"Its model has {parameters:,} parameters.", rule="parameters")
    for kind in (*counts, *rules["layers"]) if "layers" in rules else ():
        fewest, most = rules["layers"].get(kind, (0, 0))
        if counts[kind] < fewest or (most is not None and counts[kind] > most):
            raise Slip(f"Its model has {counts[kind]} {kind}.", rule="layers")
    if units > rules.get("max_units", units):
        raise Slip(f"Its model has a layer of {units:,} units.", rule="units")


def _modules_in(value: Any, seen: set[int]) -> Iterator[Any]:
    """Also those in a plain list or dictionary, which PyTorch does not register."""
    from torch import nn

    if id(value) in seen or not isinstance(value, nn.Module | list | tuple | dict):
        return
    seen.add(id(value))
    inside = value.values() if isinstance(value, dict) else value
    if isinstance(value, nn.Module):
        yield value
        inside = [*value.children(), *vars(value).values()]
    for each in inside:
        yield from _modules_in(each, seen)


def _is_layer(module: Any) -> bool:
    """What only holds other layers is none itself. Weights of its own make it one."""
    holds_others = len(list(_modules_in(module, set()))) > 1 or _kind(module) in _CONTAINERS
    return not holds_others or bool(list(module.parameters(recurse=False)))


def _kind(layer: Any) -> str:
    home, name = type(layer).__module__, type(layer).__name__
    if scripted := getattr(layer, "original_name", None):  # TorchScript has one class for all.
        home, name = layer._c.qualified_name.removeprefix("__torch__."), scripted
    return name if home.startswith("torch.nn.") else f"own {name}"


def _units(layer: Any) -> int:
    widths = [getattr(layer, name) for name in _WIDTHS if hasattr(layer, name)]
    if not widths and _kind(layer).startswith(("Linear", "Conv")):  # TorchScript drops them.
        widths = [len(layer.weight)]
    return max(widths, default=0)
