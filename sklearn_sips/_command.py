"""Search K and the hidden width for three models, on WordNet or on a user's file."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from . import IPDSEmbedding, IPSEmbedding, SIPSEmbedding
from .datasets import load_wordnet, read_edge_list
from .graph import GRAPH_TYPES, check_edge_list
from .model_selection import EdgeShuffleSplit

_MODELS = IPSEmbedding, SIPSEmbedding, IPDSEmbedding
_GRID = {"n_components": [5, 10, 32], "hidden_layer_sizes": ["auto", 32]}
_MIN_LINKS = 20
_EXAMPLE_NOUNS = ["dog.n.01", "salmon.n.01", "eagle.n.01"]
# The reader's messages name its arguments; here they must name the flags.
_FLAGS = {
    r"\bweight=None\b": "--no-weight",
    r"\bheader=True\b": "--header",
    r"\bheader=False\b": "--no-header",
    r"\bcomment=None\b": "--no-comment",
    r"\bgraph_type=": "--graph-type=",
    r"\b(source|target|weight|sep|skiprows|comment|decimal|encoding)=": r"--\1=",
    r"leave out the weight column": "pass --no-weight",
}


def _column(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sklearn_sips",
        description="Tune IPS, SIPS and IPDS embeddings of a graph, report their AUC "
        "on held-out links, and predict new links with the best.",
    )
    add = parser.add_argument
    add("file", nargs="?", type=Path, help="an edge list (default: WordNet's animals)")
    add(
        "--graph-type",
        choices=GRAPH_TYPES,
        default="undirected",
        help="default: undirected",
    )
    add(
        "--save",
        type=Path,
        metavar="FILE",
        help="store the best model in a new file, for joblib.load",
    )
    add(
        "--seed", type=int, default=0, help="seeds the splits and the fits (default: 0)"
    )
    add("--jobs", type=int, default=-1, help="fits run at once (default: one per core)")

    group = parser.add_argument_group(
        "reading the file",
        "Needed only if it is ambiguous. A column is a name, or a position from 0.",
        argument_default=argparse.SUPPRESS,
    )
    add = group.add_argument
    for name in ("source", "target", "weight"):
        add(f"--{name}", type=_column, metavar="COLUMN", help=f"the {name} column")
    add(
        "--no-weight",
        dest="weight",
        action="store_const",
        const=None,
        help="ignore weights",
    )
    add(
        "--sep",
        type=lambda text: text.replace(r"\t", "\t"),
        help="the text between columns",
    )
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether columns have names",
    )
    add("--skiprows", type=int, metavar="N", help="lines to pass over at the start")
    add("--comment", help="the text that starts a comment line")
    add(
        "--no-comment",
        dest="comment",
        action="store_const",
        const=None,
        help="no line is a comment",
    )
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark")
    add("--encoding", help="the text encoding")
    return parser


def _printable(text: object) -> str:
    """Text that cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def _search(edges: pd.DataFrame, graph_type: str, seed: int, jobs: int) -> Any:
    """Print each model's best setting and test AUC, and give the winner, unfitted."""
    split = EdgeShuffleSplit(1, graph_type=graph_type, random_state=seed)
    train, test = (edges.iloc[rows] for rows in next(split.split(edges)))
    print(f"Tuning on {len(train):,} links; {len(test):,} are held out for the test.\n")
    print(
        f"{'model':<15}{'K':>4}{'hidden width':>14}"
        f"{'validation AUC':>16}{'held-out AUC':>14}"
    )
    searches = []
    for model in _MODELS:
        estimator = model(graph_type=graph_type, random_state=seed)
        search = GridSearchCV(
            estimator, _GRID, cv=split, n_jobs=jobs, error_score="raise"
        )
        best = search.fit(train).best_estimator_
        width = "none" if best.hidden_layer_sizes == "auto" else best.hidden_layer_sizes
        print(
            f"{model.__name__:<15}{best.n_components:>4}{width:>14}"
            f"{search.best_score_:>16.4f}{search.score(test):>14.4f}",
            flush=True,
        )
        searches.append(search)
    print("While tuning, held-out links pass for non-links, which lowers every AUC.")
    return clone(max(searches, key=lambda search: search.best_score_).best_estimator_)


def _run(
    file: Path | None,
    graph_type: str,
    save: Path | None,
    seed: int,
    jobs: int,
    **reading: Any,
) -> None:
    if save is not None and (save.exists() or not save.parent.is_dir()):
        problem = "already exists" if save.exists() else "is in no existing folder"
        raise ValueError(f"{save} {problem}; choose another name for --save.")
    if file is None and reading:
        raise ValueError(
            f"--{next(iter(reading))} is for reading a file, and none was given."
        )
    edges = load_wordnet().edges if file is None else read_edge_list(file, **reading)
    check_edge_list(edges)
    if len(edges) < _MIN_LINKS:
        raise ValueError(
            f"Tuning and testing need {_MIN_LINKS} links; the file has {len(edges)}."
        )
    name = _printable(file or "WordNet animals")
    print(f"{name}: {len(edges):,} links, read as {graph_type}.")
    if file is not None and graph_type == "undirected":
        print("For users and items, or for one-way links, set --graph-type.")

    model = _search(edges, graph_type, seed, jobs).fit(edges)
    print(f"\nWinner by validation AUC, refitted on all links: {model!r}")
    nodes = _EXAMPLE_NOUNS if file is None else edges["source"].value_counts().index[:3]
    links = model.recommend(nodes, k=3)
    print("\nPredicted links that are not in the graph:")
    link = "--" if graph_type == "undirected" else "->"
    for source, target, score, _ in links.itertuples(index=False):
        print(
            f"  {_printable(source)} {link} {_printable(target)}  (score {score:.2f})"
        )
    print("\nFor still better link scores, try sklearn_sips.LinkPredictor.")
    if save is not None:
        joblib.dump(model, save)
        print(f"\nStored the model in {_printable(save)}.")


def _one_line(kind: str, problem: object) -> None:
    message = " ".join(str(problem).split())
    for pattern, flag in _FLAGS.items():
        message = re.sub(pattern, flag, message)
    print(f"{kind}: {_printable(message)}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    options = vars(_parser().parse_args(argv))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _one_line(
                "warning", message
            )
            _run(**options)
    except (MemoryError, OSError, ValueError) as error:
        _one_line("error", error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
