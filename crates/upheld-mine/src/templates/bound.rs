//! A statistic that is bounded with a calibrated margin, and the formula for given limits.

use upheld_signal::{Time, Timebase};
use upheld_spec::syntax::{Comparison, Expr, Intervals, Logic, Prefix};

use super::{GapStart, PairOrder, Statistic};
use crate::Range;
use crate::numbers::build_duration_literal;
use crate::plan::{RATE_WINDOW, Signal};
use crate::summary::ValueType;

/// The bounds of one group share a multiplier, so that heavy tails in one group do not widen the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CalibrationGroup {
    /// Levels and window statistics of dynamic signals.
    Dynamic,
    /// Context, uncertainties, and signals that rarely change. Their extremes have heavy tails.
    Sparse,
    /// Steps, and the paper's temporal and structural patterns.
    Temporal,
    /// Two measurements of one quantity.
    Redundancy,
    /// Any other relation, which may hold only in the conditions of the training runs.
    Correlation,
    /// Gaps, rates and frozen sensors.
    Timing,
    Latency,
    RunDuration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sides {
    Lower,
    Upper,
    Both,
}

/// A statistic in one run.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub extremes: Range,
    /// How widely it ranged, which suggests how much its extremes vary between runs.
    pub width: f64,
}

impl From<Range> for Observation {
    fn from(extremes: Range) -> Self {
        Self { extremes, width: extremes.width().abs() }
    }
}

pub struct Bound {
    pub statistic: Statistic,
    pub group: CalibrationGroup,
    pub sides: Sides,
    /// One for each run of the dataset, including those that are left out.
    pub observations: Vec<Option<Observation>>,
    /// The type of its limits.
    pub value_type: ValueType,
    /// The least deviation between runs that calibration assumes.
    pub min_scale: f64,
    /// The limits contain at least this range.
    pub min_limits: Range,
    /// A limit that is not strictly inside this range says nothing, and is left out.
    pub informative_range: Range,
    pub is_nonnegative: bool,
    /// The rule passes NaN and infinities.
    pub allows_non_finite: bool,
}

impl Bound {
    pub fn new(
        statistic: Statistic,
        group: CalibrationGroup,
        sides: Sides,
        observations: Vec<Option<Observation>>,
    ) -> Self {
        Self {
            value_type: if statistic.is_duration() { ValueType::Time } else { ValueType::Real },
            statistic,
            group,
            sides,
            observations,
            min_scale: 0.0,
            min_limits: Range::EMPTY,
            informative_range: Range::UNBOUNDED,
            is_nonnegative: false,
            allows_non_finite: false,
        }
    }

    /// The union of its extremes in `runs`.
    pub fn compute_observed_range(&self, runs: &[usize]) -> Range {
        Range::union_all(runs.iter().filter_map(|&run| self.observations[run]).map(|observation| observation.extremes))
    }

    /// An infinite limit is left out. `None` if nothing remains to be checked.
    ///
    /// A rule on a window starts once the window lies inside the run. In a cut it would see the data before it too.
    /// `step_delay` is how much later a sampled rule's first step may come.
    pub fn build_formula(&self, signal: &Signal, limits: Range, timebase: Timebase, step_delay: Time) -> Option<Expr> {
        let x = || signal.expression.to_tree();
        let duration = |time: Time| build_duration_literal(timebase, time);
        let literal = |limit: f64| match (&self.statistic, self.value_type) {
            (Statistic::Rate, _) => Expr::quantity(limit, "Hz"),
            (_, ValueType::Time) => duration(limit as Time),
            _ => limit.into(),
        };
        let [low, high] = [limits.low, limits.high].map(|limit| limit.is_finite().then(|| literal(limit)));
        let at_least = |value: Expr| Some(value.compare(Comparison::AtLeast, low.clone()?));
        let at_most = |value: Expr| Some(value.compare(Comparison::AtMost, high.clone()?));
        let within = |value: Expr| match low.clone().zip(high.clone()) {
            Some((low, _)) if limits.width() == 0.0 => Some(value.compare(Comparison::Equal, low)),
            Some((low, high)) => Some(value.between(low, high)),
            None => at_least(value.clone()).or_else(|| at_most(value)),
        };
        let level = || {
            let condition = within(x())?;
            Some(if self.allows_non_finite {
                x().apply("is_finite").connect(Logic::Implies, condition)
            } else {
                condition
            })
        };
        let always = |condition: Expr| condition.prefix(Prefix::Always);
        let always_after = |time: Time, condition: Expr| match time {
            0 => always(condition),
            _ => condition.prefix_within(Prefix::Always, duration(time), Expr::name("inf")),
        };
        let always_sampled = |window: Time, condition: Expr| {
            always_after(if timebase == Timebase::Rows { 0 } else { window + step_delay }, condition)
        };
        let aggregate = |function: &str, window: Time| Expr::call(function, [x(), duration(window)]);
        let step = || x().minus(x().apply("previous"));
        Some(match &self.statistic {
            Statistic::Level => always(level()?),
            Statistic::Rate => always_after(RATE_WINDOW, level()?),
            Statistic::LevelAfter(time) => always_after(*time, level()?),
            Statistic::FinalLevel => always(level()?).prefix(Prefix::Eventually),
            // An implication is inconclusive if its trigger fires long before its response is known.
            Statistic::LevelInMode { mode, value, is_late } => {
                let (comparison, logic) =
                    if *is_late { (Comparison::Unequal, Logic::Or) } else { (Comparison::Equal, Logic::Implies) };
                always(mode.to_tree().compare(comparison, value.to_tree()).connect(logic, level()?))
            }
            Statistic::SettledLevelInMode { mode, value, dwell } => {
                let modes = [mode.to_tree(), Expr::call("delay", [mode.to_tree(), duration(*dwell)])];
                let is_settled =
                    Expr::conjunction(modes.map(|mode| mode.compare(Comparison::Equal, value.to_tree())).into());
                always_sampled(*dwell, is_settled.connect(Logic::Implies, level()?))
            }
            Statistic::Step => always(at_most(step().apply("abs"))?),
            Statistic::Increment => always(at_most(step())?),
            Statistic::Reversal { rises: true } => always(at_most(x().apply("highest").minus(x()))?),
            Statistic::Reversal { rises: false } => always(at_most(x().minus(x().apply("lowest")))?),
            Statistic::Reached { .. } => within(x())?.prefix(Prefix::Eventually),
            Statistic::Recurrence(period) => {
                let recur =
                    |condition: Expr| condition.prefix_within(Prefix::Eventually, 0.0.into(), duration(*period));
                let ends: Vec<_> = [at_least(x()), at_most(x())].into_iter().flatten().map(recur).collect();
                always((!ends.is_empty()).then(|| Expr::conjunction(ends))?)
            }
            Statistic::WindowMean(window) => always_sampled(*window, within(aggregate("mean", *window))?),
            Statistic::WindowDeviation(window) => always_sampled(*window, within(aggregate("std", *window))?),
            Statistic::ConstantDuration => {
                let deviation = Expr::call("std", [x(), high?]);
                always_after(limits.high as Time, deviation.compare(Comparison::Greater, 0.0.into()))
            }
            Statistic::Gap(start) => {
                let is_recent = x().apply("age").compare(Comparison::Less, high?);
                match *start {
                    GapStart::RunStart => always(is_recent),
                    GapStart::After(time) => always_after(time, is_recent),
                    GapStart::FirstMessage => {
                        let [has_arrived, will_arrive] =
                            [Prefix::Once, Prefix::Eventually].map(|operator| x().apply("arrives").prefix(operator));
                        always(has_arrived.connect(Logic::Implies, is_recent)).connect(Logic::And, will_arrive)
                    }
                }
            }
            Statistic::RunDuration => {
                let elapsed = || Expr::call("elapsed", []);
                at_least(elapsed())?.prefix(Prefix::Eventually).connect(Logic::And, always(at_most(elapsed())?))
            }
            Statistic::Residual(residual) => {
                always_sampled(residual.get_duration(), at_most(residual.build_expr(timebase).apply("abs"))?)
            }
            Statistic::PairDifference { sides: [left, right], order } => {
                let condition = match order {
                    PairOrder::Equal => at_most(x().apply("abs"))?,
                    PairOrder::Below if limits.high < 0.0 => left.to_tree().compare(Comparison::Less, right.to_tree()),
                    PairOrder::Above if limits.low > 0.0 => {
                        left.to_tree().compare(Comparison::Greater, right.to_tree())
                    }
                    PairOrder::Below | PairOrder::Above => within(x())?,
                };
                always(if self.value_type == ValueType::Array { condition.apply("all") } else { condition })
            }
            Statistic::Spread { list, from, .. } => {
                always_after(*from, at_most(Expr::call("cells", [x(), Expr::text(list)]).apply("spread"))?)
            }
            Statistic::Latency { pairing, requires_end: true } => {
                Intervals::No(pairing.build_set(Some(high?)).apply("unended")).into()
            }
            Statistic::Latency { pairing, requires_end: false } => {
                Intervals::Every(pairing.build_set(None).apply("ended"), Some(at_most(Expr::name("duration"))?)).into()
            }
        })
    }
}
