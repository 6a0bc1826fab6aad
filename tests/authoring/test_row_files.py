"""Pictures, sounds, texts and arrays as a contest's data."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from support import cli, confined, save, write_files

import ioai_core

CLASSES = ["across", "down", "plain"]
RNG = np.random.default_rng(0)
READS_FOLDERS = """
import os, pandas as pd
from pathlib import Path
from PIL import Image
def kind(path):
    image = Image.open(path)
    return [abs(image.getpixel((0, 0)) - image.getpixel(p)) > 99 for p in [(0, 4), (4, 0)]]
known = {str(kind(path)): path.parent.name for path in Path(".").rglob("train/*/*.png")}
tests = sorted(os.listdir("test"))
walked = [name for _, _, names in os.walk("data") for name in names if name.endswith(".png")]
print("files", len(walked), len(tests), *map(os.path.realpath, Path("test").iterdir()))
labels = [known[str(kind(f"test/{name}"))] for name in tests]
pd.DataFrame({"id": tests, "label": labels}).to_csv("submission.csv", index=False)
"""


def pixels(label):
    stripes = np.arange(16) // 4 % 2 * 200
    pattern = {"across": stripes[:, None], "down": stripes[None, :], "plain": 0}[label]
    return (pattern + RNG.integers(50, size=(16, 16))).astype(np.uint8)


def write_one(path, label):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".wav", ".flac"):
        tone = np.sin(np.arange(RNG.integers(900, 2_000)) * (0.2 + 0.5 * CLASSES.index(label)))
        soundfile.write(path, 0.5 * tone + RNG.normal(0, 0.05, len(tone)), 8_000)
    elif path.suffix == ".txt":
        path.write_text(f"the word {label}ish and some number{RNG.integers(10**6)}")
    elif path.suffix == ".npy":
        np.save(path, pixels(label))
    else:
        Image.fromarray(pixels(label)).save(path)


def class_folders(suffix=".png", test="test/{n}", root="files"):
    for n in range(60):
        write_one(f"{root}/train/{CLASSES[n % 3]}/{CLASSES[n % 3]}_{n}{suffix}", CLASSES[n % 3])
    labels = RNG.choice(CLASSES, 9)
    for n, label in enumerate(labels if test else ()):
        write_one(f"{root}/{test.format(n=n, label=label)}{suffix}", label)
    return labels


def is_learnt(labels=None, column="label"):
    record = ioai_core.run("made")
    assert record.score > 0.9, record
    assert labels is None or pd.read_csv(record.submission)[column].tolist() == list(labels)
    return True


@pytest.mark.parametrize(
    "suffix", [pytest.param(".png", marks=pytest.mark.smoke), ".flac", ".txt", ".npy"]
)
def test_a_folder_for_each_class(new, suffix):
    labels = class_folders(suffix)
    new("files")
    assert is_learnt(labels)
    (finding,) = (f for f in ioai_core.explore("made").findings if f.kind == "examples")
    assert {each.label for each in finding.examples} == set(CLASSES)
    assert all(each.picture or "ish" in each.text for each in finding.examples)


@confined
def test_a_fold_holds_only_its_own_files_and_no_name_tells_a_class(new):
    class_folders()
    new("files")
    write_files(".", {"mine.py": READS_FOLDERS})
    record = ioai_core.run("made", solution="mine.py")
    assert record.fold_scores == [1] * 5
    *folds, test = (record.folder / "output.txt").read_text().splitlines()
    assert [line.split()[1:3] for line in (folds[0], test)] == [["60", "12"], ["69", "9"]]
    assert not any(label in line for line in folds for label in CLASSES)


@pytest.mark.parametrize("valid", ["val/{label}/{label}_{n}.png", "val/{label}/{n}.png"])
def test_stand_ins_for_a_validation_folder_lie_in_their_class_and_tell_nothing(new, valid):
    class_folders()
    for n in range(100, 130):
        write_one("files/" + valid.format(label=CLASSES[n % 3], n=n), CLASSES[n % 3])
    new("files")
    source = READS_FOLDERS + (
        "valid = pd.read_csv('valid.csv')\n"
        "assert [known[str(kind(path))] for path in valid.path] == list(valid.label)\n"
        "assert [Path(path).parent.name for path in valid.path] == list(valid.label)\n"
        "assert sorted(map(Path, valid.path)) == sorted(Path('val').rglob('*.png'))\n"
        "test = pd.read_csv('test.csv')\n"
        "assert valid.label.value_counts().tolist() == [4, 4, 4]\n"
        "test['label'] = (list(valid.label) * 3)[:30]\n"
        "test[['id', 'label']].to_csv('submission.csv', index=False)"
    )
    write_files(".", {"mine.py": source})
    record = ioai_core.run("made", solution="mine.py", quick=True)
    assert record.score < 0.7, record.error


def test_hooks_get_paths_that_open_and_tell_nothing(new):
    class_folders()
    new("files")

    def features(X):
        assert not X.path.str.contains("across|down|plain|train|test").any()
        return [np.asarray(Image.open(path)).std(axis=0) for path in X.path]

    from sklearn.neighbors import KNeighborsClassifier

    record = ioai_core.run("made", features=features, model=KNeighborsClassifier())
    assert record.score > 0.6, record.error
    assert Image.open(ioai_core.load("made").X_train.path[0]).size == (16, 16)
    for program in ([], ["--program"]):
        cli("starter", "made", f"first{len(program)}.py", *program)
        record = ioai_core.run("made", solution=f"first{len(program)}.py")
        assert record.fold_scores and "Image.open(path)" in record.source


@pytest.mark.parametrize(
    ("test", "flags"), [("test/{label}/{label}{n}", []), ("", ["--holdout", "0.3"])]
)
@pytest.mark.slow
def test_hidden_files_lose_their_class(new, test, flags):
    class_folders(test=test)
    new("files", *flags)
    cli("handout", "made", "out.zip")
    names = [n for n in zipfile.ZipFile("out.zip").namelist() if n.endswith(".png")]
    hidden = [name for name in names if "/data/train/" not in name]
    assert hidden and not any(label in name for name in hidden for label in CLASSES)
    assert ioai_core.run("made", no_folds=True).score == 1


@pytest.mark.parametrize(
    ("path", "cell", "has_test_table"),
    [
        ("images/{role}{n}.jpg", "images\\{role}{n}.jpg", True),
        ("{role}/{n:04}.wav", "{n}", True),
        ("{role}_images/{n}.png", "{n}.png", False),
    ],
)
@pytest.mark.slow
def test_a_column_that_names_files(new, path, cell, has_test_table):
    tables = {}
    for role, count in [("train", 60), ("test", 7)]:
        labels = [CLASSES[n] for n in RNG.permutation(count) % 3]
        for n, label in enumerate(labels):
            write_one(f"files/{path.format(role=role, n=n)}", label)
        tables[role] = pd.DataFrame(
            {"id": [cell.format(role=role, n=n) for n in range(count)], "kind": labels}
        )
    save(train=tables["train"], sample_submission=tables["test"].assign(kind="down"))
    save(**{"test": tables["test"][["id"]]} if has_test_table else {})
    assert "67 " in new("files") and is_learnt(labels, "kind")
    opens = (
        "import pandas as pd\nfor role in ('train', 'test'):\n    t = pd.read_csv(f'{role}.csv')\n"
    )
    opens += "    for n in t.id.astype(str).str.extract(r'(\\d+)')[0].astype(int):\n"
    opens += f"        open({path!r}.format(role=role, n=n))\n"
    write_files(
        ".", {"mine.py": opens + "t.assign(kind='down').to_csv('submission.csv', index=False)"}
    )
    assert len(ioai_core.run("made", solution="mine.py").fold_scores) == 5


def test_a_missing_file_is_named(new):
    for n in range(30):
        write_one(f"files/images/{n}.png", "plain")
    rows = pd.DataFrame({"image": [f"{n}.png" for n in range(31)], "y": np.arange(31) % 2})
    save(train=rows)
    assert "row 32: there is no file for 30.png" in new(
        "files", "--target", "y", "--holdout", "0.2", status=2
    )


@pytest.mark.parametrize(("path", "rows"), [("{label}/{n}", 120), ("{n}-{label}", 72)])
def test_test_files_whose_paths_tell_their_labels_fail_a_check(new, path, rows):
    labels = RNG.choice(CLASSES, rows)
    names = [f"{path.format(n=n, label=label)}.png" for n, label in enumerate(labels)]
    rows = pd.DataFrame({"id": [Path(name).stem for name in names], "kind": labels})
    for name, label in zip(names, labels, strict=True):
        write_one(f"files/all/{name}", label)
    save(train=rows[:60], test=rows[60:][["id"]], answers=rows[60:])
    assert "name or folder tells its label" in new("files", status=1)


@pytest.mark.parametrize("labels_in", ["y_train.npy", "train_labels.csv"])
@pytest.mark.parametrize("flags", [[], ["--holdout", "0.25"]])
@pytest.mark.slow
def test_arrays(new, labels_in, flags):
    y = np.sort(RNG.integers(3, size=72))
    X = np.array([pixels(CLASSES[n]) for n in y])
    order = np.r_[np.arange(72)[np.arange(72) % 6 > 0], np.arange(0, 72, 6)]
    X, y = X[order], y[order]
    Path("files").mkdir()
    np.save("files/X_train.npy", X[:60])
    np.save("files/X_test.npy", X[60:])
    if labels_in.endswith(".npy"):
        np.save("files/y_train.npy", y[:60])
    else:
        save(train_labels=pd.DataFrame({"label": y[:60]}))
    new("files", *flags)
    assert is_learnt(None if flags else y[60:])
    assert not flags or ioai_core.run("made", no_folds=True).score == 1
    labels = (
        "np.load('y_train.npy')"
        if labels_in.endswith(".npy")
        else f"pd.read_csv('{labels_in}').label"
    )
    program = f"""
import numpy as np, pandas as pd
from sklearn.neighbors import KNeighborsClassifier
X, X_test = (np.load(name).reshape(-1, 256) for name in ("X_train.npy", "X_test.npy"))
guess = KNeighborsClassifier().fit(X, {labels}).predict(X_test)
pd.read_csv("sample_submission.csv").assign(label=guess).to_csv("submission.csv", index=False)
"""
    write_files(".", {"mine.py": program})
    assert ioai_core.run("made", solution="mine.py").fold_scores == [1] * 5


@pytest.mark.parametrize("template", ["images", "text", "subtasks", "called"])
@pytest.mark.slow
def test_a_template_passes_its_checks_and_its_handout_runs(template):
    cli("new", "made", "--template", template)
    assert [each for each in ioai_core.check("made").results if each.status != "passed"] == []
    cli("handout", "made", "out.zip")
    zipfile.ZipFile("out.zip").extractall("out")
    assert ioai_core.run("out/made").status == "ok"


@pytest.mark.slow
def test_a_class_may_be_called_train_and_have_folders_and_spoilt_files(new):
    for n in range(60):
        name, label = ["bus", "car", "train"][n % 3], CLASSES[n % 3]
        write_one(f"files/train/{name}/camera{n % 2}/{n}.png", label)
        write_one(f"files/{'test' if n < 30 else 'val'}/{name}/{n}.png", label)
    write_files("files/train", {"car/bad.png": "", "unsup/1.png": "", "unsup/2.png": ""})
    text = new("files")
    assert "3 classes" in text and "train/car/bad.png" in text and "2 files in train/unsup" in text
    assert is_learnt()
    Path("made").rename("first")
    assert "10 files in test/bus" in new("files", "--holdout", "0.25")
    assert {path.stem for path in Path("made/data").glob("*.csv")} == {"train", "valid", "test"}
    assert ioai_core.run("made", no_folds=True).score == 1


def test_class_folders_need_no_test_set_to_be_explored(new):
    class_folders(test="")
    assert ioai_core.explore("files").findings
    assert "--holdout" in new("files", status=2)


@pytest.mark.parametrize(
    ("tables", "start"), [("files/meta", ""), ("files", "/kaggle/input/x/all/")]
)
@pytest.mark.slow
def test_files_are_found_from_a_table_elsewhere(new, tables, start):
    labels = [CLASSES[n % 3] for n in range(60)]
    for n, label in enumerate(labels):
        write_one(f"files/all/{n}-{label}.png", label)
    names = [f"{start}{n}-{label}.png" for n, label in enumerate(labels)]
    write_files(
        tables, {"list.csv": pd.DataFrame({"file": names, "y": labels}).to_csv(index=False)}
    )
    assert "60 image files" in new("files", "--target", "y", "--holdout", "0.25")
    assert is_learnt() and "down" not in Path("made/data/test.csv").read_text()


def test_a_format_that_tells_the_label_fails_a_check(new):
    for n in range(60):
        label, suffix = [("across", "jpg"), ("down", "png")][n % 2]
        write_one(f"files/{'train' if n < 36 else 'test'}/{label}/{n}.{suffix}", label)
    assert "format tells its label" in new("files", status=1)


def test_labels_whose_ids_could_number_an_arrays_rows_are_refused(new):
    save(train_labels=pd.DataFrame({"id": RNG.permutation(40), "label": np.arange(40) % 2}))
    np.save("files/train.npy", RNG.random((40, 3)))
    assert "Sort the table by id" in new("files", "--holdout", "0.25", status=2)


def test_hidden_pictures_may_have_their_labels_in_their_table(new):
    class_folders(test="test/{label}/{n}")
    new("files")
    hidden = pd.read_csv("made/data/test.csv").assign(label=CLASSES * 3)
    for path, label in zip(hidden.path, hidden.label, strict=True):
        write_one(f"made/private/{path}", label)
    Path("made/private/answers.csv").unlink()
    hidden.to_csv("made/private/test.csv", index=False)
    write_files("class", {"ana.py": READS_FOLDERS})
    assert ioai_core.grade("made", "class", trust_solutions=True).rows[0].score == 1


def test_pictures_that_are_held_out_of_a_flat_folder_go_where_test_pictures_do(new):
    for n in range(40):
        write_one(f"files/train/{n}.png", CLASSES[n % 2])
    save(train=pd.DataFrame({"image": [f"{n}.png" for n in range(40)], "label": CLASSES[:2] * 20}))
    new("files", "--holdout", "0.25", "--target", "label")
    for role in ("train", "test"):
        names = {path.name for path in Path("made/data", role).iterdir()}
        assert names == set(pd.read_csv(f"made/data/{role}.csv").image)


@pytest.mark.parametrize("flags", [[], ["--holdout", "0.2"]])
@pytest.mark.slow
def test_classes_in_the_files_names_are_labels_and_no_fold_shows_them(new, flags):
    for n in range(60):
        write_one(f"files/train/{CLASSES[n % 3]}.{n}.png", CLASSES[n % 3])
        write_one(f"files/test/{n % 9}.png", "plain")
    assert "3 classes" in new("files", *flags)
    program = READS_FOLDERS.replace("path.parent.name", "path.name.split('.')[0]")
    program = program.replace("*/*.png", "*.png") + "assert not any(t[0].isalpha() for t in tests)"
    by_path = "\ntest = pd.read_csv('test.csv')\n"
    by_path += "test['label'] = [known[str(kind(path))] for path in test.path]\n"
    by_path += "test[['id', 'label']].to_csv('submission.csv', index=False)"
    Path("mine.py").write_text(program + by_path)
    assert ioai_core.run("made", solution="mine.py", quick=True).score == 1
