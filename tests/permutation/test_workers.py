"""One seed gives one result, wherever the work runs."""

import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from distributed import Client, get_task_stream
from sklearn.linear_model import Ridge
from tables import continuous, halves, regression
from threadpoolctl import threadpool_info, threadpool_limits

import sklearn_splitdiag as sd
from sklearn_splitdiag._permutation.workers import Workers, one_blas_thread
from sklearn_splitdiag._statistics.mahalanobis import Lambda

X, y = regression(300)
SPLIT = (*halves(X), *halves(y))


def blas_threads():
    return {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"}


def results(n_jobs):
    options = {"n_jobs": n_jobs, "n_simulations": 299, "random_state": 0}
    diagnosis = sd.diagnose_split(*SPLIT, estimator=Ridge(), n_refits=4, **options)
    return [
        diagnosis.null_distribution,
        diagnosis.performance.simulations.to_numpy(),
        sd.diagnose_split(*SPLIT, statistic="ks", **options).null_distribution,
        sd.audit_split(*SPLIT, **options).to_dict(),
        *(
            list(
                sd.DiagnosedShuffleSplit(2, criterion=name, **options).split(
                    X, y, np.arange(300) // 3
                )
            )
            for name in ("lambda", "ks", "balanced")
        ),
    ]


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_backends_agree(backend):
    with joblib.parallel_config(backend=backend):
        found = results(2)
    np.testing.assert_equal(found, results(1))


def test_worker_threads_get_one_blas_thread_and_the_caller_gets_its_own_back(
    monkeypatch,
):
    def watched(statistic, batch):
        seen.update(blas_threads())
        return evaluate(statistic, batch)

    seen, evaluate = set(), Lambda.evaluate
    monkeypatch.setattr(Lambda, "evaluate", watched)
    with threadpool_limits(2), joblib.parallel_config(backend="threading"):
        before = blas_threads()
        sd.diagnose_split(*SPLIT, n_jobs=2)
        assert (seen | {1}, blas_threads()) == ({1}, before)


@pytest.mark.parametrize("first_to_end", [0, 1])
def test_overlapping_calls_leave_no_cap_behind(first_to_end):
    caps = [one_blas_thread(), one_blas_thread()]
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        # From a thread that ends, since threadpoolctl heeds one live thread only.
        with ThreadPoolExecutor(1) as setter:
            limits = setter.submit(threadpool_limits, 2).result()
        before, threads = blas_threads(), [one, other]
        for thread, cap in zip(threads, caps, strict=True):
            thread.submit(cap.__enter__).result()
        during = blas_threads()
        for i in (first_to_end, 1 - first_to_end):
            threads[i].submit(caps[i].__exit__, None, None, None).result()
        after = blas_threads()
        one.submit(limits.restore_original_limits).result()
    assert (during | {1}, after) == ({1}, before)


def test_a_progress_bar_leaves_the_start_method_open_and_no_thread():
    program = """
import multiprocessing, threading
from sklearn_splitdiag._permutation.workers import Workers
for verbose in (False, True):
    list(Workers(verbose=verbose).progress("", 2, range(2)))
print(multiprocessing.get_start_method(allow_none=True), threading.active_count())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["None", "1"]


def test_the_callers_warning_filters_reach_the_refits():
    class Grumble(UserWarning):
        pass

    def grumbling(model, X, y):
        with warnings.catch_warnings(record=True) as shown:
            warnings.warn("again", Grumble, stacklevel=1)
        return len(shown)

    def refit(action):
        options = {"scoring": grumbling, "error_score": "raise", "n_refits": 1}
        with warnings.catch_warnings():
            warnings.simplefilter(action, Grumble)
            return sd.diagnose_split(*SPLIT, estimator=Ridge(), n_jobs=2, **options)

    assert refit("ignore").performance.test_score == 0
    with pytest.raises(Grumble):
        refit("error")


@pytest.mark.parametrize("config", [{"require": "sharedmem"}, {"prefer": "threads"}])
def test_a_request_for_threads_is_honoured(config):
    scored = []
    with joblib.parallel_config(**config):
        sd.diagnose_split(
            *SPLIT,
            estimator=Ridge(),
            scoring=lambda model, X, y: scored.append(len(X)) or 0,
            n_refits=3,
            n_jobs=2,
        )
    assert sorted(scored) == [50] * 4 + [250] * 4


def test_large_jobs_agree():
    sides = halves(continuous(40_000), 8000)
    one, two = (sd.diagnose_split(*sides, n_jobs=n, random_state=0) for n in (1, 2))
    np.testing.assert_equal(one.null_distribution, two.null_distribution)


@pytest.fixture(scope="module")
def cluster():
    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None) as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.cluster.scale(2)
    cluster.wait_for_workers(2)
    with joblib.parallel_config(backend="dask"):
        yield cluster


def test_dask(client):
    with get_task_stream(client) as stream:
        found = results(-1)
    assert len({task["worker"] for task in stream.data}) == 2
    np.testing.assert_equal(found, results(1))


def test_dask_fits_the_folds_as_one_core_does(client):
    def audited(n_jobs):
        X, y = SPLIT[0], SPLIT[2]
        return sd.audit_score(Ridge(), X, y, n_jobs=n_jobs, random_state=0).to_dict()

    with get_task_stream(client) as stream:
        found = audited(-1)
    assert stream.data and found == audited(1)


def test_dask_is_sent_the_table_once(client, monkeypatch):
    sent = []

    def count_sending(statistic):
        sent.append(statistic)
        return vars(statistic)

    def times_sent(n_simulations):
        sent.clear()
        sd.diagnose_split(*SPLIT, n_simulations=n_simulations, n_jobs=-1)
        return len(sent)

    monkeypatch.setattr(Lambda, "__getstate__", count_sending, raising=False)
    assert times_sent(2999) == times_sent(299) > 0


def test_dask_survives_the_loss_of_a_worker(client, monkeypatch):
    def retire_after_first(self, title, total, chunks):
        yield next(chunks)
        client.retire_workers([next(iter(client.nthreads()))], close_workers=True)
        yield from chunks

    options = {"n_simulations": 4999, "random_state": 0}
    expected = sd.diagnose_split(*SPLIT, n_jobs=1, **options).null_distribution
    monkeypatch.setattr(Workers, "progress", retire_after_first)
    found = sd.diagnose_split(*SPLIT, n_jobs=-1, verbose=True, **options)
    assert len(client.nthreads()) == 1
    np.testing.assert_equal(found.null_distribution, expected)


def test_a_workers_error_reaches_the_caller_whole():
    with pytest.raises(ValueError, match=r"'alpha' parameter of Ridge.*Got -1"):
        sd.diagnose_split(
            *SPLIT, estimator=Ridge(alpha=-1), error_score="raise", n_jobs=2
        )


@pytest.fixture
def interruptible():
    # A shell starts its background jobs with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_leaves_the_remaining_tasks_undone(n_jobs, interruptible):
    done = []

    def task(item):
        done.append(item)
        if item == 5:
            signal.raise_signal(signal.SIGINT)
        threading.Event().wait(0.005)

    with pytest.raises(KeyboardInterrupt):
        list(Workers(n_jobs).map(task, range(2000), title="", total=2000))
    assert len(done) < 1000
