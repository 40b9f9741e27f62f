"""liquidSVM's hinge loss in cells of 2,000, with its own tuning, on one thread."""

import json
import sys
import sysconfig
from time import process_time

import numpy as np

# Its last release looks for its library under a name that Python has since dropped.
sysconfig.get_config_vars()["SO"] = sysconfig.get_config_var("EXT_SUFFIX")

from liquidSVM import mcSVM  # noqa: E402

given = np.load(sys.argv[1])
train, test = given["train"], given["test"]
start = process_time()
model = mcSVM(
    np.ascontiguousarray(train[:, :-1]),
    train[:, -1].copy(),
    useCells=True,
    threads=1,
    scale=False,
    random_seed=int(given["seed"]) + 1,
)
seconds = process_time() - start
predicted = model.test(test[:, :-1], test[:, -1])[0][:, 0]
print(json.dumps({"error": np.mean(predicted != test[:, -1]), "seconds": seconds}))
