import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import emlib
from emlib.models import MissingNormal
from emlib.statements import verify
from tests.reference import assert_matches, case, case_names
from tests.zoo.missing_normal import sample

X, WHOLE, NA = sample(200, 3, 0.25, 0), sample(200, 3, 0, 0), np.nan


def loglik(X, mu, Sigma):
    missing, total = np.isnan(X), 0
    for seen in ~np.unique(missing[~missing.all(axis=1)], axis=0):
        rows = X[(missing != seen).all(axis=1)][:, seen]
        total += np.sum(stats.multivariate_normal.logpdf(rows, mu[seen], Sigma[seen][:, seen]))
    return total


def assert_same(fit, other):
    assert fit.status == other.status == "maximum"
    assert_allclose((fit.params.to_numpy() - other.params) / other.se, 0, atol=1e-5)
    assert_allclose(fit.se, other.se, rtol=1e-5)
    assert_allclose(fit.bic, other.bic)


@pytest.mark.parametrize("name", case_names("mvn_"))
def test_cases_match(name):
    spec, _, data = case(name)
    assert_matches(emlib.fit(MissingNormal(data[spec["columns"]])), name)


def test_derivatives_agree_with_sympy():
    model = MissingNormal(sample(30, 2, 0.2, 0), [1, 0, 3] * 10)
    assert verify(model, 1.1 * model.start()).max() < 1e-10


@pytest.mark.parametrize(("n", "d", "share"), [(6000, 3, 0.1), (300, 11, 0.3), (50, 1, 0.2)])
def test_reduced_rows_give_the_likelihood_and_its_derivatives(n, d, share):
    data = sample(n, d, share, 1)
    model = MissingNormal(data)
    params = 1.1 * model.start()
    e = model.expect(model.to_working(params))
    assert_allclose(e.loglik, loglik(data, **model.to_blocks(params)), rtol=1e-12)
    assert_allclose(e.scores.sum(axis=0), e.Q1, atol=1e-9 * n)
    step = 1e-6 * np.random.default_rng(0).normal(size=len(params))
    change = (model.expect(e.theta + step).Q1 - model.expect(e.theta - step).Q1) / 2
    assert_allclose(-e.information @ step, change, atol=1e-7 * np.abs(change).max())


def test_complete_data_give_the_sample_moments():
    fit = emlib.fit(MissingNormal(WHOLE))
    assert_allclose(fit.blocks["Sigma"], np.cov(WHOLE.T, bias=True))
    assert_allclose(fit.cov(), fit.cov("expected"), atol=1e-12)


def test_empty_rows_row_order_and_weights_change_nothing():
    weights = np.random.default_rng(0).integers(0, 4, 200)
    rows = np.r_[X.repeat(weights, axis=0), np.full((9, 3), NA)]
    repeated = emlib.fit(MissingNormal(np.random.default_rng(1).permutation(rows)))
    weighted = emlib.fit(MissingNormal(X, weights))
    assert_same(weighted, repeated)
    for kind in ("sandwich", "expected"):
        assert_allclose(weighted.cov(kind), repeated.cov(kind), rtol=1e-4, atol=1e-8)


def test_units_and_offsets_change_no_z_statistic():
    plain, moved = (emlib.fit(MissingNormal(x)) for x in (X, X * [1e-9, 1, 1e9] + [0, 1e8, 0]))
    z = (moved.params / moved.se) / (plain.params / plain.se)
    assert_allclose(z.drop("mu[x2]"), 1, rtol=1e-5)


def test_data_as_users_hold_it_is_read_and_left_alone():
    whole = np.rint(20 * X)
    whole.flags.writeable = False
    frame = pd.DataFrame(whole, columns=[*"abc"]).astype({"a": "Int64", "b": "f4", "c": object})
    for held in (frame, np.ma.masked_invalid(whole), whole.tolist(), np.asfortranarray(whole)):
        assert_same(emlib.fit(MissingNormal(held)), emlib.fit(MissingNormal(whole)))


def test_predictions_are_conditional_means():
    frame = pd.DataFrame(X, np.arange(200)[::-1], [*"abc"])
    fit = emlib.fit(MissingNormal(frame))
    mu, Sigma = fit.blocks.values()
    new = pd.DataFrame({"c": [NA, NA], "b": [NA, NA], "a": [3.0, NA]}, ["one", "none"])
    assert_allclose(fit.predict(new), [mu + Sigma[0] / Sigma[0, 0] * (3 - mu[0]), mu])
    filled = fit.predict()
    assert filled.index.equals(frame.index)
    assert_array_equal(filled.to_numpy()[~np.isnan(X)], X[~np.isnan(X)])
    assert_allclose(filled.mean(), mu, atol=1e-6)


def test_murrays_example_ends_at_a_maximum_and_not_its_saddle():
    a, b = [1, 1, -1, -1, 2, 2, -2, -2], [1, -1, 1, -1, NA, NA, NA, NA, 2, 2, -2, -2]
    model = MissingNormal(np.c_[a + [NA] * 4, b])
    assert_allclose(np.abs(emlib.fit(model).params), [0, 0, 8 / 3, 4 / 3, 8 / 3], atol=1e-5)
    with pytest.warns(emlib.ConvergenceWarning, match="saddle"):
        emlib.fit(model, [0, 0, 1, 0, 1], "em")


@pytest.mark.parametrize(("noise", "others"), [(1e-2, 0), (1e-5, 0), (1e-4, 4)])
def test_a_nearly_exact_total_has_its_maximum(noise, others):
    rng = np.random.default_rng(0)
    data = np.c_[WHOLE, WHOLE.sum(axis=1) + noise * rng.normal(size=200)]
    data = np.c_[data, rng.normal(size=(200, others))]
    data[rng.random(data.shape) < [0.2] * 4 + [0.4] * others] = NA
    fit, total = emlib.fit(MissingNormal(data)), np.r_[1, 1, 1, -1, np.zeros(others)]
    assert fit.status == "maximum"
    assert_allclose(np.sqrt(total @ fit.blocks["Sigma"] @ total), noise, rtol=0.25)


def test_too_few_rows_make_the_likelihood_unbounded():
    with pytest.warns(emlib.ConvergenceWarning, match="unbounded.*in the 4 rows"):
        assert emlib.fit(MissingNormal(sample(4, 6, 0, 1))).status == "collapsed"
    data = WHOLE[:20].copy()
    data[3:, 2] = NA
    with pytest.warns(emlib.ConvergenceWarning, match="unbounded.*'x3'.*in the 3 rows"):
        emlib.fit(MissingNormal(data))


def test_incompatible_correlations_make_sigma_singular():
    data = WHOLE[:, :1] + 0.3 * np.random.default_rng(0).normal(size=(200, 3))
    data[:70, 2] *= -1
    data[:70, 0] = data[70:140, 1] = data[140:, 2] = NA
    with pytest.warns(emlib.ConvergenceWarning, match="highest at a singular Sigma"):
        assert emlib.fit(MissingNormal(data)).se.isna().all()


def test_wide_data_take_cheap_steps_in_bounded_memory():
    data = sample(1500, 50, 0.2, 0)
    tracemalloc.start()
    model = MissingNormal(data)
    fit = emlib.fit(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.curvature_cost > 10
    assert fit.status == "maximum"
    assert "not a global one" in fit.message
    assert peak < 4 * data.nbytes + 200e6


def test_simulation_keeps_the_pattern_and_recovers_its_parameters():
    truth = emlib.fit(MissingNormal(X))
    fit = emlib.fit(MissingNormal(X, np.full(200, 20)).simulate(truth.blocks, 1))
    assert_array_equal(np.isnan(fit.model.X), np.isnan(X).repeat(20, axis=0))
    assert (np.abs(fit.params - truth.params) < 3.5 * fit.se).all()


def test_a_zero_covariance_separates_two_columns():
    fit = emlib.fit(MissingNormal(X[:, :2]), fixed={"Sigma[x2,x1]": 0})
    assert_allclose(fit.blocks["Sigma"], np.diag(np.nanvar(X[:, :2], axis=0)), rtol=1e-6)


def test_fixing_a_mean_at_its_estimate_changes_nothing_in_a_thin_cloud():
    data = np.c_[WHOLE[:12, 0], WHOLE[:12, 0] + 0.02 * WHOLE[:12, 1]]
    data[5:, 1] = NA
    free = emlib.fit(MissingNormal(data))
    held = emlib.fit(free.model, fixed={"mu[x1]": free.params["mu[x1]"]})
    assert free.e.model is not free.model  # it took a frame of its own on the way
    assert_allclose(held.params, free.params, rtol=1e-5)


def test_every_covariance_has_its_profile_interval():
    fit = emlib.fit(MissingNormal(sample(40, 3, 0.3, 2)))
    names = ["Sigma[x2,x1]", "Sigma[x3,x1]", "Sigma[x3,x2]"]
    for (name, _), end in fit.conf_int(method="profile", names=names).stack().items():
        fall = fit.loglik - emlib.fit(fit.model, fit.params, fixed={name: end}).loglik
        assert_allclose(2 * fall, stats.chi2.ppf(0.95, 1), rtol=1e-4)


def test_profile_interval_of_a_mean_has_its_closed_form():
    ends = emlib.fit(MissingNormal(WHOLE)).conf_int(method="profile", names=["mu[x1]"]).iloc[0]
    half = WHOLE[:, 0].std() * np.sqrt(np.expm1(stats.chi2.ppf(0.95, 1) / 200))
    assert_allclose(ends - WHOLE[:, 0].mean(), [-half, half], rtol=1e-5)


@pytest.mark.parametrize("noise", [1, 1e-2])
def test_prior_on_sigma_has_its_closed_form(noise):
    # With a prior det(Sigma)^(-4/2), complete data divide their scatter by n + 4.
    data = np.c_[WHOLE[:5, 0], WHOLE[:5, 0] + noise * WHOLE[:5, 1]]
    fit = emlib.fit(MissingNormal(data), prior=lambda p: -2 * np.log(p[2] * p[4] - p[3] ** 2))
    assert fit.converged
    assert_allclose(fit.blocks["Sigma"], np.cov(data.T) * 4 / 9, rtol=1e-4)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.c_[X, np.full(200, NA)], "'x4' of X are never observed"),
        ([[1, NA], [2, NA], [NA, 1], [NA, 3]], "'x1', 'x2' of X are never observed together"),
        (np.c_[X, np.full(200, 0.1)], "'x4' of X are constant"),
        (np.c_[X, X[:, 1]], "'x2', 'x4' of X are linearly dependent"),
        (np.r_[X, [[np.inf, 0, 0]]], "infinite in 1 rows of column 'x1'"),
        (pd.DataFrame({"a": [1, 2], "b": ["u", "v"]}), "'b'"),
        (np.empty((0, 2)), "no rows"),
        (np.zeros((3, 76)), "limit is 3000"),
    ],
)
def test_bad_input_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        MissingNormal(data)


@pytest.mark.parametrize("Sigma", [-np.eye(3), np.eye(2), np.tri(3)])
def test_bad_start_is_refused(Sigma):
    with pytest.raises(ValueError, match="start"):
        emlib.fit(MissingNormal(X), {"mu": np.zeros(3), "Sigma": Sigma})


def test_a_full_set_of_dummies_is_refused():
    odd = np.arange(len(X)) % 2
    with pytest.raises(ValueError, match=r"'x4', 'x5' of X are linearly dependent"):
        MissingNormal(np.c_[X, odd, 1 - odd])


@pytest.mark.parametrize("unit", [1e-120, 1e160])
def test_units_in_which_errors_would_overflow_are_refused(unit):
    with pytest.raises(ValueError, match="'x2' of X is too large or too small"):
        MissingNormal(X * [1, unit, 1])


def test_parameters_are_read_and_checked_as_a_start_is():
    fit = emlib.fit(MissingNormal(X))
    for params in fit.params[::-1], fit.blocks:
        assert_allclose(fit.model.predict(params), fit.predict())
    for use in fit.model.predict, fit.model.simulate:
        with pytest.raises(ValueError, match="params is outside"):
            use(-fit.params)


def test_rows_that_lack_from_none_to_all_but_one_are_filled_exactly():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(900, 14)) + rng.normal(size=(900, 1))
    data[rng.random(data.shape).argsort() < np.arange(900)[:, None] % 14] = NA
    model = MissingNormal(data)
    mu, Sigma = rng.normal(size=14), np.eye(14) + 0.7
    params = model.from_blocks({"mu": mu, "Sigma": Sigma})
    assert 1 < len(model.batches) < 14  # so that some are padded
    assert_allclose(model.expect(model.to_working(params)).loglik, loglik(data, mu, Sigma), 1e-12)
    for row, filled in zip(data[:28], model.predict(params).to_numpy(), strict=False):
        seen = ~np.isnan(row)
        mean = mu + Sigma[:, seen] @ np.linalg.solve(Sigma[seen][:, seen], (row - mu)[seen])
        assert_allclose(filled, mean, atol=1e-12)
