"""
A search on a Dask cluster
==========================

joblib's Dask backend sends a search's fits, a ``LinkPredictor``'s repeats or a kernel
machine's cells to a cluster. Node features go to each worker once. This needs ``pip
install "dask[distributed]"``; give ``Client`` your scheduler's address to use more
machines than this one.
"""

import joblib
import matplotlib.pyplot as plt
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

from sklearn_sips import SIPSEmbedding
from sklearn_sips.datasets import load_wordnet
from sklearn_sips.model_selection import NodeShuffleSplit
from sklearn_sips.plotting import SearchDisplay

# Worker processes import this file, and must not start clusters of their own.
if __name__ == "__main__":
    wordnet = load_wordnet()
    search = GridSearchCV(
        SIPSEmbedding(node_features=wordnet.nodes["gloss"], max_iter=3, random_state=0),
        {"n_components": [4, 16], "hidden_layer_sizes": [8, 32]},
        cv=NodeShuffleSplit(1),
    )
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask", n_jobs=-1),
    ):
        search.fit(wordnet.edges)
    print(search.best_params_)
    SearchDisplay.from_estimator(search)
    plt.show()
