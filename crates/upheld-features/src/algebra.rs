//! Rank, determinant and eigenvalues.

use nalgebra::{Complex, ComplexField, DMatrix, DVector, Dyn, Schur};

use crate::elimination::Elimination;
use crate::{Matrix, Output, reduce, shape, symmetric};

/// How far above the tolerance an estimated singular value must be, for the rank to need no SVD.
const CLEAR: f64 = 1e6;
const ITERATIONS_PER_ROW: usize = 100;

/// The items, rows and columns of a real matrix that acts as this one does. For A + iB that is [[A, −B], [B, A]],
/// which has each singular value twice.
pub fn as_real(matrix: Matrix<'_>) -> Option<(Vec<f64>, usize, usize)> {
    let (rows, columns) = matrix.shape().filter(|_| matrix.is_finite())?;
    if !matrix.is_complex() {
        return Some((matrix.real.to_vec(), rows, columns));
    }
    let parts = || matrix.real.chunks(columns).zip(matrix.imaginary.chunks(columns));
    let upper = parts().flat_map(|(real, imaginary)| real.iter().copied().chain(imaginary.iter().map(|part| -part)));
    let lower = parts().flat_map(|(real, imaginary)| imaginary.iter().chain(real).copied());
    Some((upper.chain(lower).collect(), 2 * rows, 2 * columns))
}

/// Divides by a power of two, which is exact, so that no square overflows. Gives the divisor.
fn normalise(items: &mut [f64]) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    let scale = f64::from_bits(reduce::largest_magnitude(items).to_bits() & EXPONENT).max(f64::MIN_POSITIVE);
    let factor = scale.recip();
    items.iter_mut().for_each(|item| *item *= factor);
    scale
}

pub fn trace(matrix: Matrix<'_>) -> Option<f64> {
    let side = matrix.side()?;
    let total = |items: &[f64]| items.iter().step_by(side + 1).sum::<f64>();
    (total(matrix.imaginary) == 0.0).then(|| total(matrix.real))
}

/// The number of singular values above σ_max · max(rows, columns) · ε, as NumPy has it.
pub fn rank(matrix: Matrix<'_>) -> Option<usize> {
    let (mut items, rows, columns) = as_real(matrix)?;
    let copies = if matrix.is_complex() { 2 } else { 1 };
    normalise(&mut items);
    let precision = (rows.max(columns) / copies) as f64 * f64::EPSILON;
    let row_squares = || items.chunks(columns).map(|row| reduce::dot(row, row));
    // σ_max lies between these two.
    let at_most = row_squares().sum::<f64>().sqrt();
    let at_least =
        row_squares().fold(0.0, f64::max).sqrt().max(reduce::sum(&items)?.abs() / (items.len() as f64).sqrt());
    let factors = Elimination::new(items.clone(), columns, at_least * precision);
    let rank = factors.rank();
    if factors.neglected <= at_least * precision / 2.0 && factors.least_singular_value() > CLEAR * at_most * precision {
        return Some(rank / copies);
    }
    let svd = DMatrix::from_vec(columns, rows, items).try_svd_unordered(
        false,
        false,
        f64::EPSILON,
        ITERATIONS_PER_ROW * rows,
    )?;
    let tolerance = svd.singular_values.max() * precision;
    Some(svd.singular_values.iter().filter(|&&value| value > tolerance).count() / copies)
}

pub fn is_invertible(matrix: Matrix<'_>) -> Option<bool> {
    let (rows, columns) = matrix.shape()?;
    Some(rows == columns && rank(matrix)? == rows)
}

/// Whether the matrix has full rank.
pub fn is_independent(matrix: Matrix<'_>) -> Option<bool> {
    let (rows, columns) = matrix.shape()?;
    Some(rank(matrix)? == rows.min(columns))
}

/// The sign, and the logarithm of the size. A determinant that is not real has NaN for its sign.
pub fn determinant(matrix: Matrix<'_>) -> Option<(f64, f64)> {
    let side = matrix.side().filter(|_| matrix.is_finite())?;
    if !matrix.is_complex() {
        return Some(Elimination::new(matrix.real.to_vec(), side, 0.0).determinant());
    }
    let factors = complex(matrix, side).lu();
    let pivots = factors.u().diagonal();
    let log: f64 = pivots.iter().map(|pivot| pivot.modulus().ln()).sum();
    let phase = pivots.iter().fold(factors.p().determinant(), |phase: Complex<f64>, pivot| phase * pivot.signum());
    let sign = if phase.im.abs() < 1e-9 { phase.re.round() } else { f64::NAN };
    Some((if log.is_finite() { sign } else { 0.0 }, log))
}

/// The transpose, which has the same determinant and eigenvalues.
fn complex(matrix: Matrix<'_>, side: usize) -> DMatrix<Complex<f64>> {
    let items = matrix.real.iter().zip(matrix.imaginary).map(|(&real, &imaginary)| Complex::new(real, imaginary));
    DMatrix::from_iterator(side, side, items)
}

/// In rising order of their real parts.
pub fn eigenvalues(matrix: Matrix<'_>, out: &mut Output) {
    let (Some(side), Some((mut items, real_side, _))) = (matrix.side(), as_real(matrix)) else { return };
    let scale = normalise(&mut items);
    if shape::is_hermitian(matrix, None) == Some(true) {
        let values = symmetric::eigenvalues(items, real_side).unwrap_or_default();
        return out.real.extend(values.iter().step_by(real_side / side).map(|value| value * scale));
    }
    let values = match matrix.is_complex() {
        true => schur(complex(matrix, side).unscale(scale)).and_then(|schur| schur.eigenvalues()),
        false => schur(DMatrix::from_vec(side, side, items)).map(|schur| schur.complex_eigenvalues()),
    };
    let Some(mut values) = values else { return };
    values
        .as_mut_slice()
        .sort_unstable_by(|left, right| left.re.total_cmp(&right.re).then(left.im.total_cmp(&right.im)));
    out.real.extend(values.iter().map(|value| value.re * scale));
    if values.iter().any(|value| value.im != 0.0) {
        out.imaginary.extend(values.iter().map(|value| value.im * scale));
    }
}

fn schur<T: ComplexField<RealField = f64>>(matrix: DMatrix<T>) -> Option<Schur<T, Dyn>> {
    let side = matrix.nrows();
    let attempt = |matrix| Schur::try_new(matrix, f64::EPSILON, ITERATIONS_PER_ROW * side);
    attempt(matrix.clone()).or_else(|| {
        // The iteration cycles on permutations and the like. A reflection breaks the pattern and keeps the eigenvalues.
        let normal = DVector::from_fn(side, |row, _| (row as f64 + 1.0).sin()).normalize();
        let mirror = |row, column| T::from_real(f64::from(row == column) - 2.0 * normal[row] * normal[column]);
        let mirror = DMatrix::from_fn(side, side, mirror);
        attempt(&mirror * matrix * &mirror)
    })
}
