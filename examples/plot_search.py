"""
Tuning K and the hidden width
=============================

A search needs nothing but the links. It is scored by the NDCG of the top ten. The test
links are set aside first, and play no part in the choice.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV

from sklearn_sips import SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.metrics import link_scorer
from sklearn_sips.model_selection import EdgeShuffleSplit
from sklearn_sips.plotting import SearchDisplay, TrainingCurveDisplay

edges = load_wordnet().edges
split = EdgeShuffleSplit(1)
train, test = (edges.iloc[rows] for rows in next(split.split(edges)))

grid = {"n_components": [8, 32, 128], "hidden_layer_sizes": [16, 64]}
model = SIPSEmbedding(graph_type="directed", random_state=0)
search = GridSearchCV(model, grid, cv=split, scoring=link_scorer("ndcg@10")).fit(train)
print(search.best_params_, f"test NDCG {search.score(test):.4f}")
SearchDisplay.from_estimator(search)

# %%
# To see whether the winner trains for long enough, let it watch some held-out links.
model = search.best_estimator_.set_params(early_stopping=True, max_iter=20)
TrainingCurveDisplay.from_estimator(model.fit(train))
plt.show()
