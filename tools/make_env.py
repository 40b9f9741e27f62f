"""Make or refresh a virtual environment: ``make_env.py FOLDER TORCH [PIP ARGUMENTS]``.

It must run on any Python 3, so as to say that one is too old.
"""

import hashlib
import platform
import subprocess
import sys
import venv
from pathlib import Path

LEAST_PYTHON = (3, 11)
# The release that development uses, and what the package itself needs.
PINNED_TORCH, ANY_TORCH = "torch==2.13.0", "torch>=2.6"


def check_python(version):
    if tuple(version) < LEAST_PYTHON:
        sys.exit(
            "This needs Python {}.{} or later, and this one is {}.{}. Install one, "
            "and name it: make demo PYTHON=python3.12".format(*LEAST_PYTHON, *version)
        )


def default_torch(macos, machine):
    """`macos` is its version, or "" on other systems."""
    if macos and machine == "x86_64":
        sys.exit(
            "PyTorch has no wheels for Intel Macs since 2.2, and this needs 2.6. Take "
            "pytorch from conda-forge, then run in that environment: pip install . && "
            "python -m sklearn_sips. If you have a wheel: make demo TORCH=that.whl"
        )
    # The pinned release needs macOS 14.
    return ANY_TORCH if macos and int(macos.split(".")[0]) < 14 else PINNED_TORCH


def pip_install(folder, arguments):
    print("Installing into", folder, "with: pip install", *arguments, flush=True)
    if subprocess.call(
        [str(folder / "bin/python"), "-m", "pip", "install", *arguments]
    ):
        sys.exit("That failed. To try another torch: make demo TORCH='torch>=2.6'")


def main(folder, torch, *arguments):
    check_python(sys.version_info[:2])
    folder = Path(folder)
    torch = torch or default_torch(platform.mac_ver()[0], platform.machine())
    base, stamp = f"{sys.base_prefix} {sys.version} {torch}", folder / ".made-from"
    if not stamp.exists() or stamp.read_text() != base:
        print("Making", folder, "afresh, with Python", platform.python_version())
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        if sys.platform == "linux":
            print(
                "On Linux, torch may bring gigabytes of CUDA libraries. To do without "
                "them, set PIP_EXTRA_INDEX_URL to PyTorch's index of CPU builds."
            )
        pip_install(folder, [torch])
        stamp.write_text(base)
    wanted = Path("setup.cfg").read_bytes() + repr(arguments).encode()
    done = folder / f".has-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if not done.exists():
        pip_install(folder, arguments)
        done.touch()


if __name__ == "__main__":
    main(*sys.argv[1:])
