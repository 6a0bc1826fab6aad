"""Tables in files that are not CSV. Each is read by its library, and then as its CSV would be."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from ioai_core.errors import DataError
from ioai_core.files.finding import TYPED_SUFFIXES


def is_typed(path: Path) -> bool:
    return path.suffix.lower() in TYPED_SUFFIXES


def as_csv(path: Path) -> bytes:
    """A sheet may have titles above its header, which the CSV reader knows how to find."""
    has_names = path.suffix.lower() != ".xlsx"
    return str(
        read_typed(path, None).to_csv(index=False, header=has_names, lineterminator="\n")
    ).encode()


def read_typed(path: Path, header_row: int | None) -> pd.DataFrame:
    try:
        match path.suffix.lower():
            case ".parquet":
                frame = pd.read_parquet(path)
                return frame.reset_index(drop=not any(frame.index.names))
            case ".xlsx":
                return _only_sheet(path, header_row)
            case ".npz":
                return _from_arrays(path)
        return _from_json(path)
    except DataError:
        raise
    except Exception as error:  # Each library has errors of its own.
        reason = str(error).partition("\n")[0][:100]
        raise DataError(f"{path.name} is cut off, or does not hold a table: {reason}") from None


def write_typed(frame: pd.DataFrame, path: Path) -> None:
    match path.suffix.lower():
        case ".parquet":
            frame.to_parquet(path, index=False)
        case ".xlsx":
            frame.to_excel(path, index=False)
        case ".npz":
            np.savez(path, **_to_arrays(frame))  # type: ignore[arg-type]
        case suffix:
            frame.to_json(path, orient="records", lines=suffix == ".jsonl", double_precision=15)


def _only_sheet(path: Path, header_row: int | None) -> pd.DataFrame:
    options = {"header": header_row, "dtype": object, "keep_default_na": False}
    sheets = {n: s for n, s in pd.read_excel(path, sheet_name=None, **options).items() if s.size}
    if len(sheets) != 1:
        raise DataError(f"{path.name} has {len(sheets)} sheets with cells in them, and needs one.")
    return next(iter(sheets.values()))


def _from_json(path: Path) -> pd.DataFrame:
    """Not through pandas' reader, which makes dates of numbers by their column's name."""
    text = path.read_text("utf-8-sig")
    if path.suffix.lower() == ".jsonl":
        data = [json.loads(line) for line in text.split("\n") if line.strip()]
    else:
        data = json.loads(text)
    if isinstance(data, dict) and "data" in data and {"columns", "schema"} & set(data):
        return pd.DataFrame(data["data"], columns=data.get("columns"), dtype=object)
    return pd.DataFrame(data, dtype=object).reset_index(drop=True)


def _from_arrays(path: Path) -> pd.DataFrame:
    """An array of several columns gives `X[0]`, `X[1]` and so on."""
    columns: dict[str, object] = {}
    with np.load(path, allow_pickle=False) as arrays:
        for name, array in arrays.items():
            if array.ndim not in (1, 2):
                raise DataError(
                    f"{path.name} has {name} of shape {array.shape}, which is no table."
                )
            parts = (
                {f"{name}[{place}]": each for place, each in enumerate(array.T)}
                if array.ndim == 2
                else {name: array}
            )
            columns |= parts
    return pd.DataFrame(columns)


def _to_arrays(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    groups: dict[str, list[str]] = {}
    for name in frame:
        groups.setdefault(re.sub(r"\[\d+\]$", "", name), []).append(name)
    return {
        n: np.array(frame[n if n in frame else parts].to_numpy().tolist())
        for n, parts in groups.items()
    }
