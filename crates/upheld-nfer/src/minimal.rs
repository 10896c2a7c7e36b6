//! nfer's minimality: of a rule's results, only those that contain no other are kept, whatever their data.

use std::cmp::Reverse;

/// A result whose map has not been computed yet, with the places of the intervals that it comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub begin: i64,
    pub end: i64,
    pub left: usize,
    pub right: usize,
}

/// Keeps the candidates that contain no other, in order.
///
/// Of equal spans it keeps the one that nfer would on a stream: from the first right interval, and the last left one.
pub(crate) fn keep_minimal(candidates: &mut Vec<Candidate>) {
    candidates.sort_unstable_by_key(|found| (found.end, Reverse(found.begin), found.right, Reverse(found.left)));
    let mut latest = None;
    candidates.retain(|found| latest.replace(found.begin.max(latest.unwrap_or(i64::MIN))) < Some(found.begin));
}

/// Drops the minimal `candidates` that contain something that the rule gave earlier, and remembers the others.
pub(crate) fn keep_new(candidates: &mut Vec<Candidate>, earlier: &mut Vec<Candidate>) {
    candidates.retain(|found| {
        // Both ends rise through `earlier`, so the first that begins inside also ends first.
        let inside = earlier.partition_point(|known| known.begin < found.begin);
        earlier.get(inside).is_none_or(|known| known.end > found.end)
    });
    earlier.extend(&*candidates);
    keep_minimal(earlier);
}
