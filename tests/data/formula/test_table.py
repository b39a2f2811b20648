import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from glmkit.data.formula import learn, learn_frame
from glmkit.errors import GlmkitWarning, InputError

FORMULA = "y ~ a * x + flag + C(k) + scale(z) + I(b == 'hi') + c"
TEXT = ["a", "b", "c"]


def categorical(frame):
    dtypes = {
        name: pd.CategoricalDtype(["0", *sorted(frame[name].dropna().unique())]) for name in TEXT
    }
    return frame.astype(dtypes | {"flag": "category"})


def arrow(frame):
    return pa.Table.from_pandas(frame.convert_dtypes())


def dictionaries(frame):
    table = pa.concat_tables([arrow(frame.iloc[:2]), arrow(frame.iloc[2:])])
    return pa.table(
        {n: table[n].dictionary_encode() if n in TEXT else table[n] for n in frame.columns}
    )


FORMS = {
    "object": lambda frame: frame.astype(object),
    "python strings": lambda frame: frame.astype(dict.fromkeys(TEXT, "string[python]")),
    "unused categories": categorical,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "arrow-backed dictionaries": lambda f: dictionaries(f).to_pandas(types_mapper=pd.ArrowDtype),
    "sparse": lambda frame: frame.astype({"x": pd.SparseDtype(float)}),
    "repeated index": lambda frame: frame.set_axis([7] * len(frame)),
    "stray spaces": lambda f: f.assign(a=f.a.where(f.x > 0, " " + f.a + "\xa0").fillna(" ")),
    "decimals": lambda frame: frame.assign(x=frame.x.map(Decimal, na_action="ignore")),
    "arrow": arrow,
    "arrow batch": lambda frame: arrow(frame).to_batches()[0],
    "arrow dictionaries": dictionaries,
    "polars": lambda frame: pl.from_arrow(arrow(frame)),
    "polars NaN": lambda frame: pl.from_arrow(arrow(frame)).with_columns(x=frame.x.to_numpy()),
    "polars categorical": lambda frame: pl.from_arrow(dictionaries(frame)),
    "polars series": lambda frame: pl.from_arrow(arrow(frame)).to_dict(),
    "lists": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_records(),
    "masked": lambda f: {**f, "x": np.ma.array(f.x.fillna(9).to_numpy(), mask=f.x.isna())},
}


@pytest.mark.parametrize("holes", [[], ["y", "x", "k", "a", "b", "flag"]], ids=["full", "holes"])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_table_gives_the_same_design(form, holes, frame, dense):
    for row, name in enumerate(holes, start=10):
        frame[name] = frame[name].mask(frame.index == row)
    encoder, encoded = learn(FORMULA, frame, extras={"cluster": "a", "weights": "k"})
    assert encoded.rows == len(frame) - len(holes)
    other, again = learn(FORMULA, form(frame), extras={"cluster": "a", "weights": "k"})
    assert other.to_dict() == encoder.to_dict()
    assert_array_equal(dense(other, again), dense(encoder, encoded))
    assert_array_equal(again.response, encoded.response)
    for name, values in encoded.extras.items():
        assert_array_equal(again.extras[name], values)
    predicted = encoder.encode(form(frame))
    assert_array_equal(dense(encoder, predicted), dense(encoder, encoder.encode(frame)))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_float_columns_are_not_copied(library):
    data = library({"y": np.arange(5.0), "x": np.arange(5.0) ** 2})
    _, encoded = learn("y ~ x", data)
    assert np.shares_memory(encoded.parts[0], np.asarray(data["x"]))
    assert np.shares_memory(encoded.response, np.asarray(data["y"]))


ORDER = ["low", "mid", "high", "unused"]
GRADES = ["mid", "high", "low"]


@pytest.mark.parametrize(
    ("column", "levels", "ordered"),
    [
        (GRADES, sorted(GRADES), False),
        (pd.Categorical(GRADES, ORDER), ORDER[:3], False),
        (pd.Categorical(GRADES, ORDER, ordered=True), ORDER[:3], True),
        (pa.array(pd.Categorical(GRADES, ORDER, ordered=True)), ORDER[:3], True),
        (pl.Series(GRADES, dtype=pl.Enum(ORDER)), ORDER[:3], True),
        ([True, True, True], [False, True], False),
        (pd.cut([1, 9, 2], [0, 5, 10]), ["(0, 5]", "(5, 10]"], True),
    ],
)
def test_a_response_s_labels_are_sorted_unless_it_has_its_own_order(column, levels, ordered):
    response = learn("y ~ 1", {"y": column})[1].response
    assert (list(response.levels), response.ordered) == (levels, ordered)


def test_a_level_first_seen_late_is_kept():
    g = pd.Categorical(["a"] * 50_000 + ["c"], ["a", "b", "c"])
    assert learn("y ~ g", {"y": 1.0, "g": g})[0].names == ("Intercept", "g[T.c]")


def test_large_integers_stay_distinct():
    ids = [2**60, 2**60 + 1, 2**60]
    encoder, encoded = learn("y ~ C(id)", {"y": [1, 2, 3], "id": ids}, extras={"cluster": "id"})
    assert encoder.names[1] == f"C(id)[T.{2**60 + 1}]"
    assert_array_equal(encoded.extras["cluster"], [0, 1, 0])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2,5", "3", "4"], "numbers .row 0 is '1,5'"),
        (["1.5", "2", "n/a", "4"], "numbers .row 2 is 'n/a'"),
        ([1.5, 2, "?", 4], r"numbers .row 2 is '\?'"),
        (["$1,200", "5%", "(3)", "1 000"], "numbers"),
        ([*map(str, range(30)), *["-"] * 70], "numbers .row 30 is '-'"),
        (["2020-01-05", "2020-01-06", "1/7/2020", "x"], "dates"),
    ],
)
def test_text_that_mostly_holds_numbers_is_refused_unless_wrapped(values, message):
    data = {"y": range(len(values)), "v": values}
    for formula in ("y ~ v", "y ~ log(v)", "y ~ I(v)", "y ~ scale(v)", "v ~ y"):
        with pytest.raises(InputError, match=f"column 'v' is text but mostly holds {message}"):
            learn(formula, data)
    with pytest.raises(InputError, match="column 'v' is text"):
        learn_frame(data, "y")
    assert len(learn("y ~ C(v)", data)[0].names) == len(set(values))


def test_ranges_are_labels():
    data = {"y": range(4), "v": ["<25", "25-29", "30-35", ">35"]}
    assert len(learn("y ~ v", data)[0].names) == 4


DAYS = [datetime.date(2020, 1, 5), None, datetime.date(2020, 3, 1), datetime.date(2020, 1, 5)]


@pytest.mark.parametrize(
    "days",
    [
        DAYS,
        pd.to_datetime(DAYS),
        pd.to_datetime(DAYS).tz_localize("Asia/Tokyo"),
        pd.to_datetime(DAYS).to_period("D"),
        pa.array(DAYS),
        pl.Series(DAYS),
        pl.Series(DAYS).cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo"),
    ],
)
def test_dates_are_refused_until_the_formula_says_what_they_mean(days):
    data = {"y": range(4), "day": days}
    with pytest.raises(InputError, match="'day' holds dates"):
        learn("y ~ day", data)
    with pytest.raises(InputError, match="'day' is a date"):
        learn("y ~ scale(day)", data)
    encoder, encoded = learn("y ~ I(day.dt.month) + C(day)", data)
    assert encoder.names[2] == "C(day)[T.2020-03-01]"
    assert_array_equal(encoded.parts[0], [1, 3, 1])
    assert_array_equal(encoder.encode(encoded.columns).parts[1].codes, [0, 1, 0])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((3, 2)), "not ndarray"),
        (pl.LazyFrame({"y": [1], "x": [1]}), "collect it first"),
        ({"y": [1, 2], "x": [1]}, "column 'x' has 1 rows, but the data has 2"),
        ({"y": [], "x": []}, "no rows"),
        ({"y": [1, 2], "x": [None, None]}, "no row is complete.*'x' in 2"),
        ({"y": [1, 2], "x": np.ones((2, 2))}, "column 'x' must have one value a row"),
        ({"y": [1, 2], "x": [[1], [2, 3]]}, "column 'x' must hold numbers or labels"),
        ({"y": [1, 2], "x": [1j, 2j]}, "column 'x' holds complex"),
        ({"y": [None, 1, 2], "x": [1, 2, -np.inf]}, "column 'x' must be finite.*row 2 is -inf"),
        (pd.DataFrame([[1, 2, 3]], columns=list("yxx")), "2 columns named 'x'"),
        ({"y": [1], "X ": [1]}, "Did you mean 'X '.*`X `"),
    ],
)
def test_unusable_tables_are_refused_by_cause(data, message):
    with pytest.raises(InputError, match=message):
        learn("y ~ x", data)


@pytest.mark.parametrize("typed", ["NORTH", "north.", "ｎｏｒｔｈ"])
def test_one_label_typed_in_two_ways_gets_a_warning_unless_wrapped(typed):
    data = {"y": range(3), "v": ["north", "south", typed]}
    with pytest.warns(GlmkitWarning, match=f"column 'v' has both .*{typed}"):
        assert len(learn("y ~ v", data)[0].names) == 3
    assert len(learn("y ~ C(v)", data)[0].names) == 3


def test_genotypes_differ_by_case_but_accents_and_padding_are_only_spelling():
    data = {"y": range(4), "g": ["Aa", "aa", "AA", "aa\0"], "v": ["é", "e\u0301", "\ufeffé", "o"]}
    assert learn("y ~ g + v", data)[0].names[1:] == ("g[T.Aa]", "g[T.aa]", "v[T.é]")
