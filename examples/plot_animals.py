"""
A hundred animals in the plane
==============================

Figure 1 of Okuno, Kim and Shimodaira (2019): SIPS is fitted on WordNet, and the vectors
y of about a hundred nouns are laid out by t-SNE, with their links.
"""

import matplotlib.pyplot as plt
from sklearn.manifold import TSNE

from sklearn_sips import PoincareEmbedding, SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.plotting import EmbeddingDisplay

wordnet = load_wordnet()
edges, groups = wordnet.edges, wordnet.nodes["group"]
heads = [f"{name}.n.01" for name in ("mammal", "bird", "fish", "reptile")]
heads += ["invertebrate.n.01", "animal.n.01"]
nouns = groups[groups != "other"].groupby(groups).sample(19, random_state=0).index
nouns = nouns.union(heads)
labels = {noun: noun.split(".")[0] for noun in heads}

model = SIPSEmbedding(10, random_state=0).fit(edges)
tsne = TSNE(perplexity=25, random_state=0)
EmbeddingDisplay.from_estimator(
    model, nouns, groups=groups, labels=labels, projection=tsne
)

# %%
# The Poincaré model needs no projection at K=2. General nouns lie near the centre.
model = PoincareEmbedding(2, loss="softmax", alpha=0.01, random_state=0).fit(edges)
EmbeddingDisplay.from_estimator(model, nouns, groups=groups, labels=["animal.n.01"])
plt.show()
