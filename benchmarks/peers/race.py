"""Train one library with each of some settings, and record its scores over time.

The CPU clock covers building and training the model, but not imports or evaluation. A
model without vectors does its work when asked, so its clock covers the lists too. The
nodes of a bipartite graph share one numbering, with the targets from `first_target` on.
"""

import gc
import json
import logging
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from time import process_time
from typing import Any

import numpy as np
from _peak import peak_gigabytes
from scipy import sparse
from sklearn.metrics import roc_auc_score

given = dict(np.load(sys.argv[1]))
job = json.loads(str(given["job"]))
train, n_nodes, seed = given["train"], job["n_nodes"], job["seed"]
features, first_target = given.get("features"), job["first_target"]
both_ways = np.vstack([train, train[:, ::-1]])


def matrix(pairs: np.ndarray) -> sparse.csr_matrix:
    return sparse.csr_matrix(
        (np.ones(len(pairs), np.float32), pairs.T), (n_nodes, n_nodes)
    )


known, hidden = matrix(both_ways), matrix(given["pairs"][given["labels"] == 1])
hidden = hidden if first_target else hidden + hidden.T
queries = np.flatnonzero(hidden.getnnz(1) * known.getnnz(1))
queries = np.random.default_rng(0).permutation(queries)[:2000]


def ndcg(best: np.ndarray) -> float:
    """At 20, from each query's best nodes in order; -1 is an empty place."""
    gains = 1 / np.log2(np.arange(2, 22))
    ideal = gains.cumsum()[hidden.getnnz(1)[queries].clip(max=20) - 1]
    hits = hidden[queries[:, None], best].toarray() * (best >= 0)
    return float(np.mean(hits @ gains / ideal))


def scores(left: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """NDCG@20 for the queries, among the nodes with a link; and the pooled AUC."""
    h = left[queries].astype(np.float32) @ right.T.astype(np.float32)
    h[known[queries].nonzero()] = h[np.arange(len(queries)), queries] = -np.inf
    h[:, :first_target] = h[:, known.getnnz(1) == 0] = -np.inf
    rows, best = np.arange(len(h))[:, None], np.argpartition(-h, 20)[:, :20]
    u, v = given["pairs"].T
    auc = roc_auc_score(given["labels"], (left[u] * right[v]).sum(axis=1))
    return ndcg(best[rows, np.argsort(-h[rows, best])]), auc


class Finished(Exception):
    pass


class Clock:
    def __init__(self) -> None:
        self.curve: list[tuple[float, ...]] = []

    def restart(self) -> None:
        self.start, self.due = process_time(), 0.0

    def check(
        self, vectors: Callable[[], tuple[np.ndarray, np.ndarray]], force: bool = False
    ) -> None:
        """Evaluate, if a fifth more time has passed, and raise once the time is up."""
        now = process_time()
        spent = now - self.start
        if not force and spent < min(self.due, job["limit"]):
            return
        self.curve.append((spent, *scores(*vectors())))
        if spent > job["limit"]:
            raise Finished
        self.due = 1.2 * spent + job["limit"] / 100
        self.start += process_time() - now


class WarmUp(Clock):
    def check(self, *args: Any, **kwargs: Any) -> None:
        raise Finished


def ours(name: str, *args: Any, **params: Any) -> Any:
    import sklearn_sips

    params |= {"graph_type": "bipartite" if first_target else "undirected"}
    model = getattr(sklearn_sips, name)(*args, handle_unknown="ignore", **params)
    if name != "BaselinePredictor":
        model.set_params(node_features=features, random_state=seed)
    return model


def time_embedding(clock: Clock, model: Any) -> None:
    def by_id(ids: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        # Here, as for the peers, a node without a training link gets zeros.
        found = np.zeros((n_nodes, vectors.shape[1]))
        found[ids] = vectors
        return found

    clock.restart()
    model.fit(train)
    clock.check(
        lambda: (
            by_id(model.nodes_, model.query_vectors()),
            by_id(model.target_nodes_, model.key_vectors()),
        )
    )


def time_lists(clock: Clock, model: Any) -> None:
    linked = np.flatnonzero(known.getnnz(1))
    clock.restart()
    model.fit(train)
    # Only features make nodes without a link known, which are no candidates here.
    lists = model.recommend(
        queries, 20, candidates=None if features is None else linked
    )
    spent, best = process_time() - clock.start, np.full((n_nodes, 20), -1)
    best[lists["source"], lists["rank"] - 1] = lists["target"]
    auc = roc_auc_score(given["labels"], model.decision_function(given["pairs"]))
    clock.curve.append((spent, ndcg(best[queries]), auc))


def sips(clock: Clock) -> None:
    time_embedding(clock, ours("SIPSEmbedding"))


def spectral_ipds(clock: Clock, k: int) -> None:
    time_embedding(clock, ours("IPDSEmbedding", k, encoder="spectral"))


def link_predictor(clock: Clock) -> None:
    time_lists(clock, ours("LinkPredictor"))


def baseline(clock: Clock, strategy: str) -> None:
    time_lists(clock, ours("BaselinePredictor", strategy))


def implicit_als(clock: Clock, k: int, alpha: float, penalty: float) -> None:
    from implicit.als import AlternatingLeastSquares

    def vectors() -> tuple[np.ndarray, np.ndarray]:
        keys = np.pad(model.item_factors, [(first_target, 0), (0, 0)])
        return np.pad(model.user_factors, [(0, n_nodes - links.shape[0]), (0, 0)]), keys

    clock.restart()
    links = matrix(train if first_target else both_ways)
    links = links[: first_target or None, first_target:]
    model = AlternatingLeastSquares(
        k, penalty, alpha, iterations=1, num_threads=1, random_state=seed
    )
    for _ in range(15):
        model.fit(links, show_progress=False)
        clock.check(vectors, force=True)


def cleora(clock: Clock, k: int, rounds: int, whiten: bool) -> None:
    from pycleora import SparseMatrix, embed

    lines = [f"{u} {v}" for u, v in train.tolist()]
    clock.restart()
    graph = SparseMatrix.from_iterator(
        iter(lines), "complex::reflexive::node", num_workers=1
    )
    y = np.zeros((n_nodes, k))
    y[list(map(int, graph.entity_ids))] = embed(
        graph, k, rounds, seed=seed, num_workers=1, whiten=whiten
    )
    y /= np.linalg.norm(y, axis=1, keepdims=True).clip(1e-9)
    clock.check(lambda: (y, y))


def sknetwork_svd(clock: Clock, k: int, power: float) -> None:
    from sknetwork.embedding import GSVD

    clock.restart()
    links = matrix(train if first_target else both_ways)
    links = links[: first_target or None, first_target:]
    model = GSVD(
        k, factor_row=power, factor_col=power, factor_singular=0.5, normalized=False
    ).fit(links)
    # Scaled back, so that their products approximate the adjacency matrix.
    left, right = (
        y * np.asarray(links.sum(axis=axis)).reshape(-1, 1) ** (2 * power)
        for y, axis in ((model.embedding_row_, 1), (model.embedding_col_, 0))
    )
    pads = (0, n_nodes - len(left)), (first_target, 0)
    clock.check(
        lambda: (np.pad(left, [pads[0], (0, 0)]), np.pad(right, [pads[1], (0, 0)]))
    )


def pykeen(
    clock: Clock, loss: str, k: int, lr: float, n_negatives: int, penalty: float
) -> None:
    import torch
    import torch._dynamo  # Its optimisers import this, which is no part of training.
    from pykeen import training
    from pykeen.models import ERModel
    from pykeen.triples import CoreTriplesFactory

    def vectors() -> tuple[np.ndarray, np.ndarray]:
        nodes = model.entity_representations[0]().detach().numpy()
        return nodes, nodes

    class Check(training.TrainingCallback):
        def post_batch(self, *args: object, **kwargs: object) -> None:
            clock.check(vectors)

    gc.freeze()  # It collects garbage often, and would walk all that is imported.
    clock.restart()
    triples = CoreTriplesFactory(
        torch.tensor(np.insert(both_ways, 1, 0, axis=1)), n_nodes, 1
    )
    # With one relation, held at 1, DistMult is the inner product. Its own class has no
    # penalty on the nodes, and may learn negative weights, which overfit.
    model = ERModel(
        triples_factory=triples,
        interaction="distmult",
        entity_representations_kwargs={
            "shape": k,
            "initializer": "xavier_normal",
            "regularizer": "powersum",
            "regularizer_kwargs": {"weight": penalty, "p": 2},
        },
        relation_representations_kwargs={
            "shape": k,
            "initializer": "ones",
            "trainable": False,
        },
        loss=loss,
        random_seed=seed,
    )
    training.SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.get_grad_params(), lr=lr),
        automatic_memory_optimization=False,
        negative_sampler_kwargs={"num_negs_per_pos": n_negatives},
    ).train(triples, 10**6, batch_size=4096, use_tqdm=False, callbacks=Check())


def gae(clock: Clock, k: int, lr: float, width: int, depth: int) -> None:
    import torch
    import torch._dynamo
    from torch_geometric import seed_everything
    from torch_geometric.nn import GAE, GCNConv
    from torch_geometric.utils import to_torch_csr_tensor

    clock.restart()
    seed_everything(seed)
    index = torch.tensor(both_ways.T)
    adjacency = to_torch_csr_tensor(index, size=n_nodes)
    x = torch.arange(n_nodes)
    if features is not None:
        x = torch.tensor(features).to_sparse_csr()
    first = (
        torch.nn.Embedding(n_nodes, width) if features is None else torch.nn.Identity()
    )
    sizes = [width if features is None else x.shape[1], *[width] * (depth - 1), k]
    layers = torch.nn.ModuleList(
        GCNConv(*shape, cached=True) for shape in pairwise(sizes)
    )

    class Encoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.first, self.layers = first, layers

        def forward(self, x: torch.Tensor, adjacency: torch.Tensor) -> torch.Tensor:
            x = self.layers[0](self.first(x), adjacency)
            for layer in self.layers[1:]:
                x = layer(x.relu(), adjacency)
            return x

    model = GAE(Encoder())
    optimizer = torch.optim.Adam(model.parameters(), lr=lr)
    links = index[:, : len(train)]
    while True:
        optimizer.zero_grad()
        z = model.encode(x, adjacency)
        # Plain random pairs: its own sampler, which avoids links, is far slower.
        model.recon_loss(z, links, torch.randint(n_nodes, links.shape)).backward()
        optimizer.step()
        clock.check(lambda z=z: (z.detach().numpy(),) * 2)


warnings.simplefilter("ignore")
logging.disable()
# A step on a few links pays for what is imported, compiled or cached on first use.
whole, train = (train, both_ways), train[:: max(1, len(train) // 2000)]
both_ways = np.vstack([train, train[:, ::-1]])
with suppress(Finished):
    globals()[job["library"]](WarmUp(), *job["settings"][0])
train, both_ways = whole
curves = []
for setting in job["settings"]:
    with suppress(Finished):
        globals()[job["library"]](race := Clock(), *setting)
    curves.append(race.curve)
print(json.dumps({"curves": curves, "GB": peak_gigabytes()}))
