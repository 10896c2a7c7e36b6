//! Yes-or-no patterns in where a matrix's values lie. `None` means that a NaN or a missing shape left it undecided.

use crate::{Matrix, algebra, reduce};

/// How far rounding may have moved an item, as a share of its scale.
const ROUNDING: f64 = 1e-9;
/// The same for distances, which often come as float32.
const DISTANCE_ROUNDING: f64 = 1e-6;

pub fn is_nonnegative(matrix: Matrix<'_>) -> Option<bool> {
    Some(reduce::min(matrix.real)? >= 0.0 && !matrix.is_complex())
}

/// At least half of the items are zero.
pub fn is_sparse(matrix: Matrix<'_>) -> Option<bool> {
    matrix.shape()?;
    let zeros = match matrix.imaginary {
        [] => matrix.real.iter().filter(|&&item| item == 0.0).count(),
        imaginary => matrix.real.iter().zip(imaginary).filter(|&parts| parts == (&0.0, &0.0)).count(),
    };
    Some(2 * zeros >= matrix.real.len())
}

/// Whether the matrix is square and `excess(side, row, column)` is nowhere positive below its diagonal.
fn nowhere_below(matrix: Matrix<'_>, excess: impl Fn(usize, usize, usize) -> f64) -> Option<bool> {
    let (side, columns) = matrix.shape()?;
    if side != columns {
        return Some(false);
    }
    let mut undecided = false;
    for row in 0..side {
        for column in 0..=row {
            let excess = excess(side, row, column);
            if excess > 0.0 {
                return Some(false);
            }
            undecided |= excess.is_nan();
        }
    }
    (!undecided).then_some(true)
}

pub fn is_symmetric(matrix: Matrix<'_>, tolerance: Option<f64>) -> Option<bool> {
    mirrors(matrix, 1.0, tolerance)
}

pub fn is_hermitian(matrix: Matrix<'_>, tolerance: Option<f64>) -> Option<bool> {
    mirrors(matrix, -1.0, tolerance)
}

fn mirrors(matrix: Matrix<'_>, imaginary_sign: f64, tolerance: Option<f64>) -> Option<bool> {
    let real = matrix.real;
    // Most symmetric matrices are exactly so, which is far cheaper to see.
    let is_exact = |side: usize| {
        let equals_column =
            |(row, items): (usize, &[f64])| (0..=row).all(|column| items[column] == real[column * side + row]);
        real.chunks(side).enumerate().all(equals_column)
    };
    if matrix.imaginary.is_empty() && matrix.side().is_some_and(is_exact) {
        return Some(true);
    }
    nowhere_below(matrix, |side, row, column| {
        let (here, there) = (row * side + column, column * side + row);
        let imaginary_gap = matrix.imaginary_at(here) - imaginary_sign * matrix.imaginary_at(there);
        if real[here] == real[there] && imaginary_gap == 0.0 {
            return 0.0;
        }
        let diagonal = real[row * side + row].abs().sqrt() * real[column * side + column].abs().sqrt();
        let scale = diagonal.max(real[here].hypot(matrix.imaginary_at(here))).min(f64::MAX);
        (real[here] - real[there]).hypot(imaginary_gap) - tolerance.unwrap_or(ROUNDING * scale)
    })
}

fn excess(matrix: Matrix<'_>, index: usize, tolerance: Option<f64>) -> f64 {
    let size = matrix.imaginary.get(index).map_or(matrix.real[index].abs(), |part| part.hypot(matrix.real[index]));
    size - tolerance.unwrap_or(0.0)
}

pub fn is_upper_triangular(matrix: Matrix<'_>, tolerance: Option<f64>) -> Option<bool> {
    nowhere_below(
        matrix,
        |side, row, column| if row == column { 0.0 } else { excess(matrix, row * side + column, tolerance) },
    )
}

pub fn is_diagonal(matrix: Matrix<'_>, tolerance: Option<f64>) -> Option<bool> {
    let above = |side, row, column| if row == column { 0.0 } else { excess(matrix, column * side + row, tolerance) };
    match is_upper_triangular(matrix, tolerance) {
        Some(false) => Some(false),
        upper => nowhere_below(matrix, above).and_then(|lower| if lower { upper } else { Some(false) }),
    }
}

/// Scales to a unit diagonal first, so that a variance of 1e12 does not hide a fault among variances of 1e-6.
pub fn is_psd(matrix: Matrix<'_>) -> Option<bool> {
    if !matrix.is_finite() {
        return None;
    }
    // A zero variance beside a covariance settles a distance matrix at once.
    let (_, columns) = matrix.shape()?;
    let is_hollow = matrix.real[0] == 0.0 && matrix.real[..columns].iter().any(|&item| item != 0.0);
    if is_hollow || !is_hermitian(matrix, None)? {
        return Some(false);
    }
    let (mut items, side, _) = algebra::as_real(matrix)?;
    let roots: Vec<f64> = items.iter().step_by(side + 1).map(|variance| variance.sqrt()).collect();
    for (row, root) in items.chunks_mut(side).zip(&roots) {
        // A negative variance gives NaN, and a covariance beside a zero variance an infinity. Both fail below.
        row.iter_mut()
            .zip(&roots)
            .filter(|(item, _)| **item != 0.0)
            .for_each(|(item, other)| *item = *item / root / other);
    }
    Some(has_cholesky(&mut items, side, ROUNDING))
}

/// Whether the items are the distances between points of a Euclidean space. Then −½·J·D²·J is positive semi-definite.
pub fn is_distance_matrix(matrix: Matrix<'_>) -> Option<bool> {
    if !matrix.is_finite() {
        return None;
    }
    let scale = reduce::largest_magnitude(matrix.real).max(f64::MIN_POSITIVE);
    if !is_symmetric(matrix, Some(DISTANCE_ROUNDING * scale))? || !is_nonnegative(matrix)? {
        return Some(false);
    }
    let side = matrix.side()?;
    if matrix.real.iter().step_by(side + 1).any(|&own| own > DISTANCE_ROUNDING * scale) {
        return Some(false);
    }
    let mut items: Vec<f64> = matrix.real.iter().map(|distance| (distance / scale).powi(2)).collect();
    let means: Vec<f64> = items.chunks(side).map(reduce::mean).collect();
    let whole = reduce::mean(&means);
    for (row, mean) in items.chunks_mut(side).zip(&means) {
        row.iter_mut().zip(&means).for_each(|(item, other)| *item = (mean + other - whole - *item) / 2.0);
    }
    Some(has_cholesky(&mut items, side, DISTANCE_ROUNDING * side as f64))
}

/// Whether every eigenvalue of a symmetric matrix is above `-slack`.
fn has_cholesky(items: &mut [f64], side: usize, slack: f64) -> bool {
    (0..side).all(|row| {
        let (done, current) = items.split_at_mut(row * side);
        for (column, earlier) in done.chunks(side).enumerate() {
            current[column] = (current[column] - reduce::dot(&current[..column], &earlier[..column])) / earlier[column];
        }
        current[row] = (current[row] + slack - reduce::dot(&current[..row], &current[..row])).sqrt();
        current[row] > 0.0
    })
}
