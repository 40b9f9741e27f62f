"""
Tuning K and the hidden width
=============================

A search needs nothing but the links: ``score`` samples the non-links, the same ones for
every candidate. The test links are set aside first, and play no part in the choice.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV

from sklearn_sips import SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.model_selection import EdgeShuffleSplit
from sklearn_sips.plotting import SearchDisplay, TrainingCurveDisplay

edges = load_wordnet().edges
split = EdgeShuffleSplit(1)
train, test = (edges.iloc[rows] for rows in next(split.split(edges)))

grid = {"n_components": [2, 5, 10, 20], "hidden_layer_sizes": ["auto", 8, 32]}
model = SIPSEmbedding(graph_type="directed", random_state=0)
search = GridSearchCV(model, grid, cv=split).fit(train)
print(search.best_params_, f"test AUC {search.score(test):.4f}")
SearchDisplay.from_estimator(search)

# %%
# Without features, ``"auto"`` is a plain table with no hidden layer. To see whether the
# winner trains for long enough, let it watch some held-out links.
model = search.best_estimator_.set_params(early_stopping=True, max_iter=20)
TrainingCurveDisplay.from_estimator(model.fit(train))
plt.show()
