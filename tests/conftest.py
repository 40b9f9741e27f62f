import gc

from hypothesis import settings

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None
)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all of torch and pandas.
