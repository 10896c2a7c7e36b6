//! Lists of cells, as text: `0-9 15` in an array, and `0-1,0-79 5,3` (rows, then columns) in a matrix.

use std::ops::Range;

use crate::{Matrix, Output};

/// The listed items. A list that is malformed, or reaches outside the array, gives none.
pub fn select(matrix: Matrix<'_>, list: &str, out: &mut Output) {
    let Some((height, width)) = matrix.shape() else { return };
    for block in list.split_ascii_whitespace() {
        let ranges = match block.split_once(',') {
            Some((rows, columns)) => parse_range(rows, height).zip(parse_range(columns, width)),
            None => Some(0..1).zip(parse_range(block, matrix.real.len())),
        };
        let Some((rows, columns)) = ranges else { return out.clear() };
        rows.for_each(|row| out.gather(matrix, row * width + columns.start..row * width + columns.end));
    }
}

fn parse_range(text: &str, length: usize) -> Option<Range<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last) = (first.parse().ok()?, last.parse::<usize>().ok()?);
    (first <= last && last < length).then(|| first..last + 1)
}

/// Writes rising indices as the list that the function `cells` reads. `width` is that of a matrix.
pub fn cell_list(indices: &[usize], width: Option<usize>) -> String {
    let columns = width.unwrap_or(usize::MAX);
    let mut blocks: Vec<([usize; 2], [usize; 2])> = Vec::new();
    for run in indices.chunk_by(|&left, &right| left + 1 == right && right % columns != 0) {
        let (row, span) = (run[0] / columns, [run[0] % columns, run[run.len() - 1] % columns]);
        match blocks.iter_mut().rev().find(|(rows, other)| rows[1] + 1 == row && *other == span) {
            Some((rows, _)) => rows[1] = row,
            None => blocks.push(([row, row], span)),
        }
    }
    let range = |[first, last]: [usize; 2]| if first == last { first.to_string() } else { format!("{first}-{last}") };
    let block = |(rows, span)| if width.is_some() { format!("{},{}", range(rows), range(span)) } else { range(span) };
    blocks.into_iter().map(block).collect::<Vec<_>>().join(" ")
}
