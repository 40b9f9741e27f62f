"""``fit``: train a model on all links, and store it."""

from argparse import Namespace
from typing import Any

import sklearn_sips

from ._input import feature_parameters
from ._job import Job
from ._output import check_path
from ._parser import EMBEDDINGS
from ._terminal import tell


def run(options: Namespace) -> None:
    check_path(options.model, options.force)
    if options.encoder != "auto" and not options.embedding:
        raise ValueError("--encoder needs --embedding, such as --embedding ipds.")
    if options.jobs is not None and options.embedding and not options.tune:
        tell("warning: --jobs does nothing, as --embedding without --tune is one fit.")
    job = Job.read(options)
    model: Any = sklearn_sips.LinkPredictor()
    if options.embedding:
        (name,) = (e for e in EMBEDDINGS if e.lower() == options.embedding)
        model = getattr(sklearn_sips, f"{name}Embedding")(encoder=options.encoder)

    features = feature_parameters(options, job.edges, job.graph_type)
    model.set_params(random_state=job.seed, **job.parameters, **features)

    prefix = "" if options.embedding else "embedding__"
    if k := options.components or (options.encoder == "spectral" and 128):
        model.set_params(**{f"{prefix}n_components": k})
    if options.tune:
        sizes = [options.components] if options.components else [32, 128, 256]
        grid = {
            f"{prefix}n_components": sizes,
            f"{prefix}hidden_layer_sizes": ["auto", 64],
        }
        tell(f"Trying {2 * len(sizes)} settings.")
        search = job.search(model, grid, job.edges, refit=False)
        tell(f"The best has NDCG@20 {search.best_score_:.3f}: {search.best_params_}")
        model.set_params(**search.best_params_)
    if not options.embedding:
        model.set_params(n_jobs=job.n_jobs)
    model.set_params(verbose=1).fit(job.edges)
    sklearn_sips.save(model.set_params(verbose=0, handle_unknown="warn"), options.model)
    tell(f"Stored the {type(model).__name__} in {options.model}.")
