"""Small typed graphs whose relations follow rules."""

import numpy as np
import pandas as pd


def medicine(n=40, prefix="", seed=0):
    """A drug treats a disease exactly if it binds a gene that the disease has."""
    rng = np.random.default_rng(seed)

    def links(kind, relation):
        genes = [rng.choice(n, 2, replace=False) for _ in range(n)]
        rows = [
            (f"{prefix}{kind}{i}", relation, f"{prefix}gene{g}")
            for i, own in enumerate(genes)
            for g in own
        ]
        return pd.DataFrame(rows, columns=["source", "relation", "target"])

    binds, has = links("drug", "binds"), links("disease", "associates")
    both = binds.merge(has, on="target")
    treats = pd.DataFrame(
        {"source": both["source_x"], "relation": "treats", "target": both["source_y"]}
    )
    return pd.concat([binds, has, treats.drop_duplicates()], ignore_index=True)


def hide(edges, relation="treats", n=20):
    test = edges[edges["relation"] == relation].sample(n, random_state=0)
    return edges.drop(test.index), test


def shop(n_users=60, seed=0):
    """Users view six items of their own ten, and buy three of those."""
    rng, rows = np.random.default_rng(seed), []
    for user in range(n_users):
        items = user % 4 * 10 + rng.choice(10, 6, replace=False)
        rows += [(user, "view", item) for item in items]
        rows += [(user, "buy", item) for item in items[:3]]
    return pd.DataFrame(rows, columns=["source", "relation", "target"])


def triples(table):
    return set(table[["source", "relation", "target"]].itertuples(False, None))
