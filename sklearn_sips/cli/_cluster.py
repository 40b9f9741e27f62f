"""``--scheduler``: work on a Dask cluster, and let its workers read Parquet files."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from joblib import parallel_config

from ..datasets import binary_kind, choose_names, parsing
from ..graph import HEADER, implied_type, show_ids
from ._input import naming, reading_options
from ._terminal import tell

_SECONDS_TO_CONNECT, _HEAD_ROWS = 10, 100
# The flags with which all rows must be in one process.
_LOCAL = "tune", "best", "non_links", "time", "relation", "label"


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Have searches, repeats and the spectral encoder use the cluster, if any."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            "--scheduler needs Dask: pip install 'dask[dataframe,distributed]'"
        ) from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise OSError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield


def reads_on_workers(options: Namespace) -> bool:
    """Whether the edge list is Parquet that this process need not hold."""
    path: Path = options.file
    # A column may be given as the position 0, which equals False.
    given = {k: v for k, v in vars(options).items() if not (v is None or v is False)}
    flags = [name for name in _LOCAL if name in given]
    if options.scheduler and options.embedding and not flags:
        return path.is_dir() or (path.is_file() and binary_kind(path) == "Parquet")
    if path.is_dir():
        needs = "needs --scheduler and --embedding"
        if options.scheduler and options.embedding:
            needs = f"takes no --{flags[0].replace('_', '-')}"
        raise ValueError(f"{path} is a folder. A folder of Parquet files {needs}.")
    return False


def read_partitions(options: Namespace) -> tuple[Any, str]:
    """A Dask DataFrame with the columns that ``read_edge_list`` would choose, and the
    type of its graph."""
    import dask.dataframe as dd

    with naming(options.file), parsing("Parquet"):
        frame = dd.read_parquet(options.file.resolve(), index=False)
        heads = frame.map_partitions(lambda part: part.head(_HEAD_ROWS)).partitions
        head = next(filter(len, (part.compute() for part in heads)), None)
    if head is None:
        raise ValueError(f"{options.file} holds no Parquet file that has a row.")
    given = {"source": None, "target": None, "weight": "auto", "rating": "auto"}
    given |= {k: v for k, v in reading_options(options).items() if k in given}
    with naming(options.file):
        chosen = choose_names(
            head.to_dict("list"),
            {k: None if v is False else v for k, v in given.items()},
        )
    if "rating" in chosen:
        raise ValueError(
            "A fit on a cluster reads no ratings. Fit without --scheduler, or pass "
            f"--weight {chosen['rating']} or --no-rating."
        )
    notes = [f"{options.file}: the workers read {frame.npartitions:,} partitions."]
    notes.append(f"The links run from {chosen['source']!r} to {chosen['target']!r}.")
    if "weight" in chosen:
        notes.append(f"The weights are the column {chosen['weight']!r}.")
    if unused := [name for name in frame.columns if name not in chosen.values()]:
        notes.append(f"The columns {show_ids(unused)} are not used.")
    if (graph_type := options.graph_type) == "auto":
        ends = chosen["source"], chosen["target"]
        graph_type = implied_type(ends, None) or "undirected"
        notes.append(f"They are read as {graph_type}; --graph-type sets another kind.")
    tell(" ".join(notes))
    names = {name: role for role, name in chosen.items()}
    frame = frame[list(names)].rename(columns=names)
    return frame.map_partitions(_named, chosen), graph_type


def _named(partition: Any, header: dict[str, str]) -> Any:
    partition = partition.copy(deep=False)
    partition.attrs[HEADER] = header
    return partition
