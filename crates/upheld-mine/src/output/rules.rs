//! From calibrated candidates to rules.

use upheld_signal::{Time, Timebase};
use upheld_spec::syntax::{Expr, Form, Prefix};

use super::{LINE_WIDTH, Rule};
use crate::Range;
use crate::calibration::{Calibration, ScaleModel};
use crate::dataset::Dataset;
use crate::families::Proposal;
use crate::names::join_names;
use crate::numbers::{build_duration_literal, format_approximate};
use crate::plan::Signal;
use crate::summary::ValueType;
use crate::templates::{Candidate, Statistic, Template};

/// A limit must be inside the level's by this fraction of the level's observed width, to be worth a rule.
const MIN_NARROWING: f64 = 0.05;

/// The limits that a rule sets on one statistic.
#[derive(Clone, Debug)]
pub struct RuleBound {
    pub signal: Signal,
    pub statistic: Statistic,
    pub observed: Range,
    /// A side that has no limit is infinite.
    pub limits: Range,
    value_type: ValueType,
    timebase: Timebase,
}

impl RuleBound {
    pub fn format_value(&self, value: f64) -> String {
        match self.value_type {
            ValueType::Time => self.timebase.duration(value as Time),
            _ => format_approximate(value, self.observed.width().abs()),
        }
    }

    /// Such as `0.12 to 3.4`, or only the greatest value of a magnitude.
    pub fn format_observed(&self) -> String {
        let [low, high] = [self.observed.low, self.observed.high].map(|value| self.format_value(value));
        match self.statistic {
            Statistic::Reached { is_upward } => {
                if is_upward {
                    low
                } else {
                    high
                }
            }
            Statistic::Recurrence(_) => format!("{high} to {low}"),
            Statistic::Gap(_) | Statistic::ConstantDuration | Statistic::Latency { .. } => high,
            Statistic::Step | Statistic::Reversal { .. } | Statistic::Residual(_) | Statistic::Spread { .. } => {
                format!("up to {high}")
            }
            _ if low == high => low,
            _ => format!("{low} to {high}"),
        }
    }

    fn describe_support(&self) -> String {
        let observed = self.format_observed();
        match self.statistic {
            Statistic::Gap(_) => format!("longest gap {observed}"),
            Statistic::Rate => format!("seen {observed} Hz"),
            Statistic::ConstantDuration => format!("constant for {observed} at most"),
            Statistic::Latency { .. } => format!("the longest took {observed}"),
            Statistic::Reached { .. } => format!("every run reached {observed}"),
            Statistic::Recurrence(_) => format!("keeps swinging from {observed}"),
            Statistic::Reversal { .. } => format!("reversed by {observed}"),
            Statistic::Residual(_) => format!("residual {observed}"),
            Statistic::Spread { .. } => format!("spread {observed}"),
            Statistic::PairDifference { .. } => format!("difference {observed}"),
            _ => format!("seen {observed}"),
        }
    }
}

/// A candidate whose limits say something, and its formula.
pub struct Clause<'a> {
    pub candidate: &'a Candidate<'a>,
    pub formula: Expr,
    bound: Option<RuleBound>,
}

pub fn build_clauses<'a>(proposal: &'a Proposal<'a>, calibration: &Calibration) -> Vec<Clause<'a>> {
    let dataset = proposal.dataset;
    let model = ScaleModel::fit(proposal);
    let step_delay = dataset.grids.iter().find(|grid| grid.first_time > 0).map_or(0, |grid| grid.step);
    // A signal's level comes before its other bounds.
    let mut last_level: Option<(&Signal, Range)> = None;
    let build_clause = |candidate: &'a Candidate<'a>| {
        let signal = candidate.signal;
        let bound = match &candidate.template {
            Template::Exact(pattern) => {
                return Some(Clause { candidate, formula: pattern.build_formula(signal), bound: None });
            }
            Template::Bound(bound) => bound,
        };
        let observed = bound.compute_observed_range(proposal.training_runs);
        let mut limits = model.compute_limits(bound, calibration.multipliers.get(&bound.group).copied());
        match last_level {
            _ if matches!(bound.statistic, Statistic::Level) => {
                last_level = Some((signal, limits.expand(-MIN_NARROWING * observed.width())))
            }
            Some((level_signal, level)) if std::ptr::eq(level_signal, signal) && bound.statistic.is_within_level() => {
                limits.low = if limits.low > level.low { limits.low } else { f64::NEG_INFINITY };
                limits.high = if limits.high < level.high { limits.high } else { f64::INFINITY };
            }
            _ => {}
        }
        let timebase = dataset.timebase();
        let formula = bound.build_formula(signal, limits, timebase, step_delay)?;
        let bound = RuleBound {
            signal: signal.clone(),
            statistic: bound.statistic.clone(),
            observed,
            limits,
            value_type: bound.value_type,
            timebase,
        };
        Some(Clause { candidate, formula, bound: Some(bound) })
    };
    proposal.candidates.iter().filter_map(build_clause).collect()
}

/// The condition that an outermost `always` or `never` requires at each instant.
fn get_invariant(formula: &Expr) -> Expr {
    match &formula.form {
        Form::Prefix(Prefix::Always, None, condition) => (**condition).clone(),
        Form::Prefix(Prefix::Never, None, condition) => Form::Not(condition.clone()).into(),
        _ => unreachable!("only invariants are merged"),
    }
}

/// One rule from one clause, or from several of one merge kind. Its name may not be unique yet.
pub fn build_rule(dataset: &Dataset<'_>, clauses: &[&Clause<'_>]) -> Rule {
    let Clause { candidate, formula, bound } = clauses[0];
    let signal = candidate.signal;
    let (name, formula, support) = match candidate.get_merge_kind(true).filter(|_| clauses.len() > 1) {
        Some(kind) => {
            let conjunction = Expr::conjunction(clauses.iter().map(|clause| get_invariant(&clause.formula)).collect());
            (join_names(&signal.topic, kind.name()), conjunction.prefix(Prefix::Always), String::new())
        }
        None => {
            let support = bound
                .iter()
                .map(RuleBound::describe_support)
                .chain([candidate.comment.clone()])
                .filter(|part| !part.is_empty());
            (candidate.build_name(dataset.timebase()), formula.clone(), support.collect::<Vec<_>>().join("; "))
        }
    };
    let is_eventuality = matches!(formula.form, Form::Prefix(Prefix::Eventually, ..));
    let formula = signal.quantify(formula);
    let step = dataset.grid_step().filter(|_| bound.as_ref().is_some_and(|bound| bound.statistic.is_sampled()));
    Rule {
        name,
        severity: candidate.severity,
        sampled: step.map(|step| build_duration_literal(dataset.timebase(), step).to_string()),
        formula: formula.to_string(),
        support,
        lines: formula.print_lines(LINE_WIDTH - 20),
        bounds: clauses.iter().filter_map(|clause| clause.bound.clone()).collect(),
        is_eventuality,
    }
}
