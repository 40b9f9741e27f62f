"""
Which drug treats this disease?
===============================

In a simulated knowledge graph, a drug tends to treat the diseases whose genes it binds.
A ``relation`` column lets the models learn that, and give the paths as reasons.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_sips import BaselinePredictor, LinkPredictor, SIPSEmbedding
from sklearn_sips.metrics import link_report

rng = np.random.default_rng(0)


def to_genes(kind: str, relation: str) -> pd.DataFrame:
    """Each of 150 nodes is linked to two of 200 genes."""
    rows = [
        (f"{kind} {i}", relation, f"gene {gene}")
        for i in range(150)
        for gene in rng.choice(200, 2, replace=False)
    ]
    return pd.DataFrame(rows, columns=["source", "relation", "target"])


binds, involves = to_genes("drug", "binds"), to_genes("disease", "involves")
both = binds.merge(involves, on="target").sample(frac=0.7, random_state=0)
treats = pd.DataFrame(
    {"source": both["source_x"], "relation": "treats", "target": both["source_y"]}
).drop_duplicates()
train, test = pd.concat([binds, involves, treats[50:]]), treats[:50]

models = {
    "Resource allocation, within the relation": BaselinePredictor(),
    "SIPSEmbedding": SIPSEmbedding(64, random_state=0),
    "LinkPredictor": LinkPredictor("drop", random_state=0),
}
mrr = {name: link_report(m.fit(train), test)["mrr"] for name, m in models.items()}
pd.Series(mrr).plot.barh(xlabel="Filtered MRR of hidden treatments")
plt.tight_layout()
plt.show()

# %%
# The best drugs for one disease, and why. ``~`` is a step against a link's direction.

model, disease = models["LinkPredictor"], test["target"].iloc[0]
top = model.recommend([disease], k=2, relation="treats", role="target")
print(model.explain(top, k=1)[["source", "target", "path", "nodes", "weight"]])
