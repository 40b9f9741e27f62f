"""The command line. It imports no other part, so that ``--help`` answers at once."""

import argparse
import shlex
from difflib import get_close_matches
from pathlib import Path

EMBEDDINGS = "IPS", "SIPS", "IPDS", "CSIPS", "WIPS", "NSD", "Poincare", "Gaussian"
_COMMANDS = {
    "evaluate": "compare models on held-out links, or score one on later links",
    "fit": "fit a model, and store it",
    "update": "add new links to a stored model",
    "forget": "remove nodes or links from a stored model",
    "info": "say what a stored model holds, and how it scored",
    "recommend": "suggest new links for each node",
    "top": "list the best missing links of the whole graph",
    "suspicious": "list the fitted links that the rest of the graph supports least",
    "score": "score given pairs",
    "similar": "list the nodes that are most like each node",
    "embed": "give each node's vector",
}


_TRAINS, _LISTS = "evaluate fit", "recommend top similar"
_SERVES = f"{_LISTS} score embed"
#: Each flag that takes a file, the subcommands that have it, and its help.
_FILES = [
    (
        "features",
        f"{_TRAINS} update {_SERVES}",
        "a table of the nodes' or new nodes' features, with a header",
    ),
    (
        "target-features",
        f"{_TRAINS} update {_SERVES}",
        "the same, for a bipartite graph's targets",
    ),
    ("kinds", f"{_TRAINS} update", "a table of ids and their kind, such as gene"),
    ("non-links", f"{_TRAINS} update", "an edge list of pairs known to be no links"),
    ("links", _SERVES, "an edge list of links that came after fitting"),
    ("links", "forget", "an edge list of the links to remove"),
    (
        "candidates",
        f"{_TRAINS} {_LISTS}",
        "the ids to choose from, or each node's pairs",
    ),
    (
        "exclude",
        f"{_TRAINS} {_LISTS}",
        "ids, or pairs, never to suggest; may be repeated",
    ),
    ("groups", "recommend", "a table of ids and their group, such as a brand"),
    ("names", _SERVES, "a table of ids and their name; the targets', if bipartite"),
    ("source-names", _SERVES, "the same, for a bipartite graph's sources"),
]


def spell(name: str, value: object) -> str:
    """An argument of ``read_edge_list`` as a flag."""
    name = name.replace("_", "-")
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


def _add_reading(
    parser: argparse.ArgumentParser, title: str, *, label: bool = False
) -> None:
    add = parser.add_argument_group(
        title,
        "Needed only if it is ambiguous. A column is a name, or a position from 0. A "
        "stored model remembers the columns of its fit.",
        argument_default=argparse.SUPPRESS,
    ).add_argument
    either = argparse.BooleanOptionalAction
    for name in ("source", "target", "weight", "rating", "time", "relation"):
        add(f"--{name}", type=_column, metavar="COLUMN", help=f"the {name} column")
    if label:
        text = "the column that has 1 for a link and 0 for a known non-link"
        add("--label", type=_column, metavar="COLUMN", help=text)
    for name in ("weight", "rating", "time", "relation", *["label"] * label):
        text = f"ignore any {name} column"
        add(f"--no-{name}", dest=name, action="store_const", const=False, help=text)
    add("--skip-missing", action="store_true", help="leave out rows that lack an id")
    add("--sheet", help="the sheet of a workbook")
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
    add("--encoding", help="that of every text file, unless it is UTF-8")
    add(
        "--layout",
        choices=("adjlist", "sif", "jsonl"),
        help="if a row has several targets, or is JSON in a file not named .jsonl",
    )


def _add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--graph-type",
        choices=("auto", "undirected", "directed", "bipartite"),
        default="auto",
        help="auto is bipartite for columns such as user and item, directed if the "
        "file says so, and else undirected",
    )
    add(
        "--dislike-below",
        type=lambda text: None if text == "none" else float(text),
        default=argparse.SUPPRESS,
        metavar="RATING",
        help="lower ratings are dislikes, or with 'none' no rating is (default: the "
        "middle of the scale)",
    )
    add(
        "--seed", type=int, default=0, help="seeds the splits and the fits (default: 0)"
    )
    add(
        "--jobs",
        type=int,
        help="fits run at once, or -1 for one per core (default: -1 to tune, else 1)",
    )


def _add_fitting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=Path, metavar="FILE", required=True, help="where to store it")
    add("--best", action="store_true", help="store the winner of evaluate")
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
    add("--tune", action="store_true", help="search K and the hidden width by NDCG@20")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="work on this Dask cluster; EDGES may then be a folder of Parquet files",
    )


def _add_split(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--cutoff", metavar="DATE", help="test on the events from this time on")
    add("--latest", action="store_true", help="test on each source's latest link")


def _add_nodes(name: str, parser: argparse.ArgumentParser) -> None:
    forgets = name == "forget"
    parser.add_argument(
        "--nodes",
        nargs="+",
        metavar="ID",
        help="ids, or one file with a column of them"
        + " (default: all)" * (not forgets),
    )
    parser.add_argument(
        "--role",
        choices=("source", "target"),
        default=None if forgets else "source",
        help="the nodes' side" + " (default: source)" * (not forgets),
    )


def _add_options(name: str, parser: argparse.ArgumentParser) -> None:
    add, trains = parser.add_argument, name in _TRAINS.split()
    if not trains:
        add("model", type=Path, metavar="MODEL", help="a file that fit stored")
    if trains or name == "update":
        add("file", type=Path, metavar="EDGES", help="an edge list")
    if name == "score":
        add("pairs", type=Path, metavar="PAIRS", help="an edge list of the pairs")
    if name == "fit":
        _add_fitting(parser)
    if name == "evaluate":
        either = parser.add_mutually_exclusive_group().add_argument
        for flag, what in (("model", "this stored model"), ("lists", "these lists")):
            text = f"score {what} against EDGES, the links that came later"
            either(f"--{flag}", type=Path, metavar="FILE", help=text)
    if name == "embed":
        text = "for an inner-product index: the sources' queries, or the targets' keys"
        add("--vectors", choices=("query", "key"), help=text)
    if trains:
        _add_training(parser)
        _add_split(parser)
    if name in ("recommend", "similar", "embed", "forget"):
        _add_nodes(name, parser)
    if trains or name in (*_LISTS.split(), "suspicious"):
        add(
            "-k",
            type=_count,
            default=20 if trains else 100 if name in ("top", "suspicious") else 10,
            metavar="N",
            help="the length of each list (default: %(default)s)",
        )
    if trains or name in ("recommend", "top", "score", "embed"):
        add(
            "--predict",
            nargs="+",
            metavar="RELATION",
            help=f"the relations to {'test' if trains else 'ask for'} (default: all)",
        )
    for flag, commands, text in _FILES:
        if name in commands.split():
            action = "append" if flag == "exclude" else "store"
            add(f"--{flag}", action=action, type=Path, metavar="FILE", help=text)
            if flag in ("kinds", "groups", "names"):
                text = f"the column of --{flag} to use (default: {flag[:-1]})"
                add(f"--{flag[:-1]}-column", metavar="NAME", help=text)
    if name == "recommend":
        add("--max-per-group", type=_count, metavar="N", help="the limit in each list")
    if name in ("recommend", "top", "score"):
        add("--reasons", action="store_true", help="say in words what joins each pair")
    if name not in ("fit", "update", "forget"):
        add(
            "-o",
            "--output",
            type=Path,
            metavar="FILE",
            help="write a .csv, .tsv, .jsonl, .xlsx or .parquet file",
        )
    if name != "forget":
        text = "overwrite an existing file"
        text = "add a file that was taken in before" if name == "update" else text
        add("--force", action="store_true", help=text)
    if trains or name == "update":
        _add_reading(parser, "reading the file", label=True)
    elif name not in ("info", "suspicious"):
        _add_reading(parser, f"reading {'PAIRS and ' * (name == 'score')}--links")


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
    add("file", nargs="?", type=Path, help="an edge list (default: WordNet's fishes)")
    add(
        "--save",
        type=Path,
        metavar="FILE",
        help="store the best model in a new file, for joblib.load",
    )
    _add_training(parser)
    _add_reading(parser, "reading the file")
    if (
        argv
        and not Path(argv[0]).exists()
        and (close := get_close_matches(argv[0], _COMMANDS, 1, 0.75))
    ):
        parser.error(f"there is no command {argv[0]!r}. Did you mean {close[0]}?")
    return "demo", parser.parse_args(argv)
