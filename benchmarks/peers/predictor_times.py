"""The CPU time of a default LinkPredictor, in whichever release is importable."""

import sys
from pathlib import Path
from time import process_time

import pandas as pd
from scipy import sparse

from sklearn_sips import LinkPredictor

graphs = Path(sys.argv[1], "graphs")
for name, part, options in (
    ("cora", "edges", {"node_features": sparse.load_npz(graphs / "cora/features.npz")}),
    ("blogcatalog", "edges", {}),
    ("gowalla", "train", {"graph_type": "bipartite"}),
):
    edges, start = (
        pd.read_csv(graphs / name / f"{part}.tsv.gz", sep="\t"),
        process_time(),
    )
    model = LinkPredictor(random_state=0, **options).fit(edges)
    fitted = process_time()
    model.recommend(model.nodes_[:1])
    ready = process_time()
    line = (
        f"  {name}: fit {fitted - start:.1f} s, first suggestion {ready - fitted:.1f} s"
    )
    if name == "gowalla":
        model.recommend(users := model.nodes_[::50], 20)
        line += f", {len(users) / (process_time() - ready):.0f} users a second"
    print(line, flush=True)
