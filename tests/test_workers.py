"""Sums that are shared among threads."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import emlib
from emlib import workers
from emlib.models import BinomialGLMM, Probit, quadrature


@pytest.fixture
def three(monkeypatch):
    monkeypatch.setattr(workers, "threads", lambda: 3)


def together(work):
    """`work`, of which the first three calls must be on three threads at once."""
    barrier = threading.Barrier(3, timeout=60)

    def wrapped(i):
        if i < 3:
            barrier.wait()
        return work(i)

    return wrapped


def test_results_keep_their_order_and_no_thread_is_left(three):
    before = threading.active_count()
    assert list(workers.each(together(lambda i: i * i), range(40))) == [i * i for i in range(40)]
    assert threading.active_count() == before


def test_numpy_error_settings_reach_every_thread(three):
    with np.errstate(over="ignore"):
        seen = workers.each(together(lambda i: np.geterr()["over"]), range(40))
    assert set(seen) == {"ignore"}


def test_an_error_in_another_thread_reaches_the_caller(three):
    caller = threading.current_thread()

    def work(i):
        if threading.current_thread() is not caller:
            raise np.linalg.LinAlgError("outside")

    with pytest.raises(np.linalg.LinAlgError, match="outside"):
        workers.each(together(work), range(40))


def test_few_or_wide_parts_stay_on_the_calling_thread(three):
    for parts, width in (range(7), 1), (range(40), 51):
        used = workers.each(lambda i: threading.get_ident(), parts, width)
        assert set(used) == {threading.get_ident()}


@pytest.mark.parametrize(("asked", "expected"), [("1", 1), ("3", 3), ("0", 1), ("64", 4), ("", 4)])
def test_omp_num_threads_caps_the_threads(monkeypatch, asked, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert workers.threads() == expected


def test_no_digit_depends_on_the_number_of_threads(monkeypatch):
    monkeypatch.setattr(quadrature, "TILE", 2**10)
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(100_000, 3)), np.arange(1500) % 150
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    mixed = X[:1500, 0] + rng.normal(size=150)[groups] + rng.logistic(size=1500) > 0
    fits = []
    for count in 1, 3:
        monkeypatch.setattr(workers, "threads", lambda count=count: count)
        fits += [emlib.fit(Probit(y, X)), emlib.fit(BinomialGLMM(mixed, X[:1500], groups))]
    for one, several in zip(fits[:2], fits[2:], strict=True):
        assert one.loglik == several.loglik
        assert_array_equal([one.params, one.se], [several.params, several.se])
