"""Colour quantization, from the first Polish AI Olympiad: repaint a picture in 37 vivid colours."""

import numpy as np
from PIL import Image

import ioai_core as ioai

COLOURS, SIDE = 37, 512
STATEMENT = f"""Define your_quantization_algorithm(image). It gets {SIDE} x {SIDE} x 3 bytes, and
returns the picture in exactly {COLOURS} colours. Errors cost, and so do greyish colours."""


def ioai_problem():
    return ioai.Problem(
        title="Colour quantization",
        statement=STATEMENT,
        rules=ioai.Rules(seconds=180),
        points=ioai.LinearScale(zero=8900, full=8000),
        flags={"FINAL_EVALUATION_MODE": True},
    )


def ioai_load_data(folder):
    paths = sorted(folder.glob("valid_data/*.jpg"))
    images = [Image.open(path).convert("RGB").resize((SIDE, SIDE)) for path in paths]
    return ioai.Dataset(X_test=np.array(images), test_ids=[path.stem for path in paths])


def ioai_call(solution, X_test):
    return [solution.your_quantization_algorithm(image) for image in X_test]


def palette_image(image):
    if image.dtype != np.uint8 or image.shape != (SIDE, SIDE, 3):
        raise ValueError("it must have the picture's shape, and the type uint8")
    if (count := len(np.unique(image.astype(int) @ [65536, 256, 1]))) != COLOURS:
        raise ValueError(f"it has {count} colours")
    return image.astype(float)


def cost(originals, repainted):
    costs = []
    for original, image in zip(originals, repainted, strict=True):
        # How far each pixel lies from the nearest corner of the colour cube.
        dullness = np.linalg.norm(np.minimum(image, 255 - image), axis=2)
        error = np.mean((image - original) ** 2)
        costs.append(2 * error + 21 * dullness.max() + 42 * dullness.mean())
    return np.mean(costs)


def ioai_scorer():
    return ioai.Scorer("cost", cost, False, "any", parse=palette_image, of_inputs=True)


def ioai_submission():
    return ioai.submissions.Npz(by_id=True)
