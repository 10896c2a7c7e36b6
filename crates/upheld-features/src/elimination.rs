//! Gaussian elimination with row pivoting, which gives the determinant, and the rank wherever it is clear.

use crate::reduce;

/// The factors of a matrix in row echelon form, less the columns that had nothing left to pivot on.
pub struct Elimination {
    /// Multipliers below the pivots, and the echelon form from them on.
    items: Vec<f64>,
    width: usize,
    /// The column of each row's pivot.
    pivots: Vec<usize>,
    swaps: usize,
    /// The norm of all that was taken for zero.
    pub neglected: f64,
}

impl Elimination {
    /// Takes a column for empty when nothing in it is above `negligible`.
    pub fn new(mut items: Vec<f64>, width: usize, negligible: f64) -> Self {
        let height = items.len() / width;
        let (mut pivots, mut swaps, mut squares) = (Vec::with_capacity(height.min(width)), 0, 0.0);
        for column in 0..width {
            let top = pivots.len();
            let size = |row: usize| items[row * width + column].abs();
            let Some(best) = (top..height).max_by_key(|&row| size(row).to_bits()) else { break };
            if size(best) <= negligible {
                squares += (top..height).map(|row| size(row).powi(2)).sum::<f64>();
                continue;
            }
            let (pivot_row, below) = items[top * width..].split_at_mut(width);
            if best != top {
                pivot_row.swap_with_slice(&mut below[(best - top - 1) * width..][..width]);
                swaps += 1;
            }
            let (pivot, pivot_row) = (pivot_row[column], &pivot_row[column + 1..]);
            for row in below.chunks_exact_mut(width).filter(|row| row[column] != 0.0) {
                let multiplier = row[column] / pivot;
                row[column] = multiplier;
                row[column + 1..].iter_mut().zip(pivot_row).for_each(|(item, above)| *item -= multiplier * above);
            }
            pivots.push(column);
        }
        Self { items, width, pivots, swaps, neglected: squares.sqrt() }
    }

    pub fn rank(&self) -> usize {
        self.pivots.len()
    }

    /// The sign of a square matrix's determinant, and the logarithm of its size.
    pub fn determinant(&self) -> (f64, f64) {
        if self.rank() < self.width {
            return (0.0, f64::NEG_INFINITY);
        }
        let pivots = || self.items.iter().step_by(self.width + 1);
        let flips = self.swaps + pivots().filter(|pivot| **pivot < 0.0).count();
        // One logarithm will do, unless the product leaves the range of floats on the way.
        let product =
            pivots().try_fold(1.0, |product, pivot| Some(product * pivot.abs()).filter(|product| product.is_normal()));
        let log = product.map_or_else(|| pivots().map(|pivot| pivot.abs().ln()).sum(), f64::ln);
        (if flips.is_multiple_of(2) { 1.0 } else { -1.0 }, log)
    }

    /// Estimates the least singular value of the pivots' rows and columns, from how much solving for an arbitrary
    /// vector magnifies it. The pivots alone can all be large in a matrix that is nearly singular.
    pub fn least_singular_value(mut self) -> f64 {
        let (rank, width) = (self.rank(), self.width);
        if self.pivots.last().is_some_and(|&last| last >= rank) {
            for row in self.items.chunks_mut(width).take(rank) {
                self.pivots.iter().enumerate().for_each(|(to, &from)| row[to] = row[from]);
            }
        }
        let row = |index: usize| &self.items[index * width..][..rank];
        let mut vector: Vec<f64> =
            (1..=rank).map(|index| (index * index * 7919 % 1009) as f64 / 1009.0 - 0.5).collect();
        for index in 0..rank {
            vector[index] -= reduce::dot(&row(index)[..index], &vector[..index]);
        }
        for index in (0..rank).rev() {
            let known = reduce::dot(&row(index)[index + 1..], &vector[index + 1..]);
            vector[index] = (vector[index] - known) / row(index)[index];
        }
        reduce::dot(&vector, &vector).sqrt().recip()
    }
}
