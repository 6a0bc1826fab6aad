"""The worked answer of `new --from` against FLAML, on a hidden quarter of six real tables."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ioai_core
from benchmarks.harness import cli, process, requires, seconds, shared, show

BUDGET = 30
# The training file, the target, the metric, and what is no input.
TABLES = {
    "onia-steam-prices": ("dataset_train.csv", "Price", "mae", ["AppID"]),
    "roai-smart-cargo": ("train_data.csv", "deliver_time", "mae", ["ID"]),
    "ojia-calories": ("train_data.csv", "Calories", "mae", ["User_ID"]),
    "roai-patient-status": ("train_data.csv", "Status", "roc-auc:Dead", ["ID"]),
    "kaggle-bike-sharing": ("train.csv", "count", "rmsle", ["casual", "registered"]),
    "kaggle-leaf": ("train.csv", "species", "log-loss", ["id"]),
}
FLAML = """\
import sys
import numpy as np, pandas as pd
from flaml import AutoML
folder, target, metric, budget = sys.argv[1:]
X, test = (pd.read_csv(f"{folder}/{name}.csv", index_col="id") for name in ("train", "test"))
for table in (X, test):
    for name in table.filter(like="date"):
        table[name] = pd.to_datetime(table[name], format="mixed")
y, automl = X.pop(target), AutoML(time_budget=int(budget), seed=0, verbose=0)
if metric == "mae":
    automl.fit(X, y, task="regression", metric="mae")
    answers = {target: automl.predict(test)}
elif metric == "rmsle":
    automl.fit(X, np.log1p(y), task="regression", metric="rmse")
    answers = {target: np.expm1(automl.predict(test)).clip(0)}
else:
    name, _, label = metric.partition(":")
    automl.fit(X, y, task="classification", metric=name.replace("-", "_"))
    answers = dict(zip(automl.classes_, automl.predict_proba(test).T))
    answers = {target: answers[label]} if label else answers
pd.DataFrame(answers, test.index).to_csv(f"{folder}.csv")
"""


def write_contest(name: str, folder: Path) -> None:
    file, target, _, unused = TABLES[name]
    table = pd.read_csv(shared(f"contests/{name}") / file).drop(columns=unused)
    table = table.sample(frac=1, random_state=1, ignore_index=True).rename_axis("id")
    groups = table["datetime"].str[:10] if "datetime" in table else table.index  # Whole days.
    is_hidden = np.asarray(pd.factorize(groups)[0] % 4 == 0)
    folder.mkdir()
    table[~is_hidden].to_csv(folder / "train.csv")
    table[is_hidden].drop(columns=target).to_csv(folder / "test.csv")
    table[is_hidden][[target]].to_csv(folder / "answers.csv")


def against_flaml() -> None:
    requires("flaml")
    Path("rival.py").write_text(FLAML)
    for name, (_, target, metric, _) in TABLES.items():
        write_contest(name, folder := Path(f"files-{name}"))
        spent = seconds(cli("new", name, "--from", folder, "--metric", metric))
        spent += seconds(cli(name, "--no-folds"))
        ours = json.loads(next(Path("runs").glob(f"*{name}*/run.json")).read_text())
        theirs = seconds(process(sys.executable, "rival.py", folder, target, metric, BUDGET))
        rival = ioai_core.verify(name, f"{folder}.csv").score
        assert rival is not None
        lead = ours["score"] / rival if ours["greater_is_better"] else rival / ours["score"]
        show(
            f"{name}, {ours['metric']}",
            f"{ours['score']:.4g} in {spent:.0f} s",
            f"FLAML: {rival:.4g} in {theirs:.0f} s",
            f"{lead:.2f}x",
        )
