//! Reductions that take one pass.

use crate::Matrix;

/// Folds in independent lanes, which the compiler turns into vector instructions.
#[inline(always)]
fn fold(items: &[f64], start: f64, term: impl Fn(f64) -> f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = items.as_chunks::<8>();
    let mut lanes = [start; 8];
    for chunk in chunks {
        for (lane, &item) in lanes.iter_mut().zip(chunk) {
            *lane = join(*lane, term(item));
        }
    }
    lanes.into_iter().chain(rest.iter().map(|&item| term(item))).fold(start, &join)
}

/// The sum of `term` over the items that are not NaN.
#[inline(always)]
fn total(items: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let add = |sum, term| sum + term;
    let plain = fold(items, 0.0, &term, add);
    if plain.is_nan() { fold(items, 0.0, |item| if item.is_nan() { 0.0 } else { term(item) }, add) } else { plain }
}

fn has_values(items: &[f64]) -> bool {
    items.iter().any(|item| !item.is_nan())
}

pub fn are_finite(items: &[f64]) -> bool {
    // Only an infinity or a NaN times zero is not zero.
    fold(items, 0.0, |item| item * 0.0, |sum, term| sum + term) == 0.0
}

pub fn count(items: &[f64]) -> usize {
    items.iter().filter(|item| !item.is_nan()).count()
}

pub fn finite_count(matrix: Matrix<'_>) -> usize {
    if matrix.is_finite() {
        return matrix.real.len();
    }
    let is_finite = |(index, item): &(usize, &f64)| item.is_finite() && matrix.imaginary_at(*index).is_finite();
    matrix.real.iter().enumerate().filter(is_finite).count()
}

/// Undecided only if a NaN could have decided it.
pub fn any(items: &[f64]) -> Option<bool> {
    let found = items.iter().any(|item| item.abs() > 0.0);
    (found || count(items) == items.len()).then_some(found)
}

pub fn all(items: &[f64]) -> Option<bool> {
    let refuted = items.contains(&0.0);
    (refuted || count(items) == items.len()).then_some(!refuted)
}

pub fn min(items: &[f64]) -> Option<f64> {
    has_values(items).then(|| fold(items, f64::INFINITY, |item| item, |low, item| if item < low { item } else { low }))
}

pub fn max(items: &[f64]) -> Option<f64> {
    has_values(items).then(|| fold(items, f64::NEG_INFINITY, |item| item, greater))
}

fn greater(high: f64, item: f64) -> f64 {
    if item > high { item } else { high }
}

pub fn largest_magnitude(items: &[f64]) -> f64 {
    fold(items, 0.0, f64::abs, greater)
}

/// The index of the first item that equals an extreme.
pub fn position(items: &[f64], extreme: fn(&[f64]) -> Option<f64>) -> Option<usize> {
    let wanted = extreme(items)?;
    items.iter().position(|&item| item == wanted)
}

pub fn spread(items: &[f64]) -> Option<f64> {
    let (low, high) = min(items).zip(max(items))?;
    Some(if low == high { 0.0 } else { high - low })
}

pub fn sum(items: &[f64]) -> Option<f64> {
    has_values(items).then(|| total(items, |item| item))
}

pub fn mean(items: &[f64]) -> f64 {
    let plain = fold(items, 0.0, |item| item, |sum, item| sum + item);
    if plain.is_finite() {
        return plain / items.len() as f64;
    }
    let count = count(items) as f64;
    match total(items, |item| item) {
        // Perhaps only the sum overflowed.
        sum if sum.is_infinite() => total(items, |item| item / count),
        sum => sum / count,
    }
}

/// The deviation of the items themselves, as `numpy.std` has it.
pub fn std(items: &[f64]) -> f64 {
    let mean = mean(items);
    root_of_squares(items, |item| item - mean) / (count(items) as f64).sqrt()
}

/// Frobenius.
pub fn norm(matrix: Matrix<'_>) -> Option<f64> {
    let root = |items| root_of_squares(items, |item| item);
    has_values(matrix.real).then(|| match matrix.imaginary {
        [] => root(matrix.real),
        imaginary => root(matrix.real).hypot(root(imaginary)),
    })
}

pub fn rms(matrix: Matrix<'_>) -> Option<f64> {
    Some(norm(matrix)? / (count(matrix.real) as f64).sqrt())
}

fn root_of_squares(items: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let squares = total(items, |item| term(item) * term(item));
    if squares.is_normal() || squares.is_nan() {
        return squares.sqrt();
    }
    // The squares may have overflowed or vanished.
    match fold(items, 0.0, |item| term(item).abs(), greater) {
        scale if scale.is_normal() => scale * total(items, |item| (term(item) / scale).powi(2)).sqrt(),
        scale => scale,
    }
}

/// The share of all items that lie within `tolerance` of `value`.
pub fn density(items: &[f64], value: f64, tolerance: f64) -> Option<f64> {
    let near = items.iter().filter(|&&item| (item == value) | ((item - value).abs() <= tolerance)).count();
    (!value.is_nan() && !tolerance.is_nan()).then(|| near as f64 / items.len() as f64)
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
    let mut lanes = [0.0; 4];
    for (left, right) in left.iter().zip(right) {
        lanes = std::array::from_fn(|lane| lanes[lane] + left[lane] * right[lane]);
    }
    lanes.iter().sum::<f64>() + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f64>()
}
