"""
A model behind a web service
============================

A visitor whom the model has never seen sends a basket, and gets suggestions by the
shop's rules: nothing that is sold out or that they have hidden, and at most two of a
brand. The server is Python's own, to keep this short. With Flask or FastAPI,
``suggest`` stays the same.
"""

import json
import tempfile
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd

from sklearn_sips import IPDSEmbedding, load, save

# Each customer buys in one aisle. Three brands share each aisle.
rng, aisles = np.random.default_rng(0), ["tea", "jam", "soap", "wool"]
brands = pd.Series({f"{a} {i}": f"brand {i % 3}" for a in aisles for i in range(20)})
orders = [
    (f"customer {u}", f"{aisles[u % 4]} {i}")
    for u in range(400)
    for i in rng.choice(20, 6, replace=False)
]
trained = IPDSEmbedding(8, encoder="spectral", graph_type="bipartite", random_state=0)

# %%
# One job trains and stores the model, and the service opens it once. With
# ``handle_unknown="ignore"``, a visitor with an empty basket gets the best sellers.
with tempfile.TemporaryDirectory() as folder:
    save(trained.fit(orders), Path(folder, "shop.skops"))
    model = load(Path(folder, "shop.skops")).set_params(handle_unknown="ignore")
sold_out = []


def suggest(basket, hidden=()):
    """The model does not change, so any number of threads may call this."""
    for items in (basket, hidden):
        if isinstance(items, str) or not all(isinstance(i, str) for i in items):
            raise ValueError("basket and hidden must be lists of items")
    top = model.recommend(
        ["visitor"],
        k=5,
        links=[("visitor", item) for item in basket],
        exclude=[*sold_out, *hidden],
        groups=brands,
        max_per_group=2,
    )
    return top["target"].tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, answer = 200, {"items": suggest(**request)}
        except (TypeError, ValueError) as error:
            status, answer = 400, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)  # Port 0 is any free one.
Thread(target=server.serve_forever, daemon=True).start()


# %%
# The shop's web page would send such requests.
def ask(**request):
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request("POST", "/", json.dumps(request))
    answer = json.load(connection.getresponse())
    connection.close()
    return answer


first = ask(basket=["tea 1", "tea 2"])["items"]
print(brands[first].to_dict())

# %%
# The best item sells out, and the visitor hides the second. Others move up, with no
# refit.
sold_out.append(first[0])
print(ask(basket=["tea 1", "tea 2"], hidden=[first[1]]))
print(ask(basket=[]))
print(ask(basket="tea 1"))

server.shutdown()
server.server_close()
