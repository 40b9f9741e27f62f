"""
Recommending links
==================

Half of the links from WordNet's animals to their ancestors are hidden. An embedding and
a ``LinkPredictor``, which also looks at the neighbourhood, try to find them again.
"""

import matplotlib.pyplot as plt

from sklearn_sips import LinkPredictor, SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.model_selection import EdgeShuffleSplit

edges = load_wordnet().edges
split = EdgeShuffleSplit(test_size=0.5, keep_nodes=True)
train, test = (edges.iloc[rows] for rows in next(split.split(edges)))
nouns = test["source"].drop_duplicates().sample(300, random_state=0)

for cls in (SIPSEmbedding, LinkPredictor):
    model = cls(graph_type="directed", random_state=0).fit(train)
    top = model.recommend(nouns, k=5)
    print(
        f"{cls.__name__}: {len(top.merge(test)) / len(top):.1%} of the top 5 are true"
    )

# %%
# Links that the model was trained on are left out.
print(model.recommend(["dog.n.01", "salmon.n.01"], k=4))

# %%
# Which of the pair features mattered?
importances = model.feature_importances_.nlargest(8)[::-1]
importances.plot.barh(xlabel="AUC lost when the feature is shuffled")
plt.tight_layout()
plt.show()
