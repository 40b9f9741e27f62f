"""Links with a time: each user's next item, and the links that will appear."""

from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from _common import LOGS, Row, Run, load_edges, load_log, main, make_model, show
from sklearn.metrics import average_precision_score

from sklearn_sips import LinkPredictor
from sklearn_sips.metrics import ndcg_at_k, suggestion_report
from sklearn_sips.model_selection import EdgeTimeSplit

_ENDS = ["source", "target"]
_PARTS = "train", "valid", "test"
_SEQUENCES = "beauty", "lastfm"
_MODELS = "LinkPredictor", "SIPS", "IPDS, spectral, K=128"
# DyGLib averages over batches, but its models see all events before a pair's own time.
# A request for each event would be slow, so here the history moves in steps.
_BATCH, _STEP = 200, 5


def _with_changes(*labels: str) -> list[str]:
    return [
        f"{m}{change}" for m in labels for change in ("", "; no times", "; shuffled")
    ]


def _fit(
    label: str, train: pd.DataFrame, graph_type: str, seed: int, *, by_user: bool
) -> Any:
    """The model of a label such as "LinkPredictor; shuffled"."""
    kind, _, change = label.partition("; ")
    if change == "no times":
        train = train[_ENDS]
    elif change == "shuffled":
        shuffle = np.random.default_rng(seed).permutation
        times = (
            train.groupby("source")["time"].transform if by_user else train["time"].pipe
        )
        train = train.assign(time=times(shuffle))
    return make_model(kind, "", seed).set_params(graph_type=graph_type).fit(train)


def _sequences(data: Path, name: str) -> list[pd.DataFrame]:
    """The training events, and each user's last but one and last."""
    log = pd.read_csv(data / "sequences" / name / "events.csv.gz")
    log = log.set_axis([*_ENDS, "time"], axis=1)
    n_later = log.groupby("source").cumcount(ascending=False)
    return [log[n_later > 1], log[n_later == 1], log[n_later == 0]]


def _served(
    model: Any, test: pd.DataFrame, links: pd.DataFrame, had: pd.DataFrame | None = None
) -> pd.Series:
    """HR@10 and NDCG@10, without the items that users `had`.

    `links` move their items too, so a request has those of few users.
    """
    found = [
        model.recommend(
            users,
            k=10,
            links=links.loc[links["source"].isin(users), _ENDS],
            exclude=None if had is None else had.loc[had["source"].isin(users), _ENDS],
        )
        for users in np.array_split(test["source"].to_numpy(), 100)
    ]
    report = suggestion_report(pd.concat(found), test[_ENDS], graph_type="bipartite")
    return report[["hit_rate@10", "ndcg@10"]]


def _next_item(data: Path, seed: int, name: str, label: str) -> Row:
    train, valid, test = _sequences(data, name)
    start = process_time()
    model = _fit(label, train, "bipartite", seed, by_user=True)
    row = {"data": name, "model": label, "fit seconds": process_time() - start}
    lists = model.recommend(k=10, links=valid[_ENDS])
    report = suggestion_report(lists, test[_ENDS], graph_type="bipartite")
    at_once = report[["hit_rate@10", "ndcg@10"]].add_prefix("one request: ")
    return row | dict(_served(model, test, valid)) | dict(at_once)


def next_item(run: Run) -> None:
    labels = run.labels(*_with_changes(*_MODELS), "transitions")
    rows = run.rows(_next_item, 3, _SEQUENCES, labels)
    show("Each user's last event, among all items", rows, ["data", "model"])


def _visitors(data: Path, seed: int, name: str, label: str) -> Row:
    train, valid, test = _sequences(data, name)
    test = test.sample(frac=0.2, random_state=seed)
    is_visitor = train["source"].isin(test["source"])
    history = pd.concat([train[is_visitor], valid])
    with_them, without = (
        _fit(label, rows, "bipartite", seed, by_user=True)
        for rows in (train, train[~is_visitor])
    )
    last_three = history.groupby("source").tail(3)
    reports = {
        "in the fit": _served(with_them, test, valid),
        "left out": _served(without, test, history),
        "last three events": _served(without, test, last_three, history),
    }
    return {"data": name, "model": label} | {
        k: r["ndcg@10"] for k, r in reports.items()
    }


def visitors(run: Run) -> None:
    rows = run.rows(_visitors, 3, _SEQUENCES, run.labels(*_MODELS, "transitions"))
    show("NDCG@10 for a fifth of the users", rows, ["data", "model"])


def _latency(data: Path, seed: int, label: str) -> Row:
    train, _, _ = _sequences(data, "beauty")
    model = _fit(label, train, "bipartite", seed, by_user=True)
    sessions = train[_ENDS].groupby("source").tail(20).groupby("source")
    seconds = []
    for user in sessions.size().loc[lambda size: size == 20].index[:300]:
        session = sessions.get_group(user).assign(source=-1)
        marks = [process_time()]
        model.recommend([user], k=10)
        marks.append(process_time())
        model.recommend([-1], k=10, links=session)
        seconds.append(np.diff([*marks, process_time()]))
    plain, with_session = 1000 * np.median(seconds, axis=0)
    return {
        "model": label,
        "known user": plain,
        "session": with_session,
        "ratio": with_session / plain,
    }


def latency(run: Run) -> None:
    rows = run.rows(_latency, 1, run.labels(*_MODELS, "transitions"))
    show("Milliseconds for one request; a session has 20 events", rows, "model", 2)


def _new_links(data: Path, seed: int, graph_type: str, label: str, name: str) -> Row:
    log = load_log(data, name)
    splitter = EdgeTimeSplit(1, test_size=0.15, graph_type=graph_type)
    train, test = (log.iloc[rows] for rows in next(splitter.split(log)))
    model = _fit(label, train, graph_type, seed, by_user=False)
    return {"model": label, name: ndcg_at_k(model, test[_ENDS], k=20)}


def _show_new_links(run: Run, graph_type: str, names: tuple[str, ...]) -> None:
    models = run.labels(*_with_changes(*_MODELS))
    baselines = run.labels(
        "recent", "transitions", "resource_allocation", "pagerank", "knn"
    )
    rows = run.rows(_new_links, 3, [graph_type], models, names)
    rows += Run(run.data, 1, run.jobs).rows(
        _new_links, 1, [graph_type], baselines, names
    )
    show(f"The new links of the last 15%, {graph_type}: NDCG@20", rows, "model", 3)


def new_links(run: Run) -> None:
    _show_new_links(run, "undirected", LOGS)


def new_arcs(run: Run) -> None:
    _show_new_links(run, "directed", LOGS[:-1])


def _stream(data: Path, seed: int, name: str) -> Row:
    train, valid, test = (load_edges(data, name, part) for part in _PARTS)
    # It should learn to look as far ahead as it will be asked to: one batch.
    options = {
        "hidden_fraction": _BATCH / len(train),
        "n_repeats": 40,
        "n_candidates": 20,
    }
    model = LinkPredictor(
        "drop", graph_type="directed", handle_unknown="ignore", **options
    )
    later, rng = pd.concat([valid, test]), np.random.default_rng(seed)
    # And it is shown the kind of non-link that it will meet.
    others = train.assign(target=rng.choice(train["target"].unique(), len(train)))
    is_link = np.arange(2 * len(train)) < len(train)
    model.set_params(random_state=seed).fit(pd.concat([train, others]), is_link)
    targets, n_fitted = pd.concat([train, later])["target"].unique(), 0
    times, scores = later["time"].to_numpy(), []
    for start in range(len(valid), len(later), _BATCH):
        if (n_earlier := times.searchsorted(times[start])) > n_fitted:
            model.partial_fit(later.iloc[n_fitted:n_earlier])  # The classifier stays.
            n_fitted = n_earlier
        batch = later.iloc[start : start + _BATCH]
        others = batch.assign(target=rng.choice(targets, len(batch)))
        h = {step: np.empty((2, len(batch))) for step in (_BATCH, _STEP)}
        for step, found in h.items():
            for first in range(0, len(batch), step):
                at = slice(first, first + step)
                links = later.iloc[n_fitted : times.searchsorted(times[start + first])]
                pairs = pd.concat([batch.iloc[at], others.iloc[at]])
                found[:, at] = model.similarity(pairs, links=links).reshape(2, -1)
        is_link = np.repeat([True, False], len(batch))
        scores.append([average_precision_score(is_link, v.ravel()) for v in h.values()])
    names = f"updated every {_BATCH} events", f"every {_STEP}"
    return {"graph": name} | dict(zip(names, np.mean(scores, axis=0), strict=True))


def dyglib(run: Run) -> None:
    show(
        "Average precision in batches of 200 events, each beside a random target",
        run.rows(_stream, 3, ["uci", "enron"]),
        "graph",
    )


if __name__ == "__main__":
    main(__doc__, next_item, visitors, latency, new_links, new_arcs, dyglib)
