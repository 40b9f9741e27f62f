"""
Recommending links, from start to finish
========================================

WordNet's animals link to their ancestors, and a tenth of those links are missing. We
compare models, store the best, and serve it: suggestions with their chances and
reasons, the best links overall, and a noun that arrives later.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from sklearn_sips import BaselinePredictor, IPDSEmbedding, LinkPredictor, load, save
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.model_selection import EdgeShuffleSplit

edges = load_wordnet().edges
train, test = (edges.iloc[rows] for rows in next(EdgeShuffleSplit().split(edges)))

models = {
    "Resource allocation": BaselinePredictor(),
    "IPDS": IPDSEmbedding(128, random_state=0),
    "LinkPredictor": LinkPredictor(n_repeats=2, random_state=0),
}
for name, model in models.items():
    model.set_params(graph_type="directed").fit(train)
    print(f"{name}: NDCG@10 {ndcg_at_k(model, test):.3f}")

# %%
# Store the model, and open it where it is served.
with tempfile.TemporaryDirectory() as folder:
    save(models["LinkPredictor"], Path(folder, "model.skops"))
    model = load(Path(folder, "model.skops"))

best = model.top_links(5, probability=True)
print(best)
print(model.explain(best, k=1))

# %%
# A new noun needs no refit.
links = [("labradoodle", "poodle.n.01"), ("labradoodle", "dog.n.01")]
print(model.recommend(["labradoodle"], k=4, links=links))
print(model.most_similar(["labradoodle"], k=3, links=links))

# %%
# Do the suggestions come true as often as their ``probability`` says?
top = model.recommend(model.nodes_[::3], k=3, probability=True)
top["came true"] = pd.MultiIndex.from_frame(top[["source", "target"]]).isin(
    pd.MultiIndex.from_frame(test)
)
bands = top.groupby(top["probability"] // 0.2)[["probability", "came true"]].mean()
ax = bands.plot("probability", "came true", style="o-")
ax.axline((0, 0), slope=1, color="grey", linestyle=":")
plt.show()
