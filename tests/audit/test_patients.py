import numpy as np
import pandas as pd
import pytest

import medfast
from medfast import InputError, inspect
from tests.audit.cohorts import baseline, roles, same_partition, visits

NUMBERS = np.random.default_rng(5).choice(90_000, 1000, replace=False) + 10_000
IDS = {
    "serial": np.arange(1, 1001),
    "random": NUMBERS,
    "text": np.array([f"ж{n:x}q" for n in NUMBERS]),
}


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("n_patients", "n_visits"), [(60, 4), (200, 2), (20, 60)])
def test_a_patient_number_is_found_without_its_name(ids, shuffled, n_patients, n_visits):
    table, patient = visits(n_patients, n_visits)
    table.insert(2, "k", IDS[ids][patient])
    order = np.random.default_rng(0).permutation(len(table)) if shuffled else table.index
    cohort = inspect(table.iloc[order])
    assert (roles(cohort), list(cohort.features)) == ({"k": "patient"}, [*"abcd"])
    assert same_partition(cohort.groups, patient[order])


def test_the_label_may_vary_and_keep_undoes_the_patient():
    table, patient = visits()
    table = table.assign(k=NUMBERS[patient], y=np.random.default_rng(0).integers(2, size=240))
    assert inspect(table, "y").group == "k"
    assert "k" in inspect(table, "y", keep="k").features


def test_a_stay_lies_within_its_patient():
    table, patient = visits(60, 6)
    table = table.assign(stay_id=np.arange(360) // 2, k=NUMBERS[patient])
    assert same_partition(inspect(table, "y").groups, patient)


def test_a_measurement_that_tells_patients_apart_groups_them_and_stays():
    table, patient = visits(40, 4)
    table["height"] = np.random.default_rng(0).permutation(np.arange(140, 220, 2))[patient]
    cohort = inspect(table, "y")
    assert "height" in cohort.features
    assert same_partition(cohort.groups, patient)


def test_patients_sorted_by_their_traits_are_known_by_their_blocks():
    table = pd.DataFrame({"k": np.arange(300) // 3 + 1, "visit": np.arange(300) % 3})
    table["y"] = np.random.default_rng(0).integers(2, size=300)
    assert inspect(table).group == "k"


@pytest.mark.parametrize("name", ["patient_id", "k"])
@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("group", [False, True])
def test_an_id_on_the_first_row_is_carried_down(name, ids, group):
    table, patient = visits()
    table.insert(0, name, pd.Series(IDS[ids][patient]).mask(table.index % 4 > 0))
    table.loc[[0, 8], "y"] = np.nan  # rows that head a patient, and are left out
    cohort = inspect(table, group=name if group else None)
    assert same_partition(cohort.groups, np.delete(patient, [0, 8]))
    assert name not in cohort.features


def test_lost_ids_are_not_carried_down():
    table = baseline().assign(patient_id=pd.Series(NUMBERS[:400]).mask(lambda s: s.index % 5 == 3))
    assert inspect(table, "y").groups is None


def test_stems_with_varying_labels_and_stems_by_chance():
    table, patient = visits()
    table["y"] = np.random.default_rng(0).integers(2, size=240)
    table["file"] = [f"S{who}_{row % 4}" for row, who in enumerate(patient)]
    assert same_partition(inspect(table, "y").groups, patient)
    table = baseline().assign(id=[f"{number:x}kz" for number in NUMBERS[:400]])
    table.loc[[0, 1], ["id", "y"]] = [["abcka", 1], ["abckb", 1]]
    assert inspect(table, "y").groups is None


def test_what_fixes_another_column_is_not_the_patient_for_that():
    rng = np.random.default_rng(0)
    ward, first, code = (
        rng.integers(14, size=600),
        rng.integers(90, size=600),
        rng.integers(40, size=600),
    )
    names = np.array([f"{'BDKLMNPRS'[k % 9]}a{'bdgklmnprs'[k // 9]}" for k in range(90)])
    table = baseline(600).assign(
        band=lambda t: t["a"] // 10,
        square=lambda t: (t["a"] - 60) ** 2,
        w=ward + 1,
        beds=rng.integers(10, 60, 14)[ward],
        f=names[first],
        d=rng.integers(2, size=90)[first],
        k=NUMBERS[code],
        tariff=rng.lognormal(size=40)[code],
    )
    for order in ("y", "a", "w", "f"):
        cohort = inspect(table.sort_values(order), "y")
        assert (cohort.groups, roles(cohort)) == (None, {})
    for name in ("first_name", "name", "Vorname"):
        assert inspect(table.rename(columns={"f": name}), "y").groups is None


def test_wards_codes_and_phone_numbers():
    rng = np.random.default_rng(0)
    table = baseline().assign(
        ward_id=rng.integers(40, size=400),
        Klinik=rng.choice([*"ABC"], 400),
        admission_type_id=rng.integers(1, 7, 400),
        tipo_id=rng.integers(1, 36, 400),
        k=rng.integers(2 * 10**9, 10**10, 400),
        reads=rng.lognormal(17.5, 0.2, 400).round(),
    )
    cohort = inspect(table, "y")
    assert cohort.groups is None
    assert roles(cohort) == {"ward_id": "site", "Klinik": "site", "k": "identifier"}
    assert list(cohort.features)[4:] == ["Klinik", "admission_type_id", "tipo_id", "reads"]
    codes = cohort.features["admission_type_id"]
    assert codes.dtype == "category"
    assert codes.astype(int).tolist() == table["admission_type_id"].tolist()


def test_a_lookup_code_goes_through_a_saved_model():
    table = baseline().assign(type_id=lambda t: np.where(t["c"] > 13, 2, 1 + 10 * t["d"]))
    table["y"] = (table["type_id"] == 2) ^ (table.index % 5 == 0)
    predicted = medfast.train(table, "y", model="logistic").predict(table)["prediction"]
    assert (predicted.astype(str) == table["y"].astype(str)).mean() == 0.8


def test_numbers_that_never_repeat_where_measurements_would():
    numbers = np.random.default_rng(0).permutation(np.arange(300, 1000))[:400]
    assert roles(inspect(baseline().assign(k=numbers), "y")) == {"k": "identifier"}


def test_a_record_number_hides_no_duplicates():
    source = np.random.default_rng(0).integers(150, size=400)
    cohort = inspect(baseline(150).iloc[source].assign(k=NUMBERS[:400]), "y")
    assert roles(cohort) == {"k": "identifier"}
    assert same_partition(cohort.groups, source)


def test_dependent_columns_make_no_record_number_of_a_measurement():
    table = baseline()[["a", "y"]].assign(months=lambda t: 12 * t["a"], platelets=NUMBERS[:400])
    cohort = inspect(table, "y")
    assert (cohort.groups, roles(cohort)) == (None, {})


def test_nearly_empty_rows_chain_no_patients_but_copied_ones_do():
    table, patient = visits(100, 8)
    table = table.assign(e=table["b"] ** 2, patient_id=patient)
    table.loc[table.index % 8 > 5, ["b", "c", "e"]] = np.nan
    assert same_partition(inspect(table, "y").groups, patient)
    twice = pd.concat([table, table[:80].assign(patient_id=patient[:80] + 100)])
    assert same_partition(inspect(twice, "y").groups, np.r_[patient, patient[:80]])


def test_a_few_groups_look_like_sites_and_the_advice_works():
    table = baseline().assign(hospital=np.resize([*"ABCD"], 400))
    with pytest.raises(InputError, match=r"only 4 values.*site.*--site hospital"):
        inspect(table, "y", group="hospital")
    result = medfast.compare(table, "y", site="hospital", models="logistic")
    assert len(result.to_dict()["sites"]) == 4


def test_validate_finds_the_patients_of_a_new_table():
    table, patient = visits()
    table["k"] = pd.Series(NUMBERS[patient]).mask(table.index % 4 > 0)
    other = visits(seed=3)[0].assign(k=table["k"])
    findings = medfast.train(table, "y", model="logistic").validate(other).findings
    assert any("60 patients that k gives" in finding.message for finding in findings)
