//! How far, and from when, a bad run exceeds one bound.

use upheld_signal::Time;

use crate::dataset::{RunGrid, SignalIndex};
use crate::output::RuleBound;
use crate::templates::Statistic;
use crate::{Range, Summary};

pub struct Excess {
    /// Beyond the good runs' range, in widths of that range.
    pub size: f64,
    /// The size so far, at some times.
    pub stages: Vec<(Time, f64)>,
    /// How long after its onset a violation can reach that size, since a window must fill first.
    pub rise_time: Time,
    pub description: String,
}

/// `None` if the run is within the limits, as when a NaN violated the rule, or if its summary lacks the data.
pub fn measure_excess(
    bound: &RuleBound,
    run: &Summary,
    signals: &SignalIndex<'_>,
    grid_step: Option<Time>,
    names_signal: bool,
) -> Option<Excess> {
    let grid = grid_step.and_then(|step| RunGrid::new(run, step));
    let statistics = signals.get(&bound.signal.key());
    let extremes = match &bound.statistic {
        Statistic::RunDuration => Range::point(run.length as f64),
        Statistic::Residual(residual) => {
            let grid = grid?;
            let series = residual.list_signals().map(|signal| Some(grid.resample_signal(signals.get(&signal.key())?)));
            residual.measure(&grid, &Vec::from_iter(&series.collect::<Option<Vec<_>>>()?))?
        }
        statistic => statistic.measure(statistics?, grid.as_ref())?,
    };
    let (size, worst) = compute_size(bound, extremes)?;
    let history = match (&bound.statistic, statistics.and_then(|statistics| statistics.dynamics.as_ref())) {
        (Statistic::Level, Some(dynamics)) => dynamics.history.values.clone(),
        (Statistic::Step, Some(dynamics)) => {
            dynamics.history.steps.iter().map(|&(time, steps)| (time, Range::point(steps.magnitude()))).collect()
        }
        _ => Vec::new(),
    };
    let mut stages: Vec<_> =
        history.into_iter().filter_map(|(time, range)| Some((time, compute_size(bound, range)?.0))).collect();
    stages.extend(stages.is_empty().then_some((0, size)));
    let subject = if names_signal { format!("{} ", bound.signal.expression) } else { String::new() };
    let description = format!(
        "{subject}{} {}; good runs had {}",
        get_verb(&bound.statistic),
        bound.format_value(worst),
        bound.format_observed()
    );
    let rise_time = match &bound.statistic {
        Statistic::WindowMean(window) | Statistic::WindowDeviation(window) => *window,
        Statistic::Residual(residual) => residual.get_duration(),
        _ => 0,
    };
    Some(Excess { size, stages, rise_time, description })
}

/// The size of the excess, and the worst value.
fn compute_size(RuleBound { observed, limits, .. }: &RuleBound, extremes: Range) -> Option<(f64, f64)> {
    let below =
        (extremes.low < limits.low).then_some((observed.low - extremes.low, extremes.low, observed.low - limits.low));
    let above = (extremes.high > limits.high).then_some((
        extremes.high - observed.high,
        extremes.high,
        limits.high - observed.high,
    ));
    let (excess, worst, margin) = below.into_iter().chain(above).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some((excess / observed.width().abs().max(margin), worst)).filter(|(size, _)| size.is_finite())
}

fn get_verb(statistic: &Statistic) -> &'static str {
    match statistic {
        Statistic::Step | Statistic::Increment => "stepped by",
        Statistic::Reversal { .. } => "reversed by",
        Statistic::Reached { .. } | Statistic::Recurrence(_) => "reached only",
        Statistic::Gap(_) => "was silent for",
        Statistic::ConstantDuration => "was constant for",
        Statistic::RunDuration => "lasted",
        Statistic::Residual(_) => "the residual went to",
        _ => "went to",
    }
}
