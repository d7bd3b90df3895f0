"""One seed gives one result, wherever the work runs."""

import signal
import threading

import joblib
import numpy as np
import pytest
from distributed import Client, get_task_stream
from sklearn.linear_model import Ridge
from tables import continuous, halves, regression
from threadpoolctl import threadpool_info, threadpool_limits

import sklearn_splitdiag as sd
from sklearn_splitdiag._permutation.workers import Workers
from sklearn_splitdiag._statistics.mahalanobis import Lambda

X, y = regression(300)
SPLIT = (*halves(X), *halves(y))


def results(n_jobs):
    options = {"n_jobs": n_jobs, "random_state": 0}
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
    def blas_threads():
        return {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"}

    def watched(statistic, batch):
        seen.update(blas_threads())
        return evaluate(statistic, batch)

    seen, evaluate = set(), Lambda.evaluate
    monkeypatch.setattr(Lambda, "evaluate", watched)
    with threadpool_limits(2), joblib.parallel_config(backend="threading"):
        before = blas_threads()
        sd.diagnose_split(*SPLIT, n_jobs=2)
        assert (seen | {1}, blas_threads()) == ({1}, before)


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
    assert times_sent(9999) == times_sent(299) > 0


def test_dask_survives_the_loss_of_a_worker(client, monkeypatch):
    def retire_after_first(self, title, total, chunks):
        yield next(chunks)
        client.retire_workers([next(iter(client.nthreads()))], close_workers=True)
        yield from chunks

    options = {"n_simulations": 19_999, "random_state": 0}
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


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_leaves_the_remaining_tasks_undone(n_jobs):
    done = []

    def task(item):
        done.append(item)
        if item == 5:
            signal.raise_signal(signal.SIGINT)
        threading.Event().wait(0.005)

    with pytest.raises(KeyboardInterrupt):
        list(Workers(n_jobs).map(task, range(2000), title="", total=2000))
    assert len(done) < 1000
