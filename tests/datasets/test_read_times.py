import pandas as pd
import pytest


def log(*times):
    return "from,to,when\n" + "".join(f'1,2,"{time}"\n' for time in times)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2024-01-31", "2024-01-31"),
        ("2024/1/31 14:05", "2024-01-31 14:05"),
        ("2024-01-31T14:05:06.5", "2024-01-31 14:05:06.5"),
        ("31.01.2024", "2024-01-31"),
        ("1/31/24 2:05 PM", "2024-01-31 14:05"),
        ("31-Jan-24", "2024-01-31"),
        ("31 Jan 85", "1985-01-31"),
        ("14:05 31.01.2024", "2024-01-31 14:05"),
        ("20240131T140500Z", "2024-01-31 14:05Z"),
        ("Wed Jan 31 14:05:00 +0000 2024", "2024-01-31 14:05Z"),
        ("January 31, 2024", "2024-01-31"),
        ("31 JAN 2024 14:05", "2024-01-31 14:05"),
        ("2024-01-31T14:05Z", "2024-01-31 14:05Z"),
        ("2024-01-31 14:05 GMT+2", "2024-01-31 12:05Z"),
        ("Wed, 31 Jan 2024 14:05:00 -0500", "2024-01-31 19:05Z"),
    ],
)
def test_the_usual_spellings_become_datetimes(read, written, expected):
    edges = read(log(written, written), time="when")
    assert list(edges) == ["source", "target", "time"]
    assert edges["time"].tolist() == [pd.Timestamp(expected)] * 2


@pytest.mark.parametrize("times", [[2**60 + 1, 20240131], [0.5, 2.0]])
def test_numbers_stay_numbers(read, times):
    kept = read(log(*times), time=2)["time"]
    assert kept.tolist() == times
    assert kept.dtype == pd.Series(times).dtype


def test_the_time_is_neither_an_end_nor_the_weight(read):
    assert read("20 1 2 5\n40 2 3 6\n", time=0).to_numpy().tolist() == [
        [1, 2, 5, 20],
        [2, 3, 6, 40],
    ]


def test_a_time_of_day_after_a_space_belongs_to_its_date(read):
    edges = read("1 2 2024-01-31 2:05 PM\n", time=2)
    assert edges["time"].tolist() == [pd.Timestamp("2024-01-31 14:05")]


def test_a_networkx_attribute_can_be_the_time(read):
    assert read("1 2 {'t': 7}\n", time="t")["time"].tolist() == [7]


def test_an_ambiguous_day_and_month_is_a_question(read):
    with pytest.raises(ValueError, match="'01/02/2024' on line 2.*dayfirst=True"):
        read(log("01/02/2024"), time=2)
    assert read(log("01/02/2024"), time=2, dayfirst=True)["time"][0].month == 2
    assert read(log("01/02/2024"), time=2, dayfirst=False)["time"][0].month == 1
    assert read(log("01/02/2024", "13/02/2024"), time=2)["time"][0].month == 2
    assert read(log("2024-01-02"), time=2, dayfirst=True)["time"][0].month == 1


@pytest.mark.parametrize(
    "bad",
    ["", "now", "14:05", "May 5", "2024-13-01", "2024-02-30", "01/14/2024", "5"]
    + ["31.01.2024 14.05.30", "2024:01:31 14:05:30", "31-Jan-55", "31/01/55", "3.2024"]
    + [f"2024-01-31 14:05{zone}" for zone in ("Z", " EST")],
)
def test_a_time_that_does_not_fit_the_others_names_its_line(read, bad):
    with pytest.raises(ValueError, match="[Ll]ine 3"):
        read(log("13/01/2024", bad), time=2)
