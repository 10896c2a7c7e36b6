//! Counting instants: the steps of a rule, and the messages that share a stamp.

use upheld_signal::{Instant, Time};
use upheld_spec::Program;
use upheld_spec::program::{ConditionId, Steps, Window};

use crate::engine::Clock;
use crate::truncation::Truncation;

/// Where each step lies in time. Step number k is the instant `Instant::at(k)` of its own domain.
#[derive(Clone)]
pub struct StepTable {
    pub steps: Steps,
    /// The number and time of each step that is a message.
    entries: Vec<(Time, Instant)>,
    count: Time,
    /// The first instant at which a truncated run may be missing a step.
    pub end: Instant,
}

impl StepTable {
    pub fn new(steps: Steps) -> Self {
        Self { steps, entries: Vec::new(), count: 0, end: Instant::MAX }
    }

    pub fn is_periodic(&self) -> bool {
        matches!(self.steps, Steps::Every(_))
    }

    /// Takes one batch's messages, and gives the first step that is yet to come.
    pub fn extend(&mut self, messages: &[Instant], time: &Clock) -> Instant {
        if time.lost {
            // Nobody knows how many steps were lost, so no window may reach across them.
            self.entries.push((self.count, time.from));
            self.count += 2 * Window::MAX_STEPS;
        }
        for &at in messages.iter().filter(|&&at| time.batch().contains(at)) {
            self.entries.push((self.count, at));
            self.count += 1;
        }
        self.step_from(time.until, time)
    }

    /// The first step that is not before `instant`. A periodic step sees the last message of its stamp.
    pub fn step_from(&self, instant: Instant, time: &Clock) -> Instant {
        Instant::at(match self.steps {
            Steps::Every(period) => {
                let elapsed = instant.min(time.until).stamp().saturating_sub(time.origin.stamp()).max(0);
                elapsed.unsigned_abs().div_ceil(period.unsigned_abs()) as Time
            }
            Steps::On(_) => {
                let found = self.entries.get(self.entries.partition_point(|&(_, at)| at < instant));
                found.map_or(self.count, |&(number, _)| number)
            }
        })
    }

    /// The time of a step, or the end of the batch for one that is yet to come.
    pub fn time_of(&self, step: Instant, time: &Clock) -> Instant {
        match self.steps {
            Steps::Every(period) => time.origin.shifted(step.stamp().saturating_mul(period)).min(time.until),
            Steps::On(_) => {
                let found = self.entries.get(self.entries.partition_point(|&(number, _)| number < step.stamp()));
                found.map_or(time.until, |&(_, at)| at)
            }
        }
    }

    pub fn forget(&mut self, before: Instant) {
        let count = self.entries.partition_point(|&(_, at)| at < before).saturating_sub(1);
        if count * 2 >= self.entries.len() {
            self.entries.drain(..count);
        }
    }
}

/// The instants that are not the first of their timestamp.
#[derive(Clone, Default)]
pub struct Repeats {
    /// Sorted, for each stream.
    by_stream: Vec<Vec<Instant>>,
    /// The streams of each of the program's timelines, and then all streams.
    timelines: Vec<Timeline>,
}

#[derive(Clone)]
struct Timeline {
    streams: Vec<usize>,
    /// In a truncated run, the instants from here on are not known.
    end: Instant,
}

/// An index into the timelines of [`Repeats`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimelineId(usize);

impl TimelineId {
    pub fn of(program: &Program, condition: ConditionId) -> Self {
        Self(program[condition].timeline.unwrap_or(program.timelines.len()))
    }
}

impl Repeats {
    pub fn new(program: &Program) -> Self {
        let stream_count = program.query.streams.len();
        let timelines = program.timelines.iter().map(|streams| streams.iter().copied().collect());
        let timelines = timelines.chain([(0..stream_count).collect()]);
        Self {
            by_stream: vec![Vec::new(); stream_count],
            timelines: timelines.map(|streams| Timeline { streams, end: Instant::MAX }).collect(),
        }
    }

    /// Takes one stream's instants in the current batch.
    pub fn note(&mut self, stream: usize, instants: &[Instant]) {
        self.by_stream[stream].extend(instants.iter().filter(|instant| instant.place() > 0));
    }

    #[inline]
    pub fn successor(&self, instant: Instant, timeline: TimelineId) -> Instant {
        let is_repeated = |&stream: &usize| self.by_stream[stream].binary_search(&instant.after()).is_ok();
        let Timeline { streams, end } = &self.timelines[timeline.0];
        if streams.iter().any(is_repeated) { instant.after() } else { instant.shifted(1) }.min(*end)
    }

    pub fn apply_truncation(&mut self, truncation: &Truncation) {
        for timeline in &mut self.timelines {
            // A timestamp has its first instant whether or not a message has it.
            let end = truncation.find_streams_end(timeline.streams.iter().copied());
            timeline.end = end.max(truncation.start.after());
        }
    }

    pub fn forget(&mut self, before: Instant) {
        for instants in &mut self.by_stream {
            instants.drain(..instants.partition_point(|&instant| instant < before));
        }
    }
}
