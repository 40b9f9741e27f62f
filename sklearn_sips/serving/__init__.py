"""Requests, top-k and calibration, over any fitted model. The names are internal."""

from ._batches import best_links, serve
from ._calibrate import fit_calibrators
from ._calibrate_typed import calibrate_typed, labelled_triples
from ._evidence import connectors, similar_by_links
from ._job import Job, most_similar
from ._model import LinkModel, for_lists_of, knows, model_of, with_model
from ._new_data import NO_NEW_DATA, NewData
from ._new_links import NewLinks
from ._probability import DEPTH, ProbabilityCalibrator, calibrator_inputs, log_sum_exp
from ._request import ROLES, Request, Scored, best_rows, positions_in_list
from ._rules import Rules, check_id_type, excluded_ids
from ._top_k import top_candidates, top_of_blocks, top_products
from ._typed import TypedModel, features_as_new
from ._typed_paths import typed_paths

__all__: list[str] = []
