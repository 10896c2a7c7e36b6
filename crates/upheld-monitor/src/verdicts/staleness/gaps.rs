//! The longest gaps of a sequence, in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use upheld_signal::Time;

/// How many gaps of one stream or trigger are retained.
pub const MAX_GAPS: usize = 1_000;

/// A min-heap by length, so that the shortest gap is evicted first.
#[derive(Clone, Default)]
pub struct LongestGaps {
    /// Each gap's length and start.
    heap: BinaryHeap<Reverse<(Time, Time)>>,
    /// The length of the longest evicted gap.
    pub longest_evicted: Time,
}

impl LongestGaps {
    pub fn insert(&mut self, start: Time, end: Time) {
        let gap = (end.saturating_sub(start), start);
        if self.heap.len() < MAX_GAPS {
            return self.heap.push(Reverse(gap));
        }
        let Some(mut shortest) = self.heap.peek_mut() else { return };
        let evicted = if gap.0 > shortest.0.0 { std::mem::replace(&mut shortest.0, gap) } else { gap };
        self.longest_evicted = self.longest_evicted.max(evicted.0);
    }

    /// Each retained gap's start and end, in order of time.
    pub fn to_sorted(&self) -> Vec<(Time, Time)> {
        let mut gaps: Vec<_> =
            self.heap.iter().map(|&Reverse((length, start))| (start, start.saturating_add(length))).collect();
        gaps.sort_unstable();
        gaps
    }
}

/// A superset of the time in which a trigger fired: its hull, without the longest gaps.
#[derive(Clone, Default)]
pub struct FiringTimes {
    hull: Option<(Time, Time)>,
    gaps: LongestGaps,
}

impl FiringTimes {
    /// Adds the timestamps from `start` up to `end`. Calls come in order of time.
    #[inline]
    pub fn push(&mut self, start: Time, end: Time) {
        let (_, last_end) = self.hull.get_or_insert((start, end));
        if *last_end < start {
            self.gaps.insert(*last_end, start);
        }
        *last_end = end.max(*last_end);
    }

    /// Half-open ranges, in order.
    pub fn to_ranges(&self) -> Vec<(Time, Time)> {
        let Some((first, last)) = self.hull else { return Vec::new() };
        let gaps = self.gaps.to_sorted();
        let starts = [first].into_iter().chain(gaps.iter().map(|gap| gap.1));
        starts.zip(gaps.iter().map(|gap| gap.0).chain([last])).collect()
    }
}
