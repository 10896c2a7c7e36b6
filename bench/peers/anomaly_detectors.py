"""PCA, Mahalanobis and kNN baselines for `labelled_runs.py`.

A run is a table whose first column is its time. Each detector scores the standardised means of short windows, and a
run's score is its worst window's. The threshold is the upper quantile of a log-normal fit to the scores of the
training runs, each left out in turn, as for upheld's bounds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import spatial, stats

Floats = NDArray[np.float64]
Scorer = Callable[[Floats], Floats]
WINDOWS_PER_RUN, MAX_POINTS, NEIGHBOUR_COUNT, EXPLAINED_VARIANCE = 16, 64, 5, 0.95


@dataclass(frozen=True)
class Run:
    duration: float
    window_means: Floats


@cache
def load_run(path: Path) -> Run:
    table = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema_length=None)
    rows = table.cast(pl.Float64).fill_nan(None).fill_null(strategy="forward").fill_null(0).to_numpy()
    window = max(len(rows) // WINDOWS_PER_RUN, 1)
    sums = np.cumsum(np.vstack([np.zeros(rows.shape[1] - 1), rows[:, 1:]]), axis=0)
    means = (sums[window:] - sums[:-window]) / window
    return Run(rows[-1, 0] - rows[0, 0], means[:: -(-len(means) // MAX_POINTS)])


def fit_pca(points: Floats) -> Scorer:
    """The distance from the principal subspace."""
    variances, axes = np.linalg.eigh(np.cov(points.T))
    minor_count = max(int(np.searchsorted(np.cumsum(variances), (1 - EXPLAINED_VARIANCE) * variances.sum())), 1)
    return lambda test: np.linalg.norm(test @ axes[:, :minor_count], axis=1)


def fit_mahalanobis(points: Floats) -> Scorer:
    precision = np.linalg.inv(np.cov(points.T) + 1e-3 * np.eye(points.shape[1]))
    return lambda test: np.sqrt(((test @ precision) * test).sum(axis=1))


def fit_knn(points: Floats) -> Scorer:
    tree = spatial.KDTree(points)
    return lambda test: tree.query(test, NEIGHBOUR_COUNT)[0].mean(axis=1)


DETECTORS = {"PCA": fit_pca, "Mahalanobis": fit_mahalanobis, "kNN": fit_knn}


def score_runs(detector: str, training: list[Path], tests: list[Path]) -> Floats:
    points = np.vstack([load_run(path).window_means for path in training])
    mean, deviation = points.mean(axis=0), points.std(axis=0)
    deviation[deviation == 0] = 1
    score = DETECTORS[detector]((points - mean) / deviation)
    return np.array([score((load_run(path).window_means - mean) / deviation).max() for path in tests])


def flag_runs(detector: str, training: list[Path], tests: list[Path], false_alarm_rate: float) -> list[bool]:
    left_out = [score_runs(detector, [other for other in training if other != path], [path]) for path in training]
    logs, count = np.log(np.concatenate(left_out)), len(training)
    quantile = stats.t.ppf(1 - false_alarm_rate, count - 1) * np.sqrt(1 + 1 / count)
    threshold = np.exp(logs.mean() + quantile * logs.std(ddof=1))
    return [bool(score > threshold) for score in score_runs(detector, training, tests)]
