//! Judging a stream while it runs: each verdict as soon as it is decided, and at the end what `check` would say.
//!
//! ```text
//! source ──► queue ──► monitor ──► doubts ──► decisions
//!            sorts     one stamp   late messages
//! ```
//!
//! A program that has its samples at hand uses a [`SampleWatch`]. A [`Watch`] takes messages in any order, and a
//! [`Session`] feeds one from a pipe, a growing file or ROS 2.

mod cost;
mod doubts;
mod judge;
mod lane;
mod outline;
mod queue;
mod reach;
#[cfg(feature = "ros2")]
mod ros2;
mod samples;
mod session;

use std::collections::BTreeMap;
use std::time::Duration;

use upheld_recording::Arrived;
use upheld_signal::{RuleResult, Time, Timebase, Verdict};
use upheld_spec::Program;

pub use cost::{Cost, costs};
pub use outline::rule_conditions;
pub(crate) use reach::{Input, Reach, find_values, inputs};
#[cfg(feature = "ros2")]
pub use ros2::RosSession;
pub use samples::SampleWatch;
pub use session::{Session, Summary, TableSession};

use crate::Result;
use crate::seen::Seen;
use crate::timeouts::refuse_endless_loops;
use lane::Lane;

/// A rule's verdict on every instant from `from` through `through`. Times are on the run's clock.
///
/// The verdict of `always p` at an instant is that of `p`. A rule with no outermost `always` has one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    /// Its place in the spec.
    pub rule: usize,
    /// `Inconclusive` takes back what a late message changes. Under [`Pace::Every`] it also means "maybe".
    pub verdict: Verdict,
    pub from: Time,
    pub through: Time,
    /// How far the run had been judged when this was known.
    pub decided_at: Time,
    /// The rule has been violated, here or at an instant that was decided earlier.
    pub has_failed: bool,
}

/// When decisions are handed out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// After each stamp, so that `decided_at` is the first stamp whose data decides the verdict.
    #[default]
    Stamps,
    /// After all the messages that came together. It is far cheaper when they come faster than they are judged.
    Blocks,
    /// Once in each period, for that instant alone, whether it is decided or not.
    Every(Time),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub pace: Pace,
    /// How far a message may lie behind the newest that came before it.
    pub lateness: Time,
    /// The same for single topics. Only the rules that read them wait longer.
    pub topic_lateness: Vec<(String, Time)>,
    /// Once a source has been quiet for this long, its clock is taken to run on. `None` suits a replay.
    pub silence: Option<Duration>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { pace: Pace::Stamps, lateness: 0, topic_lateness: Vec::new(), silence: Some(Duration::from_millis(500)) }
    }
}

impl Settings {
    fn lateness_of(&self, topic: &str) -> Time {
        self.topic_lateness.iter().rfind(|(name, _)| name == topic).map_or(self.lateness, |(_, lateness)| *lateness)
    }
}

/// Judges messages that come in any order. Where none is later than allowed, it finds what `check` finds.
pub struct Watch {
    program: Program,
    lanes: Vec<Lane>,
    seen: Seen,
    silence: Option<Duration>,
    oldest: Time,
    newest: Option<Time>,
    /// Some stamp has come twice, so the newest may well come again.
    repeats_stamps: bool,
}

impl Watch {
    /// In a stream that has never repeated a stamp, how long the newest waits for a second message.
    const REPEAT_PATIENCE: Duration = Duration::from_millis(50);

    pub fn new(program: &Program, settings: &Settings) -> Self {
        let mut by_lateness = BTreeMap::<Time, Vec<usize>>::new();
        for (index, rule) in program.rules.iter().enumerate() {
            let topics = inputs(program, rule).into_iter().map(|input| &program.query.streams[input.stream].topic);
            let lateness = topics.map(|topic| settings.lateness_of(topic)).max().unwrap_or(settings.lateness);
            by_lateness.entry(lateness).or_default().push(index);
        }
        let lanes = by_lateness.into_iter().map(|(lateness, rules)| Lane::new(program, rules, lateness, settings.pace));
        Self {
            program: program.clone(),
            lanes: lanes.collect(),
            seen: Seen::new(program),
            silence: settings.silence,
            oldest: Time::MAX,
            newest: None,
            repeats_stamps: false,
        }
    }

    /// The latest stamp that has come.
    pub fn newest(&self) -> Option<Time> {
        self.newest
    }

    /// How much of the run has been judged.
    pub fn duration(&self) -> Time {
        self.lanes.iter().map(Lane::duration).max().unwrap_or(0)
    }

    /// The stamps of each stream must be some of `arrived.stamps`, in the same order.
    pub fn push(&mut self, arrived: &Arrived, hear: &mut impl FnMut(Decision)) -> Result<()> {
        let stamps = &arrived.stamps;
        let Some((&earliest, &latest)) = stamps.iter().min().zip(stamps.iter().max()) else { return Ok(()) };
        self.oldest = self.oldest.min(earliest);
        refuse_endless_loops(&self.program, latest.saturating_sub(self.oldest))?;
        self.seen.observe(&arrived.streams, Time::MIN);
        self.repeats_stamps |= self.newest == Some(stamps[0]) || stamps.array_windows().any(|[a, b]| a == b);
        let before = self.newest.unwrap_or(Time::MIN);
        let newest = *self.newest.insert(before.max(latest));
        for lane in &mut self.lanes {
            lane.admit(arrived, before, hear);
            // Another message may share the newest stamp, but no row shares its number.
            let until =
                if self.program.timebase == Timebase::Rows { newest + 1 } else { newest.saturating_sub(lane.lateness) };
            lane.release(until, hear);
        }
        Ok(())
    }

    /// Says that a message of `stream` never came, which would have had a stamp from `from` on.
    pub fn miss(&mut self, stream: usize, from: Time, hear: &mut impl FnMut(Decision)) {
        let through = self.newest.unwrap_or(from).max(from);
        self.lanes.iter_mut().for_each(|lane| lane.miss(stream, from, through, hear));
    }

    /// Says that the run's clock has reached `now`, so that deadlines expire.
    pub fn advance(&mut self, now: Time, hear: &mut impl FnMut(Decision)) {
        let Some(newest) = self.newest else { return };
        self.lanes.iter_mut().for_each(|lane| lane.pass(lane.horizon(now, newest), hear));
    }

    /// Says that nothing has come for this long, from a source whose clock only shows in its stamps.
    ///
    /// If the next message shows that the source had only stalled, what this decides is taken back and judged again.
    pub fn wait(&mut self, quiet: Duration, hear: &mut impl FnMut(Decision)) {
        let (Some(newest), Some(silence), Timebase::Nanoseconds) = (self.newest, self.silence, self.program.timebase)
        else {
            return;
        };
        let passed = match quiet.checked_sub(silence) {
            Some(beyond) => beyond.as_nanos().try_into().unwrap_or(Time::MAX),
            None if quiet > Self::REPEAT_PATIENCE && !self.repeats_stamps => 1,
            None => return,
        };
        self.lanes.iter_mut().for_each(|lane| lane.guess(lane.horizon(newest.saturating_add(passed), newest), hear));
    }

    /// How many messages of each stream of the query came too late for some rule, or never.
    pub fn unjudged(&self) -> Vec<u64> {
        let most = |a: Vec<u64>, b: Vec<u64>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
        self.lanes.iter().map(|lane| lane.unjudged.clone()).reduce(most).unwrap_or_default()
    }

    /// Ends the run, and gives each rule's result. `complete` says that the run was not cut off.
    pub fn finish(self, complete: bool, hear: &mut impl FnMut(Decision)) -> Vec<RuleResult> {
        let end = self.newest.map_or(Time::MIN, |newest| newest.saturating_add(1));
        let results = self.lanes.into_iter().flat_map(|lane| lane.finish(end, complete, hear));
        let mut results: Vec<_> = results.collect::<BTreeMap<_, _>>().into_values().collect();
        self.seen.amend(&self.program, &mut results);
        results
    }
}
