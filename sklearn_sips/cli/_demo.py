"""The demo: a Pipeline of each of three models, searched over K and the width."""

from argparse import Namespace
from typing import Any

import joblib
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from ..datasets import load_wordnet
from ..estimators import BaselinePredictor, IPDSEmbedding, IPSEmbedding, SIPSEmbedding
from ..graph import STATED_TYPE
from ..metrics import ndcg_at_k
from ..model_selection import EdgeShuffleSplit, with_non_links
from ..utils._escaping import printable
from ..utils._files import replacing
from ._input import ENDS, reading_options
from ._job import Job
from ._output import check_path
from ._parser import spell
from ._terminal import shows_progress, tell

_MODELS = IPSEmbedding, SIPSEmbedding, IPDSEmbedding
_GRID = {"n_components": [8, 32], "hidden_layer_sizes": [16, 64]}
_ROW = "{:<22}{:>4}{:>14}{:>12}{:>8}{:>10}"


def _search(model: BaseEstimator, job: Job) -> GridSearchCV:
    steps = [("embedding", model), ("classifier", LogisticRegression(max_iter=1000))]
    grid = {f"embedding__{name}": values for name, values in _GRID.items()}
    cv = EdgeShuffleSplit(1, random_state=job.options.seed)
    return job.search(Pipeline(steps), grid, scoring="roc_auc", cv=cv)


def _fishes() -> pd.DataFrame:
    wordnet = load_wordnet()
    edges = wordnet.edges[wordnet.edges["source"].map(wordnet.nodes["group"]) == "fish"]
    edges.attrs[STATED_TYPE] = "directed"
    return edges


def _found_again(model: BaseEstimator, test: pd.DataFrame) -> list[str]:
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
        job = Job.of("WordNet's fishes and their ancestors", _fishes(), options)
    train, test = (job.edges.iloc[r] for r in next(job.splitter.split(job.edges)))
    how: dict[str, Any] = {"graph_type": job.graph_type, "random_state": options.seed}
    X, y = with_non_links(train, **how)
    X_test, y_test = with_non_links(test, exclude=train, **how)

    def report(classifier: BaseEstimator, ranker: BaseEstimator, *cells: object) -> str:
        auc = roc_auc_score(y_test, classifier.decision_function(X_test))
        return _ROW.format(*cells, f"{auc:.3f}", f"{ndcg_at_k(ranker, test, k=20):.3f}")

    lines = [
        "Each embedding is followed by a logistic regression, and tuned by the AUC on "
        f"{len(train):,} links;\n{len(test):,} were hidden. NDCG is that of the "
        "embedding's own lists.\n",
        _ROW.format("model", "K", "hidden width", "validation", "AUC", "NDCG@20"),
    ]
    searches = []
    for cls in _MODELS:
        if shows_progress():
            tell(f"Tuning {cls.__name__}")
        model = cls(random_state=options.seed, **job.parameters)
        searches.append(search := _search(model, job).fit(X, y))
        best = search.best_estimator_["embedding"]
        cells = cls.__name__, best.n_components, best.hidden_layer_sizes
        lines.append(report(search, best, *cells, f"{search.best_score_:.3f}"))
    for strategy in ("resource_allocation", "popularity"):
        baseline = BaselinePredictor(strategy, **job.parameters).fit(train[X.columns])
        lines.append(report(baseline, baseline, strategy, "", "", ""))
    winner = max(searches, key=lambda s: s.best_score_).best_estimator_["embedding"]
    lines += [
        f"\nThe winner by validation is {type(winner).__name__}.",
        *_found_again(winner, test),
        "\nFor the best suggestions as a table: sklearn-sips fit, then recommend.",
    ]
    # Before anything is printed, which a closed pipe could interrupt.
    if options.save is not None:
        with replacing(options.save) as draft:
            joblib.dump(
                clone(winner).set_params(handle_unknown="warn").fit(job.edges), draft
            )
        tell(f"Stored the winner, refitted on all links, in {options.save}.")
    print("\n".join(lines))
