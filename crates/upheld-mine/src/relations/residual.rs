//! The terms of a relation, and its residual as a value and as a formula.

use upheld_signal::{Time, Timebase};
use upheld_spec::syntax::{Arithmetic, Expr};

use crate::Range;
use crate::dataset::{DenseSeries, RunGrid};
use crate::numbers::build_duration_literal;
use crate::plan::Signal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Mean,
    Derivative,
}

/// An operator over a window of one signal. Times are in steps of the grid.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// An index into the dataset's signals.
    pub signal_index: usize,
    pub operator: Operator,
    pub window: usize,
    pub delay: usize,
}

impl Term {
    pub fn span(&self) -> usize {
        self.window + self.delay
    }

    /// `step_length` is in seconds, or rows.
    #[inline]
    pub fn evaluate(&self, series: &DenseSeries, point: usize, step_length: f64) -> f64 {
        match self.operator {
            Operator::Mean => series.compute_mean(point - self.delay, self.window),
            Operator::Derivative => {
                series.compute_change(point - self.delay, self.window) / (self.window as f64 * step_length)
            }
        }
    }
}

/// The sum of `coefficient * term`, plus `offset`. The first term is the target, whose coefficient is 1.
#[derive(Clone, Debug)]
pub struct Residual {
    pub terms: Vec<(f64, Term, Signal)>,
    pub offset: f64,
    pub step: Time,
    pub step_length: f64,
    pub name_suffix: String,
}

impl Residual {
    fn span(&self) -> usize {
        self.terms.iter().map(|(_, term, _)| term.span()).max().unwrap_or(0)
    }

    /// How much history it needs.
    pub fn get_duration(&self) -> Time {
        self.span() as Time * self.step
    }

    pub fn list_signals(&self) -> impl Iterator<Item = &Signal> {
        self.terms.iter().map(|(.., signal)| signal)
    }

    /// From zero to its greatest magnitude in one run, including rounding error. `series` has one for each term.
    pub fn measure(&self, grid: &RunGrid<'_>, series: &[&DenseSeries]) -> Option<Range> {
        let terms = || self.terms.iter().zip(series);
        let evaluate = |point| {
            terms()
                .map(|((coefficient, term, _), series)| coefficient * term.evaluate(series, point, self.step_length))
                .sum::<f64>()
        };
        let range =
            Range::of_finite(grid.list_points(self.span()).map(|point| evaluate(point) + self.offset)).if_finite()?;
        let error: f64 = terms()
            .map(|((coefficient, ..), series)| coefficient.abs() * series.error * (2.0 / self.step_length).max(1.0))
            .sum();
        Some(Range::new(0.0, range.magnitude() + error))
    }

    /// Whether the language would convert between the terms' units, or reject their sum.
    fn has_mixed_units(&self) -> bool {
        let mut units = self.terms.iter().filter_map(|(_, term, signal)| Some((signal.unit.as_ref()?, term.operator)));
        units.next().is_some_and(|first| units.any(|unit| unit != first))
    }

    pub fn build_expr(&self, timebase: Timebase) -> Expr {
        let has_mixed_units = self.has_mixed_units();
        let duration = |steps: usize| build_duration_literal(timebase, steps as Time * self.step);
        let build_term = |(coefficient, term, signal): &(f64, Term, Signal)| {
            let mut expr = signal.expression.to_tree();
            if has_mixed_units && signal.unit.is_some() {
                expr = expr.apply("unitless");
            }
            expr = Expr::call(
                if term.operator == Operator::Mean { "mean" } else { "derivative" },
                [expr, duration(term.window)],
            );
            if term.delay > 0 {
                expr = Expr::call("delay", [expr, duration(term.delay)]);
            }
            let product = if coefficient.abs() == 1.0 {
                expr
            } else {
                Expr::from(coefficient.abs()).combine(Arithmetic::Multiply, expr)
            };
            (*coefficient, product)
        };
        let addends = self
            .terms
            .iter()
            .map(build_term)
            .chain((self.offset != 0.0).then(|| (self.offset, self.offset.abs().into())));
        let add = |(_, sum): (f64, Expr), (sign, addend): (f64, Expr)| {
            (1.0, sum.combine(if sign < 0.0 { Arithmetic::Subtract } else { Arithmetic::Add }, addend))
        };
        addends.reduce(add).map_or_else(|| 0.0.into(), |(_, sum)| sum)
    }
}
