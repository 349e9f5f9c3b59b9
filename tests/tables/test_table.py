import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.runtime.errors import Cancelled, InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables import columns
from cabc_backend.tables.table import read_dataset
from tests.tables.tables import noise, read, values_of, warned

COUNTS = [None, *np.random.default_rng(1).integers(0, 9, 39).tolist()]


class LogicalType(pa.ExtensionType):
    def __init__(self):
        self.logical_type = '{"value_factory_class":"LocalDateValueFactory"}'
        super().__init__(pa.int64(), "test.logical_type")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls()


def test_every_column_has_a_fate():
    shuffled = np.random.default_rng(0).permutation(40)
    expected = {
        "file id": (shuffled + 0.5, "identifier"),
        "flat": ([7.0] * 39 + [None], "constant"),
        "flat text": (["x"] * 40, "constant"),
        "blank": ([np.nan] * 40, "empty"),
        "blank text": (["", "NA"] * 20, "empty"),
        "untyped": (pa.nulls(40), "empty"),
        "notes": ([f"seen on day {i} by phone" for i in range(40)], "free text"),
        "tube": ([f"T-{i}" for i in shuffled], "identifier"),
        "PatientID": (1000 + 7 * shuffled, "identifier"),
        "sample": ([f"{i:03}" for i in shuffled], "identifier"),
        "n": (range(1, 41), "row number"),
        "sex": (["m", "m", "f", "f"] * 10, "text"),
        "visit": ([datetime.date(2020, 1, 1 + i % 28) for i in range(40)], "date or time"),
        "visit text": ([f"2020-01-0{1 + i % 3}" for i in range(40)], "date or time"),
        "knime date": (pa.ExtensionArray.from_storage(LogicalType(), pa.array(shuffled, pa.int64())), "date or time"),
        "lists": ([[1.0]] * 40, "unsupported type"),
        "age": (shuffled * 1.5, "excluded"),
    }
    table = noise(**{name: values for name, (values, _) in expected.items()}, **{ROW_ID: list("ab") * 20})
    dataset = read(table, row_ids="file id", exclude=("AGE",))
    assert dataset.names == ["g0", "g1", "g2"]
    assert list(dataset.fates.items()) == [(name, fate) for name, (_, fate) in expected.items()]
    assert "Left out (free text): 'notes'" in dataset.describe()


@pytest.mark.parametrize(
    "column",
    [
        *(pa.array(COUNTS).cast(dtype) for dtype in ("int8", "uint64", "float32", "string", "large_string")),
        pa.array(COUNTS, pa.float32()).cast(pa.float16()),
        pa.array(COUNTS).cast(pa.string()).cast(pa.string_view()),
        pa.array(COUNTS).dictionary_encode(),
        pa.array(COUNTS).cast(pa.string()).dictionary_encode(),
        pa.array([None if n is None else Decimal(n) for n in COUNTS], pa.decimal128(5, 2)),
        pa.chunked_array([COUNTS[:7], [], COUNTS[7:]], pa.int32()),
        pa.array([5, 5, 5, *COUNTS]).slice(3),
        pa.array(["n/a" if n is None else f" +{n}.0e0 " for n in COUNTS]),
    ],
    ids=lambda column: str(column.type),
)
def test_numbers_are_the_same_however_they_are_stored(column):
    dataset = read(noise(x=column, other=[str(i % 3) for i in range(40)]), text_features=True)
    np.testing.assert_array_equal(values_of(dataset, "x"), np.array(COUNTS, float) / 16)
    assert not dataset.samples.is_text.any()
    assert warned(dataset, "1 missing value in 1 feature ('x')")


def test_flags_are_numbers():
    dataset = read(noise(flag=[True, True, False, None] * 10))
    np.testing.assert_array_equal(values_of(dataset, "flag"), [0.5, 0.5, 0, np.nan] * 10)


@pytest.mark.parametrize(("scale", "shift"), [(1e300, 0), (1e-300, 0), (5e-324, 0), (1, 1e9), (1, -1e15), (4e307, 0)])
def test_extreme_magnitudes_keep_their_order_and_spacing(scale, shift):
    steps = np.random.default_rng(0).integers(-4, 5, 40)
    values = values_of(read(noise(x=steps * scale + shift)), "x")
    assert values.dtype == np.float32
    assert 0.5 <= abs(values).max() <= 1
    np.testing.assert_allclose((values - values.min()) / np.ptp(values), (steps + 4) / 8, atol=1e-6)


def test_neither_column_order_nor_block_size_changes_anything(monkeypatch):
    table = noise(40, 30, sex=["m", "m", "f", "f"] * 10, flat=[1] * 40, count=COUNTS)
    first = read(table, text_features=True)
    monkeypatch.setattr(columns, "BLOCK_CELLS", 200)
    backwards = table.select(range(table.num_columns)[::-1])
    second = read(backwards, text_features=True)
    assert first.names == second.names == sorted(first.names)
    assert [backwards.schema.names[position] for position in second.positions] == first.names
    assert second.samples.values.flags.c_contiguous
    np.testing.assert_array_equal(first.samples.values, second.samples.values)
    assert first.warnings == second.warnings


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "3", "<LOD"] * 10, "'x' holds numbers, but '<LOD' in row 4.*exclude"),
        (["<LOD"] * 36 + ["1.5", "2.5", "3", "4"], "'<LOD' in row 1"),
        (["1,500", "2,250", "3", "7,125"] * 10, "'1,500' in row 1.*decimal point"),
        (["1", "2", "-inf", "3"] * 10, "infinite values in 'x'"),
        ([1.0, 2.0, np.inf, 3.0] * 10, "infinite values in 'x'"),
    ],
)
def test_a_spoilt_column_of_numbers_is_named_and_can_be_excluded(cells, message):
    with pytest.raises(InputError, match=message):
        read(noise(x=cells), text_features=True)
    assert read(noise(x=cells), exclude=("x",)).fates == {"x": "excluded"}


def test_rows_that_are_not_used_cannot_spoil_a_column():
    table = noise(y=["a", "b"] * 19 + ["c", "c"], x=[*map(str, COUNTS[1:39]), "<LOD", "inf"])
    assert "x" in read(table, classes=("a", "b")).names


def test_ranks_and_genes_named_like_ids_stay_features():
    ranks = np.random.default_rng(0).permutation(40)
    assert read(noise(rank=ranks, ID1=ranks * 3, index=ranks / 7)).fates == {}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (noise().slice(0, 0), "table is empty"),
        (pa.table({}), "table is empty"),
        (noise(n_features=0), "only the outcome column"),
        (noise(n_features=0, flat=[1] * 40), "No column can serve as a feature .constant: 'flat'"),
        (noise().rename_columns(["y", "g", "g", "h"]), "Several columns are named 'g'"),
    ],
)
def test_unusable_tables(table, message):
    with pytest.raises(InputError, match=message):
        read(table)


def test_reading_can_be_cancelled_between_blocks(monkeypatch):
    monkeypatch.setattr(columns, "BLOCK_CELLS", 50)
    ticks = []

    def tick():
        ticks.append(None)
        if len(ticks) == 10:
            raise Cancelled

    with pytest.raises(Cancelled):
        read_dataset(noise(40, 20, z=[np.inf] * 40), SelectionSettings(target="y"), tick=tick)


@pytest.mark.parametrize("name", ["...1", "Unnamed: 0.1", "Lfd. Nr.", "S.No", "Patienten-Nr.", "STUDYID", "RID"])
def test_ids_as_programs_and_registries_name_them_are_no_features(name):
    assert read(noise(**{name: np.arange(40) * 3})).names == ["g0", "g1", "g2"]


@pytest.mark.parametrize(
    "days",
    [("3 Jan 2024", "9 May 2024"), ("03-JAN-24", "09MAY2024"), ("May 9, 2024", "3. März 2024"), (45294, 45421)],
)
def test_dates_in_other_spellings_do_not_give_the_class_away(days):
    table = noise(visit_date=days * 20, candidate=np.arange(40) % 7 + 45000, days_to_date=np.arange(40) % 7)
    assert read(table, text_features=True).fates == {"visit_date": "date or time"}


@pytest.mark.parametrize("form", ["{} kg", "{} mg/L"])
def test_measurements_with_units_are_not_taken_for_ids(form):
    with pytest.raises(InputError, match="'w' holds numbers"):
        read(noise(w=[form.format(50 + row) for row in range(40)]))
    assert "w" in read(noise(w=[form.format(row % 3) for row in range(40)]), text_features=True).names
