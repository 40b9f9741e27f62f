"""
What comes next?
================

A log raises two questions, and a ``time`` column is all that either needs.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_sips import BaselinePredictor, LinkPredictor
from sklearn_sips.metrics import ndcg_at_k
from sklearn_sips.model_selection import EdgeTimeSplit, LeaveLinksOut


def plot_scores(model, baseline, log, splitter, label):
    train, test = (log.iloc[rows] for rows in next(splitter.split(log)))
    scores = {
        f"{baseline.strategy!r} baseline": ndcg_at_k(baseline.fit(train), test),
        "without times": ndcg_at_k(model.fit(train.drop(columns="time")), test),
        "with times": ndcg_at_k(model.fit(train), test),
    }
    plt.figure(figsize=(6, 2), layout="constrained")
    pd.Series(scores).plot.barh(xlabel=label)
    plt.show()


# %%
# What next for this user?
# ------------------------
# Simulated viewers mostly go on to one of the next episodes, and now and then jump to
# a popular one. The times are only the positions in each viewer's own sequence.

rng = np.random.default_rng(0)
watched = [rng.integers(200, size=800)]
for _ in range(7):
    onward = (watched[-1] + rng.geometric(0.6, 800)) % 200
    watched.append(
        np.where(rng.random(800) < 0.25, 20 * rng.integers(10, size=800), onward)
    )
position, viewer = np.divmod(np.arange(8 * 800), 800)
views = pd.DataFrame({"source": viewer, "target": np.ravel(watched), "time": position})
views = views.drop_duplicates(["source", "target"])

model = LinkPredictor("drop", graph_type="bipartite", n_repeats=3, random_state=0)
plot_scores(
    model,
    BaselinePredictor("transitions", graph_type="bipartite"),
    views,
    LeaveLinksOut(latest=True, graph_type="bipartite"),
    "NDCG@10 of each viewer's last episode",
)

# %%
# A visitor who was not in the fit is served from their clicks, taken in row order.

print(model.recommend([-1], k=3, links=[(-1, 131), (-1, 52), (-1, 53)]))

# %%
# Which links will appear?
# ------------------------
# In a simulated year of messages, people write within their teams, and each is busy for
# a while and then falls quiet.

busiest, day = rng.uniform(0, 365, 600), rng.uniform(0, 365, 300_000)
pairs = 60 * rng.integers(10, size=(len(day), 1)) + rng.integers(60, size=(len(day), 2))
is_busy = np.exp(-np.abs(busiest[pairs] - day[:, None]) / 30).prod(axis=1)
messages = pd.DataFrame(pairs, columns=["source", "target"])
messages["time"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D")

plot_scores(
    LinkPredictor("drop", n_repeats=3, random_state=0),
    BaselinePredictor("recent"),
    messages[rng.random(len(messages)) < is_busy],
    EdgeTimeSplit(1, test_size=0.1, graph_type="undirected"),
    "NDCG@10 of the next new contacts",
)
