"""What the classifier is told about a pair, with a file for each group."""
