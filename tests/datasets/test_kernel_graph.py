import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics.pairwise import cosine_similarity

from sklearn_sips import nn
from sklearn_sips.datasets import make_kernel_graph
from sklearn_sips.kernels import definiteness


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("cosine", "positive"),
        ("nsd", "conditionally positive"),
        ("poincare", "conditionally positive"),
        ("epanechnikov", "indefinite"),
        ("jeffreys", "indefinite"),
    ],
)
def test_each_kernel_is_in_the_class_that_the_paper_gives(kernel, expected):
    assert (
        definiteness(make_kernel_graph(kernel=kernel, random_state=0).kernel)
        == expected
    )


@pytest.mark.parametrize(
    ("kernel", "other"),
    [
        ("cosine", lambda x, _: cosine_similarity(x)),
        ("nsd", nn.NSD().pairwise),
        ("poincare", nn.NegativePoincare().pairwise),
        ("jeffreys", nn.NegativeJeffreys().pairwise),
    ],
)
def test_the_kernels_agree_with_other_implementations(kernel, other):
    graph = make_kernel_graph(30, kernel=kernel, n_features=4, random_state=0)
    x = torch.tensor(graph.features)
    assert_allclose(graph.kernel, other(x, x), atol=1e-4)


@pytest.mark.parametrize(
    ("distribution", "mean"), [("bernoulli", expit), ("poisson", np.exp)]
)
def test_links_follow_the_similarity(distribution, mean):
    graph = make_kernel_graph(
        300, distribution=distribution, mean_degree=60, random_state=0
    )
    weights = np.zeros((300, 300))
    weights[graph.edges.source, graph.edges.target] = graph.edges.get("weight", 1)
    pairs = np.triu_indices(300, 1)
    drawn, expected = weights[pairs], mean(graph.similarity[pairs])
    assert 2 * expected.sum() / 300 == pytest.approx(60)
    for third in np.array_split(np.argsort(expected), 3):
        total = expected[third].sum()
        assert abs(drawn[third].sum() - total) < 4 * total**0.5


@pytest.mark.parametrize(
    "params",
    [{"kernel": "rbf"}, {"mean_degree": 199}, {"n_features": 3, "kernel": "jeffreys"}],
)
def test_an_impossible_request_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make_kernel_graph(**params)
