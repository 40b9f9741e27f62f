"""PyKEEN's ComplEx and RotatE against the clock: test MRR by CPU seconds of training.

ComplEx has the settings of Lacroix et al. (2018) at rank 100: reciprocal relations, a
full softmax, the N3 penalty and Adagrad. RotatE has those of Sun et al. (2019), for
WN18RR on a graph of over 10,000 nodes, and for FB15k-237 on a smaller one.
"""

import json
import sys
from time import process_time

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.losses import NSSALoss
from pykeen.models import ComplEx, RotatE
from pykeen.sampling import BasicNegativeSampler
from pykeen.triples import CoreTriplesFactory

given = np.load(sys.argv[1])
train, valid, test = (torch.tensor(given[part]) for part in ("train", "valid", "test"))
n_nodes, n_relations = (int(n) + 1 for n in given["largest"])
is_complex, is_large = str(given["model"]) == "ComplEx", n_nodes > 10_000
factory = CoreTriplesFactory(
    train, n_nodes, n_relations, create_inverse_triples=is_complex
)
torch.manual_seed(0)

if is_complex:
    small = {"std": 1e-3}
    model = ComplEx(
        triples_factory=factory,
        embedding_dim=100,
        entity_initializer=lambda x: torch.nn.init.normal_(x, **small),
        relation_initializer=lambda x: torch.nn.init.normal_(x, **small),
        regularizer=None,
        random_seed=0,
    )
    rows, size = factory._add_inverse_triples_if_necessary(train), 500
    optimizer = torch.optim.Adagrad(model.parameters(), lr=0.1)
else:
    dim, n_negatives, size, temperature, margin = (
        (500, 1024, 512, 0.5, 6) if is_large else (1000, 256, 1024, 1.0, 9)
    )
    model = RotatE(triples_factory=factory, embedding_dim=dim, random_seed=0)
    sampler = BasicNegativeSampler(mapped_triples=train, num_negs_per_pos=n_negatives)
    rows, criterion = train, NSSALoss(margin, temperature)
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-5)


def complex_step(batch: torch.Tensor) -> None:
    nodes, relations = (
        model.entity_representations[0],
        model.relation_representations[0],
    )
    factors = nodes(batch[:, 0]), relations(batch[:, 1]), nodes(batch[:, 2])
    n3 = sum((f.abs() ** 3).sum() for f in factors) / len(batch)
    loss = torch.nn.functional.cross_entropy(model.score_t(batch[:, :2]), batch[:, 2])
    (loss + (0.1 if is_large else 0.05) * n3).backward()


def rotate_step(batch: torch.Tensor) -> None:
    for part in batch.split(16):  # The whole batch would take some 20 GB.
        negatives = model.score_hrt(sampler.sample(part)[0].view(-1, 3))
        loss = criterion.process_slcwa_scores(
            model.score_hrt(part), negatives.view(len(part), -1)
        )
        (loss * len(part) / len(batch)).backward()


def mrr() -> float:
    result = RankBasedEvaluator().evaluate(
        model,
        test[given["sample"]],
        additional_filter_triples=[train, valid, test],
        batch_size=64 if is_complex else 2,
        use_tqdm=False,
    )
    return result.get_metric("mrr")


spent, curve, limit = 0.0, [], float(given["seconds"])
marks = list(limit / 2 ** np.arange(7 if is_complex else 3))
while marks:
    for batch in rows[torch.randperm(len(rows))].split(size):
        start = process_time()
        model.train()
        optimizer.zero_grad()
        (complex_step if is_complex else rotate_step)(batch)
        optimizer.step()
        model.post_parameter_update()
        spent += process_time() - start
        if marks and spent >= marks[-1]:
            curve.append([spent, mrr()])
            print(json.dumps(curve), flush=True)
            marks.pop()
        if not marks:
            break
