"""``fit``: train a model on all links, and store it."""

from argparse import Namespace

import pandas as pd
from sklearn.base import BaseEstimator

import sklearn_sips

from ..utils._files import digest, locked
from ._cluster import on_cluster, reads_on_workers
from ._evaluate import comparison, learning_models, verdict
from ._job import Job
from ._output import check_path
from ._parser import EMBEDDINGS
from ._terminal import shows_progress, tell


def _check(options: Namespace) -> None:
    check_path(options.model, options.force)
    if options.encoder != "auto" and not options.embedding:
        raise ValueError("--encoder needs --embedding, such as --embedding ipds.")
    for flag in ("embedding", "components", "tune"):
        if options.best and getattr(options, flag):
            raise ValueError(f"--best chooses the model, so it takes no --{flag}.")
    for flag in ("cutoff", "latest", "predict", "candidates", "exclude"):
        if getattr(options, flag) and not (options.best or options.tune):
            raise ValueError(
                f"--{flag} says how models are tested, so it needs --best or --tune."
            )
    if options.jobs is not None and options.embedding and not options.tune:
        tell("warning: --jobs does nothing, as --embedding without --tune is one fit.")


def _best(job: Job) -> tuple[BaseEstimator, pd.DataFrame]:
    table = comparison(job)
    tell(verdict(table))
    name = table["model"].iloc[0]
    if (model := learning_models(job).get(name)) is None:
        strategy = name.removeprefix("baseline: ")
        features = job.features if strategy == "content" else {}
        model = sklearn_sips.BaselinePredictor(strategy, **job.parameters, **features)
        unread = "" if features else ", and this one reads no features"
        tell(f"A baseline has no probabilities or vectors{unread}.")
    return model, table


def _chosen(job: Job, options: Namespace) -> tuple[BaseEstimator, pd.DataFrame | None]:
    """The model that the flags describe and, if it was tuned, each setting's score."""
    model: BaseEstimator = sklearn_sips.LinkPredictor()
    if options.embedding:
        (name,) = (e for e in EMBEDDINGS if e.lower() == options.embedding)
        model = getattr(sklearn_sips, f"{name}Embedding")(encoder=options.encoder)
    model.set_params(**job.learning_parameters)
    prefix, table = "" if options.embedding else "embedding__", None
    if k := options.components or (options.encoder == "spectral" and 128):
        model.set_params(**{f"{prefix}n_components": k})
    if options.tune:
        sizes = [options.components] if options.components else [32, 128, 256]
        grid = {
            f"{prefix}n_components": sizes,
            f"{prefix}hidden_layer_sizes": ["auto", 64],
        }
        metric, scorer = f"NDCG@{options.k}", job.scorer(f"ndcg@{options.k}")
        if shows_progress():
            tell(f"Trying {2 * len(sizes)} settings.")
        search = job.search(model, grid, scoring=scorer, cv=[job.split], refit=False)
        search.fit(job.edges, job.y)
        tell(f"The best has {metric} {search.best_score_:.3f}: {search.best_params_}")
        model.set_params(**search.best_params_)
        settings, scores = (
            search.cv_results_[c] for c in ("params", "mean_test_score")
        )
        table = pd.DataFrame({"model": list(map(str, settings)), metric: scores})
        table = table.sort_values(metric, ascending=False, kind="stable")
    if not options.embedding:
        model.set_params(n_jobs=options.jobs)
    return model, table


def run(options: Namespace) -> None:
    _check(options)
    is_remote = reads_on_workers(options)
    with on_cluster(options.scheduler):
        job = Job.on_workers(options) if is_remote else Job.read(options)
        digests = [] if is_remote else [digest(options.file)]
        model, scores = _best(job) if options.best else _chosen(job, options)
        if options.scheduler and options.embedding and not is_remote:
            tell("The final fit runs here. One on the cluster reads Parquet files.")
        model.set_params(verbose=int(shows_progress())).fit(job.edges, job.y)
    if scores is not None:  # For info.
        model.evaluation_ = {"protocol": job.protocol, "scores": scores.to_dict("list")}
    model.reading_, model.digests_ = job.reading, digests
    with locked(options.model):
        sklearn_sips.save(
            model.set_params(verbose=0, handle_unknown="warn"), options.model
        )
    tell(f"Stored the {type(model).__name__} in {options.model}.")
