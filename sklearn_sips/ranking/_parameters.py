"""What a ranker is fitted with."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from ..graph import EdgeList
from ..utils._typing import Seed
from ..utils._validation import (
    bad_parameter,
    check_choice,
    check_count,
    check_number,
    check_verbose,
    draw_seed,
)
from ._ranker import default_classifier, takes_weights


@dataclass(eq=False, repr=False, kw_only=True)
class RankerParameters:
    classifier: BaseEstimator | None = None
    hidden_fraction: float = 0.1
    n_repeats: str | int = "auto"
    link_share: str | float = "auto"
    n_candidates: str | int = "auto"
    parallel_links: bool = True
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: int = 0


def check_ranker_parameters(given: RankerParameters) -> None:
    check_count("n_repeats", given.n_repeats, auto=True)
    check_count("n_candidates", given.n_candidates, auto=True)
    check_number("hidden_fraction", given.hidden_fraction, "(0, 1)")
    check_number("link_share", given.link_share, "(0, 1)", auto=True)
    check_verbose(given.verbose)
    check_choice("parallel_links", given.parallel_links, (True, False))


def seeded_classifier(
    given: BaseEstimator | None, edges: EdgeList, rng: np.random.Generator
) -> BaseEstimator:
    """A clone, or the default. Typed links have more columns, and so more trees."""
    if given is None:
        given = default_classifier()
        if edges.relation is not None:
            given.set_params(max_iter=200, learning_rate=0.06, max_leaf_nodes=24)
    scores = hasattr(given, "predict_proba") or hasattr(given, "decision_function")
    if isinstance(given, type) or not (scores and is_classifier(given)):
        allowed = "None or a classifier with predict_proba or decision_function"
        raise bad_parameter("classifier", allowed, given)
    if edges.sample_weight is not None and not takes_weights(given):
        raise ValueError(
            f"{type(given).__name__}.fit takes no sample_weight. A Pipeline does once "
            "metadata routing is on, and a step requests it."
        )
    classifier = clone(given)
    unseeded = [
        name
        for name, value in classifier.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return classifier.set_params(**dict.fromkeys(unseeded, draw_seed(rng)))
