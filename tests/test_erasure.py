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
from sklearn.pipeline import Pipeline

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


def test_a_warm_start_keeps_forgotten_links_away():
    model = quick(warm_start=True).fit(EDGES).forget(links=EDGES[-3:])
    model.fit(EDGES[(EDGES > 4).all(axis=1)][:-3])
    assert not pair_set(model.recommend(k=60)[ENDS]) & pair_set(EDGES[-3:])


def test_a_link_that_is_added_again_leaves_no_record_of_its_erasure():
    model = BaselinePredictor().fit(EDGES).forget(links=EDGES[:1])
    assert model.partial_fit(EDGES[:1, ::-1])._model.graph.forgotten is None


def test_erasing_a_link_twice_does_not_point_to_its_reverse():
    model = BaselinePredictor(graph_type="directed", handle_unknown="ignore")
    model.fit([(0, 1), (1, 0), (1, 2)]).forget(links=[(0, 1)])
    assert model.forget(links=[(0, 1)]).forgotten_ == {"nodes": 0, "links": 0}


def test_an_id_that_has_only_a_kind_is_erased():
    kinds = dict.fromkeys([*range(60), 777], "gene")
    model = BaselinePredictor(node_kinds=kinds, handle_unknown="ignore").fit(EDGES)
    assert sorted(model.forget([777]).node_kinds.index) == list(range(60))


def test_a_search_whose_grid_holds_features_is_not_saved_after_an_erasure(tmp_path):
    grid = {"step": [quick(node_features=block_features())]}
    search = GridSearchCV(Pipeline([("step", quick())]), grid, cv=EdgeShuffleSplit(1))
    search.fit(EDGES).best_estimator_[-1].forget([7])
    with pytest.raises(ValueError, match="best_estimator_"):
        save(search, tmp_path / "search")
