import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_sips.graph import NodeIndex, check_ids

SMALL = st.integers(-3, 3)
ANY = SMALL | SMALL.map(str) | st.sampled_from([2**63 - 1, 2**63, -(2**63) - 1, "a"])
IDS = st.lists(SMALL, min_size=1) | st.lists(ANY, min_size=1)


@given(IDS, IDS)
def test_ids_are_found_as_in_a_dict_whatever_their_types(own, asked):
    index = NodeIndex.of(check_ids(own, "own").uniques)
    rows = {node: row for row, node in enumerate(index.ids.tolist())}
    found = index.rows(check_ids(asked, "asked"))
    assert found.tolist() == [rows.get(node, -1) for node in asked]


@given(st.integers(-(2**63), 2**63 - 2000), st.integers(1, 4), st.integers(0, 99))
def test_many_integers_are_found_whether_their_range_is_dense_or_not(low, step, seed):
    rng = np.random.default_rng(seed)
    index = NodeIndex.of(low + rng.integers(400 * step, size=600))
    asked = np.r_[low + rng.integers(1900, size=300), -(2**63), 2**63 - 1]
    rows = {item: row for row, item in enumerate(sorted(set(index.ids.tolist())))}
    assert index.find(asked).tolist() == [rows.get(i, -1) for i in asked.tolist()]
