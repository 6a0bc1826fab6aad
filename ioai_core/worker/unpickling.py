"""Converts a data pickle to .npy files, allowing only what arrays and tables are made of."""

import datetime
import decimal
import json
import pickle
import re
import warnings
import zoneinfo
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
    "builtins": "slice range complex bytearray bytes set frozenset object dict list",
    "collections": "OrderedDict defaultdict",
    "copyreg": "_reconstructor",  # Protocols 0 and 1 make every object with it.
    "_codecs": "encode",  # Protocol 2 spells bytes with it.
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "pytz": "_p _UTC FixedOffset",
    "zoneinfo": "ZoneInfo ZoneInfo._unpickle",
    "numpy": "ndarray dtype matrix",
    "numpy._core.multiarray": "_reconstruct scalar",
    "numpy._core.numeric": "_frombuffer",
    "pyarrow.lib": "_restore_array chunked_array py_buffer type_for_alias timestamp duration list_",
}
# pandas moves these from module to module. Its classes are allowed by their kind.
_PANDAS_NAMES = re.compile(
    r"NA|NaT|_nat_unpickle|_unpickle_(block|timestamp|period)|_timedelta_unpickle|_new_\w*Index"
    r"|__pyx_unpickle_\w+|(Single)?BlockManager|BlockPlacement|Timestamp|Timedelta|Interval|Period"
)
_PANDAS_MODULES = re.compile(r"pandas(\.arrays|\.(core|_libs)(\.\w+)+)?")
_OLD_NAMES = {"numpy.core.": "numpy._core.", "__builtin__": "builtins", "copy_reg": "copyreg"}


class _Refused(Exception):
    pass


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        for old, new in _OLD_NAMES.items():
            module = module.replace(old, new)
        if module == "pandas.core.indexes.numeric":
            module, name = "pandas", "Index"
        if (module, name) == ("builtins", "getattr"):
            return _time_zone_maker
        if name in _NAMES.get(module, "").split():
            return super().find_class(module, name)
        if _PANDAS_MODULES.fullmatch(module) and name.isidentifier():
            found = super().find_class(module, name)
            if _PANDAS_NAMES.fullmatch(name) or _holds_data(found):
                return found
        raise _is_code(f"{module}.{name}")


def _is_code(name: str) -> _Refused:
    return _Refused(f"asks for {name}, which is code and not data. It was not run.")


def _time_zone_maker(owner: object, name: str) -> Any:
    """Old protocols fetch this one method with getattr, which could fetch anything."""
    if (owner, name) != (zoneinfo.ZoneInfo, "_unpickle"):
        raise _is_code("builtins.getattr")
    return getattr(owner, name)


def _holds_data(kind: object) -> bool:
    import pandas as pd
    from pandas.api.extensions import ExtensionArray, ExtensionDtype

    kinds = pd.DataFrame, pd.Series, pd.Index, ExtensionArray, ExtensionDtype, pd.offsets.BaseOffset
    return isinstance(kind, type) and issubclass(kind, kinds)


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
        except ModuleNotFoundError as error:
            index = f"was saved with {error.name}, which is not installed here."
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
            array = np.array(_plain_cells(array).tolist())
    except ValueError:
        raise _Refused(f"has rows of different shapes under {'/'.join(keys)}.") from None
    if array.ndim and array.size and not array.dtype.hasobject:
        yield "/".join(keys), np.ascontiguousarray(array)


def _plain_cells(cells: Array) -> Array:
    """A nullable column's gaps become NaN. Dates among other columns become text."""
    import pandas as pd

    as_text = datetime.date, datetime.time, datetime.timedelta, pd.Period, pd.Interval

    def plain(cell: Any) -> Any:
        if cell is None or cell is pd.NA or cell is pd.NaT:
            return np.nan
        if isinstance(cell, as_text):
            return str(cell)
        return float(cell) if isinstance(cell, decimal.Decimal) else cell

    return np.asarray(np.frompyfunc(plain, 1, 1)(cells))
