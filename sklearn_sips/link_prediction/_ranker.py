"""The classifier, and the maps from its output to calibrated log-odds."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit
from sklearn import get_config
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..base import Calibration
from ..graph import Mask, relative
from ._examples import KNOWN, LINK, NEARBY, UNIFORM, Examples

# The share of the examples that calibrate the classifier instead of training it.
_CALIBRATION_SHARE = 0.15
# With fewer links or non-links to learn from, a classifier is worse than none.
_MIN_EXAMPLES = 20
_MAX_FOR_IMPORTANCE = 4000
# The most that a known non-link counts for; more would let a few of them rule.
_MAX_BOOST = 10


def default_classifier() -> HistGradientBoostingClassifier:
    """Small, slow-learning trees, chosen on validation links of ten graphs."""
    return HistGradientBoostingClassifier(
        max_iter=150,
        learning_rate=0.06,
        max_leaf_nodes=16,
        l2_regularization=5.0,
        max_features=0.3,
        max_bins=127,
        early_stopping=False,
    )


def takes_weights(classifier: Any) -> bool:
    """Whether its ``fit`` takes `sample_weight`, itself or by metadata routing."""
    if has_fit_parameter(classifier, "sample_weight"):
        return True
    if not get_config()["enable_metadata_routing"]:
        return False
    return bool(get_routing_for_object(classifier).consumes("fit", ["sample_weight"]))


@dataclass(frozen=True, eq=False)
class Ranker:
    """Log-odds from pair features, with links as frequent as non-links.

    `mixed` calibrates the classifier against all its non-links. Adding back how much
    the nearby ones were over-drawn, and then `final`, calibrates against the others.
    `held_out` and `is_link` are some of the examples that it was not trained on.
    """

    classifier: Any
    mixed: Calibration
    nearness: float
    final: Calibration
    held_out: pd.DataFrame
    is_link: Mask

    @classmethod
    def fit(
        cls, classifier: Any, examples: Examples, rng: np.random.Generator
    ) -> "Ranker":
        table, kind, weight = examples.table, examples.kind, examples.sample_weight
        is_link, n_each = kind == LINK, np.bincount(kind, minlength=4)
        held = np.zeros(len(kind), dtype=bool)
        for k, n in enumerate(n_each):
            rows = rng.permutation(np.flatnonzero(kind == k))
            held[rows[: round(_CALIBRATION_SHARE * n)]] = True
        # Known non-links are the kind that users ask about, if there are enough.
        use_known = n_each[KNOWN] >= max(_MIN_EXAMPLES, n_each[LINK] / 50)
        if use_known and takes_weights(classifier):
            # They must not drown among the sampled ones.
            boost = np.clip(n_each[UNIFORM:].sum() / n_each[KNOWN] / 2, 1, _MAX_BOOST)
            weight = np.where(kind == KNOWN, boost * weight, weight)
        if min(n_each[LINK], n_each[KNOWN] + n_each[UNIFORM]) < _MIN_EXAMPLES:
            classifier, held = None, kind != NEARBY
        else:
            weighted = {"sample_weight": relative(weight)[~held]}
            options = weighted if np.ptp(weight) else {}
            classifier.fit(table[~held], is_link[~held].astype(int), **options)

        plain = Calibration(1.0, 0.0)
        ranker = cls(classifier, plain, 0.0, plain, table[:0], is_link[:0])
        if classifier is not None:
            ranker = replace(
                ranker, mixed=Calibration.fit(ranker(table[held]), is_link[held])
            )
        held &= (kind <= KNOWN) if use_known else (kind != NEARBY)
        table, is_link = table[held], is_link[held]
        if is_link.all() or not is_link.any():
            return ranker
        nearness = 0.0 if classifier is None else examples.nearness
        # Known non-links may be close themselves, which the correction works against.
        tried = []
        for value in (nearness, 0.0) if use_known else (nearness,):
            z = replace(ranker, nearness=value)(table)
            final = Calibration.fit(z, is_link)
            tried.append((final.log_loss(z, is_link), value, final))
        _, nearness, final = min(tried, key=lambda option: option[0])
        kept = rng.permutation(len(table))[:_MAX_FOR_IMPORTANCE]
        table = table.iloc[kept].reset_index(drop=True)
        return cls(classifier, ranker.mixed, nearness, final, table, is_link[kept])

    def __call__(self, table: pd.DataFrame) -> NDArray[np.float64]:
        allocation = table.get("resource_allocation", table["three_path_allocation"])
        over_drawn = np.log1p(self.nearness * allocation.to_numpy())
        return self.final.log_odds(self.mixed.log_odds(self._raw(table)) + over_drawn)

    def _raw(self, table: pd.DataFrame) -> NDArray[np.float64]:
        if self.classifier is None:
            return table.get(
                "embedding_similarity", table["pagerank_per_link"]
            ).to_numpy()
        if hasattr(self.classifier, "decision_function"):
            return self.classifier.decision_function(table)
        return logit(self.classifier.predict_proba(table)[:, 1].clip(1e-3, 1 - 1e-3))

    @cached_property
    def importances(self) -> pd.Series:
        """The AUC lost on the held-out examples when a feature is shuffled."""
        lost = 0.0
        if len(np.unique(self.is_link)) == 2:
            lost = permutation_importance(
                DummyClassifier(),  # Only `scoring` is called.
                self.held_out,
                self.is_link,
                scoring=lambda _, table, y: roc_auc_score(y, self(table)),
                n_repeats=1,
                random_state=0,
            ).importances_mean
        return pd.Series(lost, index=self.held_out.columns)

    def dump(self) -> dict[str, Any]:
        return {
            "classifier": self.classifier,
            "mixed": asdict(self.mixed),
            "nearness": self.nearness,
            "final": asdict(self.final),
            "held_out": {
                name: column.to_numpy() for name, column in self.held_out.items()
            },
            "is_link": self.is_link,
        }

    @classmethod
    def load(cls, state: dict[str, Any]) -> "Ranker":
        maps = {name: Calibration(**state[name]) for name in ("mixed", "final")}
        return cls(**{**state, **maps, "held_out": pd.DataFrame(state["held_out"])})
