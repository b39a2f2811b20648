"""Files as people really write them, and what is said of those that cannot be used."""

import re
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from batched import assert_same

import glmkit
from glmkit import progress
from glmkit.data.formula import batches
from glmkit.data.sources import base, local


def written(path, *parts):
    for k, part in enumerate(parts):
        part.to_parquet(path / f"part-{k}.parquet")
    return path


def assert_agrees(formula, data, frame, family="poisson"):
    assert_same(glmkit.fit(formula, data, family=family), glmkit.fit(formula, frame, family=family))


def test_folders_named_for_columns_are_columns(frame, tmp_path):
    frame = frame[["claims", "x", "region", "k"]].assign(
        region=frame["region"].where(frame.index > 9)
    )
    frame.to_parquet(tmp_path, partition_cols=["region", "k"])
    (tmp_path / "_SUCCESS").touch()
    assert_agrees("claims ~ x + region + k", tmp_path, frame)


def test_a_pandas_index_is_not_a_column(frame, tmp_path):
    some = frame[["claims", "x"]].sample(frac=0.5, random_state=0)
    assert_agrees("claims ~ .", written(tmp_path, some, some.iloc[:0]), some)


def test_types_may_differ_where_the_meaning_does_not(frame, tmp_path):
    frame = frame[["claims", "k", "region"]].astype({"k": float})
    frame.loc[2000, "k"], frame.loc[:99, "region"] = 2.5, None
    parts = [
        frame.iloc[:100].assign(region=np.nan),
        frame.iloc[100:1000].astype({"k": "int8", "region": "category"}),
        frame.iloc[1000:].astype({"claims": "float32"}),
    ]
    assert_agrees("claims ~ k + region", written(tmp_path, *parts), frame)


def test_each_file_may_have_its_own_categories(frame, tmp_path):
    parts = [frame.iloc[at : at + 500].astype({"region": "category"}) for at in range(0, 3000, 500)]
    assert_agrees("claims ~ region", written(tmp_path, *parts), frame)


def test_numbers_saved_as_categories_stay_categories(frame, tmp_path):
    frame = frame.astype({"k": "category"})
    assert_agrees("claims ~ k", written(tmp_path, frame), frame)


def test_an_ordered_response_keeps_its_order(frame, tmp_path):
    frame = frame.assign(brand=pd.Categorical(frame["brand"], list("dbca"), ordered=True))
    frame = frame.sort_values("brand", ascending=False)
    assert_agrees("brand ~ x", written(tmp_path, frame[:99], frame[99:]), frame, "ordinal")


def test_orders_that_disagree_are_refused(frame, tmp_path):
    parts = (
        frame.assign(brand=pd.Categorical(frame["brand"], list(order), ordered=True))
        for order in ("dbca", "abcd")
    )
    with pytest.raises(glmkit.InputError, match="'brand' is ordered"):
        glmkit.fit("brand ~ x", written(tmp_path, *parts), family="ordinal")


def test_only_the_columns_needed_are_read_and_in_few_passes(folder, monkeypatch):
    passes, total = [], local.Local.total

    def counted(self, task):
        passes.append(set(self.names))
        return total(self, task)

    monkeypatch.setattr(local.Local, "total", counted)
    glmkit.fit("hit ~ x + z", folder, family="bernoulli").summary()
    assert passes.count({"hit", "x", "z"}) + passes.count({"hit"}) == len(passes)
    assert passes.count({"hit", "x", "z"}) <= 5


def test_a_progress_bar_shows_on_a_terminal(folder, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    glmkit.fit("hit ~ x", folder, family="bernoulli")
    assert "pass 2" in capsys.readouterr().err


def test_the_summary_outlives_the_files(frame, tmp_path):
    fit = glmkit.fit("claims ~ x", written(tmp_path, frame), family="poisson")
    shutil.rmtree(tmp_path)
    assert_same(fit, glmkit.fit("claims ~ x", frame, family="poisson"))
    with pytest.raises(glmkit.DataChangedError, match=r"part-0\.parquet"):
        fit.drop_terms()


def test_rows_that_change_between_passes_are_noticed(frame):
    lengths = iter(range(1, 999))
    lazy = pl.from_pandas(frame).lazy().map_batches(lambda rows: rows[next(lengths) :])
    with pytest.raises(glmkit.DataChangedError, match="must stay the same"):
        glmkit.fit("claims ~ x", lazy, family="poisson")


def damaged_page(path):
    start = pq.read_metadata(path).row_group(0).column(0).data_page_offset
    content = bytearray(path.read_bytes())
    content[start : start + 40] = b"\xff" * 40
    path.write_bytes(content)


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize(
    "damage",
    [
        damaged_page,
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_text("x,claims\n1,2\n"),
        lambda path: path.write_bytes(b""),
        lambda path: pd.read_parquet(path).drop(columns="x").to_parquet(path),
        lambda path: pd.read_parquet(path).assign(other=1).to_parquet(path),
        lambda path: pd.read_parquet(path).astype({"x": str}).to_parquet(path),
    ],
)
def test_a_bad_file_is_named(damage, which, frame, tmp_path):
    written(tmp_path, frame[:1500], frame[1500:])
    damage(tmp_path / f"part-{which}.parquet")
    with pytest.raises(glmkit.InputError, match=rf"part-{which}\.parquet"):
        glmkit.fit("claims ~ x", tmp_path, family="poisson")


@pytest.mark.parametrize(("column", "value"), [("cost", -1), ("x", np.inf), ("w", -1)])
@pytest.mark.parametrize("most_rows", [700, 2**18])
def test_a_bad_value_is_named_by_its_file_and_row(
    column, value, most_rows, frame, tmp_path, monkeypatch
):
    monkeypatch.setattr(base, "MOST_ROWS", most_rows)
    frame = frame.assign(w=1.0)
    frame.loc[2345, column] = value
    with pytest.raises(glmkit.InputError, match=r"row 1345 \(in .*part-1\.parquet\) is"):
        glmkit.fit(
            "cost ~ x + gappy",
            written(tmp_path, frame[:1000], frame[1000:]),
            family="gamma",
            weights="w",
        )


@pytest.mark.parametrize(
    ("term", "advice"),
    [
        ("bs(x, df=5)", "bs(x, knots=["),
        ("ns(x, 3)", "ns(x, knots=["),
        ("cr(x, knots=[0], constraints='center')", "leave out constraints"),
        ("np.median(x)", "Write the numbers"),
        ("x.mean()", "Write np.mean(x)"),
        ("x.rank()", "make it a column"),
        ("(x > 0).rank(method='dense')", "make it a column"),
        ("x.shift(1, fill_value=0)", "make it a column"),
    ],
)
def test_a_transform_that_needs_all_the_rows_is_refused_by_name(term, advice, folder):
    formula = f"claims ~ {term}" if term[:2] in ("bs", "ns", "cr") else f"claims ~ I(z - {term})"
    with pytest.raises(glmkit.InputError, match=f"{re.escape(term)}.*{re.escape(advice)}"):
        glmkit.fit(formula, folder, family="poisson")


@pytest.mark.parametrize(
    "formula",
    [
        "height ~ I((day - day.min()).dt.days)",
        "height ~ I(year - year.iloc[0])",
        "height ~ I(day > np.max(day))",
        "I(height.rank()) ~ x",
        "np.cumsum(height) ~ x",
    ],
)
def test_nothing_is_computed_within_each_file_by_mistake(formula, frame, tmp_path):
    frame = frame.assign(year=frame.index // 1000, day=pd.to_datetime(frame.index // 500, unit="D"))
    written(tmp_path, frame[:1000], frame[1000:2000], frame[2000:])
    with pytest.raises(glmkit.InputError, match="cannot be found exactly"):
        glmkit.fit(formula, tmp_path, family="gaussian")


def test_a_pattern_and_a_schema_choose_what_is_read(frame, tmp_path):
    some = frame[["claims", "x", "size"]].rename_axis("policy").sample(frac=1, random_state=0)
    written(tmp_path, some[:1000], some[1000:2000], some[2000:])
    assert_agrees("claims ~ .", tmp_path / "part-[01].parquet", some[:2000])
    assert_agrees("claims ~ .", ds.dataset(tmp_path).filter(ds.field("x") > 0), some.query("x > 0"))
    schema = pa.schema({"claims": pa.float64(), "x": pa.float64()})
    assert_agrees("claims ~ .", ds.dataset(tmp_path, schema), some[["claims", "x"]])


def test_a_polynomial_keeps_its_digits_far_from_zero(frame, tmp_path):
    frame = frame.assign(x=frame["x"] + 1e6)
    assert_agrees("claims ~ poly(x, 8) + poly(k, 3)", written(tmp_path, frame), frame)
    with pytest.raises(glmkit.InputError, match="number of different values"):
        glmkit.fit("claims ~ poly(k, 4)", tmp_path, family="poisson")


def test_too_many_levels_are_refused(folder, monkeypatch):
    monkeypatch.setattr(batches, "MAX_CELLS", 100)
    with pytest.raises(glmkit.InputError, match="'firm' has more than 100 different"):
        glmkit.fit("claims ~ firm", folder, family="poisson")


def test_other_mistakes_are_explained(frame, folder, tmp_path):
    def refused(text, formula, data, **options):
        with pytest.raises(glmkit.InputError, match=text):
            glmkit.fit(formula, data, family="poisson", **options)

    refused("nowhere.parquet is missing", "claims ~ x", "nowhere.parquet")
    refused("no Parquet files", "claims ~ x", tmp_path)
    refused("Did you mean 'region'", "claims ~ regoin", folder)
    refused("no column 'weight'", "claims ~ x", folder, weights="weight")
    refused("weights must be a column name", "claims ~ x", folder, weights=frame["w"])
    refused("no row has any weight", "claims ~ x", folder, weights=0)
    refused("has no rows", "claims ~ x", written(tmp_path, frame[:0]))
    refused("'gappy' has no values", "claims ~ gappy", written(tmp_path, frame[:400]))
