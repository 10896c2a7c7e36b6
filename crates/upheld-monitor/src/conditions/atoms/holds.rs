//! Where a value is true.

use std::cmp::Ordering;

use upheld_signal::{Batch, Instant, Values};
use upheld_spec::Program;
use upheld_spec::program::{Constant, Op, Value, ValueId};

use super::pen::Pen;
use crate::values::{Floats, Series, Signals, apply};

/// A value is not zero, or it passes a comparison with a constant. Nearly every atom is the second, and is spared a
/// value of its own.
#[derive(Clone)]
pub struct Holds {
    of: ValueId,
    nan: bool,
    compared: Option<(Op, ValueId)>,
    limit: f64,
    /// What held at the end of the last batch, and for which side of the limit.
    pub truth: Option<bool>,
    side: Option<Ordering>,
    room: Values,
}

impl Holds {
    /// `initial` is its truth before the first sample.
    pub fn new(program: &Program, value: ValueId, nan: bool, initial: Option<bool>) -> Self {
        let (of, compared, limit) = match against_a_limit(program, value) {
            Some((op, [of, constant], limit)) => (of, Some((op.clone(), constant)), limit),
            None => (value, None, 0.0),
        };
        Self { of, nan, compared, limit, truth: initial, side: None, room: Values::default() }
    }

    pub fn values(&self) -> Vec<ValueId> {
        self.compared.iter().map(|&(_, limit)| limit).chain([self.of]).collect()
    }

    /// Whether it is plain at a glance that this batch does not change the truth.
    #[inline(always)]
    pub fn stays(&self, signals: &Signals, batch: &Batch) -> bool {
        let samples = signals.values(self.of, batch);
        let Some(number) = only_number(samples) else { return samples.is_empty() };
        match self.side {
            Some(Ordering::Less) => number < self.limit,
            Some(Ordering::Equal) => number == self.limit,
            Some(Ordering::Greater) => number > self.limit,
            None => false,
        }
    }

    pub fn advance(&mut self, signals: &Signals, batch: &Batch, pen: &mut Pen, flips: &mut Vec<Instant>) {
        let Series { times, mut values, held, is_constant, .. } = signals.series(self.of, batch);
        let (nan, truth) = (self.nan, &mut self.truth);
        let is_true = |float: f64| if float.is_nan() { nan } else { float != 0.0 };
        if is_constant {
            *truth = Some(is_true(held.float(0)));
        }
        if let (Some(number), Some((Op::Compare { comparison, nan }, _))) = (only_number(values), &self.compared) {
            self.side = number.partial_cmp(&self.limit);
            let holds = self.side.map_or(*nan, |side| comparison.holds(side));
            return pen.trace(times, &[holds], |own| own, truth, flips);
        }
        if let Some(last) = times.len().checked_sub(1) {
            self.side = values.float(last).partial_cmp(&self.limit);
            if let Some((op, limit)) = &self.compared {
                apply(op, &[values, signals.series(*limit, batch).held], times.len(), &mut self.room);
                values = &self.room;
            }
        }
        match values {
            Values::Bool(truths) => pen.trace(times, truths, |own| own, truth, flips),
            Values::Int(integers) => pen.trace(times, integers, |own| own != 0, truth, flips),
            other => pen.trace(times, &Floats::of(other), is_true, truth, flips),
        }
    }
}

#[inline(always)]
fn only_number(samples: &Values) -> Option<f64> {
    match samples {
        Values::Float(floats) if let [float] = floats[..] => Some(float),
        Values::Int(integers) if let [integer] = integers[..] => Some(integer as f64),
        Values::Bool(truths) if let [truth] = truths[..] => Some(truth.into()),
        _ => None,
    }
}

/// The comparison that `value` is, its operands and its limit, if a float can tell which side of that a number is on.
pub fn against_a_limit(program: &Program, value: ValueId) -> Option<(&Op, [ValueId; 2], f64)> {
    let Value::Map(op @ Op::Compare { .. }, operands) = &program[value].value else { return None };
    let &[of, constant] = &operands[..] else { return None };
    let limit = match program[constant].value {
        Value::Constant(Constant::Float(bits)) => bits.get(),
        Value::Constant(Constant::Int(integer)) => integer as f64,
        _ => return None,
    };
    (limit.abs() < 2_f64.powi(53) && !program[of].is_constant && !program[of].is_array).then_some((
        op,
        [of, constant],
        limit,
    ))
}
