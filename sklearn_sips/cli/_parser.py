"""The command line. It imports no other part, so that ``--help`` answers at once."""

import argparse
import shlex
from difflib import get_close_matches
from pathlib import Path
from typing import Any

EMBEDDINGS = "IPS", "SIPS", "IPDS", "CSIPS", "WIPS", "NSD", "Poincare", "Gaussian"
#: The options that are arguments of ``read_edge_list``.
READING = (
    "source",
    "target",
    "weight",
    "time",
    "dayfirst",
    "sep",
    "header",
    "skiprows",
    "comment",
    "decimal",
    "encoding",
    "layout",
)
_COMMANDS = {
    "evaluate": "compare the models and the baselines on held-out links",
    "fit": "fit a model, and store it",
    "recommend": "suggest new links for each node",
    "top": "list the best missing links of the whole graph",
    "score": "score given pairs",
    "similar": "list the nodes that are most like each node",
    "embed": "give each node's vector",
}


def spell(name: str, value: Any) -> str:
    """An argument of ``read_edge_list`` as a flag."""
    if value is None or value is False:
        return f"--no-{name}"
    if value is True or value is ...:
        return f"--{name}"
    return f"--{name}=" + shlex.quote(str(value).replace("\t", r"\t"))


def _column(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be 1 or more; got {text!r}")
    return int(text)


def _add_reading(parser: argparse.ArgumentParser, title: str) -> None:
    add = parser.add_argument_group(
        title,
        "Needed only if it is ambiguous, and for --time. A column is a name, or a "
        "position from 0.",
        argument_default=argparse.SUPPRESS,
    ).add_argument
    either = argparse.BooleanOptionalAction
    for name in ("source", "target", "weight", "time"):
        add(f"--{name}", type=_column, metavar="COLUMN", help=f"the {name} column")
    add(
        "--no-weight",
        dest="weight",
        action="store_const",
        const=None,
        help="ignore weights",
    )
    add("--dayfirst", action=either, help="whether 01/02 is the first of February")
    add(
        "--sep",
        type=lambda text: text.replace(r"\t", "\t"),
        help="the text between columns",
    )
    add("--header", action=either, help="whether columns have names")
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
    add("--layout", choices=("adjlist", "sif"), help="if a row has several targets")


def _add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--graph-type",
        choices=("undirected", "directed", "bipartite"),
        help="bipartite for users and items (default: undirected)",
    )
    add(
        "--seed", type=int, default=0, help="seeds the splits and the fits (default: 0)"
    )
    add(
        "--jobs",
        type=int,
        help="fits run at once, or -1 for one per core (default: -1 to tune, else 1)",
    )
    _add_reading(parser, "reading the file")


def _add_options(name: str, parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    if name in ("evaluate", "fit"):
        add("file", type=Path, metavar="EDGES", help="an edge list")
        add(
            "--features",
            type=Path,
            metavar="FILE",
            help="a table of node features, with a header and the ids first",
        )
        add(
            "--target-features",
            type=Path,
            metavar="FILE",
            help="the same, for a bipartite graph's targets",
        )
        _add_training(parser)
    else:
        add("model", type=Path, metavar="MODEL", help="a file that fit stored")
    if name == "fit":
        add(
            "--model",
            type=Path,
            metavar="FILE",
            required=True,
            help="where to store it",
        )
        add(
            "--embedding",
            choices=[e.lower() for e in EMBEDDINGS],
            type=str.lower,
            help="fit this, and not a LinkPredictor",
        )
        add(
            "--encoder",
            choices=("auto", "graph_network", "spectral", "table", "network"),
            default="auto",
            help="that of --embedding (default: auto)",
        )
        add("--components", type=_count, metavar="K", help="the length of the vectors")
        add(
            "--tune",
            action="store_true",
            help="search K and the hidden width by NDCG@20",
        )
    else:
        add(
            "-o",
            "--output",
            type=Path,
            metavar="FILE",
            help="write a .csv, .tsv, .xlsx or .parquet file",
        )
    add("--force", action="store_true", help="overwrite an existing file")
    if name == "score":
        add("pairs", type=Path, metavar="PAIRS", help="an edge list of the pairs")
    if name in ("evaluate", "recommend", "top", "similar"):
        add(
            "-k",
            type=_count,
            default={"evaluate": 20, "top": 100}.get(name, 10),
            metavar="N",
            help="the length of each list (default: %(default)s)",
        )
    if name in ("recommend", "similar", "embed"):
        add(
            "--nodes",
            nargs="+",
            metavar="ID",
            help="ids, or one file with a column of them (default: all)",
        )
        add(
            "--role",
            choices=("source", "target"),
            default="source",
            help="the nodes' side (default: source)",
        )
    if name in ("recommend", "score", "similar", "embed"):
        add(
            "--links",
            type=Path,
            metavar="FILE",
            help="an edge list of links that came after fitting",
        )
        _add_reading(
            parser,
            "reading PAIRS and --links" if name == "score" else "reading --links",
        )


def parse(argv: list[str]) -> tuple[str, argparse.Namespace]:
    """The subcommand and its options. Without one, it is the demo."""
    # A file that is named like a subcommand, alone or before flags, is still a file.
    is_file = (
        bool(argv)
        and Path(argv[0]).is_file()
        and all(a.startswith("--") for a in argv[1:2])
    )
    if argv and argv[0] in _COMMANDS and not is_file:
        name = argv[0]
        parser = argparse.ArgumentParser(
            prog=f"sklearn-sips {name}", description=_COMMANDS[name].capitalize() + "."
        )
        _add_options(name, parser)
        return name, parser.parse_args(argv[1:])

    listed = "".join(f"\n  {name:<11}{job}" for name, job in _COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="sklearn-sips",
        usage="%(prog)s COMMAND ...\n       %(prog)s [file] [options]",
        description=f"commands (each has its own --help):{listed}\n\n"
        "Without a command, the demo tunes IPS, SIPS and IPDS embeddings of a graph,\n"
        "and shows hidden links that the best one finds again.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("file", nargs="?", type=Path, help="an edge list (default: WordNet's animals)")
    add(
        "--save",
        type=Path,
        metavar="FILE",
        help="store the best model in a new file, for joblib.load",
    )
    _add_training(parser)
    if (
        argv
        and not Path(argv[0]).exists()
        and (close := get_close_matches(argv[0], _COMMANDS, 1, 0.75))
    ):
        parser.error(f"there is no command {argv[0]!r}. Did you mean {close[0]}?")
    return "demo", parser.parse_args(argv)
