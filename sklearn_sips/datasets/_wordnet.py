"""The built-in WordNet graph."""

from importlib.resources import files

import pandas as pd
from sklearn.utils import Bunch


def load_wordnet() -> Bunch:
    """Load the SIPS paper's graph: WordNet's animals, each linked to its ancestors.

    It holds ``animal.n.01``, every noun below it, and all their ancestors: 4,027 nouns
    and 53,942 links. WordNet 3.0 is copyright 2006 by Princeton University.

    Returns
    -------
    sklearn.utils.Bunch
        ``edges``, a DataFrame of ``source`` (a noun) and ``target`` (an ancestor);
        ``nodes``, a DataFrame of ``group`` and ``gloss``, indexed by noun; and
        ``license``, the text of WordNet's licence.

    Examples
    --------
    >>> from sklearn_sips.datasets import load_wordnet
    >>> wordnet = load_wordnet()
    >>> wordnet.edges.shape, wordnet.nodes.loc["dog.n.01", "group"]
    ((53942, 2), 'mammal')
    """
    folder = files(__package__) / "data"
    edges, nodes = (
        pd.read_csv(str(folder / f"wordnet_{name}.csv.gz"), keep_default_na=False)
        for name in ("edges", "nodes")
    )
    licence = (folder / "WORDNET_LICENSE").read_text(encoding="utf-8")
    return Bunch(edges=edges, nodes=nodes.set_index("node"), license=licence)
