import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

import emlib
from emlib.models import StudentT, t_density
from emlib.statements import verify
from tests.reference import assert_matches, case
from tests.zoo.student import MODELS, sample

Y, X = sample(150, 2, 2, 4, 0)
y = Y[:, 0]


def quantiles(n, df):
    return stats.t.ppf((np.arange(n) + 0.5) / n, df)


def assert_same(fit, other):
    assert fit.status == other.status == "maximum"
    assert_allclose((fit.params.to_numpy() - other.params) / other.se, 0, atol=1e-5)
    assert_allclose(fit.se, other.se, rtol=1e-5)


@pytest.mark.parametrize("name", ["mvt_eustock", "mvt_stackloss_df4"])
def test_multivariate_cases_match(name):
    spec, _, data = case(name)
    df = None if spec["df"] == "estimated" else spec["df"]
    assert_matches(emlib.fit(StudentT(data[spec["columns"]], df=df)), name)


def test_regression_case_matches():
    formula = "`stack.loss` ~ `Air.Flow` + `Water.Temp` + `Acid.Conc.`"
    model = StudentT.from_formula(formula, case("t_stackloss_df4").data, df=4)
    assert_matches(emlib.fit(model), "t_stackloss_df4")


@pytest.mark.parametrize("label", MODELS)
def test_derivatives_agree_with_sympy(label):
    model = MODELS[label]()
    assert verify(model, 1.1 * model.start()).max() < 1e-10


@pytest.mark.parametrize("d", [1, 2, 3, 6])
@pytest.mark.parametrize("df", [0.3, 4, 24.9, 25.1, 249, 251, 5000, 1e6])
def test_density_keeps_its_digits_at_any_df(df, d):
    import sympy as sp

    eta, delta = sp.Symbol("eta"), sp.Rational(37, 10)
    a, h = 1 / (2 * eta), sp.Rational(d, 2)
    exact = sp.loggamma(a + h) - sp.loggamma(a) - h * sp.log(a) - (a + h) * sp.log(1 + eta * delta)
    expected = [float(exact.diff(eta, i).evalf(50, {eta: sp.Float(1 / df, 50)})) for i in range(3)]
    ours = t_density.constant(1 / df, d) + t_density.kernel(np.array([3.7]), 1 / df, d)[0][:, 0]
    assert_allclose(ours, expected, rtol=1e-9)


@pytest.mark.parametrize("df", [0.7, 5, 60])
def test_em_step_is_the_maximum_of_q(df):
    model = StudentT(Y, X)
    e = model.expect(model.to_working(np.r_[model.start()[:-1], df]))
    best = e.maximize()
    slope, hessian = e.Q_derivatives(best)
    assert slope @ np.linalg.solve(-hessian, slope) < 1e-10


@pytest.mark.parametrize("df", [2, 40, 1e4])
@pytest.mark.parametrize("d", [1, 2])
def test_fisher_is_the_mean_outer_product(d, df):
    # Quadrature over the radius, and a rule that is exact over the directions.
    nodes, weights = np.polynomial.legendre.leggauss(400)
    radius, weights = (
        np.tan((nodes + 1) * np.pi / 4),
        weights / np.cos((nodes + 1) * np.pi / 4) ** 2,
    )
    angles = np.arange(2 if d == 1 else 8) * (np.pi if d == 1 else np.pi / 4)
    points = np.kron(radius[:, None], np.c_[np.cos(angles), np.sin(angles)][:, :d])
    mass = np.repeat(weights * radius ** (d - 1), len(angles))
    mass *= stats.multivariate_t(np.zeros(d), df=df).pdf(points)
    model = StudentT(points, weights=mass / mass.sum())
    e = model.expect(model.to_working(np.array([0, 1, df] if d == 1 else [0, 0, 1, 0, 1, df])))
    assert_allclose(e.fisher, e.outer, atol=1e-5 * np.abs(e.fisher).max())


def test_cauchy_draws_give_about_one_degree_of_freedom():
    draws = np.random.default_rng(0).standard_cauchy(1000)
    fit = emlib.fit(StudentT(draws))
    assert abs(fit.params["df"] - 1) < 0.15
    assert_allclose(fit.loglik, stats.t.logpdf(draws, *np.roll(fit.params, 1)).sum())


@pytest.mark.parametrize("n", [100, 30_000])
def test_uniform_draws_give_the_normal_boundary(n):
    draws = np.random.default_rng(0).random(n)
    fit, s = emlib.fit(StudentT(draws)), draws.std()
    assert fit.status == "boundary"
    assert_allclose(fit.params, [draws.mean(), s, np.inf], rtol=1e-7)
    assert_allclose(fit.se, [s / n**0.5, s / (2 * n) ** 0.5, np.nan], rtol=1e-6)
    assert_allclose(fit.loglik, stats.norm.logpdf(draws, draws.mean(), s).sum(), atol=1e-7, rtol=0)
    for method in ("auto", "em", "ecme"):
        assert emlib.fit(fit.model, fit.blocks, method).status == "boundary"


def test_an_infinite_start_leaves_the_boundary():
    assert_same(emlib.fit(StudentT(y), [0, 1, np.inf]), emlib.fit(StudentT(y)))


@pytest.mark.parametrize("df", [50, 500, 5000])
def test_large_degrees_of_freedom_are_found(df):
    # Weights in proportion to the density make the true parameters the exact maximum.
    grid = np.linspace(-14, 14, 281)
    mass = stats.t.pdf(grid, df)
    assert_allclose(integrate.trapezoid(mass, grid), 1)
    fit = emlib.fit(StudentT(grid, weights=1e9 * mass))
    assert fit.status == "maximum"
    assert_allclose(fit.params, [0, 1, df], rtol=1e-6, atol=1e-9)
    assert_allclose(fit.se, np.sqrt(np.diag(fit.cov("expected"))), rtol=1e-4)


def test_every_distance_from_the_boundary_converges():
    def slope(df):
        draws = quantiles(2000, df)
        return stats.kurtosis(draws)

    edge = 1 / optimize.brentq(slope, 50, 1e4)
    for step in (1e-4, 1e-6, 1e-8, 1e-9, 0, -1e-8, -1e-5):
        assert emlib.fit(StudentT(quantiles(2000, 1 / (edge + step)))).converged


@pytest.mark.parametrize(("share", "df"), [(0.6, None), (0.6, 1), (0.9, 4)])
def test_many_ties_make_the_likelihood_unbounded(share, df):
    tied = np.where(np.arange(150) < 150 * share, 2.5, y)
    with pytest.warns(emlib.ConvergenceWarning, match=f"unbounded: {150 * share:g} of the 150"):
        assert emlib.fit(StudentT(tied, df=df)).status == "collapsed"


def test_a_maximum_despite_ties_is_found_and_qualified():
    assert emlib.fit(StudentT(np.where(np.arange(150) < 90, 0, y), df=4)).status == "maximum"
    fit = emlib.fit(StudentT(np.where(np.arange(150) < 25, 0, y)))
    assert fit.converged
    assert "25 rows are tied" in fit.message


def test_rows_on_a_line_collapse_the_scale():
    flat = np.c_[y, np.where(np.arange(150) < 135, 2 * y, Y[:, 1])]
    with pytest.warns(emlib.ConvergenceWarning, match="135 of the 150"):
        emlib.fit(StudentT(flat, df=2))


def test_a_thin_cloud_among_outliers_has_its_maximum():
    noise = np.where(np.arange(150) < 140, 1e-6, 1) * np.random.default_rng(1).normal(size=150)
    thin, plain = (emlib.fit(StudentT(np.c_[y, a * y + noise], df=2)) for a in (1, 0))
    assert thin.status == plain.status == "maximum"
    assert_allclose(thin.loglik, plain.loglik, atol=1e-6, rtol=0)
    assert_allclose(thin.se.iloc[0], plain.se.iloc[0], rtol=1e-5)
    assert_allclose(thin.trace["loglik"].iloc[-1], thin.loglik)


def test_leverage_points_do_not_hide_the_best_maximum():
    rng = np.random.default_rng(3)
    x = np.r_[rng.normal(size=30), 8 + rng.normal(size=10) / 3]
    response = np.r_[2 * x[:30] + rng.normal(size=30) / 5, rng.normal(size=10) - 8]
    model = StudentT(response, np.c_[np.ones(40), x])
    fit = emlib.fit(model)
    assert emlib.fit(model, [0, -1, 2, 10]).loglik < fit.loglik - 1
    assert abs(fit.params["x2"] - 2) < 0.2


def test_a_gross_outlier_costs_no_accuracy():
    far, further = (emlib.fit(StudentT(np.r_[Y, [[size, size]]], df=4)) for size in (1e9, 1e14))
    assert_same(far, further)


def test_row_order_and_weights_change_nothing():
    weights = np.random.default_rng(0).integers(0, 4, 150)
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(150), weights))
    weighted, repeated = (
        emlib.fit(StudentT(Y, X, weights=weights)),
        emlib.fit(StudentT(Y[rows], X[rows])),
    )
    assert_same(weighted, repeated)
    assert_allclose(weighted.bic, repeated.bic)
    assert_allclose(weighted.cov("sandwich"), repeated.cov("sandwich"), rtol=1e-4, atol=1e-8)
    assert len(weighted.predict()) == 150


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e8)])
def test_units_and_offsets_change_no_z_statistic(unit, offset):
    plain = emlib.fit(StudentT(Y, X))
    moved = emlib.fit(StudentT(Y * [unit, 1] + offset, X * [1, 1 / unit] + [0, offset]))
    kept = [name for name in plain.params.index if "x1" not in name]
    assert_allclose((moved.params / moved.se)[kept], (plain.params / plain.se)[kept], rtol=1e-5)


def test_data_as_users_hold_it_is_read_and_left_alone():
    whole = np.rint(20 * Y)
    whole.flags.writeable = False
    frame = pd.DataFrame(whole, np.arange(150)[::-1], ["a", "b"]).astype({"a": "Int64", "b": "f4"})
    fit = emlib.fit(StudentT(frame))
    assert_same(fit, emlib.fit(StudentT(whole)))
    assert list(fit.params.index[[0, 3]]) == ["mu[a]", "Scale[b,a]"]
    assert fit.predict().index.equals(frame.index)


def test_a_subsample_does_not_change_the_answer():
    big, regressors = sample(20_000, 1, 2, 5, 0)
    for columns in (regressors, np.c_[regressors, np.isin(np.arange(20_000), [1, 2, 3])]):
        model = StudentT(big, columns)
        assert_same(emlib.fit(model), emlib.fit(model, model.start()))


def test_predictions_use_the_formula():
    data = pd.DataFrame({"a": Y[:, 0], "b": Y[:, 1], "x": X[:, 1]})
    fit = emlib.fit(StudentT.from_formula("a + b ~ x", data))
    predicted = fit.predict(pd.DataFrame({"x": [2.0]}, ["new"]))
    assert_allclose(predicted.loc["new", ["a", "b"]], fit.blocks["coefficients"] @ [1, 2])


@pytest.mark.parametrize("d", [1, 2])
def test_simulation_recovers_its_parameters(d):
    truth = emlib.fit(StudentT(Y[:, :d], X))
    fit = emlib.fit(StudentT(Y[:, :d], X, weights=np.full(150, 30)).simulate(truth.blocks, 1))
    assert fit.model.nobs == 4500
    assert (np.abs(fit.params - truth.params) < 3.5 * fit.se).all()


def test_fixing_df_is_the_model_with_that_df():
    held, plain = emlib.fit(StudentT(y, X), fixed={"df": 7}), emlib.fit(StudentT(y, X, df=7))
    assert_allclose(held.params[:-1], plain.params, rtol=1e-6)
    assert_allclose(held.se[:-1], plain.se, rtol=1e-5)


def test_profile_interval_ends_where_the_likelihood_has_fallen():
    fit = emlib.fit(StudentT(y, X))
    for df in fit.conf_int(method="profile", names=["df"]).iloc[0]:
        fall = fit.loglik - emlib.fit(StudentT(y, X, df=df)).loglik
        assert_allclose(2 * fall, stats.chi2.ppf(0.95, 1), rtol=1e-4)


def test_prior_gives_the_posterior_mode():
    def loss(params):
        return params[2] - stats.t.logpdf(y, params[2], *params[:2]).sum()

    fit = emlib.fit(StudentT(y), prior=lambda params: -params[2])
    options = {"xatol": 1e-7, "fatol": 1e-11}
    best = optimize.minimize(loss, 1.05 * fit.params, method="Nelder-Mead", options=options)
    assert_allclose(fit.params, best.x, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": np.r_[y, np.nan]}, "1 rows of column 'y1'"),
        ({"Y": np.ones(9)}, "'y1' of Y are linearly dependent"),
        ({"Y": np.c_[Y, y]}, "'y1', 'y3' of Y"),
        ({"Y": X @ [1, 2], "X": X}, "'y1' of X and Y"),
        ({"Y": y, "X": np.c_[X, X[:, 1]]}, "'x2', 'x3' of X"),
        ({"Y": y, "X": X[1:]}, "X has 149 rows"),
        ({"Y": y, "X": pd.DataFrame(X, columns=["a", "df"])}, "named 'df'"),
        ({"Y": []}, "no rows"),
        ({"Y": y, "df": 0}, "df must be"),
        ({"Y": y, "df": np.nan}, "df must be"),
        ({"Y": y, "weights": -np.ones(150)}, "weights"),
        ({"Y": np.zeros((5, 80))}, "limit is 3000"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        StudentT(**arguments)


@pytest.mark.parametrize("start", [[0, -1, 4], [0, 1, -4], [0, 1, 0], [0, 1], {"mu": 0}])
def test_bad_start_is_refused(start):
    with pytest.raises(ValueError, match="start"):
        emlib.fit(StudentT(y), start)


@pytest.mark.parametrize("unit", [1e-120, 1e160])
def test_units_in_which_errors_would_overflow_are_refused(unit):
    with pytest.raises(ValueError, match="'y2' of Y is too large or too small"):
        StudentT(Y * [1, unit])


def test_parameters_are_read_and_checked_as_a_start_is():
    fit = emlib.fit(StudentT(Y, X))
    for params in fit.params[::-1], fit.blocks:
        assert_allclose(fit.model.predict(params), fit.predict())
    for use in fit.model.predict, fit.model.simulate:
        with pytest.raises(ValueError, match="params is outside"):
            use(fit.blocks | {"Scale": [[1, 2], [2, 1]]})


@pytest.mark.parametrize("n", [200, 15_000])
@pytest.mark.parametrize(("share", "at", "width"), [(0.35, 1, 1e-3), (0.5, 4, 0.03)])
def test_a_tight_core_of_the_rows_is_not_missed(n, share, at, width):
    rng = np.random.default_rng(3)
    z, core = rng.normal(size=n), np.arange(n) < share * n
    y = rng.permutation(np.where(core, at + width * z, z))
    for X in None, np.c_[np.ones(n), rng.normal(size=n)]:
        fit = emlib.fit(StudentT(y, X))
        assert fit.status == "maximum"
        assert fit.loglik > stats.t.logpdf(y, 0.25, at, 1.5 * width).sum()
        assert fit.params.iloc[0] == pytest.approx(at, abs=width)


@pytest.mark.parametrize("df", [0.5, 4, 60])
@pytest.mark.parametrize("X", [None, np.ones(40_000)], ids=["location", "intercept"])
def test_a_digest_starts_a_large_fit_beside_the_maximum_of_every_row(df, X):
    y = 1e6 + np.random.default_rng(0).standard_t(df, 40_000)
    fit, plain = emlib.fit(StudentT(y, X)), emlib.fit(StudentT(y, X), [1e6, 1, df])
    assert fit.passes <= 3
    assert_allclose((fit.trace.iloc[0, :3] - fit.params) / fit.se, 0, atol=0.05)
    assert_allclose((plain.params - fit.params) / fit.se, 0, atol=1e-5)
    assert fit.loglik == pytest.approx(stats.t.logpdf(y, *fit.params.iloc[[2, 0, 1]]).sum(), 1e-11)


def test_a_small_fixed_df_is_started_in_each_cluster():
    rng = np.random.default_rng(3)
    z, core = rng.normal(size=12_000), rng.random(12_000) < 0.4
    model = StudentT(np.where(core, 4 + 0.03 * z, z), df=0.5)
    narrow, broad = (emlib.fit(model, start) for start in ([4, 0.05], [0, 1]))
    assert narrow.loglik > broad.loglik + 10
    assert emlib.fit(model).loglik == pytest.approx(narrow.loglik, abs=1e-6)
