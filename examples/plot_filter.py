"""
What the spectral encoder learns
================================

The spectral encoder weighs each eigenvector of the graph by a learnt function of its
eigenvalue. Where like links to like, the large positive eigenvalues carry the
communities. Where unlike links to unlike, as buyers do to sellers, negative ones carry
as much, and only IPDS can give them the negative weight that they need.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_sips import IPDSEmbedding, SIPSEmbedding

rng = np.random.default_rng(0)
i, j = np.triu_indices(600, 1)
group = np.repeat(np.arange(12), np.arange(17, 84, 6))
graphs = {
    "Assortative: links within groups": group[i] == group[j],
    "Disassortative: links between paired groups": group[i] ^ group[j] == 1,
}

_, axes = plt.subplots(1, 2, figsize=(9, 3.5), sharey=True, layout="constrained")
for ax, (title, is_likely) in zip(axes, graphs.items(), strict=True):
    edges = np.column_stack([i, j])[
        rng.random(len(i)) < np.where(is_likely, 0.2, 0.003)
    ]
    for cls, style in ((IPDSEmbedding, "o"), (SIPSEmbedding, "x")):
        model = cls(48, encoder="spectral", random_state=0).fit(edges)
        model.filter_.plot(ax=ax, style=style, label=cls.__name__)
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.set(title=title, ylabel="learnt weight")
axes[0].legend()
plt.show()
