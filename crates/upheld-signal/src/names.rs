//! Comparing and ordering names as people do, and guessing which one they meant.

use std::borrow::Cow;
use std::cmp::Ordering;

pub use strsim::osa_distance as count_edits;
use unicode_normalization::UnicodeNormalization;

/// In Unicode's NFC, as all names and texts are held, since macOS saves `é` as two characters and keyboards type one.
#[inline]
pub fn composed<'a>(text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let text = text.into();
    if text.is_ascii() { text } else { text.nfc().collect() }
}

/// Up to three of `names` that look like `wanted`, the nearest first.
pub fn nearest_names<T: AsRef<str>>(wanted: &str, names: impl IntoIterator<Item = T>) -> Vec<T> {
    let wanted = wanted.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let part = wanted.len() > 2 && (name.ends_with(&wanted) || name.starts_with(&wanted));
        let edits = count_edits(&wanted, &name);
        let share = 1.0 - edits as f64 / wanted.len().max(name.len()) as f64;
        if part || (edits == 1 && wanted.len() > 1) { share.max(0.7) } else { share }
    };
    let mut near: Vec<_> = names.into_iter().map(|name| (likeness(name.as_ref()), name)).collect();
    near.retain(|(score, _)| *score >= 0.6);
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().take(3).map(|(_, name)| name).collect()
}

/// Orders `robot2` before `robot10`.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    fn pieces(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run))
    }
    pieces(a).cmp(pieces(b))
}
