import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import scale

from medfast.data.schema import Schema
from medfast.pipeline.transform import MAX_LEVELS, Scaling, Transform


def fitted(values, is_categorical):
    return Transform(np.arange(values.shape[1]), Scaling.fit(values, is_categorical))


def scaled(train, new=None):
    schema = Schema.of(train)
    transform = fitted(schema.encode(train), schema.is_categorical)
    return transform.apply(schema.encode(train if new is None else new))


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_numbers_are_imputed_and_standardised_in_any_unit(unit):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((60, 3)) < 0.2, np.nan, rng.normal(50, 5, (60, 3)))
    expected = scale(SimpleImputer(strategy="median").fit_transform(values))
    assert_allclose(scaled(pd.DataFrame(values * unit)), expected, atol=1e-12)


def test_categories_are_matched_by_name():
    train = pd.DataFrame({"site": list("abbc")}, dtype="category")
    new = pd.DataFrame({"other": 0, "site": ["c", None, "unheard of"]})
    assert_array_equal(scaled(train, new), [[0, 0, 1], [0, 1, 0], [0, 1, 0]])


def test_yes_and_no_are_scaled_as_one_and_zero():
    words = pd.DataFrame({"smokes": ["no", "yes", None, "no", "yes"]}, dtype="category")
    assert_array_equal(scaled(words), scaled(pd.DataFrame({"smokes": [1, 2, np.nan, 1, 2]})))


def test_columns_that_are_empty_or_constant_in_training_stay_zero():
    train = pd.DataFrame({"empty": [np.nan] * 3, "constant": 7.0})
    assert_array_equal(scaled(train, pd.DataFrame({"empty": [5], "constant": [-1e300]})), [[0, 0]])


def test_one_wild_value_does_not_flatten_its_column():
    assert scaled(pd.DataFrame({"age": [*range(20, 80), 1e30]}))[:-1].std() > 0.4


def test_very_many_categories_stay_small():
    codes = pd.DataFrame({"code": map(str, range(500))}, dtype="category")
    assert scaled(codes).shape == (500, MAX_LEVELS)


@pytest.mark.parametrize("inputs", ["scaled", "raw"])
def test_a_row_is_the_same_alone_and_among_many(inputs):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((3000, 60)) < 0.1, np.nan, rng.integers(5, size=(3000, 60)))
    transform, rows = fitted(values, np.arange(60) < 9).giving(inputs), rng.permutation(3000)
    alone = [transform.apply(values[[row]])[0] for row in rows[::7]]
    assert_array_equal(transform.apply(values, rows)[::7], alone)
