"""
Finding fraud among payments
============================

``EdgeTransformer`` gives a classifier what the graph knows about each payment. The
payments here are made up. Fraud goes to a few accounts, or crosses between communities.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline

from sklearn_sips import EdgeTransformer

rng, n = np.random.default_rng(0), 8000
payer, crosses = rng.integers(600, size=n), rng.random(n) < 0.08
nearby = payer // 30 * 30 + rng.integers(30, size=n)
payee = np.where(crosses, rng.integers(600, size=n), nearby)
amount = rng.lognormal(3, 1, n)
risk = 0.003 + 0.6 * (payee % 25 == 0) + 0.3 * crosses + 0.2 * (amount > 150)
payments = pd.DataFrame({"payer": payer, "payee": payee, "amount": amount})
is_fraud = rng.random(n) < risk

# %%
# The graph's columns go beside the table's own.
graph = EdgeTransformer(graph_type="directed"), ["payer", "payee"]
columns = make_column_transformer(
    graph, remainder="passthrough", verbose_feature_names_out=False
).set_output(transform="pandas")
model = make_pipeline(columns, HistGradientBoostingClassifier(random_state=0))
for name, candidate, table in (
    ("The amount alone", model[-1], payments[["amount"]]),
    ("With the graph", model, payments),
):
    auc = cross_val_score(candidate, table, is_fraud, cv=3, scoring="roc_auc")
    print(f"{name}: AUC {auc.mean():.2f}")

# %%
# Shuffling a column of the test rows shows how much the trees rely on it. Columns that
# repeat one another share the credit.
X, X_test, y, y_test = train_test_split(payments, is_fraud, random_state=0)
table = model.fit(X, y)[0].transform(X_test)
found = permutation_importance(
    model[-1], table, y_test, scoring="roc_auc", random_state=0
)
lost = pd.Series(found.importances_mean, table.columns).nlargest(8)
lost[::-1].plot.barh(xlabel="AUC lost when shuffled")
plt.tight_layout()
plt.show()
