"""Reads the organisers' two pickles, or the five .npy files that they convert to."""

from pathlib import Path

import numpy as np

import ioai_core as ioai

PICKLES = {"start": "1_ml_data_start.pickle", "final": "ml_data_final_test.pickle"}
# The array under ["X"]["train"] in the start pickle converts to start_X_train.npy.
ARRAYS = {
    "X_train": ("start", "X/train"),
    "y_train": ("start", "y/train"),
    "X_valid": ("start", "X/live_test"),
    "y_valid": ("start", "y/live_test"),
    "X_test": ("final", "X/final_test"),
}
NPY_FILES = {role: f"{part}_{key.replace('/', '_')}.npy" for role, (part, key) in ARRAYS.items()}
FRAGMENT = (32, 32)


def load(folder: Path) -> ioai.Dataset:
    folder, as_pickles = _where(folder)
    test_labels_in = None
    if as_pickles:
        pickles = {part: ioai.read_pickle(folder / name) for part, name in PICKLES.items()}
        names = {role: f"{PICKLES[part]} ({key})" for role, (part, key) in ARRAYS.items()}
        for part, key in ARRAYS.values():
            if key not in pickles[part]:
                held = ", ".join(pickles[part]) or "no arrays"
                raise ioai.DataError(f"{PICKLES[part]} has no {key}. It holds {held}.")
        arrays = {role: pickles[part][key] for role, (part, key) in ARRAYS.items()}
        test_labels_in = next((PICKLES[p] for p in pickles if "y/final_test" in pickles[p]), None)
    else:
        names = NPY_FILES
        arrays = {role: ioai.read_array(folder / name) for role, name in names.items()}

    for role, array in arrays.items():
        if array.dtype.kind not in "iuf":
            raise ioai.DataError(f"{names[role]} holds {array.dtype}, and not numbers.")
        if role.startswith("X"):
            arrays[role] = _fragments(array, names[role])
        else:
            _check_values(array, names[role], rows=len(arrays[role.replace("y_", "X_")]))
    return ioai.Dataset(
        X_train=arrays["X_train"],
        y_train=arrays["y_train"],
        X_valid=arrays["X_valid"],
        y_valid=arrays["y_valid"],
        X_test=arrays["X_test"],
        test_ids=np.arange(len(arrays["X_test"])),
        test_labels_in=test_labels_in,
    )


def _where(folder: Path) -> tuple[Path, bool]:
    """The folder and form with the most complete set of files, so an error names what lacks."""
    shares = {}
    for as_pickles, names in [(False, NPY_FILES.values()), (True, PICKLES.values())]:
        for place in (folder, folder / "work"):
            present = {path.name.lower() for path in place.glob("*")}
            shares[place, as_pickles] = np.mean([name.lower() in present for name in names])
    if not any(shares.values()):
        raise ioai.DataError(
            f"{folder} has neither {' and '.join(PICKLES.values())}, "
            f"nor {NPY_FILES['X_train']} and the other four .npy files."
        )
    return max(shares, key=lambda choice: float(shares[choice]))


def _fragments(array: ioai.Array, name: str) -> ioai.Array:
    if array.shape[1:] == FRAGMENT:
        return array
    if array.squeeze().shape[1:] not in (FRAGMENT, (FRAGMENT[0] * FRAGMENT[1],)):
        raise ioai.DataError(f"{name} has the shape {array.shape}, where (rows, 32, 32) is needed.")
    return array.reshape(len(array), *FRAGMENT)


def _check_values(array: ioai.Array, name: str, rows: int) -> None:
    if array.shape not in ((rows,), (rows, 1)):
        raise ioai.DataError(f"{name} has the shape {array.shape}, for {rows:,} fragments.")
    if not np.isfinite(array).all():
        raise ioai.DataError(f"{name} has values that are NaN or infinite.")
