import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from priorly.distributions.pooling import fit_pool


def problem(seed, rows=200, size=6, classes=4):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    members = rng.normal(size=(rows, size, classes))
    members[np.arange(rows), :, labels] += rng.normal(0.3, 0.8, size)
    return rng, members, labels


@pytest.mark.parametrize("intercepts", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_reaches_the_optimum_that_scipy_finds(seed, intercepts):
    rng, members, labels = problem(seed)
    offset, weights, scale = rng.normal(size=(200, 4)), rng.uniform(0, 2, 200), rng.uniform(size=200)
    centre, root = rng.uniform(size=6), rng.normal(size=(6, 6))
    precision = root @ root.T + np.eye(6)

    def objective(point):
        w, b = point[:6], point[6:]
        scores = offset + np.einsum("imc,m->ic", members, w) + intercepts * scale[:, None] * b
        loss = -weights @ log_softmax(scores, axis=1)[np.arange(200), labels]
        return loss + 0.5 * (w - centre) @ precision @ (w - centre) + 0.5 * b @ b

    truth = minimize(objective, np.zeros(10), bounds=[(0, None)] * 6 + [(None, None)] * 4, tol=1e-14).x
    pool = fit_pool(
        members,
        labels,
        centre=centre,
        precision=precision,
        offset=offset,
        row_weights=weights,
        intercept_scale=scale if intercepts else None,
    )
    assert np.r_[pool.weights, pool.intercepts] == pytest.approx(truth, abs=1e-4)


def test_a_weight_is_a_repeated_row():
    rng, members, labels = problem(0)
    times = rng.integers(4, size=200)
    prior = {"centre": np.zeros(6), "precision": np.ones(6)}
    weighted = fit_pool(members, labels, row_weights=times, **prior)
    repeated = fit_pool(members.repeat(times, axis=0), labels.repeat(times), **prior)
    assert weighted.weights == pytest.approx(repeated.weights, abs=1e-10)


def test_recovers_from_a_wildly_confident_start():
    _, members, labels = problem(1)
    prior = {"centre": np.zeros(6), "precision": np.ones(6)}
    far = fit_pool(members * 100, labels, start=np.full(6, 10.0), **prior)
    assert far.weights == pytest.approx(fit_pool(members * 100, labels, **prior).weights, abs=1e-7)


@pytest.mark.parametrize("shape", [(0, 2, 3), (5, 2, 1)])
def test_without_evidence_the_centre_stands(shape):
    pool = fit_pool(np.ones(shape), np.zeros(shape[0], int), centre=np.array([0.5, 2.0]), precision=np.ones(2))
    assert pool.weights == pytest.approx([0.5, 2.0])
