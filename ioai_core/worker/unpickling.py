"""Converts a data pickle to .npy files, allowing only what arrays and tables are made of."""

import json
import pickle
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ioai_core.types.dataset import Array

INDEX = "index.json"
"""Holds the arrays' names, or else a sentence that says what was wrong."""
MAX_DEPTH = 20

_NAMES = {
    "builtins": "slice range complex bytearray set frozenset",
    "collections": "OrderedDict",
    "_codecs": "encode",  # Protocol 2 spells bytes with it.
    "numpy": "ndarray dtype",
    "numpy._core.multiarray": "_reconstruct scalar",
    "numpy._core.numeric": "_frombuffer",
    "pandas": "DataFrame Series Index RangeIndex MultiIndex Categorical CategoricalDtype NA"
    " StringDtype Int64Dtype Float64Dtype Float32Dtype",
    "pandas.arrays": "StringArray NumpyExtensionArray IntegerArray FloatingArray",
    "pandas._libs.arrays": "__pyx_unpickle_NDArrayBacked",
    "pandas._libs.internals": "_unpickle_block BlockPlacement",
    "pandas._libs.missing": "NA",
    "pandas.core.arrays.categorical": "Categorical",
    "pandas.core.arrays.floating": "FloatingArray Float64Dtype Float32Dtype",
    "pandas.core.arrays.integer": "IntegerArray Int64Dtype",
    "pandas.core.arrays.string_": "StringArray StringDtype",
    "pandas.core.dtypes.dtypes": "CategoricalDtype",
    "pandas.core.frame": "DataFrame",
    "pandas.core.indexes.base": "Index _new_Index",
    "pandas.core.indexes.multi": "MultiIndex",
    "pandas.core.indexes.range": "RangeIndex",
    "pandas.core.internals.managers": "BlockManager SingleBlockManager",
    "pandas.core.series": "Series",
}


class _Refused(Exception):
    pass


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Older releases had these under other names.
        module = module.replace("numpy.core.", "numpy._core.").replace("__builtin__", "builtins")
        if module == "pandas.core.indexes.numeric":
            module, name = "pandas", "Index"
        if name not in _NAMES.get(module, "").split():
            raise _Refused(f"asks for {module}.{name}, which is code and not data. It was not run.")
        return super().find_class(module, name)


@dataclass
class Conversion:
    path: Path

    def prepare(self) -> None:
        self._file = self.path.open("rb")

    def run(self, enter_stage: Callable[[str], None]) -> None:
        warnings.simplefilter("ignore")
        names: list[str] = []
        index: object = names
        try:
            for name, array in _arrays(_Unpickler(self._file, encoding="latin1").load(), ()):
                np.save(f"{len(names)}.npy", array, allow_pickle=False)
                names.append(name)
        except _Refused as error:
            index = str(error)
        except Exception as error:
            index = f"is cut off, or is not a pickle of arrays ({str(error)[:100]})."
        Path(INDEX).write_text(json.dumps(index), encoding="utf-8")


def _arrays(value: object, keys: tuple[str, ...]) -> Iterator[tuple[str, Array]]:
    if len(keys) > MAX_DEPTH:
        raise _Refused(f"nests more than {MAX_DEPTH} dictionaries.")
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _arrays(inner, (*keys, str(key)))
        return
    try:
        array = np.asarray(value)
        if array.dtype.hasobject:  # Such as a Series with an image in each cell.
            array = np.array(array.tolist())
    except ValueError:
        raise _Refused(f"has rows of different shapes under {'/'.join(keys)}.") from None
    if array.ndim and array.size and not array.dtype.hasobject:
        yield "/".join(keys), np.ascontiguousarray(array)
