import pytest
import torch
from torch.distributions import Independent, Normal, kl_divergence
from torch.testing import assert_close

from sklearn_sips import nn


def dot(a, b):
    return (a * b).sum(-1)


def kl(a, b):
    p, q = (Independent(Normal(y[:, :2], y[:, 2:].sqrt()), 1) for y in (a, b))
    return kl_divergence(p, q)


def ball_distance(a, b):
    """By Möbius addition, which the module does not use."""
    top = (1 - 2 * dot(a, b) + dot(b, b))[:, None] * -a + (1 - dot(a, a))[:, None] * b
    return 2 * (top.norm(dim=1) / (1 - 2 * dot(a, b) + dot(a, a) * dot(b, b))).atanh()


FORMULAS = [
    (nn.IPS(), dot),
    (nn.SIPS(), lambda a, b: dot(a[:, :3], b[:, :3]) + a[:, 3] + b[:, 3]),
    (nn.IPDS(1), lambda a, b: dot(a[:, :3], b[:, :3]) - a[:, 3] * b[:, 3]),
    (nn.CSIPS(2.0), lambda a, b: dot(a, b) - 2),
    (nn.WIPS(4), lambda a, b: dot(a * torch.tensor([1, 1, 1, -1]), b)),
    (nn.NSD(), lambda a, b: -dot(a - b, a - b)),
    (nn.NegativePoincare(), lambda a, b: -ball_distance(a, b)),
    (nn.NegativeKL(), lambda a, b: -kl(a, b)),
    (nn.NegativeJeffreys(), lambda a, b: -kl(a, b) - kl(b, a)),
]


def outputs(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("similarity", "formula"), FORMULAS)
def test_pairs_and_matrices_follow_the_formula(similarity, formula):
    a, b = similarity.project(outputs(2, 7, 4))
    assert_close(similarity(a, b), formula(a, b))
    everyone = formula(a.repeat_interleave(7, 0), b.repeat(7, 1)).view(7, 7)
    assert_close(similarity.pairwise(a, b), everyone)


@pytest.mark.parametrize("similarity", [s for s, _ in FORMULAS[-3:]])
@pytest.mark.parametrize("size", [0.0, 1e-20, 1.0, 1e4, 1e12])
def test_values_and_gradients_stay_finite_at_the_edge_and_on_the_diagonal(
    similarity, size
):
    raw = (size * outputs(5, 4, dtype=torch.float32)).requires_grad_()
    y = similarity.project(raw)
    total = similarity.pairwise(y, y).sum() + similarity.penalty(raw).sum()
    total.backward()
    assert total.isfinite()
    assert raw.grad.isfinite().all()


def test_poincare_points_stay_inside_and_are_penalised_by_distance_from_the_centre():
    ball, raw = (
        nn.NegativePoincare(),
        torch.tensor([[0.1], [5], [30], [1e6]]) * outputs(2).float(),
    )
    y = ball.project(raw)
    assert (y.double().norm(dim=1) < 1).all()
    assert_close(-ball(y, 0 * y).float(), ball.penalty(raw).sqrt(), atol=0.02, rtol=0)
