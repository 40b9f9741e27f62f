import gc
from dataclasses import replace

import pytest
from hypothesis import settings

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None
)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all of torch and pandas.


@pytest.fixture
def short_teacher(monkeypatch):
    """Train the wide model of a graph network's teacher for one epoch."""
    from sklearn_sips.encoders.graph_network import _fit

    usual = _fit.spectral_settings
    monkeypatch.setattr(
        _fit, "spectral_settings", lambda *a: replace(usual(*a), max_iter=1)
    )


@pytest.fixture(scope="module")
def client():
    """That of a Dask cluster with two worker processes."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Even without a dashboard it would take port 8787, which another test may hold.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client
