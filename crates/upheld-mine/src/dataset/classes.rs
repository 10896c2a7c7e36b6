//! Classifies a signal from its data, its type and the general words in its name.

use std::collections::HashSet;

use upheld_spec::syntax::Form;

use super::TrainingSignal;
use crate::numbers::{compute_mean, compute_scatter};
use crate::plan::Role;
use crate::summary::{SignalStatistics, ValueType};
use crate::{Expression, MIN_SUPPORT};

/// Context has at least this ratio of the variance between runs to that within them.
const CONTEXT_VARIANCE_RATIO: f64 = 0.5;
/// The critical value of the test for a trend, which errs about once in 25.
const DRIFT_Z_SCORE: f64 = 1.8;
/// The fewest runs in which a trend can be told from chance.
const MIN_DRIFT_RUNS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SignalClass {
    /// A clock, a counter, a date or the name of a run. Its value gets no bound.
    Identifier,
    /// The same constant in every run.
    Configuration,
    /// A Boolean, a text or a code.
    Mode,
    /// It varies about as much between runs as within them, or more, as a position or a temperature does.
    Context,
    /// Context that follows a trend from run to run.
    Drifting,
    Dynamic,
}

impl TrainingSignal<'_> {
    /// `user_mode` is the signal that the user asked to mine each value of.
    pub fn classify(&self, user_mode: Option<&Expression>) -> SignalClass {
        let is_field = self.signal.feature().is_none();
        let is_discrete = matches!(self.value_type, ValueType::Integer | ValueType::Text);
        let constants: Option<HashSet<_>> = self.runs.iter().map(|run| run.get_constant()).collect();
        let constant_count = constants.map_or(0, |constants| constants.len());
        let is_date = self.runs.iter().all(|run| !run.values.is_empty() && run.values.iter().all(is_date_literal));
        let is_timestamp = self.all.words.is_timestamp() && self.range.is_some_and(|range| range.low > 1e9);
        let is_user_mode = user_mode == Some(&self.signal.expression);
        let is_code = self.value_type == ValueType::Integer
            && (self.all.words.is_code() || self.signal.name.ends_with("rosout_level"))
            && self.runs.iter().all(|run| !run.values.is_empty());
        match constant_count {
            _ if self.signal.role == Role::Counter => SignalClass::Identifier,
            _ if is_field && (is_timestamp || (is_discrete && (is_date || self.all.words.is_identifier()))) => {
                SignalClass::Identifier
            }
            1 => SignalClass::Configuration,
            _ if is_user_mode || self.value_type == ValueType::Boolean => SignalClass::Mode,
            count if is_field && is_discrete && 2 * count > self.runs.len() => SignalClass::Identifier,
            _ if self.value_type == ValueType::Text || (is_field && is_code) => SignalClass::Mode,
            _ if self.is_counter() => SignalClass::Identifier,
            _ => self.classify_by_variance(),
        }
    }

    /// It only ever grows, and never levels off, so its value tells only how long the run was.
    pub fn is_counter(&self) -> bool {
        let grows = |run: &&SignalStatistics| {
            run.get_finite_steps().is_some_and(|steps| steps.low >= 0.0) && run.change_count() >= MIN_SUPPORT - 1
        };
        let grows_at_end = |run: &&&SignalStatistics| {
            let ranges = run.get_values(|dynamics| dynamics.final_range).zip(run.range);
            ranges.is_some_and(|(final_range, range)| final_range.width() > 0.03 * range.width())
        };
        let is_unbounded =
            self.value_type != ValueType::Real || 2 * self.runs.iter().filter(grows_at_end).count() > self.runs.len();
        (self.signal.feature().is_none() && self.runs.iter().all(grows) && is_unbounded)
            || self.runs.iter().any(|run| run.is_relative)
    }

    /// One-way analysis of variance, then von Neumann's ratio test for a trend in the runs' means.
    fn classify_by_variance(&self) -> SignalClass {
        let get_mean =
            |run: &&SignalStatistics| run.moments().map(|moments| moments.mean()).or(run.range.map(|range| range.low));
        let means: Vec<f64> = self.runs.iter().filter_map(get_mean).collect();
        let count = means.len() as f64;
        let (_, scatter) = compute_scatter(means.iter().copied());
        let between = scatter / (count - 1.0).max(1.0);
        let within = compute_mean(self.runs.iter().map(|run| run.moments().map_or(0.0, |moments| moments.variance())));
        let ratio = means.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum::<f64>() / (2.0 * scatter);
        let critical_ratio = 1.0 - DRIFT_Z_SCORE * ((count - 2.0) / (count * count - 1.0)).sqrt();
        match between > CONTEXT_VARIANCE_RATIO * within {
            true if means.len() >= MIN_DRIFT_RUNS && ratio < critical_ratio => SignalClass::Drifting,
            true => SignalClass::Context,
            false => SignalClass::Dynamic,
        }
    }
}

/// A text that starts with a date such as `2027-01-08` or `08/01/2027`, or an integer such as `20270108`.
fn is_date_literal(literal: &Expression) -> bool {
    let is_date =
        |year: u32, a: u32, b: u32| (1990..2100).contains(&year) && (1..=12).contains(&a.min(b)) && a.max(b) <= 31;
    let (Form::Text(text) | Form::Number { digits: text, .. }) = &literal.tree().form else { return false };
    let numbers: Vec<u32> =
        text.split(|c: char| !c.is_ascii_digit()).map_while(|digits| digits.parse().ok()).take(3).collect();
    match numbers[..] {
        [a, b, c] if is_date(a, b, c) || is_date(c, a, b) => true,
        [compact, ..] => is_date(compact / 10_000, compact / 100 % 100, compact % 100),
        [] => false,
    }
}
