"""Ranking metrics for link prediction, and scorers for model selection."""

from ._links import (
    hits_at_k,
    link_ranks,
    link_report,
    mean_average_precision,
    mean_node_auc,
    mean_rank,
    mean_reciprocal_rank,
    ndcg_at_k,
    precision_at_k,
    recall_at_k,
)
from ._scorers import _LinkScorer, link_scorer
from ._shared import shared_hits_at_k
from ._suggestions import suggestion_report

__all__ = [
    "hits_at_k",
    "link_ranks",
    "link_report",
    "link_scorer",
    "mean_average_precision",
    "mean_node_auc",
    "mean_rank",
    "mean_reciprocal_rank",
    "ndcg_at_k",
    "precision_at_k",
    "recall_at_k",
    "shared_hits_at_k",
    "suggestion_report",
]
