//! Detecting that time starts again, so that two passes over one time range are not sorted into each other.
//!
//! A *backlog* is a sequence of a topic's messages that are all stamped before an earlier message. It is a second pass
//! if its stamps advance, unless it is a delayed block that fits into a gap. A shuffled file has no such backlog.

use upheld_signal::{SECOND, Time, Timebase};

use crate::Tally;

/// A smaller step back is jitter, unless a table returns exactly to its first stamp.
const MIN_STEP_BACK: Time = SECOND / 10;
/// A shuffled backlog of n messages advances about ln(n) times, so this many is no chance.
const CERTAIN_LENGTH: u64 = 50;

/// How much disorder is normal for a topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum TopicKind {
    /// Any order is sorted, as for the rows of an event log taken together.
    #[default]
    Unordered,
    Rows,
    Events,
    Messages,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reset {
    /// The number of the topic's messages before it.
    index: u64,
    from: Time,
    to: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Backlog {
    reset: Reset,
    /// The least stamp before the backlog, and the two ends of the longest gap there.
    earliest: Time,
    gap: (Time, Time),
    /// Its greatest stamp, and how many of its messages were the greatest so far.
    last: Time,
    length: u64,
    next_index: u64,
}

impl Backlog {
    fn is_second_pass(&self, kind: TopicKind) -> bool {
        let Self { reset: Reset { from, to, .. }, earliest, gap, last, length, .. } = *self;
        let (extent, gap_length) = (last.abs_diff(to), gap.1.abs_diff(gap.0));
        // Only the longest gap is known, so a block that is about as long may fit into another.
        let fits_gap = (gap.0 <= to && last < gap.1) || (extent < gap_length && gap_length / 4 <= extent);
        let (returns_to_start, is_disjoint) = (to == earliest && kind != TopicKind::Messages, last < earliest);
        let min_length = match kind {
            TopicKind::Unordered => return false,
            // Rotated logs are often concatenated with the newest first.
            TopicKind::Events if is_disjoint => return false,
            _ if returns_to_start => 2,
            TopicKind::Rows if !is_disjoint => 3,
            _ => 5,
        };
        let is_jitter = from.saturating_sub(to) <= MIN_STEP_BACK && !returns_to_start;
        from > earliest && length >= min_length && !is_jitter && !(fits_gap && to > earliest)
    }

    /// Whether `stamp` steps back too far to belong to this backlog.
    fn excludes(&self, stamp: Time) -> bool {
        let Reset { from, to, .. } = self.reset;
        to.saturating_sub(stamp) / 4 > from.saturating_sub(to)
            || (stamp < self.gap.0 && self.gap.0 < to && to < self.gap.1)
    }
}

/// Sees only the stamps that are behind the greatest so far, so an ordered file costs nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ResetDetector {
    pub kind: TopicKind,
    backlog: Option<Backlog>,
    /// The first second pass, and the first that has `CERTAIN_LENGTH`.
    suspected: Option<Reset>,
    certain: Option<Reset>,
}

impl ResetDetector {
    /// `tally` does not count `stamp` yet.
    pub fn observe(&mut self, stamp: Time, tally: &Tally) {
        let index = tally.messages;
        match &mut self.backlog {
            Some(backlog) if backlog.next_index == index && !backlog.excludes(stamp) => {
                backlog.length += u64::from(stamp > backlog.last);
                (backlog.last, backlog.next_index) = (backlog.last.max(stamp), index + 1);
            }
            _ => {
                self.close_backlog();
                self.backlog = Some(Backlog {
                    reset: Reset { index, from: tally.last, to: stamp },
                    earliest: tally.first,
                    gap: (tally.longest_gap_end.saturating_sub(tally.longest_gap), tally.longest_gap_end),
                    last: stamp,
                    length: 1,
                    next_index: index + 1,
                });
            }
        }
    }

    fn close_backlog(&mut self) {
        if let Some(backlog) = self.backlog.take().filter(|backlog| backlog.is_second_pass(self.kind)) {
            self.suspected.get_or_insert(backlog.reset);
            self.certain = self.certain.or((backlog.length >= CERTAIN_LENGTH).then_some(backlog.reset));
        }
    }

    /// A short second pass counts only if the topic is otherwise in order, since shuffling makes some by chance.
    pub fn find_reset(mut self, tally: &Tally) -> Option<Reset> {
        self.close_backlog();
        if tally.step_backs * 3 < tally.messages { self.suspected } else { self.certain }
    }
}

/// Ends a reading where an earlier one found a reset.
#[derive(Clone, Debug)]
pub(crate) struct ResetLimit {
    pub topic: String,
    reset: Reset,
    message_count: u64,
    previous_stamp: Time,
}

impl ResetLimit {
    pub fn new(topic: String, reset: Reset) -> Self {
        Self { topic, reset, message_count: 0, previous_stamp: Time::MIN }
    }

    /// Takes every message in file order. Another topic may step back just before `topic` does.
    pub fn is_reached(&mut self, is_own_topic: bool, stamp: Time) -> bool {
        let Reset { index, from, to } = self.reset;
        let step_back = std::mem::replace(&mut self.previous_stamp, stamp).saturating_sub(stamp);
        let is_reached = self.message_count == index && (is_own_topic || step_back > from.saturating_sub(to) / 2);
        self.message_count += u64::from(is_own_topic);
        is_reached
    }

    /// `location` is a line or a row of a table, or else the reset is in a recording of messages.
    pub fn describe(&self, location: Option<String>) -> String {
        let [from, to] = [self.reset.from, self.reset.to].map(|stamp| Timebase::Nanoseconds.exact(stamp));
        match location {
            Some(location) => format!(
                "time starts again at {location}, from {from} s back to {to} s, and the later rows are not read: \
                 give --run-column NAME if a column identifies each run, or sort rows that are only out of order"
            ),
            None => format!(
                "time starts again at message {} of {}, from {from} s back to {to} s, and the later messages are not \
                 read: split the recording there",
                self.reset.index + 1,
                self.topic
            ),
        }
    }
}
