"""Write the README's picture: the first figure of ``examples/plot_animals.py``."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    plt.ion()  # So that the example's show() returns.
    runpy.run_path(str(ROOT / "examples/plot_animals.py"))
    plt.figure(1).savefig(ROOT / "doc/images/animals.png")
