"""Prints, one per line, a function's name, its arguments and what NumPy makes of them."""

import json
import warnings

import numpy as np

warnings.simplefilter("ignore")
rng = np.random.default_rng(1)


def encode(value):
    value = np.asarray(value)
    real, imaginary = ([repr(float(x)) for x in part.ravel()] for part in (value.real, value.imag))
    width = value.shape[1] if value.ndim == 2 else None
    return {"real": real, "imaginary": imaginary if np.iscomplexobj(value) else [], "width": width}


def case(name, expected, *arguments, scale=0.0):
    arguments = [encode(a) if isinstance(a, np.ndarray) else a for a in arguments]
    print(json.dumps({"name": name, "arguments": arguments, "expected": encode(expected), "scale": scale}))


def matrices():
    for n in (1, 2, 3, 6, 10, 33):
        a, b = rng.normal(size=(2, n, n))
        thin = rng.normal(size=(n, max(1, n // 2)))
        q = np.linalg.qr(a)[0]
        yield from (a, a + a.T, a @ a.T, np.triu(a), np.diag(a[0]), np.zeros((n, n)), thin, thin.T, thin @ thin.T)
        yield from (a * 1e150, a * 1e-150, (a + a.T) * 1e300, np.roll(np.eye(n), 1, axis=0))
        yield from (100.0 * (rng.random((n, n)) < share) for share in (0.05, 0.15, 0.5))
        yield from (q @ np.diag(np.r_[np.ones(n - 1), least]) @ q.T for least in (1e-7, 1e-12, 1e-19))
        c = a + 1j * b
        yield from (c, c + c.T, c + c.conj().T, c @ c.conj().T, c[:, :1] @ c[:1])
    # Every pivot is 1, and yet it is singular to working precision.
    yield np.eye(70) - np.triu(np.ones((70, 70)), 1)
    yield np.diag([1e-5, 1e-5, 1e12, 1e12, 1e12, 1e-1])
    yield 100.0 * (rng.random((160, 160)) < 0.3)


def algebra(a):
    rank, size = np.linalg.matrix_rank(a), float(np.abs(a).max())
    square = a.shape[0] == a.shape[1]
    case("rank", rank, a)
    case("is_independent", rank == min(a.shape), a)
    case("is_invertible", square and rank == len(a), a)
    case("is_sparse", 2 * np.count_nonzero(a) <= a.size, a)
    case("is_complex", a.imag.any(), a)
    case("norm", size and size * np.linalg.norm(a / size), a)
    case("transpose", a.T, a)
    case("is_symmetric", square and np.allclose(a, a.T, rtol=0, atol=1e-12 * size), a)
    hermitian = square and np.allclose(a, a.conj().T, rtol=0, atol=1e-12 * size)
    case("is_hermitian", hermitian, a)
    case("is_upper_triangular", square and np.array_equal(a, np.triu(a)), a)
    case("is_diagonal", square and np.array_equal(a, np.diag(np.diag(a))), a)
    if not square:
        return
    case("is_psd", hermitian and np.linalg.eigvalsh(a)[0] >= -1e-12 * size, a)
    case("trace", np.nan if a.trace().imag else a.trace().real, a, scale=size)
    if np.linalg.cond(a) < 1e6 or np.array_equal(a, np.triu(a)):
        sign, log = np.linalg.slogdet(a)
        case("log_det", log, a, scale=1.0)
        case("det_sign", sign.real if abs(sign.imag) < 1e-9 else np.nan, a)
        if not np.iscomplexobj(a):
            case("det", np.linalg.det(a), a)
    if hermitian:
        case("eigenvalues", np.linalg.eigvalsh(a), a, scale=size)
    elif np.linalg.cond(a) < 1e6:
        case("eigenvalues", np.linalg.eigvals(a), a, scale=size)


def reductions(a):
    for name in ("min", "max", "mean", "std", "median", "sum", "argmin", "argmax"):
        case(name, getattr(np, "nan" + name)(a), a, scale=1.0)
    values = a[~np.isnan(a)]
    case("count", len(values), a)
    case("finite_count", np.isfinite(a).sum(), a)
    case("finite", a[np.isfinite(a)], a)
    case("sorted", np.sort(values), a)
    case("rms", np.sqrt(np.mean(values**2)), a)
    case("is_nonnegative", values.min() >= 0, a)
    case("density", np.mean(np.abs(a - 1) <= 0.5), a, 1.0, 0.5)
    for width in (0.1, 1e-5):
        bins, counts = np.unique(np.rint(values / width), return_counts=True)
        case("mode", bins[counts.argmax()] * width if counts.max() > 1 else np.nan, a, width)
    if np.isfinite(values).all():
        for percent in (0.0, 12.5, 99.0, 100.0):
            case("percentile", np.percentile(values, percent), a, percent, scale=1.0)


for matrix in matrices():
    algebra(matrix)
for length in (1, 2, 7, 8, 9, 360, 1080):
    scan = rng.normal(1, 2, length)
    reductions(scan)
    reductions(np.round(np.abs(scan)))
    reductions(np.r_[1.0, np.where(rng.random(length) < 0.3, np.nan, scan)])
    reductions(np.r_[1.0, 2.0, np.where(rng.random(length) < 0.2, np.inf, scan)])
holed = rng.normal(size=(4, 4))
holed[1, 2] = np.nan
for name in ("rank", "det", "is_psd", "is_invertible", "is_distance_matrix"):
    case(name, np.nan, holed)
grid = rng.normal(size=(80, 80))
case("pool", grid.reshape(20, 4, 20, 4).max((1, 3)), grid, 4.0, "max")
case("pool", grid.reshape(10, 8, 10, 8).mean((1, 3)), grid, 8.0, scale=1.0)
points = rng.normal(size=(3, 12))
apart = np.linalg.norm(points[:, :, None] - points[:, None], axis=0)
case("distances", apart, *points)
case("nearest", np.sort(apart)[:, 1], apart)
case("is_distance_matrix", True, apart.astype(np.float32).astype(float))
case("is_distance_matrix", False, apart**3)
