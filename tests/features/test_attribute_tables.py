"""An ordinary table of attributes needs no transformer."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from graphs import blocks, quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from sklearn_sips import load, save
from sklearn_sips.features._columns import TableEncoder

GROUP, GAP = np.arange(60) // 15, np.arange(60) % 7 == 3
DATES = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(400 * GROUP, "D"))
COLUMNS = {
    "number": pd.Series(GROUP * 1.5),
    "nullable": pd.Series(GROUP, dtype="Int64"),
    "flag": pd.Series(GROUP > 1, dtype="boolean"),
    "object_flag": pd.Series(GROUP > 1, dtype=object),
    "city": pd.Series(np.array(["Oslo", "New York", "Rome", "Bern"])[GROUP]),
    "string": pd.Series(np.array(list("abcd"))[GROUP], dtype="string"),
    "kind": pd.Series(GROUP, dtype="category"),
    "date": DATES,
    "zoned": DATES.dt.tz_localize("Asia/Tokyo"),
    "day": DATES.dt.date,
    "month": DATES.dt.to_period("M"),
    "written": DATES.dt.strftime("%Y-%m-%d"),
    "duration": DATES - DATES[0],
    "text": pd.Series([f"All about topic{g}, part {i}" for i, g in enumerate(GROUP)]),
    "tags": pd.Series([f"genre {g} | era{i % 2}" for i, g in enumerate(GROUP)]),
    "lists": pd.Series([[f"genre {g}", i % 2] for i, g in enumerate(GROUP)]),
}
TABLE = pd.DataFrame({name: column.mask(GAP) for name, column in COLUMNS.items()})


@pytest.mark.parametrize("name", COLUMNS)
def test_each_kind_of_column_tells_the_groups_apart_despite_gaps(name):
    table = TABLE[[name]]
    rows = TableEncoder.fit(table).transform(table).toarray()
    assert np.isfinite(rows).all()
    assert len(np.unique(rows[GAP], axis=0)) == 1
    assert np.abs(rows[0] - rows[2]).sum() < np.abs(rows[0] - rows[58]).sum()
    assert rows.shape[1] <= (80 if name == "text" else 6)


def test_it_gives_what_a_careful_column_transformer_gives():
    table = TABLE[["city", "number", "text", "tags"]]
    careful = make_column_transformer(
        (OneHotEncoder(), ["city"]),
        (SimpleImputer(strategy="median", add_indicator=True), ["number"]),
        (
            TfidfVectorizer(token_pattern=r"\w+", sublinear_tf=True, use_idf=False),
            "text",
        ),
        (CountVectorizer(token_pattern=r"genre \d|era\d"), "tags"),
        sparse_threshold=0,
    )
    expected = careful.fit_transform(
        table.fillna({"text": "", "tags": "", "city": "~"})
    )
    assert_allclose(TableEncoder.fit(table).transform(table).toarray(), expected)


def test_a_whole_table_is_fitted_stored_and_asked_about_new_rows(tmp_path):
    edges = blocks()
    model = quick(node_features=TABLE[:58], max_iter=30).fit(
        edges[(edges < 58).all(axis=1)]
    )
    late = TABLE[58:].assign(city="Lima", tags=None)
    near, far = model.similarity([(58, 50), (58, 1)], node_features=late)
    assert near > far
    save(model, tmp_path / "model")
    assert_array_equal(
        load(tmp_path / "model").embed([58, 59], node_features=late),
        model.embed([58, 59], node_features=late),
    )


def test_a_polars_table_is_read_like_a_pandas_one():
    table = TABLE[["number", "city", "tags"]]
    other = pl.DataFrame(
        {
            name: [None if pd.isna(x) else x for x in column]
            for name, column in table.items()
        }
    )
    assert_array_equal(
        *(quick(node_features=t).fit(blocks()).embedding_ for t in (table, other))
    )


def test_a_column_of_mixed_values_is_named():
    table = pd.DataFrame({"size": [1, "large"] * 30})
    with pytest.raises(ValueError, match="column 'size' has mixed-integer values"):
        quick(node_features=table).fit(blocks())
