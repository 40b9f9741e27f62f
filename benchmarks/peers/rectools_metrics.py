"""RecTools' metrics of given lists, under the names of ``suggestion_report``."""

import json
import sys

import numpy as np
import pandas as pd
from rectools import Columns, metrics

given = np.load(sys.argv[1])
k = int(given["k"])
lists = pd.DataFrame(given["lists"], columns=[*Columns.UserItem, Columns.Rank])
train, test = (
    pd.DataFrame(given[part], columns=Columns.UserItem) for part in ("train", "test")
)
wanted = {
    f"ndcg@{k}": metrics.NDCG(k, divide_by_achievable=True),
    f"recall@{k}": metrics.Recall(k),
    f"precision@{k}": metrics.Precision(k),
    f"hit_rate@{k}": metrics.HitRate(k),
    f"coverage@{k}": metrics.CatalogCoverage(k, normalize=True),
    f"novelty@{k}": metrics.MeanInvUserFreq(k),
}
catalog = train[Columns.Item].unique()
print(json.dumps(metrics.calc_metrics(wanted, lists, test, train, catalog)))
