"""Embed some sentences with a pretrained model."""

import json
import sys

import numpy as np
from sentence_transformers import SentenceTransformer

sentences = np.load(sys.argv[1])["sentences"].tolist()
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
print(json.dumps(model.encode(sentences).tolist()))
