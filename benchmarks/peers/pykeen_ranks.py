"""PyKEEN's filtered ranks of given scores, by role, relation, source and target."""

import json
import sys

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import DistMult
from pykeen.triples import CoreTriplesFactory

given = np.load(sys.argv[1])
scores, known, test = (torch.tensor(given[key]) for key in ("scores", "known", "test"))


class GivenScores(DistMult):
    def score_t(self, hr_batch: torch.Tensor, **kwargs: object) -> torch.Tensor:
        return scores[0][hr_batch[:, 1], hr_batch[:, 0]]

    def score_h(self, rt_batch: torch.Tensor, **kwargs: object) -> torch.Tensor:
        return scores[1].mT[rt_batch[:, 0], rt_batch[:, 1]]


factory = CoreTriplesFactory(known, scores.shape[2], scores.shape[1])
result = RankBasedEvaluator().evaluate(
    GivenScores(triples_factory=factory, random_seed=0),
    test,
    additional_filter_triples=[known],
    batch_size=256,
    use_tqdm=False,
)
names = {"mrr": "mrr", "hits@10": "hits@10", "mean_rank": "mr"}
print(json.dumps({ours: result.get_metric(theirs) for ours, theirs in names.items()}))
