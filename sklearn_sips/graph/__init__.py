"""Edge lists, ids, adjacency and non-link sampling. The names here are internal."""

from ._alignment import AlignedLinks
from ._build import NO_LINKS, build_graph, check_sides
from ._cover import random_cover, small_cover
from ._edge_list import (
    EdgeList,
    check_edge_list,
    check_labels,
    check_pairs,
    check_training_input,
    index_nodes,
)
from ._forgotten import ForgottenLinks
from ._frames import as_frame, before_gathering, is_dask_frame
from ._graph import Graph, touched_nodes
from ._ids import IdColumn, NodeIndex, check_ids, hashed, show_ids
from ._labels import Labels
from ._log import n_before
from ._names import name_words, named_ends, names_a_relation, user_and_item
from ._pairs import (
    PairSet,
    adjacency_matrix,
    fingerprint,
    pair_keys,
    positions_by_value,
    split_keys,
)
from ._ratings import NO_DISLIKES
from ._removal import Removal, carried_over, with_forgotten_of
from ._sampling import NonLinkSampler, negative_odds, sample_by_odds
from ._schema import (
    GRAPH_TYPES,
    HEADER,
    STATED_TYPE,
    Schema,
    frame_columns,
    has_ratings,
    implied_type,
    own_columns,
)
from ._scoring import with_corrupted_targets, with_scoring_non_links
from ._sequences import Sequences
from ._sparse import (
    BUDGET,
    Lookup,
    by_cost,
    entries,
    row_sizes,
    scaled,
    submatrix,
    take_rows,
    unweighted,
    with_values,
)
from ._steps import Steps
from ._table import LinkTable
from ._times import Times, decay
from ._twins import twin_groups
from ._weights import Tempering, median_weight, relative
