"""Other libraries' tables, zones and global settings change no result."""

import ast
import configparser
import datetime
import os
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from dateutil import tz
from graphs import ENCODERS, block_features, blocks, quick
from numpy.testing import assert_allclose, assert_array_equal

import sklearn_sips
from sklearn_sips import BaselinePredictor, load, save
from sklearn_sips.neighborhood._cache import Cache
from sklearn_sips.persistence import _saving

EDGES = blocks()


def scores(**params):
    return quick(max_iter=2, **params).fit(EDGES).similarity(EDGES)


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.usefixtures("short_teacher")
def test_torchs_global_settings_do_not_reach_a_fit(encoder):
    with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
        found = scores(encoder=encoder, device="cpu")
    assert_array_equal(found, scores(encoder=encoder))


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
def test_features_in_another_librarys_table_count_as_in_pandas(convert):
    table = pd.DataFrame(
        {"size": np.arange(60.0), "club": pd.Categorical(["a", None] * 30)}
    )
    assert_allclose(scores(node_features=convert(table)), scores(node_features=table))


def test_features_may_need_gradients():
    tensor = torch.tensor(block_features(), requires_grad=True)
    assert_allclose(
        scores(node_features=tensor), scores(node_features=block_features())
    )


def test_a_null_among_an_arrow_dictionarys_ids_is_missing():
    table = pa.table({"a": pa.array(["x", None]).dictionary_encode(), "b": ["y", "z"]})
    with pytest.raises(ValueError, match="missing id in row 1"):
        BaselinePredictor().fit(table)


@pytest.mark.parametrize(
    "zone",
    [
        tz.gettz("Europe/Paris"),
        tz.tzutc(),
        datetime.timezone(datetime.timedelta(hours=-8), "PST"),
    ],
    ids=["named", "UTC", "offset"],
)
def test_a_stored_table_keeps_its_zone(zone, tmp_path):
    table = pd.DataFrame({"joined": pd.date_range("2025-01-01", periods=60, tz=zone)})
    save(quick(node_features=table), tmp_path / "model")
    kept = load(tmp_path / "model").node_features
    assert kept["joined"].astype(str).tolist() == table["joined"].astype(str).tolist()


def test_a_file_is_replaced_only_by_one_that_opens(tmp_path, monkeypatch):
    (path := tmp_path / "model").write_text("earlier")
    monkeypatch.setattr(_saving, "_decode", lambda *_: 1 / 0)
    with pytest.raises(TypeError, match="opens again"):
        save(BaselinePredictor().fit(EDGES), path)
    assert os.listdir(tmp_path) == ["model"]
    assert path.read_text() == "earlier"


@pytest.mark.skipif(sys.platform != "linux", reason="It needs extended attributes.")
def test_a_replaced_file_keeps_its_owner_and_its_attributes(tmp_path):
    (path := tmp_path / "model").touch()
    owner = (1234, 1235) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    try:  # An access list is one of them.
        os.setxattr(path, "user.team", b"data")
    except OSError:
        pytest.skip("The file system has no extended attributes.")
    save(BaselinePredictor().fit(EDGES), path)
    assert (path.stat().st_uid, path.stat().st_gid) == owner
    assert os.getxattr(path, "user.team") == b"data"


def double(x):
    return 2 * x


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_compiled_again_and_mended(pattern, tmp_path, monkeypatch):
    def n_compiled():
        function = numba.njit(double)
        function._cache = Cache(double)
        assert function(2) == 4
        return function.stats.cache_misses.total()

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [n_compiled(), n_compiled()] == [1, 0]
    next(tmp_path.rglob(pattern)).write_bytes(b"cut")
    assert [n_compiled(), n_compiled()] == [1, 0]


def test_threads_may_make_a_models_first_requests():
    links = 1000 * np.random.default_rng(0).integers(40_000, size=(40_000, 2))
    model, pairs = BaselinePredictor("popularity").fit(links), links[:400]
    usual, stored = sys.getswitchinterval(), pickle.dumps(model)
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(6) as pool:
            for _ in range(10):
                for found in pool.map(pickle.loads(stored).similarity, [pairs] * 6):
                    assert_array_equal(found, model.similarity(pairs))
    finally:
        sys.setswitchinterval(usual)


def test_every_imported_library_is_declared():
    package = Path(sklearn_sips.__file__).parent
    (setup := configparser.ConfigParser()).read(Path(__file__).parents[1] / "setup.cfg")
    extras = setup["options.extras_require"]
    listed = [extras[name] for name in set(extras) - {"test", "dev"}]
    text = " ".join([setup["options"]["install_requires"], *listed])
    declared, imported = set(re.findall(r"[\w-]+", text)), set()
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    owners = packages_distributions()
    others = imported - sys.stdlib_module_names - {package.name}
    assert not [m for m in others if declared.isdisjoint([m, *owners.get(m, ())])]
