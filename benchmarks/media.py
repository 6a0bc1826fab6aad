"""Folders of made-up pictures, and a pretrained model on real news."""

import itertools
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import ioai_core
from benchmarks.harness import cli, process, race, requires, seconds, shared, show, versus
from ioai_core.referee.contest import Contest
from ioai_core.referee.referee import Referee

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
IMPORTS = f"""\
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
def embed(X): return SentenceTransformer({MODEL!r}).encode(X["text"].tolist())
"""
HOOKS = """\
def ioai_features(): return embed
def ioai_model(): return LogisticRegression()
"""
SCRIPT = """\
import pandas as pd, torch
from sklearn.model_selection import cross_val_score
torch.set_num_threads(1)
train, test = pd.read_csv("news/train.csv"), pd.read_csv("news/test.csv")
rows = embed(pd.concat([train, test]))
X, X_test = rows[: len(train)], rows[len(train) :]
print(cross_val_score(LogisticRegression(), X, train["category"]))
pd.Series(LogisticRegression().fit(X, train["category"]).predict(X_test)).to_csv("theirs.csv")
"""


def write_images(folder: Path, count: int) -> None:
    """Ten classes of noisy stripes, by their direction."""
    rng, (down, across) = np.random.default_rng(count), np.mgrid[:28, :28]
    for number in range(count):
        angle = (label := number % 10) * np.pi / 10
        waves = np.sin(down * np.sin(angle) + across * np.cos(angle) + rng.uniform(0, 7))
        pixels = (128 + 30 * waves + rng.normal(0, 40, waves.shape)).clip(0, 255).astype(np.uint8)
        (folder / f"class{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"class{label}/{number}.png")


def images() -> None:
    times = []
    for count in (1_000, 10_000):
        write_images(Path(f"files{count}"), count)
        new = cli("new", f"made{count}", "--from", f"files{count}", "--holdout", "0.2")
        times.append((seconds(new), seconds(cli(f"./made{count}"))))
    score = ioai_core.run("made10000", quick=True).score
    show(
        "10,000 pictures: `new`, then a run",
        "{:.1f} s, {:.1f} s".format(*times[1]),
        f"accuracy {score:.3f}",
    )
    versus("Both together", sum(times[1]), "ten times 1,000", 10 * sum(times[0]))
    folds, copies = iter(Referee(Contest("made10000")).fold_splits), itertools.count()
    ours, theirs = race(
        lambda: next(folds).files,
        lambda: shutil.copytree(
            "made10000/data/train", f"copy{next(copies)}", copy_function=shutil.copyfile
        ),
        rounds=4,
    )
    versus("Setting up one of their folds", ours, "copying its files", theirs)


def embeddings() -> None:
    requires("sentence_transformers")
    news = pd.read_csv(shared("contests/noai-news-text/train_news.csv")).drop_duplicates("text")
    Path("news").mkdir()
    for name, words, rows in [("headlines", 12, 500), ("articles", 10_000, 400)]:
        table = news.assign(text=news["text"].str.split().str[:words].str.join(" "))[:rows]
        table[:-100].to_csv("news/train.csv", index=False)
        table[-100:][["text"]].to_csv("news/test.csv", index=False)
        cli("new", name, "--from", "news", "--model", MODEL)()
        Path("mine.py").write_text(IMPORTS + HOOKS)
        Path("plain.py").write_text(IMPORTS + SCRIPT)
        offline = ["env", "HF_HUB_OFFLINE=1", "OMP_NUM_THREADS=1", "RAYON_NUM_THREADS=1"]
        ours, theirs = race(
            cli(f"./{name}", "--solution", "mine.py"),
            process(*offline, sys.executable, "plain.py"),
            rounds=2,
            warm=False,
        )
        versus(f"MiniLM on five folds of {rows} {name}", ours, "a plain script", theirs)
