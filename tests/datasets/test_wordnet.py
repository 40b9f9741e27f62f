from sklearn_sips.datasets import load_wordnet


def test_wordnet_is_the_transitive_closure_over_the_papers_nouns():
    wordnet = load_wordnet()
    edges = wordnet.edges
    assert set(edges["source"]) | set(edges["target"]) == set(wordnet.nodes.index)
    assert (len(wordnet.nodes), list(wordnet.nodes.columns)) == (
        4027,
        ["group", "gloss"],
    )
    two_steps = edges.merge(edges, left_on="target", right_on="source")
    assert set(zip(two_steps["source_x"], two_steps["target_y"], strict=True)) < set(
        edges.itertuples(index=False, name=None)
    )
    assert "Princeton University" in wordnet.license
