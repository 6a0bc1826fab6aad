"""One row of a contest as something to look at: a small picture, or the start of its text."""

import base64
import io
from pathlib import Path

import numpy as np

from ioai_core.files.finding import kind_of
from ioai_core.types.dataset import Array, Dataset, Inputs, is_table
from ioai_core.types.findings import Example

SIDE, MAX_LETTERS, MAX_SECONDS, FEWEST_WORDS = 96, 200, 10, 4


def looks_like_a_picture(shape: tuple[int, ...]) -> bool:
    sides = [side for side in shape if side > 1]
    return len(sides) - (3 in (sides[:1] + sides[-1:])) == 2 and sorted(sides)[-2] >= 8


def example_of(dataset: Dataset, X: Inputs, row: int, label: str) -> Example | None:
    """None for a row that is only numbers and categories."""
    if not is_table(X):
        if X.dtype.kind in "SU":
            return Example(label=label, text=_start_of(" ".join(np.ravel(X[row]).astype(str))))
        is_picture = looks_like_a_picture(X.shape[1:])
        return Example(label=label, picture=_of_array(X[row])) if is_picture else None
    for column in dataset.file_columns:
        path = Path(dataset.attached[X[column].iloc[row]])
        try:
            return _of_file(path, label)
        except Exception:  # The decoders raise many kinds.
            return Example(label=label, name=path.name, text="This file cannot be read.")
    words = text_column(X)
    return Example(label=label, text=_start_of(str(X[words].iloc[row]))) if words else None


def text_column(X: Inputs) -> str | None:
    """The one with the longest sentences."""
    words = {
        name: cells.dropna().astype(str).str.count(r"[^\W\d]{2,} ").mean()
        for name, cells in X.head(200).items()
        if cells.dtype.kind == "O" and cells.nunique() > len(cells) / 2
    }
    return max((n for n in words if words[n] >= FEWEST_WORDS), key=words.__getitem__, default=None)


def _of_file(path: Path, label: str) -> Example:
    from PIL import Image

    text = picture = ""
    match kind_of(path):
        case "text":
            text = _start_of(path.read_text("utf-8", "replace"))
        case "image":
            with Image.open(path) as image:
                image.thumbnail((SIDE, SIDE))
                picture = _encoded(image.convert("RGBA"))
        case "audio":
            picture = _of_array(_spectrogram(path))
        case "array":
            values = np.load(path, mmap_mode="r")
            picture = _of_array(values) if looks_like_a_picture(values.shape) else ""
            text = "" if picture else f"An array of shape {values.shape}."
    return Example(label=label, name=path.name, text=text, picture=picture)


def _spectrogram(path: Path) -> Array:
    import soundfile
    from scipy.signal import spectrogram

    with soundfile.SoundFile(path) as file:
        sound = file.read(MAX_SECONDS * file.samplerate, always_2d=True).mean(axis=1)
    power = spectrogram(sound, window="hann", nperseg=min(256, len(sound)))[2][::-1]
    return np.asarray(np.log(power + 1e-7 * power.max() + 1e-30))


def _of_array(values: Array) -> str:
    from PIL import Image

    values = np.nan_to_num(np.asarray(values, float).squeeze())
    values = np.moveaxis(values, 0, -1) if values.ndim == 3 and values.shape[0] == 3 else values
    shades = np.interp(values, [values.min(), values.max()], [0, 255]).astype(np.uint8)
    image = Image.fromarray(shades)
    return _encoded(image.resize((min(image.width, SIDE), min(image.height, SIDE))))


def _encoded(image: object) -> str:
    image.save(file := io.BytesIO(), "png")  # type: ignore[attr-defined]
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _start_of(text: str) -> str:
    text = " ".join(text[: 2 * MAX_LETTERS].split())
    return text if len(text) <= MAX_LETTERS else f"{text[:MAX_LETTERS]}…"
