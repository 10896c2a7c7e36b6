//! The median of a queue of numbers.

use std::collections::BTreeSet;

/// A number as an integer that sorts like it, and its place in the queue.
type Entry = (i64, u64);

#[derive(Clone, Default)]
pub struct Median {
    /// The lower half, which has the middle number if there is one.
    lower: BTreeSet<Entry>,
    upper: BTreeSet<Entry>,
    pushed: u64,
    popped: u64,
}

impl Median {
    pub fn push(&mut self, value: f64) {
        let entry = (ordered(value.to_bits().cast_signed()), self.pushed);
        self.pushed += 1;
        if self.lower.last().is_some_and(|&middle| entry > middle) { &mut self.upper } else { &mut self.lower }
            .insert(entry);
        self.balance();
    }

    /// Removes the oldest number, which is `value`.
    pub fn pop(&mut self, value: f64) {
        let entry = (ordered(value.to_bits().cast_signed()), self.popped);
        self.popped += 1;
        if !self.lower.remove(&entry) {
            self.upper.remove(&entry);
        }
        self.balance();
    }

    pub fn get(&self) -> Option<f64> {
        let number = |entry: &Entry| f64::from_bits(ordered(entry.0).cast_unsigned());
        let middle = number(self.lower.last()?);
        Some(
            self.upper
                .first()
                .filter(|_| self.upper.len() == self.lower.len())
                .map_or(middle, |next| middle.midpoint(number(next))),
        )
    }

    fn balance(&mut self) {
        if self.lower.len() > self.upper.len() + 1 {
            self.upper.extend(self.lower.pop_last());
        } else if self.upper.len() > self.lower.len() {
            self.lower.extend(self.upper.pop_first());
        }
    }
}

/// Turns a float's bits into an integer in the same order, and back.
fn ordered(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
