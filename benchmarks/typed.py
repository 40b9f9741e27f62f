"""Typed links, by the filtered protocol: both ends, against all nodes."""

import os
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from _common import Row, Run, in_new_process, main, show
from _peers import ask_peer
from peers._peak import peak_gigabytes

import sklearn_sips
from sklearn_sips import LinkPredictor, SIPSEmbedding
from sklearn_sips.metrics import link_report

GRAPHS = "umls", "kinship", "codex_s", "wn18rr", "fb15k237"
TREATS = "Compound-treats-Disease"
_NO_PARALLEL = "parallel_links=False"


def load_parts(data: Path, name: str) -> list[pd.DataFrame]:
    return [
        pd.read_csv(
            data / "typed" / name / f"{part}.csv.gz", dtype=str, na_filter=False
        )
        for part in ("train", "valid", "test")
    ]


def _model(label: str, seed: int) -> Any:
    common = {"random_state": seed, "handle_unknown": "ignore"}
    kind, _, option = label.partition(", ")
    if kind != "LinkPredictor":
        return getattr(sklearn_sips, f"{kind}Embedding")(int(option[2:]), **common)
    if option == _NO_PARALLEL:
        return LinkPredictor(parallel_links=False, **common)
    return LinkPredictor(option or None, **common)


def _figures(model: Any, test: pd.DataFrame, **options: Any) -> Row:
    report = link_report(model, test, **options)
    return {"MRR": report["mrr"], "Hits@10": report["hits@10"]}


def _fit(data: Path, seed: int, name: str, label: str) -> Row:
    train, valid, test = load_parts(data, name)
    model = _model(label, seed)
    start = process_time()
    model.fit(train)
    row = {"graph": name, "model": label, "seconds": process_time() - start}
    return row | {"GB": peak_gigabytes()} | _figures(model, test, known_links=valid)


def _fit_alone(*args: Any) -> Row:
    return in_new_process(_fit, *args)


def knowledge_graphs(run: Run) -> None:
    """--only sees "graph: model"."""
    cases = (f"{g}: {m}" for g in GRAPHS for m in ("SIPS, K=256", "LinkPredictor"))
    for case in run.labels(*cases, f"fb15k237: LinkPredictor, {_NO_PARALLEL}"):
        name, label = case.split(": ")
        rows = run.rows(_fit_alone, 3, [name], [label])
        show("The published test links", rows, ["graph", "model"], 3)


def similarities(run: Run) -> None:
    labels = [f"{kind}, K={k}" for k in (4, 16) for kind in ("IPS", "SIPS", "IPDS")]
    rows = run.rows(_fit, 3, run.labels(*GRAPHS[:3]), labels)
    show("At small K", rows, ["graph", "model"], 3)


def _new_nodes(data: Path, seed: int, name: str) -> Row:
    train = load_parts(data, name)[0]
    model = _model("LinkPredictor", seed).fit(train)
    links, *parts = load_parts(data, f"{name}_ind")
    both = pd.concat(parts)
    nodes = pd.concat([links, both])[["source", "target"]].stack().unique()
    options = {"links": links, "candidates": nodes, "known_links": both}
    together = _figures(model, both, **options)
    row = {"graph": name} | _figures(model, parts[1], **options)
    return row | {f"{key}, with valid": value for key, value in together.items()}


def new_nodes(run: Run) -> None:
    rows = run.rows(_new_nodes, 3, run.labels("fb237_v1", "wn18rr_v1"))
    show("Wholly new nodes, through links=", rows, "graph", 3)


def _treats(data: Path, seed: int, label: str, is_alone: bool) -> Row:
    parts = load_parts(data, "hetionet_small")
    train, valid, test = (part[part["relation"] == TREATS] for part in parts)
    nodes = pd.read_csv(data / "typed/hetionet_small/nodes.csv.gz", dtype=str)
    model = _model(label, seed).fit(train if is_alone else parts[0])
    # Both rank the same candidates: those that a model lacks get its unknown score.
    rows = [
        _figures(
            model,
            test,
            known_links=valid,
            role=role,
            candidates=nodes.loc[nodes["kind"] == kind, "node"],
        )
        for role, kind in (("source", "Disease"), ("target", "Compound"))
    ]
    row = {"model": label, "relations": "treats" if is_alone else "all"}
    return row | pd.DataFrame(rows).mean().to_dict()


def treats(run: Run) -> None:
    rows = run.rows(
        _treats, 3, run.labels("SIPS, K=256", "LinkPredictor"), [True, False]
    )
    show("Which compound treats which disease", rows, ["model", "relations"], 3)


def _numbered(parts: list[pd.DataFrame]) -> list[np.ndarray]:
    """Rows of source, relation and target, each counted from 0 in sorted order."""
    whole = pd.concat(parts)
    nodes = np.unique(whole[["source", "target"]])
    names = {"source": nodes, "relation": np.unique(whole["relation"]), "target": nodes}
    return [
        np.column_stack([ids.searchsorted(part[key]) for key, ids in names.items()])
        for part in parts
    ]


def pykeen_ranks(run: Run) -> None:
    train, valid, test = parts = load_parts(run.data, "kinship")
    model = SIPSEmbedding(16, random_state=0).fit(train)
    scores = [
        [
            model.pairwise_similarity(model.nodes_, relation=name, role=role)
            for name in np.unique(train["relation"])
        ]
        for role in ("source", "target")
    ]
    numbers = _numbered(parts)
    theirs = ask_peer(
        "pykeen_ranks", scores=scores, known=np.vstack(numbers[:2]), test=numbers[2]
    )
    ours = link_report(model, test, known_links=valid)
    rows = [{"by": "sklearn_sips", **{name: ours[name] for name in theirs}}]
    show("Filtered ranks on kinship", [*rows, {"by": "PyKEEN", **theirs}], "by", 6)


def race(run: Run) -> None:
    """--only sees "graph: model". All are scored on the same 500 test links.

    PEER_SECONDS is how long PyKEEN trains: by default, twenty minutes.
    """
    peers = "ComplEx", "RotatE"
    labels = *peers, "SIPS, K=64", "LinkPredictor, drop"
    for case in run.labels(*(f"{g}: {m}" for g in GRAPHS[2:4] for m in labels)):
        name, label = case.split(": ")
        train, valid, test = parts = load_parts(run.data, name)
        sample = np.random.default_rng(0).permutation(len(test))[:500]
        if label in peers:
            numbers = _numbered(parts)
            curve = ask_peer(
                "typed_race",
                **dict(zip(("train", "valid", "test"), numbers, strict=True)),
                largest=np.vstack(numbers).max(axis=0)[:2],
                model=label,
                seconds=float(os.environ.get("PEER_SECONDS", 1200)),
                sample=sample,
            )
        else:
            model, start = _model(label, 0), process_time()
            seconds = model.fit(train) and process_time() - start
            known = pd.concat([valid, test])
            curve = [
                [seconds, _figures(model, test.iloc[sample], known_links=known)["MRR"]]
            ]
        print(case, *(f"{mrr:.3f} after {s:.0f} s" for s, mrr in curve), sep="\n  ")


if __name__ == "__main__":
    main(__doc__, knowledge_graphs, new_nodes, similarities, treats, pykeen_ranks, race)
