"""What is forgotten or excluded stays away, also under searches and threads."""

import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from graphs import block_features, blocks, pair_set, quick
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearn_sips import BaselinePredictor, LinkPredictor, load, save
from sklearn_sips.model_selection import EdgeShuffleSplit

EDGES = blocks()
PEOPLE = pd.DataFrame(EDGES, columns=["source", "target"]).map("person{:02}".format)
ENDS = list(PEOPLE)


@pytest.mark.parametrize(
    "model", [BaselinePredictor(), quick(), quick(LinkPredictor)], ids=type
)
def test_a_forgotten_link_stays_away_until_it_is_added_again(model, tmp_path):
    def offered():
        tables = model.recommend(k=60), model.top_links(2000)
        return pair_set(pd.concat(tables)[ENDS]) & pair_set(EDGES[:5])

    model = clone(model).fit(EDGES).forget(links=EDGES[:5, ::-1])
    assert model.forgotten_ == {"nodes": 0, "links": 5}
    save(model.forget([59]).partial_fit([(0, 60)]), tmp_path / "model")
    model = load(tmp_path / "model")
    assert not offered()
    model.partial_fit(EDGES[:1])
    assert pair_set(model.recommend(k=60, include_known=True)[ENDS]) & pair_set(
        EDGES[:5]
    ) == pair_set(EDGES[:1])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sets(st.integers(0, len(EDGES) - 1), min_size=1), st.sets(st.integers(30, 59))
)
def test_erasing_nodes_keeps_the_right_links_away(rows, nodes):
    links = EDGES[sorted(rows)[:20]]
    model = BaselinePredictor("popularity").fit(EDGES).forget(links=links)
    model.forget(sorted(nodes))
    left = model.nodes_.tolist()
    expected = pair_set([(u, v) for u in left for v in left if u < v]) - pair_set(EDGES)
    assert pair_set(model.recommend(k=60)[ENDS]) == expected


@pytest.mark.parametrize("what", [{"nodes": ["7"]}, {"links": EDGES[:1].astype(str)}])
def test_ids_of_the_wrong_type_are_refused(what):
    with pytest.raises(ValueError, match="type"):
        BaselinePredictor(handle_unknown="ignore").fit(EDGES).forget(**what)


def test_a_saved_search_lacks_whom_its_best_model_forgot(tmp_path):
    table = pd.DataFrame(block_features()).rename(index="person{:02}".format)
    grid = {"n_components": [2]}
    search = GridSearchCV(quick(node_features=table), grid, cv=EdgeShuffleSplit(1))
    search.fit(PEOPLE).best_estimator_.forget(["person07"])
    save(search, tmp_path / "search")
    with zipfile.ZipFile(tmp_path / "search") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"person08" in content
    assert b"person07" not in content


def test_a_metadata_request_holds_no_model(tmp_path):
    with sklearn.config_context(enable_metadata_routing=True):
        model = BaselinePredictor().set_fit_request(sample_weight=True).fit(PEOPLE)
        assert b"person07" not in pickle.dumps(clone(model))
        assert b"person07" not in pickle.dumps(model.forget(["person07"]))
        save(model, tmp_path / "model")
        routing = load(tmp_path / "model").get_metadata_routing()
        assert routing.consumes("fit", ["sample_weight"])


def test_an_excluded_node_has_no_list_and_joins_no_pair():
    model = BaselinePredictor().fit(EDGES)
    lists = model.recommend(exclude=[7])
    assert set(lists["source"]) == set(range(60)) - {7}
    assert 7 in model.explain(lists[ENDS], k=60)["via"].tolist()
    assert 7 not in model.explain(lists[ENDS], k=60, exclude=[7])["via"].tolist()


def test_changes_from_several_threads_all_count():
    model = BaselinePredictor().fit(EDGES)

    def change(i):
        model.partial_fit([(0, 100 + i)]).forget([1 + i])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(change, range(24)))
    assert np.array_equal(np.sort(model.nodes_), np.r_[0, 25:60, 100:124])
