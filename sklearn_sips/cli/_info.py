"""``info``: what a stored model holds, and how it scored."""

from argparse import Namespace
from collections.abc import Iterator

import pandas as pd
from sklearn.base import BaseEstimator

from ..estimators import graph_of
from ._output import check_output, write_table
from ._stored import describe_size, embedding_of, open_model


def _facts(model: BaseEstimator) -> Iterator[tuple[str, object]]:
    graph, embedding = graph_of(model), embedding_of(model)
    yield "model", f"{type(model).__name__} {getattr(model, 'strategy', '')}".strip()
    if embedding is not None:
        form = f"K={embedding.n_components_}, {embedding.encoder_} encoder"
        yield "embedding", f"{type(embedding).__name__}, {form}"
    yield "graph", f"{model.graph_type_}, {describe_size(model)}"
    if header := graph.header or graph.columns:
        yield "columns", ", ".join(header)
    if len(graph.non_links):
        yield "known non-links", f"{len(graph.non_links):,}"
    if graph.typed:
        counts = pd.Series(model.relations_[graph.triples.relations]).value_counts()
        yield from (("relation", f"{r}: {n:,} links") for r, n in counts.items())
    if (kinds := getattr(model, "node_kinds", None)) is not None:
        counts = pd.Series(kinds).value_counts()
        yield from (("kind", f"{kind}: {n:,} nodes") for kind, n in counts.items())
    if graph.timed:
        half_life = model.half_life_
        yield "times", "used" if half_life is None else f"half-life {half_life}"
    for name in ("node_features", "target_features"):
        if (table := getattr(model, name, None)) is not None:
            columns = getattr(table, "columns", ["a matrix"])
            yield name.replace("_", " "), ", ".join(map(str, columns))


def _scores(whole: BaseEstimator, model: BaseEstimator) -> Iterator[tuple[str, object]]:
    if whole is not model:
        yield "score", f"{whole.best_score_:.4f} in its search"
    elif (evaluation := getattr(model, "evaluation_", None)) is None:
        yield "score", "none is stored; fit --best and fit --tune store theirs"
    else:
        later = " The model has been changed since." * ("is_outdated" in evaluation)
        yield "test", evaluation["protocol"] + later
        table = pd.DataFrame(evaluation["scores"])
        for row in table.to_dict("records"):
            text = f"{row['model']}: {table.columns[1]} {row[table.columns[1]]:.4f}"
            interval = (
                " ({low:.4f} to {high:.4f})".format(**row) if "low" in row else ""
            )
            yield "score", text + interval


def run(options: Namespace) -> None:
    check_output(options.output, options.force)
    whole, model = open_model(options.model)
    rows = [*_facts(model), *_scores(whole, model)]
    write_table(pd.DataFrame(rows, columns=["item", "value"]), options.output)
