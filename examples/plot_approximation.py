"""
What each similarity can approximate
====================================

A network with T hidden units and K outputs is fitted to a known kernel by least
squares. IPS stalls unless the kernel is positive definite, and SIPS unless it is
conditionally so; no K or T helps. The dotted lines are the least errors that the
spectrum allows.
"""

import matplotlib.pyplot as plt
import torch

from sklearn_sips import nn
from sklearn_sips.datasets import make_kernel_graph
from sklearn_sips.kernels import definiteness, similarity_spectrum
from sklearn_sips.plotting import SpectrumDisplay

K_VALUES, WIDTHS = [2, 4, 8, 16], [2, 8, 32]


def error(name, k, width, graph):
    """The root-mean-square error of the fitted network. IPDS splits K evenly."""
    similarity = nn.IPDS(k // 2) if name == "IPDS" else getattr(nn, name)()
    x, target = (torch.tensor(a).float() for a in (graph.features, graph.kernel))
    seed = torch.Generator().manual_seed(0)
    encoder = nn.MLPEncoder(x.shape[1], [width], k, activation="tanh", generator=seed)
    optimizer = torch.optim.LBFGS(
        encoder.parameters(),
        max_iter=200,
        history_size=15,
        line_search_fn="strong_wolfe",
    )

    def loss():
        optimizer.zero_grad()
        y = encoder(x)
        value = (similarity.pairwise(y, y) - target).square().mean().log()
        value.backward()
        return value.detach()

    optimizer.step(loss)
    return (loss() / 2).exp().item()


_, axes = plt.subplots(2, 3, figsize=(11, 6.5), layout="constrained", sharey="col")
for (by_k, by_width), kernel in zip(
    axes.T, ("cosine", "poincare", "jeffreys"), strict=True
):
    graph = make_kernel_graph(100, kernel=kernel, random_state=0)
    least = similarity_spectrum(graph.kernel).errors.loc[K_VALUES]
    for name, color in zip(least, ("C0", "C1", "C2"), strict=True):
        errors = [error(name, k, WIDTHS[-1], graph) for k in K_VALUES]
        by_k.plot(K_VALUES, errors, "o-", color=color, label=name)
        by_k.plot(least[name], ":", color=color)
        narrower = [error(name, K_VALUES[-1], t, graph) for t in WIDTHS[:-1]]
        by_width.plot(WIDTHS, [*narrower, errors[-1]], "o-", color=color)
    by_k.set(title=f"{kernel}: {definiteness(graph.kernel)}", xlabel="K, at T=32")
    by_width.set(xlabel="hidden width T, at K=16", ylim=(0, None))
    by_k.set_xticks(K_VALUES)
    by_width.set_xticks(WIDTHS)
plt.setp(axes[:, 0], ylabel="RMS error")
axes[0, 0].legend()

# %%
# The spectrum tells as much without any training. Jeffrey's divergence has negative
# eigenvalues beyond the one that SIPS can absorb.
SpectrumDisplay.from_similarity(graph.kernel, 8)
plt.show()
