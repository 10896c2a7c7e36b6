//! Reductions that depend on the order of the items' values.

use crate::{Output, reduce};

/// Maps a float's bits to an integer that sorts as the float does, and back.
fn flipped(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

fn value_of(key: i64) -> f64 {
    f64::from_bits(flipped(key) as u64)
}

/// The items that are not NaN, as integers, which compare faster.
fn keys(items: &[f64]) -> Vec<i64> {
    // Adding zero turns -0 into 0.
    let key = |item: &f64| flipped((item + 0.0).to_bits() as i64);
    if reduce::count(items) == items.len() {
        items.iter().map(key).collect()
    } else {
        items.iter().filter(|item| !item.is_nan()).map(key).collect()
    }
}

pub fn sorted(items: &[f64], out: &mut Output) {
    let mut keys = keys(items);
    keys.sort_unstable();
    out.real.extend(keys.into_iter().map(value_of));
}

/// Interpolates between the two nearest items, as `numpy.percentile` does.
pub fn percentile(items: &[f64], percent: f64) -> Option<f64> {
    let mut keys = keys(items);
    if keys.is_empty() || !(0.0..=100.0).contains(&percent) {
        return None;
    }
    let place = percent * (keys.len() - 1) as f64 / 100.0;
    let (_, &mut below, rest) = keys.select_nth_unstable(place as usize);
    let (below, share) = (value_of(below), place.fract());
    if share == 0.0 {
        return Some(below);
    }
    let above = value_of(rest.iter().copied().min()?);
    Some(if below == above { below } else { below * (1.0 - share) + above * share })
}

/// The commonest value, or the centre of the fullest bin of the given width. The lowest wins a tie, and a value that
/// stands alone is no mode.
pub fn mode(items: &[f64], width: Option<f64>) -> Option<f64> {
    let Some(width) = width else { return commonest(items) };
    if !(width > 0.0 && width.is_finite()) {
        return None;
    }
    let bin = |item: f64| (item / width).round_ties_even();
    let (first, last) = (bin(reduce::min(items)?), bin(reduce::max(items)?));
    let few_bins = first.abs() < 1e9 && last - first < 16.0 * items.len() as f64;
    let fullest = if few_bins {
        fullest_bin(items, width, first as i32, (last - first) as usize + 1)
    } else {
        commonest(&items.iter().map(|&item| bin(item)).collect::<Vec<_>>())
    };
    Some(fullest? * width)
}

fn fullest_bin(items: &[f64], width: f64, first: i32, bins: usize) -> Option<f64> {
    /// Adding this rounds a small number to a whole one, which is then in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    // Neighbours often share a bin, so they count apart and need not wait for each other.
    let mut counts = vec![[0_u32; 4]; bins];
    for (index, item) in items.iter().enumerate().filter(|(_, item)| !item.is_nan()) {
        counts[((item / width + ROUNDER).to_bits() as i32 - first) as usize][index % 4] += 1;
    }
    let totals = counts.iter().map(|count| count.iter().sum::<u32>());
    let (bin, count) = totals.enumerate().rev().max_by_key(|&(_, count)| count)?;
    (count > 1).then(|| f64::from(first) + bin as f64)
}

fn commonest(items: &[f64]) -> Option<f64> {
    let mut keys = keys(items);
    keys.sort_unstable();
    let longest = keys.chunk_by(i64::eq).rev().max_by_key(|run| run.len())?;
    (longest.len() > 1).then(|| value_of(longest[0]))
}
