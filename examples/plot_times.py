"""
Who will write to whom next?
============================

In a simulated year of messages, people write within their teams, and each is busy for
a while and then falls quiet. Models that know the times suggest better new contacts.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_sips import BaselinePredictor, LinkPredictor
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.model_selection import EdgeTimeSplit

rng = np.random.default_rng(0)
busiest, day = rng.uniform(0, 365, 600), rng.uniform(0, 365, 300_000)
pairs = 60 * rng.integers(10, size=(len(day), 1)) + rng.integers(60, size=(len(day), 2))
is_busy = np.exp(-np.abs(busiest[pairs] - day[:, None]) / 30).prod(axis=1)
log = pd.DataFrame(pairs, columns=["source", "target"])
log["time"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D")
log = log[rng.random(len(log)) < is_busy]

past, later = (
    log.iloc[r]
    for r in next(EdgeTimeSplit(1, test_size=0.1, graph_type="undirected").split(log))
)
models = {
    "Recently active": BaselinePredictor("recent"),
    "Resource allocation": BaselinePredictor(),
    "LinkPredictor": LinkPredictor("drop", n_repeats=3, random_state=0),
}
scores = pd.DataFrame(
    index=list(models), columns=["without times", "with times"], dtype=float
)
for name, model in models.items():
    scores.loc[name, "with times"] = ndcg_at_k(model.fit(past), later)
    if name != "Recently active":
        model.fit(past.drop(columns="time"))
        scores.loc[name, "without times"] = ndcg_at_k(model, later)

scores.plot.barh(xlabel="NDCG@10 of the next new links")
plt.tight_layout()
plt.show()
