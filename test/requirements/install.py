"""Usage: install.py VENV STAMP REQUIREMENTS...

Creates the virtual environment if needed, installs the lists into it and writes the stamp.
Several makes may run this at once.
"""

import fcntl
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 10)


def run(command, advice):
    if subprocess.run(command, check=False).returncode != 0:
        sys.exit(advice)


def install(venv, stamp, lists):
    if not (venv / "bin/pip").exists():
        run(
            [sys.executable, "-m", "venv", venv],
            "cannot create a Python environment; on Debian and Ubuntu, install python3-venv",
        )
    print("installing Python packages:", *lists, flush=True)
    pip = [venv / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(pip + [f"--requirement={name}" for name in lists], "cannot install the Python packages")
    stamp.touch()


def main():
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("the tests need Python {}.{} or newer; set HOST_PYTHON".format(*OLDEST_PYTHON))
    venv, stamp = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    venv.parent.mkdir(parents=True, exist_ok=True)
    with open(venv.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            install(venv, stamp, sys.argv[3:])


if __name__ == "__main__":
    main()
