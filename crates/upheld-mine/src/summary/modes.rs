//! Tracks the value of the user's mode signal.

use upheld_monitor::Samples;
use upheld_signal::{Instant, Kind, Timebase};

use super::scalar::build_literal;
use crate::Expression;

pub const MAX_MODES: usize = 32;

pub struct ModeTracker {
    kind: Kind,
    timebase: Timebase,
    /// The literal of each mode index.
    literals: Vec<Expression>,
    /// The mode index that held when the batch began, and then each change.
    pub changes: Vec<(Instant, usize)>,
    has_overflowed: bool,
}

impl ModeTracker {
    pub fn new(kind: Kind, timebase: Timebase) -> Self {
        Self { kind, timebase, literals: Vec::new(), changes: Vec::new(), has_overflowed: false }
    }

    pub fn push(&mut self, Samples { times, values }: Samples<'_>) {
        self.changes = self.changes.pop().into_iter().collect();
        for (row, &time) in times.iter().enumerate() {
            let literal = build_literal(values, row, self.kind, self.timebase);
            let index =
                self.literals.iter().position(|known| Some(known) == literal.as_ref()).unwrap_or(self.literals.len());
            self.has_overflowed |= literal.is_none() || index == MAX_MODES;
            if self.has_overflowed {
                return;
            }
            self.literals.extend(literal.filter(|_| index == self.literals.len()));
            if self.changes.last().is_none_or(|(_, held)| *held != index) {
                self.changes.push((time, index));
            }
        }
    }

    /// The literal of each mode index, or `None` if the signal has no values or too many.
    pub fn finish(self) -> Option<Vec<Expression>> {
        (!self.has_overflowed && !self.literals.is_empty()).then_some(self.literals)
    }
}
