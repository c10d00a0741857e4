import datetime

import numpy as np
import pandas as pd
import pytest
import xarray
from helpers import CRS, TRANSFORM, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter

import landloom
from landloom import InputError, Series
from landloom.sources.time.dates import find_date, parse_dates
from landloom.sources.time.regular import regularise
from landloom.sources.time.seasons import Calendar, SeriesSettings

DATES = pd.date_range("2020-09-13", periods=12, freq="16D")
VALUES = np.random.default_rng(0).integers(100, 5000, (2, 12, 6, 7)).astype(np.int16)
"""(red and nir, date, row, column)."""


def whole(path, calendar=None, **options):
    source = Series(path, **options).open(calendar)
    values = source.values if hasattr(source, "attributes") else source.read(source.grid, source.grid.window)
    values = values.reshape(len(source.bands), source.steps, -1)
    return values[np.argsort([band.role != "red" for band in source.bands], kind="stable")]


def long_table(dates=DATES):
    ids, when = np.meshgrid(np.arange(42), dates)
    return pd.DataFrame(
        {
            "sample_id": ids.ravel(),
            "date": when.ravel(),
            "red": VALUES[0].ravel(),
            "nir": VALUES[1].ravel(),
            "label": "a",
        }
    )


def test_every_form_of_a_cube_reads_alike(tmp_path):
    for step, date in enumerate(DATES):
        write(tmp_path / "scenes" / f"LC08_{date:%Y%m%d}_20230101.tif", VALUES[:, step], ("SR_B4", "SR_B5"))
        for name, band in zip(("red", "nir"), VALUES, strict=True):
            write(tmp_path / "files" / f"x_{name}_{date:%Y-%m-%d}.tif", band[step])
            write(tmp_path / "folders" / f"{date:%Y_%m_%d}" / f"{name}.tif", band[step])
            write(tmp_path / "modis" / f"MOD.A{date:%Y%j}.{name}.tif", band[step])
    for name, band in zip(("red", "nir"), VALUES, strict=True):
        write(tmp_path / "stacks" / f"{name}.tif", band[::-1], [f"{date:%Y-%m-%d}" for date in DATES[::-1]])
    write(
        tmp_path / "one.tif",
        VALUES.reshape(24, 6, 7),
        [f"{date:%Y%m%d}_{name}" for name in ("red", "nir") for date in DATES],
    )
    x, y = (TRANSFORM @ (np.arange(7) + 0.5, 0))[0], (TRANSFORM @ (0, np.arange(6) + 0.5))[1]
    array = xarray.DataArray(
        VALUES, {"band": ["red", "nir"], "time": DATES, "y": y, "x": x}, attrs={"crs": CRS}
    )
    array.to_dataset("band").to_netcdf(tmp_path / "cube.nc")
    array.to_dataset("band").to_zarr(tmp_path / "cube.zarr", zarr_format=2)
    for source in (*tmp_path.iterdir(), array):
        assert (whole(source) == VALUES.reshape(2, 12, -1)).all(), source
        found = landloom.info(source)
        assert (found.kind, found.dates[1]["date"], found.steps[-1]) == (
            "series",
            "2020-09-29",
            "8 Mar",
        ), source


def test_every_form_of_a_table_reads_alike(tmp_path):
    long = long_table()
    long.sort_values("date", ascending=False, kind="stable").to_parquet(tmp_path / "long.parquet")
    long.to_csv(tmp_path / "long.csv", sep=";", date_format="%d.%m.%Y")
    long.rename(columns=str.upper).to_csv(tmp_path / "american.csv", date_format="%m/%d/%Y", index=False)
    long.to_excel(tmp_path / "long.xlsx", index=False)
    for form, steps in (("numbered", range(1, 13)), ("dated", DATES.strftime("%Y-%m-%d"))):
        columns = {
            f"{name}_{step}": VALUES[b, n].ravel()
            for n, step in enumerate(steps)
            for b, name in enumerate(("red", "nir"))
        }
        pd.DataFrame({"label": "a", "coord_1": 0, **columns}).to_csv(tmp_path / f"{form}.csv")
    for path in tmp_path.iterdir():
        assert (whole(path) == VALUES.reshape(2, 12, -1)).all(), path.name
        assert landloom.info(path).samples == 42


@given(st.integers(0, 10**6))
def test_gaps_are_filled_as_numpy_interpolates(seed):
    random = np.random.default_rng(seed)
    days, observed = random.integers(-20, 120, 9).astype(float), random.random((1, 9, 530), np.float32)
    observed[random.random(observed.shape) < 0.6] = np.nan
    calendar = Calendar(start="01-01", days=tuple(range(0, 100, 7)), smooth=0)
    found = regularise(observed, days, calendar)[0]
    for sample in range(505, 530):
        clear = pd.Series(observed[0, :, sample]).groupby(days).mean().dropna()
        expected = np.interp(calendar.days, clear.index, clear) if len(clear) else np.nan
        np.testing.assert_allclose(found[:, sample], expected, atol=1e-6)


def test_smoothing_and_a_step_of_ones_own():
    plain = whole(long_table())
    assert whole(long_table(), SeriesSettings(smooth=5)) == pytest.approx(
        savgol_filter(plain, 5, 2, axis=1, mode="nearest"), rel=1e-5
    )
    assert whole(long_table(), SeriesSettings(step=8))[:, 1] == pytest.approx(plain[:, :2].mean(axis=1))


def test_clouds_are_bridged_and_a_cell_never_seen_stays_nodata(tmp_path):
    cloud = np.zeros((12, 6, 7), np.uint8)
    cloud[3], cloud[:, 0, 0] = 1, 1
    for step, date in enumerate(DATES):
        write(tmp_path / f"{date:%Y%m%d}_red.tif", VALUES[0, step])
        write(tmp_path / f"{date:%Y%m%d}_CLM.tif", cloud[step])
    found = whole(tmp_path)[0]
    assert np.isnan(found[:, 0]).all() and found[3, 1:] == pytest.approx(
        VALUES[0, [2, 4]].mean(axis=0).ravel()[1:]
    )
    assert [entry["cloud_cover"] for entry in landloom.info(tmp_path).dates] == [0, 0, 0, 1, *[0] * 8]
    (tmp_path / f"{DATES[5]:%Y%m%d}_CLM.tif").unlink()
    with pytest.raises(InputError, match="lacks CLM on 2020-12-02"):
        whole(tmp_path)


def test_samples_from_different_years_align_by_season():
    table = long_table()
    table["date"] = [
        date - pd.DateOffset(years=n % 5, days=n % 2)
        for date, n in zip(table["date"], table["sample_id"], strict=True)
    ]
    assert (whole(table) == VALUES.reshape(2, 12, -1)).all()
    with_gaps = whole(table.drop(index=range(0, len(table), 5)).sort_values("sample_id"))
    assert with_gaps.shape == (2, 12, 42) and (with_gaps == VALUES.reshape(2, 12, -1)).mean() > 0.7


def test_the_season_is_found_or_the_problem_named():
    calendar, expected = Series(long_table()).open().calendar, VALUES.reshape(2, 12, -1)
    later = long_table(DATES + pd.Timedelta(days=3 * 365))
    assert (whole(later, calendar) == expected).all()
    both = pd.concat([long_table().assign(red=1), later])
    with pytest.raises(InputError, match=r"several seasons.*--dates 2020-09-11/2021-03-10, 2023"):
        whole(both, calendar)
    assert (whole(both, calendar, dates="2023/2024") == expected).all()
    southern = long_table(DATES + pd.Timedelta(days=181))
    with pytest.raises(InputError, match=r"covers \d+% of the season.*--season-start"):
        whole(southern, calendar)
    assert (whole(southern, calendar, season_start="03-13") == expected).all()


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("S2A_MSIL2A_20240601T100559_N0510_R022", "2024-06-01"),
        ("LC08_L2SP_190028_20240601_20240610_02_T1", "2024-06-01"),
        ("LE70220491999322EDC01_stack", "1999-11-18"),
        ("HLS.S30.T33TVM.2024153T100559.v2.0", "2024-06-01"),
        ("ndvi_2024-06", "2024-06-01"),
        ("CB4_64_16D_STK_022024_2018-08-29", "2018-08-29"),
        ("NDVI_2020-01_10m", "2020-01-01"),
        ("NDVI_A2020015_v20210301", "2020-01-15"),
        ("ndvi_01-06-2024", None),
    ],
)
def test_dates_in_file_names(name, date):
    assert (found := find_date(name)) is date or str(found.date) == date


def test_a_date_that_reads_two_ways_is_refused():
    assert parse_dates(["01/02/2024", "13/02/2024"], "t")[0] == datetime.date(2024, 2, 1)
    with pytest.raises(InputError, match="'01/02/2024' either"):
        parse_dates(["01/01/2024", "01/02/2024"], "t")


def test_a_sample_with_two_labels_is_refused():
    table = long_table()
    table.loc[50, "label"] = "b"
    with pytest.raises(InputError, match="more than one label: a, b"):
        whole(table)


def wide_table(names):
    return pd.DataFrame({name: VALUES[0, n].ravel() for n, name in enumerate(names)}).assign(label="a")


@pytest.mark.parametrize(
    "names",
    [
        [f"red_{date.year}-{date.month}-{date.day}" for date in DATES],
        DATES.strftime("X%Y.%m.%d_red"),
        DATES.strftime("red_%Y_%j"),
        DATES.strftime("red_%j"),
        [f"{n}_red" for n in range(12)],
        pd.date_range("2020-09", periods=12, freq="MS").strftime("red_%b"),
        [f"red_2020_{month}" for month in range(1, 13)],
    ],
    ids=lambda names: names[0],
)
def test_wide_columns_keep_their_order_however_they_are_named(names):
    assert (whole(wide_table(names).assign(date="2021-05-05"))[0] == VALUES[0].reshape(12, -1)).all()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (DATES.strftime("red_%d%m%Y"), "NDVI_2024-01-31"),
        (["red", *(f"red.{n}" for n in range(1, 12))], "do not follow"),
        ([*(f"red_{n}" for n in range(1, 12)), "red_01"], "same step"),
        ([*(f"red_{n}" for n in range(8)), *(f"nir_{n}" for n in range(4))], "no nir column"),
    ],
)
def test_no_wide_column_is_dropped_or_misplaced_silently(names, cause):
    with pytest.raises(InputError, match=cause):
        whole(wide_table(names))


def test_long_tables_with_other_columns_and_layouts():
    table, expected = long_table(), VALUES.reshape(2, 12, -1)
    extras = {
        "row_id": range(len(table)),
        "system:time_start": table["date"].astype(int),
        "cloud_cover": range(len(table)),
    }
    for form in (
        table.melt(["sample_id", "date", "label"], var_name="band"),
        table.assign(**extras, label=np.where(table.index < 100, "A ", "a")),
        table.assign(date=(table["date"] - pd.Timestamp("1899-12-30")).dt.days),
        table.assign(date=table["date"].dt.strftime("%y/%m/%d")),
    ):
        assert (whole(form) == expected).all()
    for gappy in (
        table.assign(cloud=table["date"] == DATES[3]),
        table.assign(red=table["red"].astype(float).mask(table["date"] == DATES[3], np.inf)),
    ):
        assert whole(gappy)[0, 3] == pytest.approx(expected[0, [2, 4]].mean(axis=0))
    with pytest.raises(InputError, match="percentage"):
        whole(table.assign(cloud=table.index % 30))


def test_one_mistyped_year_harms_only_its_own_observation():
    table = long_table()
    table.loc[50, "date"] = pd.Timestamp("2002-09-29")
    assert (whole(table) != VALUES.reshape(2, 12, -1)).sum() == 2


def test_more_layouts_of_files_and_times(tmp_path):
    x, y = (TRANSFORM @ (np.arange(7) + 0.5, 0))[0], (TRANSFORM @ (0, np.arange(6) + 0.5))[1]
    array = xarray.DataArray(
        VALUES, {"band": ["red", "nir"], "time": DATES, "y": y, "x": x}, attrs={"crs": CRS}
    )
    (tmp_path / "nc").mkdir()
    for step, date in enumerate(DATES):
        array.to_dataset("band").isel(time=step).to_netcdf(tmp_path / "nc" / f"{step}.nc")
        for name, band in zip(("red", "nir"), VALUES, strict=True):
            write(tmp_path / "by_band" / name / f"{date:%Y-%m-%d}.tif", band[step])
            names = [f"{day:%Y-%m-%d}" for day in DATES[step : step + 4]]
            if step % 4 == 0:
                write(tmp_path / "parts" / f"{name}_{date:%Y%m%d}.tif", band[step : step + 4], names)
    texts = DATES.strftime("%d/%m/%Y"), [f"t{n}" for n in range(1, 13)]
    for source in (
        *tmp_path.iterdir(),
        tmp_path / "nc" / "*.nc",
        *(array.assign_coords(time=text) for text in texts),
    ):
        assert (whole(source) == VALUES.reshape(2, 12, -1)).all(), source
    for year in (2020, 2021):
        write(tmp_path / "years" / f"red_{year}.tif", VALUES[0])
    with pytest.raises(InputError, match="same ground"):
        whole(tmp_path / "years")


def test_annual_series_fit_their_own_calendar_and_a_hollow_season_fits_none():
    assert (
        whole(long_table(pd.date_range("2000-07", periods=12, freq="12MS"))) == VALUES.reshape(2, 12, -1)
    ).all()
    monthly = long_table(pd.date_range("2020-01", periods=12, freq="MS"))
    with pytest.raises(InputError, match="covers 33%"):
        whole(monthly[monthly["date"].dt.month.isin([1, 12])], Series(monthly).open().calendar)
