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
