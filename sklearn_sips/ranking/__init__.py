"""Shortlists, pair features, trees and baselines. The names are internal."""

from ._baseline import WITH_TIMES, Baseline
from ._content_baseline import ContentBaseline
from ._embedder import Embed
from ._fit import fit_ranker
from ._linear import LinearScore
from ._model import Predictor, RankingModel
from ._neighborhood import Neighborhood
from ._parameters import RankerParameters, check_ranker_parameters, seeded_classifier
from ._pending import PendingLinks, may_wait
from ._ranker import LatestLinks, Ranker, default_classifier
from ._shortlist import SHORT_LIST, is_plain, shortlist_size
from ._trees import Trees, tree_arrays
from .pair_features._reduction import UnitFeatures
from .pair_features._table import GROUPS
from .typed._features import Mixture
from .typed._model import TypedPredictor
