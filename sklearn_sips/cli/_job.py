"""What the subcommands that train share: the graph, a split, and a search."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.model_selection import GridSearchCV

from ..metrics import link_scorer
from ..model_selection import EdgeShuffleSplit, EdgeTimeSplit
from ._input import read_links, reading_options, summarize
from ._terminal import tell

_MIN_PAIRS = 20
NDCG = link_scorer("ndcg@20")


@dataclass(frozen=True)
class Job:
    edges: pd.DataFrame
    graph_type: str
    n_pairs: int
    seed: int
    n_jobs: int | None

    @classmethod
    def read(cls, options: Namespace) -> "Job":
        edges = read_links(options.file, **reading_options(options))
        job = cls.of(options.file, edges, options, "undirected")
        if options.graph_type is None:
            tell("For users and items, or for one-way links, set --graph-type.")
        if "time" not in job.edges:
            tell(
                "Any times in the file are not used, unless --time names their column."
            )
        return job

    @classmethod
    def of(
        cls, name: object, edges: pd.DataFrame, options: Namespace, default_type: str
    ) -> "Job":
        graph_type = options.graph_type or default_type
        n_pairs = summarize(name, edges, graph_type)
        return cls(edges, graph_type, n_pairs, options.seed, options.jobs)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"graph_type": self.graph_type, "handle_unknown": "ignore"}

    @property
    def splitter(self) -> Any:
        """One that holds out a tenth: the latest, if there are times."""
        if self.n_pairs < _MIN_PAIRS:
            raise ValueError(
                f"Tuning and testing need {_MIN_PAIRS} links; "
                f"the file has {self.n_pairs}."
            )
        if "time" in self.edges:
            return EdgeTimeSplit(1, test_size=0.1, graph_type=self.graph_type)
        return EdgeShuffleSplit(1, graph_type=self.graph_type, random_state=self.seed)

    def split(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        train, test = (
            self.edges.iloc[r] for r in next(self.splitter.split(self.edges))
        )
        return train, test

    def search(
        self, model: Any, grid: Any, edges: pd.DataFrame, refit: bool = True
    ) -> GridSearchCV:
        search = GridSearchCV(model, grid, scoring=NDCG, cv=self.splitter, refit=refit)
        n_jobs = -1 if self.n_jobs is None else self.n_jobs
        return search.set_params(n_jobs=n_jobs, error_score="raise").fit(edges)

    def test(self, model: Any, test: pd.DataFrame, k: int = 20) -> dict[str, float]:
        return link_scorer([f"ndcg@{k}", "roc_auc"])(model, test)
