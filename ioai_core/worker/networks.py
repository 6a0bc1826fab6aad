"""Holds a PyTorch network against the rules. It only checks: the solution is here too."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ioai_core.worker.slips import Slip

_WIDTHS = ("out_features", "out_channels", "hidden_size", "embedding_dim")


def check_network(network: Any, rules: Mapping[str, Any], measured: dict[str, int | str]) -> None:
    if not all(hasattr(network, name) for name in ("parameters", "modules")):
        fix = "Make it a subclass of torch.nn.Module."
        raise Slip(f"Its model is a {type(network).__name__}, whose layers cannot be seen.", fix)
    layers = list(dict.fromkeys(_layers_of(network)))
    counts = Counter(map(_kind, layers))
    parameters = sum(each.numel() for each in network.parameters())
    units = max((getattr(layer, name, 0) for layer in layers for name in _WIDTHS), default=0)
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


def _layers_of(module: Any) -> Iterator[Any]:
    """What only holds other layers is none itself. Weights of its own make it one."""
    from torch import nn

    is_container = isinstance(module, nn.Sequential | nn.ModuleList | nn.ModuleDict)
    children = list(module.children())
    if not is_container and (not children or list(module.parameters(recurse=False))):
        yield module
    for child in children:
        yield from _layers_of(child)


def _kind(layer: Any) -> str:
    kind = type(layer)
    return kind.__name__ if kind.__module__.startswith("torch.nn.") else f"own {kind.__name__}"
