"""
New nodes from their text
=========================

With features, a node needs no links to be placed. Here each noun's feature is its
WordNet definition, and a tenth of the nouns are hidden together with all their links.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from sklearn_sips import SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.metrics import link_report
from sklearn_sips.model_selection import NodeShuffleSplit

wordnet = load_wordnet()
edges = wordnet.edges
split = NodeShuffleSplit(role="source", graph_type="bipartite")
train, test = (edges.iloc[rows] for rows in next(split.split(edges)))

# %%
# Nouns and their ancestors are taken as two sides, like documents and their tags. Only
# the nouns have features.
model = SIPSEmbedding(
    graph_type="bipartite",
    node_features=wordnet.nodes["gloss"],
    feature_transformer=TfidfVectorizer(min_df=2),
    node_offsets=False,
    random_state=0,
).fit(train)
print(pd.Series(link_report(model, test)).round(3))

# %%
# Nodes may also arrive after fitting. These three are not in WordNet.
new = pd.Series(
    {
        "glimmerfin": "small silvery food fish of warm Atlantic waters",
        "dusk piper": "brownish songbird of North America with a long tail",
        "moor hound": "breed of large hunting dog with a rough coat",
    }
)
groups = ["mammal.n.01", "bird.n.01", "fish.n.01", "reptile.n.01", "invertebrate.n.01"]
print(model.recommend(new.index, k=1, candidates=groups, node_features=new))

similarity = model.pairwise_similarity(new.index, groups, node_features=new)
pd.DataFrame(similarity, new.index, groups).plot.bar(rot=0, ylabel="similarity")
plt.show()
