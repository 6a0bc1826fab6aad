"""Sets up .venv if need be, then runs ioai-run or the tests in it.

python dev.py run alpaca      any ioai-run command
python dev.py test            any pytest arguments
python dev.py bench           any of the benchmarks' names
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = str(ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def install(extras: str) -> None:
    """Does nothing if this version of pyproject.toml is installed already."""
    version = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    note = ENVIRONMENT / f"installed{extras}"
    if note.exists() and note.read_text() == version:
        return
    print("Setting up .venv, which takes a minute...", file=sys.stderr)
    if not Path(PYTHON).exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]
    subprocess.run(pip, check=True, stdout=sys.stderr)
    note.write_text(version)


def install_browser() -> None:
    if shutil.which("chromium") or shutil.which("google-chrome"):
        return
    if Path("/etc/debian_version").exists() and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-y", "-qq", "chromium"], check=True)
    else:
        subprocess.run([PYTHON, "-m", "playwright", "install", "chromium"], check=True)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("ioai-run needs Python 3.11 or later.")
    task, *arguments = sys.argv[1:] or [""]
    if task == "run":
        install("")
        return subprocess.call([PYTHON, "-P", "-m", "ioai_core", *arguments])
    if task == "test":
        install("[dev]")
        install_browser()
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "2", *arguments], cwd=ROOT)
    if task == "bench":
        install("[bench]")
        return subprocess.call([PYTHON, "-m", "benchmarks", *arguments], cwd=ROOT)
    sys.exit(__doc__)


if __name__ == "__main__":
    sys.exit(main())
