//! The quantities that a bound may limit, and how each is measured in a run's summary.

use std::sync::Arc;

use upheld_signal::{Time, Timebase};

use crate::dataset::{DenseSeries, RunGrid};
use crate::events::Pairing;
use crate::numbers::build_duration_literal;
use crate::relations::Residual;
use crate::summary::SignalStatistics;
use crate::{Expression, Range};

/// From when a topic's gaps count.
#[derive(Clone, Copy, Debug)]
pub enum GapStart {
    RunStart,
    After(Time),
    FirstMessage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PairOrder {
    Equal,
    Below,
    Above,
}

/// Each is a statistic of the candidate's signal, `x`.
#[derive(Clone, Debug)]
pub enum Statistic {
    Level,
    LevelAfter(Time),
    /// The level over the last tenth of the run.
    FinalLevel,
    /// The level while the user's `mode` has `value`. `is_late` if `x` has no value early in some run.
    LevelInMode {
        mode: Expression,
        value: Expression,
        is_late: bool,
    },
    /// The level at the grid's points at which `mode` has `value`, and had it `dwell` earlier.
    SettledLevelInMode {
        mode: Expression,
        value: Expression,
        dwell: Time,
    },
    /// `abs(x - previous(x))`
    Step,
    /// `x - previous(x)`
    Increment,
    /// How far `x` falls below its running maximum, or if it does not rise, how far it rises above its minimum.
    Reversal {
        rises: bool,
    },
    /// `x` reaches `low` or more, or else `high` or less.
    Reached {
        is_upward: bool,
    },
    /// The same, in every interval of this length.
    Recurrence(Time),
    WindowMean(Time),
    WindowDeviation(Time),
    /// The longest time without a change.
    ConstantDuration,
    Gap(GapStart),
    Rate,
    RunDuration,
    Residual(Arc<Residual>),
    /// `x` is `left - right`.
    PairDifference {
        sides: [Expression; 2],
        order: PairOrder,
    },
    /// The spread of a subswarm from the time `from` on. `list` names its `cells` of a structure of `size` cells.
    Spread {
        number: usize,
        list: String,
        cells: Vec<usize>,
        size: usize,
        width: usize,
        from: Time,
    },
    /// The time from each start to its end.
    Latency {
        pairing: Pairing,
        requires_end: bool,
    },
}

impl Statistic {
    /// Durations vary by factors, and are calibrated on a log scale.
    pub fn is_duration(&self) -> bool {
        matches!(self, Self::ConstantDuration | Self::Gap(_) | Self::RunDuration | Self::Latency { .. })
    }

    /// Whether it is known only at the grid's points, so that its rule is `sampled` there.
    pub fn is_sampled(&self) -> bool {
        matches!(
            self,
            Self::WindowMean(_) | Self::WindowDeviation(_) | Self::SettledLevelInMode { .. } | Self::Residual(_)
        )
    }

    /// Whether it never leaves the range of `x`, so that a limit outside the level's is redundant.
    pub fn is_within_level(&self) -> bool {
        use Statistic::{FinalLevel, LevelAfter, LevelInMode, SettledLevelInMode, WindowMean};
        matches!(self, LevelAfter(_) | FinalLevel | LevelInMode { .. } | SettledLevelInMode { .. } | WindowMean(_))
    }

    pub fn build_name_suffix(&self, timebase: Timebase) -> String {
        let suffix = match self {
            Self::Level | Self::Rate | Self::RunDuration | Self::PairDifference { .. } => "",
            Self::LevelAfter(_) | Self::FinalLevel => "settles",
            Self::LevelInMode { value, .. } | Self::SettledLevelInMode { value, .. } => {
                return format!("in_{}", value.text().replace('-', "minus_"));
            }
            Self::Step | Self::Increment => "step",
            Self::Reversal { rises } => {
                if *rises {
                    "rises"
                } else {
                    "falls"
                }
            }
            Self::Reached { is_upward } => {
                if *is_upward {
                    "reaches"
                } else {
                    "drops"
                }
            }
            Self::Recurrence(_) => "recurs",
            Self::WindowMean(window) => return format!("mean_{}", build_duration_literal(timebase, *window)),
            Self::WindowDeviation(window) => return format!("std_{}", build_duration_literal(timebase, *window)),
            Self::ConstantDuration => "changes",
            Self::Gap(_) => "alive",
            Self::Residual(residual) => &residual.name_suffix,
            Self::Spread { number, .. } => return format!("subswarm_{number}"),
            Self::Latency { .. } => "in_time",
        };
        suffix.to_owned()
    }

    /// Its extremes in one run. `None` if the run lacks the data, or if it depends on more than this signal.
    pub fn measure(&self, run: &SignalStatistics, grid: Option<&RunGrid<'_>>) -> Option<Range> {
        let up_to = |high: f64| Range::new(0.0, high);
        match self {
            Self::Level | Self::Rate => run.range,
            Self::PairDifference { order: PairOrder::Equal, .. } => run.range.map(|range| up_to(range.magnitude())),
            Self::PairDifference { .. } => run.range,
            Self::LevelAfter(time) => run.get_range_after(*time),
            Self::FinalLevel => run.get_values(|dynamics| dynamics.final_range),
            Self::LevelInMode { value, .. } => run.mode_ranges.get(value).copied(),
            Self::Step => run.get_differences(|dynamics| dynamics.steps).map(|steps| up_to(steps.magnitude())),
            Self::Increment => run.get_differences(|dynamics| dynamics.steps),
            Self::Reversal { rises } => {
                let reversals = run.get_differences(|dynamics| Some(dynamics.reversals))?;
                Some(up_to(if *rises { -reversals.low } else { reversals.high }))
            }
            Self::Reached { .. } => run.get_values(|dynamics| dynamics.reached),
            Self::Recurrence(period) => run.get_recurrence(*period),
            Self::WindowMean(_) | Self::WindowDeviation(_) => {
                let grid = grid?;
                self.measure_member_windows(&grid.resample_members(run), grid)
            }
            Self::ConstantDuration => Some(Range::point(run.dynamics.as_ref()?.longest_constant? as f64)),
            Self::Gap(start) => {
                let counts_wait = match *start {
                    GapStart::RunStart => true,
                    GapStart::After(time) => run.first_time > time,
                    GapStart::FirstMessage => false,
                };
                Some(Range::point(run.range?.high.max(if counts_wait { run.first_time as f64 } else { 0.0 })))
            }
            Self::SettledLevelInMode { .. }
            | Self::RunDuration
            | Self::Residual(_)
            | Self::Spread { .. }
            | Self::Latency { .. } => None,
        }
    }

    /// The extremes of a window statistic over all `members`, or `None` if one of them lacks the data.
    pub fn measure_member_windows(&self, members: &[DenseSeries], grid: &RunGrid<'_>) -> Option<Range> {
        members.iter().map(|series| self.measure_window(series, grid)).reduce(|a, b| Some(a?.union(b?)))?
    }

    /// The extremes of a window statistic, widened by their rounding error.
    fn measure_window(&self, series: &DenseSeries, grid: &RunGrid<'_>) -> Option<Range> {
        let (Self::WindowMean(window) | Self::WindowDeviation(window)) = *self else { return None };
        let window = (window / grid.step) as usize;
        let points = grid.list_points(window);
        let range = match self {
            Self::WindowMean(_) => {
                Range::of_finite(points.map(|point| series.compute_mean(point, window))).expand(series.error)
            }
            // The square root magnifies the error of a variance near zero.
            _ => Range::of_finite(points.map(|point| series.compute_deviation(point, window)))
                .expand(100.0 * series.error)
                .intersection(Range::NONNEGATIVE),
        };
        range.if_finite().filter(|_| !series.is_missing())
    }
}
