"""RecTools' SASRec with a full softmax: its test NDCG@10 by CPU time of training.

Usage: sasrec.py EVENTS_CSV [SECONDS]. It prints a line of JSON at each checkpoint.
Set MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=4000000000, or a third of its time
goes to page faults on the logits.
"""

import json
import logging
import sys
import time
import warnings

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel

EPOCHS_PER_CHECKPOINT = 2

warnings.simplefilter("ignore")
logging.disable(logging.INFO)
torch.set_num_threads(1)
seed_everything(0)

log = pd.read_csv(sys.argv[1]).set_axis(["user_id", "item_id", "time"], axis=1)
log = log.assign(weight=1.0, datetime=pd.to_datetime(log.pop("time"), unit="D"))
from_end = log.groupby("user_id").cumcount(ascending=False)
train, history = (Dataset.construct(log[from_end >= n]) for n in (2, 1))
test = log[from_end == 0]
# Its defaults, 256 factors and 100 positions, would not finish two epochs in the limit.
# It scores padding too, and nine in ten of beauty's users have at most 12 events here.
model = SASRecModel(
    n_factors=64,
    n_heads=2,
    session_max_len=12,
    dropout_rate=0.3,
    lr=0.002,
    loss="softmax",
)
limit, seconds, epochs = float(sys.argv[2]) if sys.argv[2:] else 1800.0, 0.0, 0
while seconds < limit:
    start = time.process_time()
    model.fit_partial(train, EPOCHS_PER_CHECKPOINT, EPOCHS_PER_CHECKPOINT)
    seconds += time.process_time() - start
    epochs += EPOCHS_PER_CHECKPOINT
    top = model.recommend(test["user_id"], history, k=10, filter_viewed=True)
    rank = top.merge(test, on=["user_id", "item_id"])["rank"]
    scores = {"hr": len(rank), "ndcg": (1 / np.log2(1 + rank)).sum()}
    row = {name: round(total / len(test), 4) for name, total in scores.items()}
    print(json.dumps({"epochs": epochs, "seconds": round(seconds), **row}), flush=True)
