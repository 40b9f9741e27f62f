"""The classifier, and the maps from its output to calibrated log-odds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..graph import n_before
from ..serving import IDENTITY, Calibration
from ..utils._typing import Floats, Mask
from ._examples import KNOWN, LINK, SHORTLISTED, UNIFORM, Examples
from ._linear import LinearScore
from ._trees import Trees
from ._weighting import fit_offset, weigh
from .pair_features._activity import N_EVENTS, Activity
from .pair_features._history import age_unit

#: With fewer links or non-links to learn from, a classifier is worse than none.
MIN_EXAMPLES = 20
_MAX_FOR_IMPORTANCE = 4000
# A source is mostly quiet if it is absent from this last share of the events.
_RECENT = 0.05
# A hidden node misses all its links, and another node a tenth. In a shared list, the
# first would crowd out the second, so its log-odds are lowered by this much.
_UNLINKED = 1.0


def default_classifier() -> BaseEstimator:
    """A few small trees, chosen on validation links of ten graphs."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=60,
        learning_rate=0.15,
        max_leaf_nodes=16,
        l2_regularization=5.0,
        max_features=0.3,
        max_bins=127,
        early_stopping=False,
    )


def takes_weights(classifier: BaseEstimator) -> bool:
    """Whether its ``fit`` takes `sample_weight`, itself or by metadata routing."""
    if has_fit_parameter(classifier, "sample_weight"):
        return True
    if not get_config()["enable_metadata_routing"]:
        return False
    return bool(get_routing_for_object(classifier).consumes("fit", ["sample_weight"]))


@dataclass(frozen=True, eq=False)
class Ranker:
    """Log-odds from pair features, with links as frequent as non-links.

    `mixed` calibrates the classifier on the examples as they were weighted. It is
    averaged with the `linear` model of the same examples. Adding the `offset` undoes
    the weighting. A stored model's `fallback` heuristic may take a share. `final` then
    calibrates against uniform or known non-links. `held_out` and `is_link` are examples
    that the classifier never saw.

    In a log, a ranker of the sources' `latest` links is mixed in.
    """

    classifier: Trees | BaseEstimator | None
    mixed: Calibration
    final: Calibration
    held_out: pd.DataFrame
    is_link: Mask
    linear: LinearScore | None = None
    offset: LinearScore | None = None
    fallback: LinearScore | None = None
    fallback_share: float = 0.0
    latest: "LatestLinks | None" = None

    @classmethod
    def fit(
        cls, classifier: BaseEstimator, examples: Examples, rng: np.random.Generator
    ) -> "Ranker":
        table, kind, held = examples.table, examples.kind, examples.held
        is_link, n_each = kind == LINK, np.bincount(kind, minlength=4)
        # Known non-links are the kind that users ask about, if there are enough.
        use_known = n_each[KNOWN] >= max(MIN_EXAMPLES, n_each[LINK] / 50)
        ranker = cls._without_classifier(table)
        if min(n_each[LINK], n_each[KNOWN] + n_each[UNIFORM]) >= MIN_EXAMPLES:
            ranker = ranker.trained(classifier, examples, held, use_known, rng)

        held = held | (ranker.classifier is None)
        held &= (kind <= KNOWN) if use_known else (kind != SHORTLISTED)
        held &= examples.is_usual
        table, is_link = table[held], is_link[held]
        if is_link.all() or not is_link.any():
            return ranker
        # Known non-links may be close themselves, which the offset works against.
        tried = []
        for option in (ranker, replace(ranker, offset=None))[: 1 + use_known]:
            final = Calibration.fit(z := option(table), is_link)
            tried.append((final.log_loss(z, is_link), replace(option, final=final)))
        kept = rng.permutation(len(table))[:_MAX_FOR_IMPORTANCE]
        table = table.iloc[kept].reset_index(drop=True)
        return replace(
            min(tried, key=lambda option: option[0])[1],
            held_out=table,
            is_link=is_link[kept],
        )

    @classmethod
    def fit_uncalibrated(
        cls,
        classifier: BaseEstimator,
        table: pd.DataFrame,
        is_link: Mask,
        weight: np.ndarray,
        rng: np.random.Generator,
    ) -> "Ranker":
        """The classifier alone, on examples with these sample weights."""
        if min(is_link.sum(), (~is_link).sum()) < MIN_EXAMPLES:
            return cls._without_classifier(table)
        # A few examples are kept back, for the importances.
        held = rng.permutation(len(table)) < min(len(table) // 20, _MAX_FOR_IMPORTANCE)
        options = {"sample_weight": weight[~held]} if np.ptp(weight) > 1e-9 else {}
        classifier.fit(
            table[~held].astype(float), is_link[~held].astype(int), **options
        )
        kept = table[held].reset_index(drop=True)
        return cls(Trees.of(classifier), IDENTITY, IDENTITY, kept, is_link[held])

    @classmethod
    def _without_classifier(cls, table: pd.DataFrame) -> "Ranker":
        return cls(None, IDENTITY, IDENTITY, table[:0], np.empty(0, bool))

    def trained(
        self,
        classifier: BaseEstimator,
        examples: Examples,
        held: Mask,
        use_known: bool,
        rng: np.random.Generator,
    ) -> "Ranker":
        table, is_link = examples.table, examples.kind == LINK
        offset = fit_offset(examples, ~held)
        weight = weigh(examples, offset(table), use_known)
        # Rows are repeated by their weight: not every classifier takes weights, and
        # scikit-learn's trees take far longer with them.
        copies = (weight + rng.random(len(weight))).astype(int) * ~held
        rows, given = np.repeat(np.arange(len(weight)), copies), examples.sample_weight
        options = {"sample_weight": given[rows]} if np.ptp(given) else {}
        classifier.fit(
            table.iloc[rows].astype(float), is_link[rows].astype(int), **options
        )

        ranker = replace(self, classifier=Trees.of(classifier))
        rows = np.flatnonzero(copies)
        linear = LinearScore.fit(
            table.iloc[rows], is_link[rows], (copies * given)[rows]
        )
        mixed = Calibration.fit(ranker(table[held]), is_link[held], weight[held])
        # The linear part has half of the score.
        linear = linear.with_unlinked_lowered(2 * _UNLINKED)
        # Far pairs hardly occur in these rows, so it may give them any score at all.
        linear = replace(linear, high=float(linear(table.iloc[rows]).max()))
        return replace(ranker, mixed=mixed, linear=linear, offset=offset)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The features that it reads."""
        return tuple(self.held_out.columns)

    def __call__(self, table: pd.DataFrame) -> Floats:
        z = self.mixed.log_odds(self._raw(table))
        if self.linear is not None:
            # Trees order the very top coarsely, and a linear model misses interactions.
            z = (z + self.linear(table)) / 2
        if self.offset is not None:
            z += self.offset(table)
        if self.fallback is not None:
            z += self.fallback_share * (self.fallback(table) - z)
        z = self.final.log_odds(z)
        return z if self.latest is None else self.latest.mixed(z, table)

    def over(self, columns: list[str]) -> "Ranker":
        """The same, for a table with more `columns`."""
        own, latest = self.classifier, self.latest
        return replace(
            self,
            classifier=own.over(columns) if isinstance(own, Trees) else own,
            latest=latest and replace(latest, ranker=latest.ranker.over(columns)),
        )

    def _raw(self, table: pd.DataFrame) -> Floats:
        if self.classifier is None:
            return table.get(
                "embedding_similarity", table["pagerank_per_link"]
            ).to_numpy(np.float64)
        if not isinstance(self.classifier, Trees):
            table = table.astype(np.float64)
        if isinstance(self.classifier, Trees) or hasattr(
            self.classifier, "decision_function"
        ):
            return self.classifier.decision_function(table)
        return logit(self.classifier.predict_proba(table)[:, 1].clip(1e-3, 1 - 1e-3))

    @cached_property
    def importances(self) -> pd.Series:
        """The AUC lost on the held-out examples when a feature is shuffled."""
        lost = 0.0
        if len(np.unique(self.is_link)) == 2:
            from sklearn.dummy import DummyClassifier
            from sklearn.inspection import permutation_importance
            from sklearn.metrics import roc_auc_score

            lost = permutation_importance(
                DummyClassifier(),  # Only `scoring` is called.
                self.held_out,
                self.is_link,
                scoring=lambda _, table, y: roc_auc_score(y, self(table)),
                n_repeats=1,
                random_state=0,
            ).importances_mean
        return pd.Series(lost, index=self.held_out.columns)


@dataclass(frozen=True, eq=False)
class LatestLinks:
    """For the sources of a log that have gone quiet. A ranker of the next period learns
    that they will not link at all, and so nothing of whom they would link to.

    The `ranker` of the latest links has the first of its `shares` of the log-odds for
    an active source, and the second for one far older than the `quiet_age`. Such a
    source's pairs all lose the `penalty`, as it is unlikely to link soon.

    The numbers were chosen on validation links of twelve logs, held out in both ways.
    """

    ranker: Ranker
    quiet_age: float
    never: float
    shares: tuple[float, float] = (0.15, 0.9)
    penalty: float = 3.0

    @classmethod
    def of(cls, ranker: Ranker, activity: Activity) -> "LatestLinks":
        graph = activity.inputs.graph
        since = graph.events.times[n_before(graph.events, 1 - _RECENT) - 1]
        age = max((graph.now - since) / age_unit(activity.half_lives), 1e-6)
        return cls(ranker, age, activity.never)

    def mixed(self, z: np.ndarray, table: pd.DataFrame) -> Floats:
        """With the log-odds `z` of the next period, which alone judge a repeat."""
        end = "source" if "activity_age_source" in table else "max"
        age = table[f"activity_age_{end}"].to_numpy(np.float64)
        quiet = -np.expm1(-((age / self.quiet_age) ** 2)) * (age < self.never)
        share = np.interp(quiet, (0, 1), self.shares)
        found = z + share * (self.ranker(table) - z) - self.penalty * quiet
        return np.where(table[N_EVENTS].to_numpy() > 0, z, found)
