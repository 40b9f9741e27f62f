"""PyKEEN's filtered ranks of given scores."""

import json
import sys

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import DistMult
from pykeen.triples import CoreTriplesFactory


def triples(pairs: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.insert(pairs, 1, 0, axis=1))


given = np.load(sys.argv[1])
scores, train = torch.tensor(given["scores"]), triples(given["train"])


class GivenScores(DistMult):
    def score_t(self, hr_batch: torch.Tensor, **kwargs: object) -> torch.Tensor:
        return scores[hr_batch[:, 0]]

    def score_h(self, rt_batch: torch.Tensor, **kwargs: object) -> torch.Tensor:
        return scores.T[rt_batch[:, 1]]


# We never rank a node against itself, so PyKEEN is told to filter those pairs too.
loops = triples(np.arange(len(scores)).repeat(2).reshape(-1, 2))
factory = CoreTriplesFactory(train, num_entities=len(scores), num_relations=1)
result = RankBasedEvaluator().evaluate(
    GivenScores(triples_factory=factory, random_seed=0),
    triples(given["test"]),
    additional_filter_triples=[train, loops],
    batch_size=256,
    use_tqdm=False,
)
names = {"mrr": "mrr", "hits@10": "hits@10", "mean_rank": "mr"}
print(json.dumps({ours: result.get_metric(theirs) for ours, theirs in names.items()}))
