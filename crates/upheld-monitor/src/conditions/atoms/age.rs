//! Where the last message is younger than a limit.

use upheld_signal::{Batch, Instant, Time, Values};
use upheld_spec::program::ValueId;

use super::pen::Pen;
use crate::engine::Clock;
use crate::values::Signals;

#[derive(Clone)]
pub struct Age {
    pub of: ValueId,
    pub limit: ValueId,
    inclusive: bool,
    nan: bool,
    /// This is `elapsed()`, which counts from the start of a cut, and which lost data cannot reset.
    pub is_elapsed: bool,
    last_seen: Instant,
    /// The latest that the last message can have come, which is later than `last_seen` after lost data.
    pub last_possible: Instant,
}

impl Age {
    pub fn new(of: ValueId, limit: ValueId, inclusive: bool, nan: bool, is_elapsed: bool) -> Self {
        Self { of, limit, inclusive, nan, is_elapsed, last_seen: Instant::MIN, last_possible: Instant::MIN }
    }

    pub fn advance(&mut self, signals: &Signals, batch: &Batch, clock: &Clock, pen: &mut Pen) {
        let limits = signals.series(self.limit, batch);
        let mut limit = (!limits.held.is_empty()).then(|| self.first_too_old(limits.held, 0));
        self.last_seen = self.last_seen.max(if self.is_elapsed { clock.start } else { clock.origin });
        let mut messages = signals.times(self.of).iter().peekable();
        for (row, &change) in limits.times.iter().chain([&clock.until]).enumerate() {
            while let Some(&message) = messages.next_if(|&&message| message < change) {
                self.draw(message, limit, pen);
                self.last_seen = self.last_seen.max(message);
            }
            self.draw(change, limit, pen);
            limit = (row < limits.times.len()).then(|| self.first_too_old(limits.values, row));
        }
    }

    fn first_too_old(&self, limits: &Values, row: usize) -> Time {
        let whole = limits.integer(row).and_then(|limit| Time::try_from(limit).ok());
        let limit = limits.float(row);
        match self.inclusive {
            _ if limit.is_nan() => {
                if self.nan {
                    Time::MAX
                } else {
                    0
                }
            }
            true => whole.unwrap_or(limit.floor() as Time).saturating_add(1),
            false => whole.unwrap_or(limit.ceil() as Time),
        }
    }

    #[inline]
    fn draw(&self, end: Instant, limit: Option<Time>, pen: &mut Pen) {
        let Some(limit) = limit else { return pen.draw(end, None) };
        pen.draw(self.last_seen.shifted(limit).min(end), Some(true));
        pen.draw(self.last_possible.shifted(limit).min(end), None);
        pen.draw(end, Some(false));
    }
}
