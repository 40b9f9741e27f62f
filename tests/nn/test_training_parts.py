import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as bce
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from sklearn_sips import nn
from sklearn_sips.nn._encoders import SparseRows
from sklearn_sips.nn._optimizer import LazyAdam


@pytest.fixture
def draw():
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator)


def test_the_losses_are_torchs_own_on_the_same_scores(draw):
    h, negatives = draw(3), draw(5, 6)
    scores = nn.PairScores(h, (negatives[None],), torch.arange(6).view(2, 3))
    count = torch.tensor([1.0, 2, 3])
    targets = nn.PairTargets(count, torch.ones(3), torch.full((2, 3), 7.0))
    logits = torch.cat([h.repeat(2)[None], negatives]).T
    assert_close(
        nn.SoftmaxLoss()(scores, targets), cross_entropy(logits, torch.zeros(6).long())
    )
    assert_close(
        nn.LogisticLoss()(scores, targets),
        bce(h, torch.ones(3)) + bce(negatives, torch.zeros(5, 6)),
    )
    assert_close(
        nn.PoissonLoss()(scores, targets),
        torch.nn.functional.poisson_nll_loss(h, count) + 14 * negatives.exp().mean(),
    )


def test_the_logistic_loss_pushes_a_known_non_link_down(draw):
    h, ends = draw(3), torch.arange(6).view(2, 3)
    found = nn.LogisticLoss()(
        nn.PairScores(h, (draw(1, 5, 6),), ends),
        nn.PairTargets(torch.zeros(3), torch.ones(3)),
    )
    assert_close(found, bce(h, torch.zeros(3)))


@pytest.mark.parametrize(
    "loss", [nn.SoftmaxLoss(), nn.LogisticLoss(), nn.PoissonLoss()]
)
def test_a_negatives_share_counts_as_that_many_draws(loss, draw):
    h, negatives, ends = draw(3), draw(1, 2, 6), torch.arange(6).view(2, 3)
    targets = nn.PairTargets(torch.ones(3), torch.ones(3), torch.ones(2, 3))
    shares = torch.tensor([2, 0.5, 0.5]).view(1, 3, 1)
    assert_close(
        loss(nn.PairScores(h, (negatives[:, [0, 1, 1]],), ends, (shares,)), targets),
        loss(nn.PairScores(h, (negatives[:, [0, 0, 1]],), ends), targets),
    )


def test_lazy_adam_is_adam_on_the_steps_that_touch_a_row(draw):
    encoder = nn.LookupEncoder(3, 2, generator=torch.Generator().manual_seed(0))
    rows = [row.detach().clone().requires_grad_() for row in encoder.table]
    ours = LazyAdam(encoder.parameters(), lr=0.1)
    theirs = torch.optim.Adam(rows, lr=0.1, betas=(0.9, 0.99), eps=1e-12)
    for touched in ([0, 1], [0], [0, 0], [1]):
        goal = draw(len(touched), 2)
        for optimizer, vectors in (
            (ours, encoder(torch.tensor(touched))),
            (theirs, torch.stack([rows[i] for i in touched])),
        ):
            optimizer.zero_grad()
            (vectors - goal).square().sum().backward()
            optimizer.step()
    assert_close(encoder.table, torch.stack(rows))


def test_dense_sparse_and_one_hot_inputs_encode_alike(draw):
    encoder = nn.MLPEncoder(4, [5, 3], 2, skip=True, generator=torch.Generator())
    x = draw(3, 4) * torch.tensor([[1, 0, 1, 0], [0, 0, 0, 0], [0, 1, 0, 0]])
    rows = SparseRows(torch.tensor([0, 2, 2, 3]), torch.tensor([0, 2, 1]), x[x != 0])
    assert_close(encoder(rows), encoder(x))
    assert_close(encoder(torch.arange(4)), encoder(torch.eye(4)))
