//! `delay`, `unwrap`, and the derivative over a window.

use std::f64::consts::TAU;

use upheld_signal::Kind;

use super::Binder;
use super::calls::is_in_degrees;
use super::terms::{Term, Typed};
use crate::diagnostic::Result;
use crate::program::{Arithmetic, Bits, Constant, Filter, Value};
use crate::syntax::Expr;
use crate::units::{RADIAN, Unit};

impl Binder<'_> {
    pub(super) fn bind_delay(&mut self, operand: &Expr, delay: &Expr) -> Result<Typed> {
        let delay = self.width(delay)?;
        let value = self.signal(operand)?;
        self.changing(Term::Value(value), &operand.place)?;
        let id = self.graph.value(Value::Delay(value.id, delay), self.kind(value), self.is_array(value));
        Ok(Typed { id, ..value })
    }

    /// `(x - delay(x, window)) / window`, which is the mean of the derivative over the window.
    pub(super) fn bind_mean_slope(&mut self, operand: &Expr, window: &Expr) -> Result<Typed> {
        let window = self.width(window)?;
        let value = self.bind_real_signal(operand)?;
        let unit = self.get_rate_unit(value);
        let current = self.untimed(value).id;
        let graph = &mut self.graph;
        let earlier = graph.value(Value::Delay(current, window), graph.program[current].kind, false);
        let change = graph.combine(Arithmetic::Subtract, current, earlier);
        let length = Constant::Float(Bits::new(graph.program.timebase.as_f64(window)));
        let length = graph.constant(length, Kind::Float64);
        Ok(Typed { id: graph.combine(Arithmetic::Divide, change, length), unit })
    }

    pub(super) fn bind_unwrap(&mut self, angle: &Expr) -> Result<Typed> {
        let value = self.bind_real_signal(angle)?;
        let turn = value.unit.filter(is_in_degrees).map_or(TAU, |unit| RADIAN.convert(TAU, unit).round());
        let filter = Value::Filter(Filter::Unwrap(Bits::new(turn)), self.untimed(value).id);
        Ok(Typed { id: self.graph.value(filter, Kind::Float64, false), ..value })
    }

    /// The unit of the derivative of `value`.
    pub(super) fn get_rate_unit(&self, value: Typed) -> Option<Unit> {
        let per_second = value.unit.filter(|_| !self.counts_rows()).and_then(Unit::per_second);
        per_second.or(value.unit.map(Unit::derived))
    }

    fn bind_real_signal(&mut self, operand: &Expr) -> Result<Typed> {
        let term = self.term(operand)?;
        self.real_signal(term, &operand.place)
    }
}
