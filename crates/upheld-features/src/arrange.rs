//! Functions that give an array. For a wrong shape they leave it empty, and the table of functions marks that.

use crate::{Matrix, Output, reduce};

pub fn finite(matrix: Matrix<'_>, out: &mut Output) {
    if !matrix.imaginary.is_empty() {
        let is_finite = |&index: &usize| matrix.real[index].is_finite() && matrix.imaginary[index].is_finite();
        return out.gather(matrix, (0..matrix.real.len()).filter(is_finite));
    }
    out.real.extend_from_slice(matrix.real);
    if !matrix.is_finite() {
        // No branch, since a scan's missing beams are hard to predict.
        let mut kept = 0;
        for &item in matrix.real {
            out.real[kept] = item;
            kept += usize::from(item.is_finite());
        }
        out.real.truncate(kept);
    }
}

pub fn reshape(matrix: Matrix<'_>, shape: Option<(usize, usize)>, out: &mut Output) {
    if let Some((rows, columns)) = shape
        && rows.checked_mul(columns) == Some(matrix.real.len())
    {
        out.real.extend_from_slice(matrix.real);
        out.imaginary.extend_from_slice(matrix.imaginary);
        out.width = Some(columns);
    }
}

pub fn transpose(matrix: Matrix<'_>, out: &mut Output) {
    let Some((rows, columns)) = matrix.shape() else { return };
    out.gather(matrix, (0..columns).flat_map(|column| (0..rows).map(move |row| row * columns + column)));
    out.width = Some(rows);
}

pub fn diagonal(matrix: Matrix<'_>, out: &mut Output) {
    let Some((rows, columns)) = matrix.shape() else { return };
    out.gather(matrix, (0..rows.min(columns)).map(|row| row * columns + row));
}

pub fn off_diagonal(matrix: Matrix<'_>, out: &mut Output) {
    let Some((rows, columns)) = matrix.shape() else { return };
    let beside = |row| (0..columns).filter(move |&column| column != row).map(move |column| row * columns + column);
    out.gather(matrix, (0..rows).flat_map(beside));
}

/// Reduces each run of `block` items, or each `block` × `block` square, to one. Blocks at the edge may be smaller.
pub fn pool(matrix: Matrix<'_>, block: Option<usize>, reducer: Option<&str>, out: &mut Output) {
    let reducer: fn(&[f64]) -> Option<f64> = match reducer {
        None | Some("mean") => |items| Some(reduce::mean(items)),
        Some("max") => reduce::max,
        Some("min") => reduce::min,
        Some(_) => return,
    };
    let (Some((_, columns)), Some(block)) = (matrix.shape(), block) else { return };
    let mut items = Vec::new();
    for band in matrix.reals().chunks(columns.saturating_mul(block)) {
        for first in (0..columns).step_by(block) {
            items.clear();
            band.chunks(columns).for_each(|row| items.extend(row[first..].iter().take(block)));
            out.real.push(reducer(&items).unwrap_or(f64::NAN));
        }
    }
    out.width = matrix.width.map(|_| columns.div_ceil(block));
}
