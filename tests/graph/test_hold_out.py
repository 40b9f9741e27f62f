from math import ceil

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_sips.graph import build_graph, check_edge_list, choose_hidden


@given(st.integers(3, 60), st.floats(0.01, 0.6), st.integers(1, 12), st.integers(0, 99))
def test_no_link_is_hidden_twice_before_all_have_been(n, fraction, n_repeats, seed):
    graph = build_graph(check_edge_list([(i, i + 1) for i in range(n)]), "undirected")
    rng = np.random.default_rng(seed)
    hidden = choose_hidden(graph, fraction, n_repeats, (False, False), rng)
    chosen = [links for links, _ in hidden]
    assert [len(set(links)) for links in chosen] == [ceil(fraction * n)] * n_repeats
    assert np.ptp(np.bincount(np.concatenate(chosen), minlength=n)) <= 1
