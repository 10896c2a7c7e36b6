//! A delay line: a FIFO queue that emits each sample a fixed time after it arrived.

use std::collections::VecDeque;

use upheld_signal::{Instant, Time, Values};

use super::Series;
use crate::engine::Clock;

#[derive(Clone)]
pub struct DelayLine {
    delay: Time,
    /// When each pending sample is emitted.
    due_times: VecDeque<Instant>,
    /// The pending samples are the last `due_times.len()` rows. Earlier rows are dropped in bulk.
    samples: Values,
}

impl DelayLine {
    pub fn new(delay: Time) -> Self {
        Self { delay, due_times: VecDeque::new(), samples: Values::default() }
    }

    pub fn advance(&mut self, input: Series, clock: &Clock, times: &mut Vec<Instant>, output: &mut Values) {
        if clock.lost {
            *self = Self::new(self.delay);
            return;
        }
        self.samples.extend_from(input.values, 0..input.times.len());
        for &time in input.times {
            // A sample from before the run is only the initial value, so it counts from the start.
            let arrival = time.max(clock.origin);
            let due_time = Instant::new(arrival.stamp().saturating_add(self.delay), arrival.place());
            self.due_times.push_back(due_time);
        }
        let mut row = self.samples.len() - self.due_times.len();
        while let Some(due_time) = self.due_times.pop_front_if(|due_time| *due_time < clock.until) {
            if self.due_times.front() != Some(&due_time) {
                times.push(due_time);
                output.push_from(&self.samples, row);
            }
            row += 1;
        }
        if row > self.due_times.len() {
            self.samples.drop_first(row);
        }
    }
}
