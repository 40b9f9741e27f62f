"""Fitted models as requests see them: scores, rules, top-k. All internal."""

from ._batches import best_links, serve
from ._calibration import IDENTITY, Calibration
from ._evidence import connectors
from ._job import Job, most_similar
from ._model import NO_LOOP, Blocks, LinkModel, as_later
from ._new_data import NO_NEW_DATA, NewData
from ._new_links import NewLinks
from ._probability import Calibrators, ProbabilityCalibrator
from ._request import ROLES, Request, Scored, best_rows
from ._rules import Rules, check_id_type, excluded_ids
from ._similarity import (
    MASKED,
    InnerProduct,
    Scorer,
    Upstream,
    fallback_vector,
    over_pairs,
    unit_rows,
)
from ._top_k import top_of_blocks, top_products
from ._typed_paths import typed_paths
from ._vectors import PairFunction, VectorModel, kept_rows, padded
