//! The eigenvalues of a symmetric matrix. They are most of the cost of mining a distance matrix, and the library's
//! routine, which is built to give eigenvectors too, takes a square root for every rotation.

use crate::reduce::dot;

const MOST_SWEEPS: usize = 60;

/// In rising order. The items must be finite, and at most about 1 in size.
pub fn eigenvalues(mut items: Vec<f64>, side: usize) -> Option<Vec<f64>> {
    let mut squares = tridiagonalise(&mut items, side);
    let mut values: Vec<f64> = items.into_iter().step_by(side + 1).collect();
    let scale = values.iter().zip(&squares).map(|(value, square)| value * value + square).fold(0.0, f64::max);
    let negligible = scale * f64::EPSILON * f64::EPSILON;
    for first in 0..side {
        for sweeps in 0.. {
            match squares[first..].iter().position(|&square| square <= negligible)? {
                0 => break,
                _ if sweeps == MOST_SWEEPS => return None,
                length => sweep(&mut values[first..=first + length], &mut squares[first..first + length]),
            }
        }
    }
    values.sort_unstable_by(f64::total_cmp);
    Some(values)
}

/// Reflects the matrix until it is tridiagonal. Gives the squares of the items beside the diagonal, and a last zero.
fn tridiagonalise(items: &mut [f64], side: usize) -> Vec<f64> {
    let (mut squares, mut image) = (vec![0.0; side], vec![0.0; side]);
    for last in (1..side).rev() {
        let (block, rest) = items.split_at_mut(last * side);
        let (normal, image) = (&mut rest[..last], &mut image[..last]);
        squares[last - 1] = dot(normal, normal);
        if last == 1 || squares[last - 1] < 1e-100 {
            continue;
        }
        let length = squares[last - 1].sqrt().copysign(normal[last - 1]);
        normal[last - 1] += length;
        let factor = (length * normal[last - 1]).recip();
        image.iter_mut().zip(block.chunks(side)).for_each(|(item, row)| *item = factor * dot(&row[..last], normal));
        let along = factor * dot(normal, image) / 2.0;
        image.iter_mut().zip(&*normal).for_each(|(item, part)| *item -= along * part);
        for ((row, own_normal), own_image) in block.chunks_mut(side).zip(&*normal).zip(&*image) {
            for ((item, normal), image) in row.iter_mut().zip(&*normal).zip(&*image) {
                *item -= own_normal * image + own_image * normal;
            }
        }
    }
    squares
}

/// One shifted QL step, in the form of Pal, Walker and Kahan, which works on squares throughout.
fn sweep(values: &mut [f64], squares: &mut [f64]) {
    let half_gap = (values[1] - values[0]) / 2.0;
    let shift = values[0] - squares[0] / (half_gap + (half_gap * half_gap + squares[0]).sqrt().copysign(half_gap));
    let mut shifted = values[squares.len()] - shift;
    let (mut cosine, mut sine, mut carried) = (1.0, 0.0, shifted * shifted);
    for index in (0..squares.len()).rev() {
        let (square, sum) = (squares[index], carried + squares[index]);
        if let Some(next) = squares.get_mut(index + 1) {
            *next = sine * sum;
        }
        let (old_cosine, old_shifted) = (cosine, shifted);
        // Dividing by the cosine later would have to wait for this division.
        let secant = sum / carried;
        (cosine, sine) = (carried / sum, square / sum);
        shifted = cosine * (values[index] - shift) - sine * old_shifted;
        values[index + 1] = old_shifted + (values[index] - shifted);
        carried = if secant.is_finite() { shifted * shifted * secant } else { old_cosine * square };
    }
    (squares[0], values[0]) = (sine * carried, shift + shifted);
}
