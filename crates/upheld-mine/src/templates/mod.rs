//! Typed rule templates. A family proposes them, calibration gives them limits, and they become syntax trees.

mod bound;
mod exact;
mod statistic;

use upheld_signal::{Severity, Timebase};

use crate::names::join_names;
use crate::plan::{Role, Signal};
pub use bound::{Bound, CalibrationGroup, Observation, Sides};
pub use exact::{ExactPattern, PatternKind};
pub use statistic::{GapStart, PairOrder, Statistic};

/// A rule that holds in every training run, before its limits are known.
pub struct Candidate<'a> {
    pub signal: &'a Signal,
    pub template: Template,
    pub severity: Severity,
    /// How many samples of the signal the training runs have.
    pub sample_count: u64,
    /// The comment of an exact pattern, or what a bound's comment adds to the observed range.
    pub comment: String,
}

pub enum Template {
    Exact(ExactPattern),
    Bound(Box<Bound>),
}

/// A topic's rules of one such kind may be written as one conjunction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MergeKind {
    Constants,
    Finite,
    Ranges,
    Counters,
}

impl MergeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Constants => "constants",
            Self::Finite => "finite",
            Self::Ranges => "ranges",
            Self::Counters => "counters",
        }
    }
}

impl Candidate<'_> {
    pub fn as_bound(&self) -> Option<&Bound> {
        if let Template::Bound(bound) = &self.template { Some(bound) } else { None }
    }

    pub fn build_name(&self, timebase: Timebase) -> String {
        match &self.template {
            Template::Exact(pattern) => pattern.build_name(self.signal),
            Template::Bound(bound) => join_names(&self.signal.name, &bound.statistic.build_name_suffix(timebase)),
        }
    }

    /// Constants are always merged. A spec that is `at_limit` merges more.
    pub fn get_merge_kind(&self, at_limit: bool) -> Option<MergeKind> {
        use ExactPattern::{Codes, Constant, Finite, Increment, Monotonic, Predicate, Steady};
        match &self.template {
            Template::Exact(Constant(_) | Steady) if self.signal.feature().is_none() => Some(MergeKind::Constants),
            Template::Exact(Finite) => Some(MergeKind::Finite),
            _ if !at_limit => None,
            Template::Exact(Constant(_) | Steady | Predicate | Codes(_)) => Some(MergeKind::Constants),
            Template::Exact(Monotonic(_) | Increment(_)) => Some(MergeKind::Counters),
            Template::Bound(bound) if matches!(bound.statistic, Statistic::Level) => Some(MergeKind::Ranges),
            _ => None,
        }
    }

    /// Where there are too many rules, those with the lowest numbers are kept.
    pub fn get_priority(&self) -> u8 {
        match &self.template {
            Template::Exact(ExactPattern::KnownTopics(_)) => 0,
            Template::Exact(_) if self.signal.role == Role::Counter => 6,
            Template::Exact(ExactPattern::Finite | ExactPattern::SometimesFinite) => 6,
            Template::Exact(_) if self.get_merge_kind(true) == Some(MergeKind::Constants) => 1,
            Template::Exact(_) => 4,
            Template::Bound(bound) => match bound.statistic {
                Statistic::RunDuration | Statistic::Residual(_) | Statistic::LevelInMode { .. } => 0,
                Statistic::Level | Statistic::Latency { .. } => 1,
                Statistic::Gap(_) | Statistic::Spread { .. } => 2,
                Statistic::ConstantDuration | Statistic::WindowMean(_) | Statistic::WindowDeviation(_) => 3,
                Statistic::Rate => 5,
                _ => 4,
            },
        }
    }
}
