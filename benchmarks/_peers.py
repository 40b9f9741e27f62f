"""Running other libraries, in an environment of their own.

It is made on first use, in ``.venv-peers`` or where ``PEERS_ENV`` says.
"""

import json
import os
import subprocess
import tempfile
import venv
from pathlib import Path
from typing import Any

import numpy as np

_SCRIPTS = Path(__file__).parent / "peers"
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"],
    "1",
)


def peer_python() -> Path:
    folder = Path(os.environ.get("PEERS_ENV", _SCRIPTS.parents[1] / ".venv-peers"))
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        venv.create(folder, with_pip=True)
        install = [python, "-m", "pip", "install", "-q"]
        subprocess.run([*install, "torch==2.13.0"], check=True)
        subprocess.run([*install, "-r", _SCRIPTS / "requirements.txt"], check=True)
        ready.touch()
    return python


def ask_peer(script: str, python: Path | str | None = None, **arrays: Any) -> Any:
    """Run ``peers/<script>.py`` on one thread; its last line of output is JSON."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "input.npz", **arrays)
        done = subprocess.run(
            [python or peer_python(), _SCRIPTS / f"{script}.py", path],
            env={**os.environ, **_ONE_THREAD, "PYSTOW_HOME": folder},
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])
