"""
An embedding in a Pipeline
==========================

``transform`` turns a pair of nodes into K numbers, which any classifier can take. In a
Pipeline, the classifier learns from models that have not seen its rows, so its
probabilities hold for new pairs.
"""

import matplotlib.pyplot as plt
from sklearn.calibration import CalibrationDisplay
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline

from sklearn_sips import SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.model_selection import EdgeShuffleSplit, with_non_links

# %%
# A fifth of WordNet's links make a graph as sparse as most real ones.
edges = load_wordnet().edges.sample(frac=0.2, random_state=0)
X, y = with_non_links(edges, graph_type="undirected", random_state=0)
train, test = next(EdgeShuffleSplit(test_size=0.2).split(X, y))

sips = SIPSEmbedding(10, handle_unknown="ignore", random_state=0)
models = {
    "embedding alone": sips,
    "logistic regression": make_pipeline(sips, LogisticRegression()),
    "boosted trees": make_pipeline(sips, HistGradientBoostingClassifier()),
}

# %%
# Honest probabilities lie on the diagonal of the calibration curve.
_, ax = plt.subplots(layout="constrained")
for name, model in models.items():
    p = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]
    print(
        f"{name:<20} AUC {roc_auc_score(y[test], p):.3f}  "
        f"recall {recall_score(y[test], p > 0.5):.3f}  "
        f"log-loss {log_loss(y[test], p):.3f}"
    )
    CalibrationDisplay.from_predictions(
        y[test], p, n_bins=8, strategy="quantile", name=name, ax=ax
    )
plt.show()
