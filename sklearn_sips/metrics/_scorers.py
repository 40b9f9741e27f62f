"""Scorers for ``scoring=``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..persistence import public
from ..utils._typing import Rule, Table
from ..utils._validation import check_choice
from ._evaluation import RANKED_ROLES, Evaluation, Options, metric_named


# Fitted searches keep their scorer, so stored ones name it.
@public("sklearn_sips.metrics")
@dataclass(frozen=True)
class _LinkScorer:
    metrics: str | tuple[str, ...]
    role: str
    known_links: Table | None = field(repr=False)
    include_known: bool = False
    links: Table | None = field(default=None, repr=False)
    candidates: Rule | None = field(default=None, repr=False)
    exclude: Rule | None = field(default=None, repr=False)

    def __call__(
        self, estimator: BaseEstimator, X: Table, y: ArrayLike | None = None
    ) -> float | dict[str, float]:
        evaluation = self.evaluation(estimator, X, y, fair=True)
        if isinstance(self.metrics, str):
            return float(evaluation.metric(self.metrics))
        return {name: float(evaluation.metric(name)) for name in self.metrics}

    def evaluation(
        self,
        estimator: BaseEstimator,
        X: Table,
        y: ArrayLike | None,
        *,
        fair: bool = False,
    ) -> Evaluation:
        options = Options(*(getattr(self, option.name) for option in fields(Options)))
        return Evaluation.of(estimator, X, y, options, fair=fair)

    def _accept_sample_weight(self) -> bool:
        """A search asks this of each scorer in a dict."""
        return False


def link_scorer(
    metrics: str | Sequence[str],
    *,
    role: str = "auto",
    known_links: Table | None = None,
    include_known: bool = False,
    links: Table | None = None,
    candidates: Rule | None = None,
    exclude: Rule | None = None,
) -> Callable[..., float | dict[str, float]]:
    """Make a scorer for ``scoring=`` that needs no labels.

    Like ``score``, it rates only :ref:`fair pairs <fair_pairs>`, under any ``cv``.

    Parameters
    ----------
    metrics : str or list of str
        Any of "node_auc", "mrr", "map", "neg_mean_rank", "hits@<k>",
        "precision@<k>", "recall@<k>" and "ndcg@<k>", which rank each link among the
        non-links of its node; and "roc_auc" and "shared_hits@<k>", which compare the
        links with the non-links in `y` or, if it has none, with as many uniform ones.
        Several metrics share one ranking.
    role : {"auto", "source", "target", "both"}, default="auto"
        As in :func:`link_report`.
    known_links : array-like of shape (n_links, 2), default=None
        As in :func:`link_report`.
    include_known : bool, default=False
        As in :func:`link_report`.
    links, candidates, exclude : default=None
        As in :func:`link_report`.

    Returns
    -------
    callable
        ``scorer(estimator, X, y=None)``, which gives a float or, for a list, a dict.
        Higher is better.

    Examples
    --------
    >>> from sklearn.model_selection import cross_validate
    >>> from sklearn_sips import SIPSEmbedding
    >>> from sklearn_sips.metrics import link_scorer
    >>> from sklearn_sips.model_selection import EdgeKFold
    >>> edges = [(i, j) for i in range(24) for j in range(i) if i // 8 == j // 8]
    >>> scoring = link_scorer(["mrr", "hits@3"])
    >>> model = SIPSEmbedding(4, random_state=0)
    >>> scores = cross_validate(model, edges, cv=EdgeKFold(3), scoring=scoring)
    >>> scores["test_hits@3"] > 0.8
    array([ True,  True,  True])
    """
    names = metrics if isinstance(metrics, str) else tuple(metrics)
    for name in [names] if isinstance(names, str) else names or [None]:
        metric_named(name)
    check_choice("role", role, RANKED_ROLES)
    return _LinkScorer(
        names, role, known_links, include_known, links, candidates, exclude
    )
