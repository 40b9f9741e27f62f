"""Build the sdist and the wheel, and use the wheel away from the checkout."""

import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
NEEDED = (
    "sklearn_sips/py.typed",
    "sklearn_sips/datasets/data/WORDNET_LICENSE",
    "sklearn_sips/datasets/data/wordnet_edges.csv.gz",
    "sklearn_sips/datasets/data/wordnet_nodes.csv.gz",
)


def check(folder: Path) -> None:
    def python(*args: str | Path) -> "subprocess.CompletedProcess[str]":
        env = {**os.environ, "PYTHONPATH": str(folder / "site")}
        done = subprocess.run(
            [sys.executable, *args], cwd=folder, env=env, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        return done

    python("-m", "build", "--outdir", folder, ROOT)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as zipped, tarfile.open(sdist) as tarred:
        for path, names in ((wheel, zipped.namelist()), (sdist, tarred.getnames())):
            for needed in NEEDED:
                if not any(name.endswith(needed) for name in names):
                    sys.exit(f"{path.name} lacks {needed}.")

    python("-m", "pip", "install", "--no-deps", "--target", "site", wheel)
    found = python("-c", "import sklearn_sips; print(sklearn_sips.__file__)").stdout
    if not Path(found.strip()).is_relative_to(folder):
        sys.exit(f"The package came from {found.strip()}, not from the wheel.")
    demo = python("-m", "sklearn_sips")
    print(demo.stdout)
    if "warning" in demo.stderr:
        sys.exit(f"The demo warned:\n{demo.stderr}")

    # The manual's job, from a spreadsheet to a spreadsheet, by the installed script.
    pairs = [(f"P{i}", f"P{(i + j) % 99}", 0.9) for i in range(99) for j in (1, 2, 4)]
    export = pd.DataFrame(pairs, columns=["#node1", "node2", "combined_score"])
    export.to_excel(folder / "string.xlsx", index=False)
    python("site/bin/sklearn-sips", "fit", "string.xlsx", "--model", "proteins.skops")
    python("site/bin/sklearn-sips", "top", "proteins.skops", "-o", "candidates.xlsx")
    if len(pd.read_excel(folder / "candidates.xlsx")) != 100:
        sys.exit("The command did not write a hundred candidates.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name).resolve())
