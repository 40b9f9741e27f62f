"""Train one library with one setting, until it reaches the AUCs or runs out of time.

The CPU clock covers building and training the model, but not evaluating it.
Libraries whose learning rate follows the number of epochs start afresh with ever more
epochs, and are charged for the last run alone.
"""

import json
import logging
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from time import process_time

import numpy as np
from _peak import peak_gigabytes
from sklearn.metrics import roc_auc_score

given = dict(np.load(sys.argv[1]))
job = json.loads(str(given["job"]))
train, n_nodes, k, seed = given["train"], job["n_nodes"], job["k"], job["seed"]
features = given.get("features")
both_ways = np.vstack([train, train[:, ::-1]])


class Finished(Exception):
    pass


class Clock:
    def __init__(self) -> None:
        self.result = {"AUC": 0.0, "seconds": []}
        self.restart()

    def restart(self) -> None:
        self.start, self.due = process_time(), 0.0

    def check(self, vectors: Callable[[], tuple[np.ndarray, np.ndarray]]) -> None:
        """Evaluate, if 15% more time has passed, and raise once the race is over."""
        now = process_time()
        spent = now - self.start
        if spent < min(self.due, job["limit"]):
            return
        self.result["AUC"] = max(self.result["AUC"], auc(*vectors()))
        n_reached = sum(self.result["AUC"] >= target for target in job["targets"])
        self.result["seconds"] += [spent] * (n_reached - len(self.result["seconds"]))
        if n_reached == len(job["targets"]) or spent > job["limit"]:
            raise Finished
        self.due = 1.15 * spent + 0.05
        self.start += process_time() - now

    def afresh(self) -> Iterator[int]:
        """Numbers of epochs, for as long as the next run can end in time."""
        for epochs in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128):
            self.restart()
            yield epochs
            if self.due > 0.7 * job["limit"]:
                return


def auc(queries: np.ndarray, keys: np.ndarray) -> float:
    """Pooled on the given pairs; without any, mean per-node on every fourth node."""
    if "pairs" in given:
        u, v = given["pairs"].T
        return roc_auc_score(given["labels"], (queries[u] * keys[v]).sum(axis=1))
    aucs = []
    for node in range(0, n_nodes, 4):
        scores, linked = keys @ queries[node], both_ways[both_ways[:, 0] == node, 1]
        others = np.delete(scores, [node, *linked])
        if len(others):
            below = [
                np.sort(others).searchsorted(scores[linked], s)
                for s in ("left", "right")
            ]
            aucs.append(np.mean(below) / len(others))
    return float(np.mean(aucs))


def sklearn_sips(clock: Clock, **setting: object) -> None:
    from sklearn_sips import SIPSEmbedding

    # A self-loop makes a node exist without being trained on.
    edges = np.vstack([train, np.arange(n_nodes).repeat(2).reshape(-1, 2)])
    for epochs in clock.afresh():
        model = SIPSEmbedding(k, node_features=features, max_iter=epochs, **setting)
        model.set_params(validation_fraction=0, random_state=seed).fit(edges)
        clock.check(lambda model=model: (model.query_vectors(), model.key_vectors()))


def pykeen(clock: Clock, loop: str, lr: float, batch_size: int) -> None:
    import torch
    import torch._dynamo  # Its optimisers import this, which is no part of training.
    from pykeen import training
    from pykeen.models import DistMult
    from pykeen.triples import CoreTriplesFactory

    def vectors() -> tuple[np.ndarray, np.ndarray]:
        nodes = model.entity_representations[0]().detach().numpy()
        return nodes * model.relation_representations[0]().detach().numpy(), nodes

    class Check(training.TrainingCallback):
        def post_batch(self, *args: object, **kwargs: object) -> None:
            clock.check(vectors)

    clock.restart()
    triples = CoreTriplesFactory(
        torch.tensor(np.insert(both_ways, 1, 0, axis=1)), n_nodes, 1
    )
    model = DistMult(
        triples_factory=triples,
        embedding_dim=k,
        loss="crossentropy" if loop == "LCWA" else "softplus",
        entity_constrainer=None,
        regularizer=None,
        random_seed=seed,
    )
    sampling = (
        {} if loop == "LCWA" else {"negative_sampler_kwargs": {"num_negs_per_pos": 4}}
    )
    getattr(training, f"{loop}TrainingLoop")(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.parameters(), lr=lr),
        automatic_memory_optimization=False,
        **sampling,
    ).train(triples, 10**6, batch_size=batch_size, use_tqdm=False, callbacks=Check())


def gae(clock: Clock, lr: float, width: int, depth: int) -> None:
    import torch
    import torch._dynamo
    from torch_geometric import seed_everything
    from torch_geometric.nn import GAE, GCNConv, Sequential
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
    layers = [(first, "x -> x")]
    for n_in, n_out in pairwise(sizes):
        layers += [(GCNConv(n_in, n_out, cached=True), "x, a -> x"), torch.nn.ReLU()]
    model = GAE(Sequential("x, a", layers[:-1]))
    optimizer = torch.optim.Adam(model.parameters(), lr=lr)
    links = index[:, : len(train)]
    while True:
        optimizer.zero_grad()
        z = model.encode(x, adjacency)
        # Plain random pairs: its own sampler, which avoids links, is far slower.
        model.recon_loss(z, links, torch.randint(n_nodes, links.shape)).backward()
        optimizer.step()
        clock.check(lambda z=z: (z.detach().numpy(),) * 2)


def poincare(clock: Clock, lr: float, batch_size: int) -> None:
    from gensim.models.poincare import PoincareModel

    def vectors() -> tuple[np.ndarray, np.ndarray]:
        y = np.zeros((n_nodes, k))
        y[list(map(int, model.kv.index_to_key))] = model.kv.vectors
        squared = (y**2).sum(axis=1, keepdims=True)
        on_hyperboloid = np.hstack([2 * y, 1 + squared]) / (1 - squared)
        return on_hyperboloid * np.r_[np.ones(k), -1], on_hyperboloid

    clock.restart()
    relations = list(map(tuple, train.astype(str).tolist()))
    model = PoincareModel(relations, size=k, alpha=lr, burn_in=0, seed=seed)
    while True:
        model.train(epochs=1, batch_size=batch_size)
        clock.check(vectors)


def node2vec(clock: Clock, walk_length: int, window_size: int) -> None:
    from pecanpy.pecanpy import FirstOrderUnweighted

    with tempfile.NamedTemporaryFile("w") as file:
        np.savetxt(file.name, train, "%d", "\t")
        graph = FirstOrderUnweighted(p=1, q=1, workers=1, random_state=seed)
        graph.read_edg(file.name, weighted=False, directed=False)
    graph.simulate_walks(1, 1)
    # It compiles its walker anew for every call, and is not charged for that.
    start = process_time()
    graph.simulate_walks(1, 1)
    compiling = process_time() - start
    for n_walks in clock.afresh():
        y = np.zeros((n_nodes, k))
        y[list(map(int, graph.nodes))] = graph.embed(
            k, n_walks, walk_length, window_size
        )
        clock.start += min(compiling, (process_time() - clock.start) * 0.99)
        clock.check(
            lambda y=y: (y / np.linalg.norm(y, axis=1, keepdims=True).clip(1e-9),) * 2
        )


warnings.simplefilter("ignore")
logging.disable()
race = Clock()
with suppress(Finished):
    globals()[job["library"]](race, **job["setting"])
print(json.dumps({**race.result, "GB": peak_gigabytes()}))
