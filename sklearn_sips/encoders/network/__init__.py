"""A table, or the paper's network on the features, trained on pairs."""
