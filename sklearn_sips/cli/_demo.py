"""The demo: search K and the hidden width for three models, beside a baseline."""

from argparse import Namespace
from typing import Any

import joblib
import pandas as pd
from sklearn.base import clone

from .._escaping import printable
from .._files import replacing
from ..datasets import load_wordnet
from ..embedding import IPDSEmbedding, IPSEmbedding, SIPSEmbedding
from ..link_prediction import BaselinePredictor
from ..metrics import link_scorer
from ._input import ENDS, reading_options
from ._job import Job
from ._output import check_path
from ._parser import spell
from ._terminal import shows_progress, tell

_MODELS = IPSEmbedding, SIPSEmbedding, IPDSEmbedding
_GRID = {"n_components": [32, 128], "hidden_layer_sizes": [16, 64]}
_ROW = "{:<22}{:>4}{:>14}{:>12}{:>10}{:>8}"


def _report(model: Any, test: pd.DataFrame, *cells: object) -> str:
    scores = link_scorer(["ndcg@20", "roc_auc"])(model, test)
    return _ROW.format(*cells, f"{scores['ndcg@20']:.3f}", f"{scores['roc_auc']:.3f}")


def _found_again(model: Any, test: pd.DataFrame) -> list[str]:
    """How often a node's first suggestion is a hidden link, and some of those."""
    columns = test.columns.intersection([*ENDS, "relation"])
    hidden = set(test[columns].itertuples(index=False, name=None))
    if is_symmetric := model.graph_type_ == "undirected":
        hidden |= {pair[::-1] for pair in hidden}
    nodes = test["source"][test["source"].isin(model.nodes_)].drop_duplicates()
    first = model.recommend(nodes.sample(min(len(nodes), 2000), random_state=0), k=1)
    pairs = list(first[columns].itertuples(index=False, name=None))
    link = "--" if is_symmetric else "->"
    n_right = sum(pair in hidden for pair in pairs)
    return [
        f"\nOf {len(pairs):,} nodes with a hidden link, the first suggestion was "
        f"one for {n_right:,}. Some at random:",
        *(
            printable(
                f"  {'found ' if (u, v, *relation) in hidden else 'missed'}  "
                + " ".join(map(str, (u, link, v, *relation)))
            )
            for u, v, *relation in pairs[:9]
        ),
    ]


def run(options: Namespace) -> None:
    if options.save is not None:
        check_path(options.save, False, "choose another name for --save")
    if options.file is not None:
        job = Job.read(options)
    elif given := list(reading_options(options)):
        raise ValueError(
            f"{spell(given[0], ...)} is for reading a file, and none was given."
        )
    else:
        job = Job.of(
            "WordNet's animals and their ancestors",
            load_wordnet().edges,
            options,
            "directed",
        )
    train, test = (job.edges.iloc[r] for r in next(job.splitter.split(job.edges)))
    lines = [
        f"Tuned on {len(train):,} rows, by NDCG@20;  {len(test):,} were hidden.\n",
        _ROW.format("model", "K", "hidden width", "validation", "NDCG@20", "AUC"),
    ]
    searches = []
    for cls in _MODELS:
        if shows_progress():
            tell(f"Tuning {cls.__name__}")
        model = cls(graph_type=job.graph_type, random_state=job.seed)
        searches.append(search := job.search(model, _GRID, train))
        best = search.best_estimator_
        cells = cls.__name__, best.n_components, best.hidden_layer_sizes
        lines.append(_report(best, test, *cells, f"{search.best_score_:.3f}"))
    for strategy in ("resource_allocation", "popularity"):
        baseline = BaselinePredictor(strategy, **job.parameters).fit(train)
        lines.append(_report(baseline, test, strategy, "", "", ""))
    winner = max(searches, key=lambda search: search.best_score_).best_estimator_
    lines += ["Validation NDCG is lower, as hidden links count as misses there."]
    lines += [
        f"\nThe winner by validation is {type(winner).__name__}.",
        *_found_again(winner, test),
    ]
    lines += [
        "\nFor the best suggestions as a table: sklearn-sips fit, then recommend."
    ]
    # Before anything is printed, which a closed pipe could interrupt.
    if options.save is not None:
        with replacing(options.save) as draft:
            joblib.dump(clone(winner).fit(job.edges), draft)
        tell(f"Stored the winner, refitted on all links, in {options.save}.")
    print("\n".join(lines))
