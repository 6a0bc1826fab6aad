"""Pretrained models, --allow, PyTorch and GPUs."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import ZEROS, cli, confined, posix, save, verdict, write_files, write_plugin

import ioai_core

MINI = "sentence-transformers/all-MiniLM-L6-v2"
OPENS = "print(open({!r}).read())\n" + ZEROS


def run(source, **options):
    write_files(".", {"mine.py": source})
    return ioai_core.run("toy", solution="mine.py", **options)


def test_a_models_folder_joins_the_data_and_the_handout(new):
    write_plugin(Path("toy"))
    write_files(".", {"store/tiny/config.json": "{}", "mine.py": OPENS.format("tiny/config.json")})
    new("toy/data", "--model", "store/tiny")
    assert "tiny" in verdict(ioai_core.run("made", solution="mine.py"), "pretrained").statement
    assert "data/tiny/config.json" in cli("handout", "made", "out.zip").stdout


@confined
def test_allow_shows_a_folder_read_only_and_the_verdict_says_so(tmp_path):
    write_plugin(Path("toy"))
    write_files(".", {"extra/weights.txt": "1 2 3"})
    for path in ("extra/weights.txt", str(tmp_path / "extra/weights.txt")):
        assert run(OPENS.format(path)).status == "error"
        record = run(OPENS.format(path), allow="extra")
        assert verdict(record, "allow").measured == "extra" and "folds flatter" in record.notes[0]
    assert run("open('extra/weights.txt', 'w')\n" + ZEROS, allow="extra").status == "error"
    assert (
        "--allow"
        in cli("toy", "--solution", "mine.py", "--allow", "extra", "--json", status=1).stdout
    )


@posix
@pytest.mark.parametrize(
    "path", [".", "toy", "toy/data/train.csv", "runs", "cache", "hub", "linking"]
)
def test_allow_refuses_what_holds_or_lies_in_a_secret(path, monkeypatch):
    write_plugin(Path("toy"))
    write_files(".", {"runs/a": "", "hub/token": "hf_x", "linking/a": ""})
    Path("linking/b").symlink_to(Path("toy/private").resolve())
    monkeypatch.setenv("HF_HOME", "hub")
    with pytest.raises(ioai_core.UsageError, match="would show"):
        os.makedirs(cache := os.environ["IOAI_RUN_CACHE"], exist_ok=True)
        run(ZEROS, allow=cache if path == "cache" else path)


@posix
def test_each_gpu_has_one_entrant_at_a_time_unless_it_is_forbidden(tmp_path, monkeypatch):
    """With a stand-in for nvidia-smi. No real GPU is used."""
    write_files("bin", {"nvidia-smi": f"#!{sys.executable}\nprint('0, GPU-aa')"})
    Path("bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    source = """
import os, time
given, start = os.environ["CUDA_VISIBLE_DEVICES"], time.time()
if given != "-1" and hasattr(os, "memfd_create"):
    os.memfd_create("cuda")
    open(f"/proc/self/task/{os.getpid()}/comm", "w").write("cuda")
time.sleep(0.2)
print(given, start, time.time())
"""
    write_files(".", {"mine.py": source + ZEROS})
    write_plugin(Path("toy"), validation="ioai.validation.kfold(dataset, rng, 2)")
    lines = [
        line.split()
        for line in cli("toy", "--solution", "mine.py").stderr.splitlines()
        if "GPU-" in line
    ]
    spans = sorted((float(start), float(end)) for _, start, end in lines)
    assert len(spans) == 3 and spans[0][1] < spans[1][0] and spans[1][1] < spans[2][0]
    write_plugin(Path("toy"), "gpu=False")
    done = cli("toy", "--solution", "mine.py")
    assert "GPU-" not in done.stderr and "no GPU" in done.stdout


@pytest.mark.libraries
def test_pytorch_is_ready_seeded_and_on_one_thread():
    write_plugin(Path("toy"))
    source = """
import sys
assert "torch._dynamo" in sys.modules
import torch
assert torch.get_num_threads() == 1
def ioai_model():
    rows = torch.utils.data.DataLoader(torch.rand(200), 50, shuffle=True, num_workers=2)
    return lambda X: torch.cat(list(rows))[: len(X)]
"""
    first, again, other = (run(source, seed=seed).submission.read_text() for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.libraries
def test_alpaca_imports_no_pytorch(alpaca_data):
    absent = "import sys\nassert not {'torch', 'huggingface_hub'} & set(sys.modules)\n"
    write_files(".", {"mine.py": absent + "def ioai_features(): return lambda X: X[:, 0]"})
    call = "import ioai_core\n"
    call += f"record = ioai_core.run('alpaca', data={str(alpaca_data)!r}, solution='mine.py')\n"
    subprocess.run([sys.executable, "-c", f"{call}assert record.score\n{absent}"], check=True)


@pytest.mark.libraries
def test_a_listed_model_works_offline_and_any_other_breaks_the_rule(new, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.model_info(MINI)
    except Exception:
        pytest.skip("Hugging Face cannot be reached")
    pets, cars = (
        ["cat", "dog", "puppy", "kitten", "hamster", "rabbit"],
        ["bus", "truck", "van", "car", "taxi", "lorry"],
    )
    rows = [(f"{a} {b}", own is pets) for own in (pets, cars) for a in own for b in own]
    table = pd.DataFrame(rows, columns=["text", "is_pet"]).sample(frac=1, random_state=0)
    save(train=table[:60], test=table[60:][["text"]])
    new("files", "--model", MINI)
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    source = """
import os
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, AutoTokenizer
import huggingface_hub
assert huggingface_hub.get_token() is None
def ioai_features():
    AutoTokenizer.from_pretrained({0!r}), AutoModel.from_pretrained({0!r})
    return lambda X: SentenceTransformer({1!r}).encode(X.text.tolist())
def ioai_model():
    return LogisticRegression()
"""
    other = "sentence-transformers/all-MiniLM-L12-v2"
    sources = {"ok.py": (MINI, "all-MiniLM-L6-v2"), "a.py": (other, MINI), "b.py": (MINI, other)}
    write_files(".", {name: source.format(*models) for name, models in sources.items()})
    record = ioai_core.run("made", solution="ok.py")
    assert record.score == 1, record.error
    for name in ("a.py", "b.py"):
        error = ioai_core.run("made", solution=name).error
        assert error.rule == "pretrained" and MINI in error.headline and other in error.detail
    write_plugin(Path("toy"))
    loads = f"from transformers import AutoModel\nAutoModel.from_pretrained({MINI!r})\n{ZEROS}"
    assert run(loads).error.rule == "pretrained" and run(loads, allow=MINI).status == "ok"
