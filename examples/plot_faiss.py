"""
Serving a model from a vector index
===================================

Every built-in similarity ranks as an inner product of a query vector and a key vector
does. So any inner-product index can serve it. This one needs ``pip install faiss-cpu``.
"""

import faiss
import matplotlib.pyplot as plt
import numpy as np

from sklearn_sips import SIPSEmbedding
from sklearn_sips.datasets import load_wordnet

model = SIPSEmbedding(10, random_state=0).fit(load_wordnet().edges)
keys = model.key_vectors().astype(np.float32)
exact = faiss.IndexFlatIP(keys.shape[1])
exact.add(keys)

# %%
# An index knows nothing of the graph. Unlike ``recommend``, it also gives known links
# and the node itself.
scores, rows = exact.search(model.query_vectors(["dog.n.01"]).astype(np.float32), 5)
found = model.target_nodes_[rows[0]]
print(found)
print("index:", scores[0].round(3))
print("model:", model.pairwise_similarity(["dog.n.01"], found)[0].round(3))

# %%
# An approximate index looks into only some of its 64 lists of keys. Its recall is the
# share of the exact top 20 that it finds.
approximate = faiss.index_factory(
    keys.shape[1], "IVF64,Flat", faiss.METRIC_INNER_PRODUCT
)
approximate.train(keys)
approximate.add(keys)
queries = model.query_vectors().astype(np.float32)
truth, recall = exact.search(queries, 20)[1], {}
for n_lists in (1, 2, 4, 8, 16, 32, 64):
    approximate.nprobe = n_lists
    rows = approximate.search(queries, 20)[1]
    recall[n_lists] = (truth[:, :, None] == rows[:, None]).any(axis=2).mean()
    print(f"{n_lists} of 64 lists: recall {recall[n_lists]:.3f}")

_, ax = plt.subplots(layout="constrained")
ax.semilogx(list(recall), list(recall.values()), "o-", base=2)
ax.set(xlabel="lists searched", ylabel="share of the exact top 20 found")
plt.show()
