"""
Classifying nodes
=================

Here ``NodeTransformer`` gives only the vectors of a column of ids. Nodes are the
samples of a Pipeline, and K is tuned by the final task. The last step is a linear
model, or a kernel machine that learns which directions matter.
"""

import matplotlib.pyplot as plt
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit, train_test_split
from sklearn.pipeline import Pipeline

from sklearn_sips import NodeTransformer, SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.kernels import HierarchicalKernelClassifier
from sklearn_sips.plotting import EmbeddingDisplay

# %%
# The task is to tell mammals, birds, fish and so on apart, from 400 labelled nouns and
# half of the links.
wordnet = load_wordnet()
edges = wordnet.edges.sample(frac=0.5, random_state=0)
groups = wordnet.nodes["group"]
known, unknown = train_test_split(groups, train_size=400, random_state=0)

embedding = SIPSEmbedding(handle_unknown="ignore", random_state=0)
nodes = NodeTransformer(embedding, edges, hops=0, labels=False)
for classifier in (
    LogisticRegression(),
    HierarchicalKernelClassifier(max_iter=100, random_state=0),
):
    search = GridSearchCV(
        Pipeline([("nodes", nodes), ("classifier", classifier)]),
        {"nodes__estimator__n_components": [3, 8, 16]},
        cv=ShuffleSplit(1, test_size=0.3, random_state=0),
    ).fit(known.index.to_frame(), known)
    (k,) = search.best_params_.values()
    accuracy = search.score(unknown.index.to_frame(), unknown)
    print(f"{type(classifier).__name__}: K={k}, accuracy {accuracy:.3f}")

EmbeddingDisplay.from_estimator(search, groups=groups, max_links=0)
plt.show()
