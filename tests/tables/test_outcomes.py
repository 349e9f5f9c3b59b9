"""Numbers and survival times as the outcome, and the endpoints beside them."""

import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.arrays import read_arrays
from cabc_backend.tables.observed import read_observed
from tests.tables.tables import noise, read, warned

RNG = np.random.default_rng(1)
TIMES = RNG.exponential(500, 60).round()
EVENTS = (RNG.random(60) < 0.5).astype(int)
LEVELS = RNG.normal(size=60)


def survival(time=TIMES, event=EVENTS, more=(), **settings):
    table = noise(60, **{"y": time, "e": event}, **dict(more))
    return read(table, **{"event": "e"} | settings)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (LEVELS, "continuous"),
        ([f"{value:.2f}".replace(".", ",") for value in LEVELS], "continuous"),
        (np.arange(60) % 25 + 20, "continuous"),
        (np.arange(60) % 12, "classes"),
        ([0.5, 1.5, 2.5] * 20, "classes"),
    ],
)
def test_numbers_are_continuous_only_if_they_cannot_be_classes(y, kind):
    assert read(noise(60, y=y)).samples.outcome.kind.name == kind
    assert read(noise(60, y=y), outcome="continuous").samples.outcome.kind.name == "continuous"


def test_a_value_per_subject_is_continuous():
    who = np.arange(150) // 5
    table = noise(150, y=LEVELS[who], patient=who)
    for dataset in (read(table, subject="patient"), read(table)):
        assert (dataset.samples.outcome.kind.name, dataset.samples.subjects.max()) == ("continuous", 29)


def test_rows_without_an_outcome_are_left_out():
    dataset = read(noise(60, y=[None, -999, *LEVELS[2:]]))
    assert dataset.samples.outcome.y.tolist() == LEVELS[2:].tolist()
    assert dataset.warnings == ["Left out 2 rows with no value in 'y'."]
    dataset = survival([None, 0, 0, *TIMES[3:]], [1, 1, 0, None, *EVENTS[4:]])
    assert dataset.rows.tolist() == [1, 2, *range(4, 60)]
    assert warned(dataset, "Left out 2 rows")


@pytest.mark.parametrize(
    "codes",
    [
        (0.0, 1.0),
        (False, True),
        ("Alive", "Dead"),
        ("0:LIVING", "1:DECEASED"),
        ("0:DiseaseFree", "1:Recurred/Progressed"),
        ("no", "YES "),
        ("censored", "event"),
        ("no relapse", "relapse"),
        ("1=alive", "0=dead"),
        ("1: censored", "2: dead"),
        ("0.00", "1.00"),
        ("0,0", "1,0"),
        ("0.000000000000000000e+00", "1.000000000000000000e+00"),
    ],
)
def test_event_codings(codes):
    dataset = survival(event=np.array(codes)[EVENTS])
    outcome = dataset.samples.outcome
    assert (outcome.event.tolist(), outcome.time.tolist()) == ((EVENTS == 1).tolist(), TIMES.tolist())
    assert (outcome.horizon, dataset.names, dataset.warnings) == (np.median(TIMES), ["g0", "g1", "g2"], [])


@pytest.mark.parametrize(
    ("name", "values", "event"),
    [
        ("e", EVENTS + 1, "2"),
        ("e", EVENTS + 1.0, "2.0"),
        ("censored", 1 - EVENTS, "0"),
        ("Alive", EVENTS == 0, "false"),
        ("isAlive", EVENTS == 0, "false"),
        ("Survival", np.where(EVENTS, "no", "yes"), "no"),
        ("survivor", np.where(EVENTS, "0:no", "1:yes"), "0:no"),
        ("relapse_free", 1 - EVENTS, "0"),
    ],
)
def test_unclear_codes_need_event_values(name, values, event):
    table = noise(60, y=TIMES, **{name: values})
    with pytest.raises(InputError, match="event_values"):
        read(table, event=name)
    assert read(table, event=name, event_values=[event]).samples.outcome.event.tolist() == (EVENTS == 1).tolist()


@pytest.mark.parametrize("event_values", [(), ("1",)])
def test_a_full_stop_is_no_censored_time(event_values):
    dataset = survival(event=[".", *map(str, EVENTS[1:])], event_values=event_values)
    assert dataset.rows.tolist() == [*range(1, 60)]


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_difference_of_dates_is_in_days(unit):
    durations = np.array([None, *map(int, TIMES[1:])], "timedelta64[D]").astype(f"timedelta64[{unit}]")
    assert survival(durations).samples.outcome.time.tolist() == TIMES[1:].tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time": [3, -2, *TIMES[2:]]}, "1 negative value, first -2 in row 2"),
        ({"time": [">60", *map(str, TIMES[1:])]}, "'>60' in row 1 is not one"),
        ({"time": [np.inf, *TIMES[1:]]}, "'inf' in row 1"),
        ({"time": [7] * 60}, "is 7 in every row"),
        ({"time": pa.nulls(60)}, "No row has an outcome"),
        ({"time": np.where(EVENTS, 5000, TIMES)}, "at the last time"),
        ({"event": [0] * 60}, "has no event"),
        ({"event": [1] * 4 + [0] * 56}, "only 4 samples"),
        ({"event_values": ["dead"]}, r"no event \('dead'\)"),
        ({"event_values": ["1", "relaps"]}, "no value 'relaps'.*'0' and '1'"),
        ({"horizon": 1e6}, "give an earlier one"),
        ({"classes": ["1"]}, "setting classes .* needs classes"),
        ({"positive_class": "1"}, "setting positive_class"),
        ({"cutoff": "sensitivity"}, "setting cutoff"),
        ({"outcome": "classes"}, "setting event .* needs a survival time"),
        ({"outcome": "continuous"}, "setting event"),
    ],
)
def test_unusable_times(changes, message):
    with pytest.raises(InputError, match=message):
        survival(**changes)


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        ([2.5] * 60, {"outcome": "continuous"}, "is 2.5 in every row"),
        (["a", "b"] * 30, {"outcome": "continuous"}, "must hold numbers"),
        (["<LOD", *map(str, LEVELS[1:])], {}, "'<LOD' in row 1"),
        ([*LEVELS[:9], *[None] * 51], {}, "only 9 samples"),
        ([*range(1, 6)] * 11 + [1, 2, 3, 4, 9], {}, "set outcome .* to continuous"),
        (LEVELS, {"outcome": "survival"}, "needs event"),
        (LEVELS, {"horizon": 5}, "setting horizon"),
        (LEVELS, {"event": "Y"}, "both the outcome and the event"),
    ],
)
def test_unusable_numbers(y, settings, message):
    with pytest.raises(InputError, match=message):
        read(noise(60, y=y), **settings)


PAIRS = [
    ("OS.time", "OS"),
    ("time", "status"),
    ("OS_MONTHS", "OS_STATUS"),
    ("futime", "fustat"),
    ("Survival (days)", "vitalStatus"),
    ("time", "DEATH_EVENT"),
    ("PFS", "PFS event"),
]


@pytest.mark.parametrize(("time", "event"), PAIRS)
def test_half_of_a_survival_outcome_points_to_the_other(time, event):
    table = noise(60, **{time: TIMES, event: EVENTS}).drop_columns("y")
    with pytest.raises(InputError, match=f"with '{event}' beside it. Name that column in event"):
        read(table, target=time)
    assert read(table, target=time, outcome="continuous").fates == {event: "other endpoint"}
    as_classes = read(table, target=event)
    assert as_classes.fates == {time: "other endpoint"}
    assert repr(time) in warned(as_classes, "For a survival analysis")
    assert time in read(table, target=event, include=[time]).names


def test_a_time_in_whole_months_is_no_set_of_classes():
    with pytest.raises(InputError, match="looks like a survival time"):
        read(noise(120, months=np.arange(120) % 24, dead=np.arange(120) % 7 < 3), target="months")


def test_other_endpoints_are_left_out_and_measurements_with_like_names_are_not():
    endpoints = {
        "DSS": EVENTS * (LEVELS > -1),
        "PFI.time": (TIMES * RNG.uniform(0.5, 1, 60)).round(),
        "DFS": (TIMES * RNG.uniform(0.7, 1, 60)).round(),
        "vital_status": np.array(["Alive", "Dead"])[EVENTS],
        "days_to_death": np.where(EVENTS, TIMES, np.nan),
        "days_to_last_followup": np.where(EVENTS, np.nan, TIMES),
        "death_1yr": EVENTS * (TIMES < 365),
        "90-day mortality": EVENTS * (TIMES < 90),
        "OS2y": EVENTS * (TIMES < 730),
    }
    measured = {name: RNG.normal(5, 1, 60) for name in ("EFS", "OS9", "cell death", "prothrombin time", "age (years)")}
    measured |= {name: RNG.integers(2, size=60) for name in ("ER status", "smoking_status", "5-FU", "status_30d")}
    dataset = survival(more=endpoints | measured)
    assert dataset.fates == dict.fromkeys(endpoints, "other endpoint")
    assert all(repr(name) in warned(dataset, "give the outcome away") for name in endpoints)


def test_an_ordinary_outcome_keeps_its_times_and_statuses():
    table = noise(60, time=TIMES, status=EVENTS, months=np.arange(60) % 3)
    for y in (["a", "b"] * 30, [0, 1] * 30, LEVELS):
        assert read(table.set_column(0, "y", [y])).fates == {}
    assert read(noise(60, time=TIMES, status=["case", "control"] * 30), target="status").warnings == []


def test_an_outcome_in_disguise_is_named():
    dataset = read(noise(60, 500, y=LEVELS, copy=np.exp(-2 * LEVELS), marker=LEVELS + 0.5 * RNG.normal(size=60)))
    assert dataset.warnings[0].startswith("'copy' predicts the outcome alone")
    dataset = survival(more={"u": np.where(EVENTS, TIMES / 30, np.nan), "v": 2 - EVENTS})
    assert warned(dataset, "'u' and 'v' each predict the outcome alone")
    assert warned(dataset, "missing depends on the outcome in 'u'")
    assert warned(read(noise(60, y=np.sort(LEVELS), n=range(60))), "row number 'n' predicts the outcome")


@pytest.mark.parametrize("n_rows", [10, 25, 60])
def test_noise_raises_no_alarm(n_rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, time = rng.normal(size=(n_rows, 2000)), rng.exponential(size=n_rows)
        for y in (time, np.rec.fromarrays([np.arange(n_rows) % 2 == 0, time]), np.rec.fromarrays([time > 0, time])):
            assert read_arrays(X, y).warnings == []


def test_copies_of_a_row_are_one_subject_whatever_their_numbers():
    table = noise(60, 10)
    table = pa.concat_tables([table, table]).set_column(0, "y", [np.r_[LEVELS, LEVELS + 0.01]])
    assert read(table).samples.subjects.tolist() == [*range(60)] * 2


def test_new_samples_are_read_as_the_training_ones_were():
    table = pa.table({"Y": ["Case", "control ", None, "other"], "t": ["1,5", "0", "2", "NA"], "e": [2, 1, 1, 2]})
    rows, codes, _, warnings = read_observed(table, "classes", "y", labels=["control", "case"])
    assert (rows.tolist(), codes.tolist()) == ([0, 1], [1, 0])
    assert "no class" in warnings[0] and "'other'" in warnings[1]
    assert read_observed(table, "classes", "e", labels=["2", "1"]).values.tolist() == [0, 1, 1, 0]
    assert read_observed(table, "classes", "e", labels=["2.0", "1.0"]).values.tolist() == [0, 1, 1, 0]
    assert read_observed(table, "continuous", "t").values.tolist() == [1.5, 0, 2]
    assert read_observed(table, "survival", "t", event="e", event_values=["2"]).event.tolist() == [True, False, False]
