"""Three real tasks' plugins, on their own data, with solutions in the forms that they take."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CONTESTS, notebook, real_contests, save, verdict, write_files, zipped

import ioai_core

pytestmark = real_contests
TASKS = Path(__file__).parent / "real_tasks"
NETWORK = """
from torch import nn
class MyModel(nn.Sequential):
    def __init__(self):
        super().__init__({})
"""


@pytest.mark.parametrize("task", ["quantization", "basketball", "news"])
def test_each_plugin_is_short(task):
    assert len((TASKS / task / "plugin.py").read_text().splitlines()) <= 60


def test_quantization():
    source = """
import numpy as np
def your_quantization_algorithm(image):
    result = (image > 127).astype(np.uint8) * 255
    result[0, :{}] = [[shade, 0, 0] for shade in range(1, {} + 1)]
    corners = [[r, g, b] for r in (0, 255) for g in (0, 255) for b in (0, 255)]
    result[1, :8] = corners
    return result
"""
    flag, trial = "FINAL_EVALUATION_MODE = False", "assert FINAL_EVALUATION_MODE"
    write_files(".", {f"{n}.ipynb": notebook(flag, source.format(n, n), trial) for n in (28, 29)})
    short, right = (
        ioai_core.run(TASKS / "quantization", data=CONTESTS / "poland-quantization", solution=name)
        for name in ("28.ipynb", "29.ipynb")
    )
    assert "it has 36 colours" in short.error.detail
    pictures = ioai_core.load(TASKS / "quantization", data=CONTESTS / "poland-quantization").X_test
    error = np.mean(np.minimum(pictures, 255 - pictures) ** 2.0)
    assert right.score == pytest.approx(2 * error + 21 * 29, rel=2e-3) and right.points == 0


@pytest.mark.libraries
@pytest.mark.parametrize(
    ("layers", "rule"),
    [
        ("nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1), nn.Sigmoid()", None),
        ("nn.Linear(2, 9), nn.Linear(9, 1)", "units"),
        ("nn.Linear(2, 8), nn.GELU(), nn.Linear(8, 1)", "layers"),
        ("nn.Sequential(*[nn.Linear(2, 2) for _ in range(3)]), nn.Linear(2, 1)", "layers"),
    ],
)
def test_basketball(layers, rule):
    import torch

    shots = pd.read_csv(CONTESTS / "noai-basketball/data_train.csv")
    train, test = shots[:-999], shots[-999:]
    shutil.copytree(TASKS / "basketball", "task")
    save("task/data", data_train=train, test=test.drop(columns="shot_made_flag"))
    save("task/private", answers=test)
    exec(source := NETWORK.format(layers), names := {})
    network = names["MyModel"]()
    torch.save(network.state_dict(), "weights")
    files = {"submission_model.py": source, "submission_dic.pth": Path("weights").read_bytes()}
    write_files("class", {"ana.zip": zipped(files)})
    record = ioai_core.run("task", solution="class/ana.zip")
    (row,) = ioai_core.grade("task", "class", trust_solutions=True).rows
    assert (record.error and record.error.rule) == (row.error and row.error.rule) == rule
    if rule is None:
        output = network(torch.tensor(test[["loc_x", "loc_y"]].to_numpy("float32")))[:, 0]
        assert record.score == row.score == ((output > 0.5).numpy() == test.shot_made_flag).mean()
        assert verdict(record, "layers").measured == "2 Linear, 1 Tanh, 1 Sigmoid"
        assert not verdict(record, "layers").enforced


def test_news():
    news = pd.read_csv(CONTESTS / "noai-news-text/train_news.csv")
    save("data", train_news=news[:300], test_news_nolabel=news[300:350][["text"]])
    cells = [
        "import os\nimport pandas as pd\nfrom pathlib import Path",
        "from sklearn.feature_extraction.text import TfidfVectorizer",
        "from sklearn.svm import LinearSVC",
        'train = pd.read_csv(Path("/bohr/train-t05i/v2") / "train_news.csv")',
        'test = pd.read_csv(os.environ["DATA_PATH"] + "/test_news_nolabel.csv")',
        "words = TfidfVectorizer()",
        "model = LinearSVC().fit(words.fit_transform(train.text), train.category)",
        'test["category"] = model.predict(words.transform(test.text))',
        'test.to_csv("submission.csv", index=False)',
    ]
    write_files(".", {"mine.ipynb": notebook(*cells)})
    record = ioai_core.run(TASKS / "news", data="data", solution="mine.ipynb")
    assert len(record.fold_scores) == 5 and record.score > 0.85
