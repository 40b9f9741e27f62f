"""The theorems of Okuno, Kim and Shimodaira (2019), by section of the supplement."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sklearn_sips import nn
from sklearn_sips.datasets import make_kernel_graph
from sklearn_sips.kernels import definiteness, similarity_spectrum


def residuals(similarity, k, x, target, loss=torch.abs, widths=(64,)):
    """What is left of `target` after fitting it with a network."""
    x, target = (torch.as_tensor(a, dtype=torch.float32) for a in (x, target))
    encoder = nn.MLPEncoder(
        x.shape[1],
        widths,
        k,
        activation="tanh",
        generator=torch.Generator().manual_seed(0),
    )
    optimizer = torch.optim.Adam(encoder.parameters(), betas=(0.9, 0.99))
    for rate in np.linspace(0.05, 0, 800):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        y = encoder(x)
        left = similarity.pairwise(y, y) - target
        loss(left).mean().backward()
        optimizer.step()
    return left.detach()


def grid(p, M, side):
    """The midpoints of a grid on [-M, M]^p, and their negative squared distances."""
    axis = (torch.arange(side, dtype=torch.float64) + 0.5) * 2 * M / side - M
    x = torch.cartesian_prod(*[axis] * p).view(-1, p)
    return x, -(x[:, None] - x).square().sum(-1)


@pytest.mark.parametrize(("p", "M", "side"), [(1, 2.0, 100), (2, 1.0, 12)])
def test_ips_cannot_fit_the_negative_squared_distance_and_sips_can(p, M, side):
    """C.1 and C.2. The grid's variance is 1 - 1 / side² of the cube's."""
    bound = 2 * p * M**2 / 3
    for k in (1, 4, 32):
        error = residuals(nn.IPS(), k, *grid(p, M, side)).abs().mean()
        assert bound * (1 - side**-2) - 1e-5 <= error < 1.05 * bound
    assert residuals(nn.SIPS(), p + 1, *grid(p, M, side)).abs().mean() < 0.03 * bound


def test_the_csips_construction_has_an_error_of_order_r_to_the_minus_two():
    """C.3, for g = -|y - y'|² and y_0 = 0, where g_0 = 2<y, y'>."""
    x, target = grid(2, 1.0, 6)
    radii, errors = [4.0, 8.0, 16.0, 32.0], []
    for r in radii:
        tau = (r**2 - x.square().sum(1, keepdim=True)).sqrt()
        y = 2**0.5 * torch.cat([x, tau], 1)
        h = nn.CSIPS(gamma=2 * r**2).pairwise(y, y)
        errors.append((h - target).abs().max().item())
    assert np.polyfit(np.log(radii), np.log(errors), 1)[0] == pytest.approx(
        -2, abs=0.03
    )


def test_sips_is_ipds_after_the_substitution():
    """E.1: (y, u) becomes (y, u, 1) and r = u - 1."""
    y = torch.randn(
        9, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0)
    )
    lifted = torch.cat([y, torch.ones(9, 1), y[:, -1:] - 1], 1)
    assert_allclose(nn.IPDS(1).pairwise(lifted, lifted), nn.SIPS().pairwise(y, y))


def test_ipds_fits_the_epanechnikov_kernel_where_sips_stalls():
    graph = make_kernel_graph(100, kernel="epanechnikov", n_features=1, random_state=0)
    floor = similarity_spectrum(graph.kernel, 100).errors["SIPS"].min()
    sips, ipds = (
        residuals(h, 12, np.eye(100), graph.kernel, torch.square, widths=())
        .square()
        .mean()
        .sqrt()
        for h in (nn.SIPS(), nn.IPDS(6))
    )
    assert floor <= sips < 1.2 * floor
    assert ipds < floor / 3


def test_negative_jeffreys_is_not_conditionally_positive():
    """The counterexample of Proposition E.1: two means, then two variances."""
    y = torch.tensor(
        [[2, 1, 0.1, 1], [-1, 1, 0.5, 1], [1, 2, 1, 1]], dtype=torch.float64
    )
    c = np.array([-2 / 5, -3 / 5, 1])
    S = nn.NegativeJeffreys().pairwise(y, y).numpy()
    assert c @ S @ c == pytest.approx(-9.548)
    assert definiteness(S) == "indefinite"


def test_poisson_and_bernoulli_link_probabilities_differ_by_the_cube_of_the_rate():
    """B, read off our losses: the likelihood of one link, with nothing sampled."""
    rate = torch.tensor([1e-3, 1e-2], dtype=torch.float64)
    nothing = torch.zeros(2, 2)
    scores = nn.PairScores(rate.log(), (), nothing)
    targets = nn.PairTargets(torch.ones(2), torch.ones(2), nothing)
    poisson, bernoulli = (
        (-loss.each(scores, nothing, targets)).exp()
        for loss in (nn.PoissonLoss(), nn.LogisticLoss())
    )
    # λ/(1 + λ) - λe^-λ = λ³/2 + O(λ⁴)
    assert_allclose((bernoulli - poisson) / rate**3, 0.5, rtol=0.02)
