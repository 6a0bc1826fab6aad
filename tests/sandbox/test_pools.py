"""Pools work in a confined job, on older kernels and in containers too, or else fail at once."""

import os
import socket
from pathlib import Path

import pytest
from support import ZEROS, can_confine, cli_json, confined, write_files, write_plugin

from ioai_core.sandbox import landlock

pytestmark = confined
scoped = pytest.mark.skipif(not can_confine(landlock.SOCKETS_SINCE), reason="needs Landlock 9")

OLD_LANDLOCK = "from ioai_core.sandbox import landlock\nlandlock.version = lambda: 3\n"
# As Docker does, a seccomp filter refuses unshare.
NO_NAMESPACES = """
import ctypes, os, struct
from ioai_core.sandbox import linux
unshare = {"x86_64": 272, "aarch64": 97}[os.uname().machine]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, unshare), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
linux.prctl(38, 1)
linux.prctl(22, 2, ctypes.addressof(program))
"""
SYSTEMS = {"newest": "", "old landlock": OLD_LANDLOCK, "no namespaces": NO_NAMESPACES}
LOADER = "import torch\nrows = torch.utils.data.DataLoader(range(8), 4, num_workers=2{})\n"
USES = {
    "threads": "import getpass, multiprocessing.pool as p\ngetpass.getuser()\n"
    "assert p.ThreadPool(2).map(abs, [-1]) == [1]",
    "pool": "import multiprocessing as m\nassert m.Pool(2).map(abs, [-1]) == [1]\nm.Value('i')",
    "executor": "import concurrent.futures as f\n"
    "assert f.ProcessPoolExecutor(2).submit(abs, -1).result() == 1",
    "n_jobs": "import joblib\nassert joblib.Parallel(2)([joblib.delayed(abs)(-1)]) == [1]",
    "manager": "import multiprocessing as m\nassert list(m.Manager().list([1])) == [1]",
    "forkserver": "import multiprocessing as m\nm.set_start_method('forkserver')\n"
    "assert m.Pool(1).map(abs, [-1]) == [1]",
}
TORCH_USES = {
    "loader": LOADER.format("") + "assert sum(map(sum, rows)) == 28",
    "collate": LOADER.format(", collate_fn=torch.tensor") + "assert sum(map(sum, rows)) == 28",
}
REFUSED_IN_GRADE = {
    "newest": set(),
    "old landlock": {"manager", "forkserver", "loader", "collate"},
    "no namespaces": {"forkserver", "loader", "collate"},
}


def on(system):
    """The options that start a command on such a system."""
    write_files("site", {"sitecustomize.py": SYSTEMS[system]})
    write_plugin(Path("toy"))
    return {"env": os.environ | {"PYTHONPATH": os.path.abspath("site")}}


@scoped
@pytest.mark.parametrize(
    "uses",
    [
        pytest.param(USES, marks=pytest.mark.smoke),
        pytest.param(TORCH_USES, marks=pytest.mark.libraries),
    ],
)
@pytest.mark.parametrize("system", SYSTEMS)
def test_each_pool_works_or_says_what_to_change(system, uses):
    write_files("class", {f"{name}.py": f"{code}\n{ZEROS}" for name, code in uses.items()})
    record = cli_json("grade", "toy", "class", "--time-limit", 60, **on(system))
    errors = {row["solution"][:-3]: row["error"] for row in record["rows"] if row["error"]}
    assert errors.keys() == REFUSED_IN_GRADE[system] & uses.keys(), errors
    assert all("num_workers=0" in error["fix"] for error in errors.values()), errors
    assert record["confined"]


def test_on_an_old_landlock_a_students_own_run_allows_sockets_and_says_so():
    write_files(".", {"mine.py": f"{USES['manager']}\n{ZEROS}"})
    record = cli_json("toy", "--solution", "mine.py", **on("old landlock"))
    assert record["verdicts"][-1]["measured"] == "protection missing: signals, sockets"


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_entrant_reaches_no_socket_but_its_own(system, tmp_path_factory):
    addresses = {
        "named": str(tmp_path_factory.mktemp("s") / "s"),
        "abstract": f"\0ioai-test-{os.getpid()}",
    }
    servers = [socket.socket(socket.AF_UNIX) for _ in addresses]
    for server, (name, address) in zip(servers, addresses.items(), strict=True):
        server.bind(address)
        server.listen()
        connect = f"import socket\nsocket.socket(socket.AF_UNIX).connect({address!r})\n"
        write_files("class", {f"{name}.py": connect + ZEROS})
    rows = cli_json("grade", "toy", "class", **on(system))["rows"]
    for server in servers:
        server.close()
    assert [row["error"]["detail"].partition(":")[0] for row in rows] == ["PermissionError"] * 2
