"""``evaluate``: the models and the baselines on held-out links."""

from argparse import Namespace

import pandas as pd
from sklearn.base import BaseEstimator

from ..estimators import IPDSEmbedding, LinkPredictor, SIPSEmbedding
from ..model_selection import compare, is_clearly_worse
from ._hindsight import of_lists, of_model
from ._job import Job
from ._output import check_output, write_table
from ._terminal import shows_progress, tell


def learning_models(job: Job) -> dict[str, BaseEstimator]:
    given = job.learning_parameters
    return {
        "LinkPredictor": LinkPredictor(n_jobs=job.options.jobs, **given),
        "IPDS, K=128": IPDSEmbedding(128, **given),
        "SIPS": SIPSEmbedding(**given),
    }


def comparison(job: Job) -> pd.DataFrame:
    """The table of ``compare``, with the command's column names."""
    models, ndcg = learning_models(job), f"ndcg@{job.options.k}"
    metrics = {ndcg: ndcg.upper(), "roc_auc": "AUC"}
    metrics |= {"mrr": "MRR"} if "relation" in job.edges else {}
    scorer = job.scorer(list(metrics))
    tell(job.protocol)
    table = compare(
        models, job.edges, [job.split], scorer, y=job.y, verbose=shows_progress()
    )
    table = table.rename(columns=metrics | {"score": ndcg.upper()})
    first = [ndcg.upper(), "AUC", "seconds"]
    return table[[*first, *table.columns.drop(first)]].reset_index()


def verdict(table: pd.DataFrame) -> str:
    """Which model won, and whether its lead is clear."""
    (_, best), others = next(table.iterrows()), table[1:]
    metric, close = table.columns[1], others["model"][~is_clearly_worse(others)]
    text = (
        f"The best is {best['model']}, with {metric} {best[metric]:.3f} (95% interval "
        f"{best['low']:.3f} to {best['high']:.3f}, over {best['n_nodes']:,} nodes). "
    )
    if len(close):
        return text + f"Not clearly worse: {'; '.join(close)}."
    second = others.iloc[0]
    return text + (
        f"It is clearly ahead of all others, and of {second['model']} by "
        f"{-second['difference']:.3f}."
    )


def run(options: Namespace) -> None:
    check_output(options.output, options.force)
    if options.model or options.lists:
        if options.cutoff or options.latest:
            raise ValueError("--model and --lists test on all of EDGES, with no split.")
        if options.model and "dislike_below" in options:
            raise ValueError(
                "A stored model has its own --dislike-below. Leave it out."
            )
        report = (of_model if options.model else of_lists)(options).round(4)
        table = report.rename_axis("metric").reset_index(name="value")
        write_table(table, options.output)
        return
    table = comparison(Job.read(options))
    write_table(table.round(4).round({"seconds": 1}), options.output)
    tell(verdict(table))
