"""``evaluate``: the models and the baselines on held-out links."""

from argparse import Namespace
from time import perf_counter

import pandas as pd

from ..embedding import IPDSEmbedding, SIPSEmbedding
from ..link_prediction import BaselinePredictor, LinkPredictor
from ._input import feature_parameters
from ._job import Job
from ._output import check_output, write_table
from ._terminal import tell

# PageRank walks the whole graph for each node.
_MOST_FOR_PAGERANK = 50_000


def run(options: Namespace) -> None:
    check_output(options.output, options.force)
    job = Job.read(options)
    train, test = job.split()
    given = job.parameters | feature_parameters(options, job.edges, job.graph_type)
    given["random_state"] = job.seed
    strategies = ["popularity", "resource_allocation", "knn"]
    strategies += ["pagerank"] if job.n_pairs <= _MOST_FOR_PAGERANK else []
    strategies += ["recent"] if "time" in train else []
    models = {
        "LinkPredictor": LinkPredictor(n_jobs=job.n_jobs, **given),
        "IPDS, K=128": IPDSEmbedding(128, **given),
        "SIPS, K=32": SIPSEmbedding(**given),
        **{
            f"baseline: {s}": BaselinePredictor(s, **job.parameters) for s in strategies
        },
    }
    which = "later" if "time" in train else "other"
    tell(f"Training on {len(train):,} rows; testing on {len(test):,} {which} ones.")
    rows, ndcg = [], f"NDCG@{options.k}"
    for name, model in models.items():
        tell(f"Fitting {name}")
        start = perf_counter()
        model.fit(train)
        seconds, scores = perf_counter() - start, job.test(model, test, options.k)
        rows.append((name, scores[ndcg.lower()], scores["roc_auc"], round(seconds, 1)))
    table = pd.DataFrame(rows, columns=["model", ndcg, "AUC", "seconds"]).round(4)
    write_table(table.sort_values(ndcg, ascending=False), options.output)
