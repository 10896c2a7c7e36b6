//! Functions: of numbers, of text, and of a signal's history.

use std::f64::consts::PI;

use upheld_features::FUNCTIONS;
use upheld_signal::{FieldQuery, Kind};

use super::Binder;
use super::alignment::{Aligned, is_time};
use super::conditions::Polarity;
use super::quantity::Quantity;
use super::terms::{Term, Typed, is_event};
use crate::diagnostic::{Place, Result};
use crate::program::{Aggregate, Arithmetic, Constant, Filter, Math, Op, Value, ValueId};
use crate::syntax::{Expr, Form, Name};
use crate::units::{RADIAN, ROW, SECOND, Unit};

const MATHS: &[(&str, Math)] = &[
    ("abs", Math::Abs),
    ("sign", Math::Sign),
    ("floor", Math::Floor),
    ("ceil", Math::Ceil),
    ("round", Math::Round),
    ("sqrt", Math::Sqrt),
    ("exp", Math::Exp),
    ("ln", Math::Ln),
    ("log10", Math::Log10),
    ("sin", Math::Sin),
    ("cos", Math::Cos),
    ("tan", Math::Tan),
    ("asin", Math::Asin),
    ("acos", Math::Acos),
    ("atan", Math::Atan),
    ("wrap", Math::Wrap),
    ("real", Math::Real),
    ("imag", Math::Imaginary),
    ("phase", Math::Phase),
];
pub const AGGREGATES: &[(&str, Aggregate)] = &[
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
    ("sum", Aggregate::Sum),
    ("mean", Aggregate::Mean),
    ("moving_average", Aggregate::Mean),
    ("rms", Aggregate::Rms),
    ("std", Aggregate::Std),
    ("median", Aggregate::Median),
    ("count", Aggregate::Count),
    ("rate", Aggregate::Rate),
];
/// The other functions, as they are called.
const USAGES: &[&str] = &[
    "age(topic)",
    "gap(topic)",
    "stamp(x)",
    "log_time(topic)",
    "publish_time(topic)",
    "previous(x)",
    "arrives(topic)",
    "rises(condition)",
    "falls(condition)",
    "becomes(condition)",
    "rate(topic, window)",
    "moving_average(x, window)",
    "low_pass(x, time_constant)",
    "derivative(x)",
    "delay(x, time)",
    "unwrap(angle)",
    "elapsed()",
    "integral(x)",
    "highest(x)",
    "lowest(x)",
    "hypot(x, y)",
    "atan2(y, x)",
    "bit(flags, n)",
    "bit_and(a, b)",
    "bit_or(a, b)",
    "bit_xor(a, b)",
    "is_finite(x)",
    "is_nan(x)",
    "contains(text, part)",
    "starts_with(text, part)",
    "ends_with(text, part)",
    "number(text)",
    "unitless(x)",
    "seconds(time)",
    "other_topics(\"name\", ...)",
    "pairs(list)",
    "range(from, to)",
];
const MAX_MEMBERS: usize = 100_000;

pub fn lookup<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, meaning)| meaning)
}

pub(super) fn is_in_degrees(unit: &Unit) -> bool {
    unit.dimension == RADIAN.dimension && *unit != RADIAN
}

fn check_members(count: usize, place: &Place) -> Result<()> {
    if count > MAX_MEMBERS {
        return Err(place.error(format!("this has {count} members, and may have at most {MAX_MEMBERS}")));
    }
    Ok(())
}

impl Binder<'_> {
    pub(super) fn call(&mut self, name: &Name, arguments: &[Expr], place: &Place) -> Result<Term> {
        if let Some(term) = self.set_call(name, arguments, place)? {
            return Ok(term);
        }
        let function = name.text.as_str();
        match (function, arguments) {
            ("all" | "any", [of]) => {
                let truths = self.truth(of, Polarity::Neutral)?;
                return self.array_function(function, vec![truths.into()], place);
            }
            ("count", [of]) if self.is_condition(of) => {
                let truths = self.truth(of, Polarity::Neutral)?;
                if !self.graph.program[truths].is_array {
                    let error = of.place.error("this is one condition, and not an array of them");
                    return Err(error.help("write `count(rises(...))` for how often it became true"));
                }
                let true_ones = self.graph.map(Op::Keep, [truths, truths], Kind::Bool);
                return self.array_function("len", vec![true_ones.into()], place);
            }
            ("count" | "rate", [of, width]) => return self.counted(function == "rate", of, width),
            ("sum", [of, width]) if matches!(&self.definition(of).form, Form::Call(name, _) if is_event(&name.text)) => {
                return self.counted(false, of, width);
            }
            ("age", [of]) => return self.moments(of).map(Term::Age),
            ("gap", [of]) => return self.moments(of).map(|of| Term::Value(self.gap(of))),
            ("stamp", [of]) => return self.moments(of).map(|of| self.stamps(of).into()),
            ("low_pass", [of, constant]) => {
                let constant = self.width(constant)?;
                return self.filter(Filter::LowPass(constant), of);
            }
            ("derivative", [of]) => return self.filter(Filter::Derivative, of),
            ("derivative", [operand, window]) => return self.bind_mean_slope(operand, window).map(Term::Value),
            ("delay", [operand, delay]) => return self.bind_delay(operand, delay).map(Term::Value),
            ("unwrap", [angle]) => return self.bind_unwrap(angle).map(Term::Value),
            ("other_topics", known) => return self.bind_other_topics(known, place),
            ("elapsed", []) => return Ok(Term::Age(self.graph.value(Value::RunStart, Kind::Stamp, false))),
            ("integral", [of]) => return self.filter(Filter::Integral, of),
            _ => {}
        }
        let terms = self.terms(arguments)?;
        if let (Some(aggregate), [of, width]) = (lookup(AGGREGATES, function), arguments)
            && self.is_window(function, &terms[1], &width.place)?
        {
            return self.aggregate(aggregate, of, terms[0].clone(), width);
        }
        if let Some(term) = self.builtin(function, &terms, place)? {
            return Ok(term);
        }
        if FUNCTIONS.iter().any(|known| known.name == function) {
            return self.array_function(function, terms, place);
        }
        let usage_of = |usage: &&str| usage.split('(').next().unwrap_or_default().to_owned();
        let usage = USAGES.iter().find(|usage| usage_of(usage) == function).map(|&usage| usage.to_owned());
        if let Some(usage) = usage.or(lookup(MATHS, function).map(|_| format!("{function}(x)"))) {
            return Err(place
                .error(format!("these arguments do not fit `{function}`"))
                .help(format!("write `{usage}`")));
        }
        let names = MATHS.iter().map(|(name, _)| *name).chain(FUNCTIONS.iter().map(|known| known.name));
        let names = names.map(str::to_owned).chain(USAGES.iter().map(usage_of));
        Err(name.place.error(format!("there is no function `{function}`")).suggest(function, names))
    }

    /// Whether the second argument of an aggregate is a window, and not another number to take the least or greatest of.
    fn is_window(&self, function: &str, second: &Term, place: &Place) -> Result<bool> {
        match second {
            Term::Number(number) if number.is_time() || number.unit == Some(ROW) => Ok(true),
            _ if !matches!(function, "min" | "max") => Ok(true),
            Term::Number(number) if self.counts_rows() && number.index().is_some_and(|rows| rows > 1) => {
                let digits = &number.digits;
                let error = place.error("this could be a window of rows, or a number to compare with");
                Err(error.help(format!("write `{digits}rows` or `{digits}.0`")))
            }
            _ => Ok(false),
        }
    }

    /// `None` if no function has this name and takes these arguments.
    fn builtin(&mut self, function: &str, terms: &[Term], place: &Place) -> Result<Option<Term>> {
        let value = match (function, terms) {
            (_, [of]) if let Some(math) = lookup(MATHS, function) => self.math(math, of.clone(), place)?,
            ("unitless", [operand]) => {
                let value = self.numbers(operand.clone(), place)?;
                self.untimed(value).id.into()
            }
            ("number", [of]) => {
                let text = self.text(of.clone(), place)?;
                self.graph.map(Op::Number, [text], Kind::Float64).into()
            }
            ("log_time", [Term::Path(path)]) => self.column(path, FieldQuery::LogTime, Kind::Stamp, false).into(),
            ("publish_time", [Term::Path(path)]) => {
                self.column(path, FieldQuery::PublishTime, Kind::Stamp, false).into()
            }
            ("previous", [of]) => {
                let value = self.value(of.clone(), place)?;
                self.changing(Term::Value(value), place)?;
                Typed {
                    id: self.graph.value(Value::Previous(value.id), self.kind(value), self.is_array(value)),
                    ..value
                }
            }
            ("previous", [of, initial]) => {
                if let Term::Number(length) = initial {
                    self.reject_length_as_initial_value(of, length, place)?;
                }
                let Aligned { ids, kind, unit } = self.align(terms.to_vec(), place, false)?;
                let (of, initial) = (self.changing(ids[0].into(), place)?, &self.graph.program[ids[1]]);
                if !initial.is_constant || initial.is_array != self.graph.program[of].is_array {
                    return Err(place.error("the initial value is a constant, of the signal's own shape"));
                }
                Typed { id: self.graph.value(Value::PreviousOr([of, ids[1]]), kind, initial.is_array), unit }
            }
            ("bit_and" | "bit_or" | "bit_xor", [_, _]) => {
                let op = lookup(&[("bit_and", &Op::BitAnd), ("bit_or", &Op::BitOr)], function).unwrap_or(&Op::BitXor);
                let ids = self.align_numbers(terms.to_vec(), place)?.ids;
                self.graph.map(op.clone(), ids, Kind::Int).into()
            }
            ("highest" | "lowest", [of]) => {
                let value = self.real_signal(of.clone(), place)?;
                let extreme = Value::Extreme(function == "highest", value.id);
                Typed { id: self.graph.value(extreme, self.kind(value), false), ..value }
            }
            ("seconds", [of]) => {
                let value = self.numbers(of.clone(), place)?;
                Typed { unit: Some(SECOND), ..self.in_si(value) }
            }
            ("min" | "max" | "hypot", [_, _, ..]) => {
                let op = lookup(&[("min", &Op::Min), ("max", &Op::Max)], function).unwrap_or(&Op::Hypot);
                let aligned = self.align_numbers(terms.to_vec(), place)?;
                let kind = if *op == Op::Hypot && !is_time(aligned.kind) { Kind::Float64 } else { aligned.kind };
                let id = aligned.ids[1..].iter().fold(aligned.ids[0], |a, &b| self.graph.map(op.clone(), [a, b], kind));
                Typed { id, unit: aligned.unit }
            }
            ("norm", [of]) if let Some(length) = self.length_of_point(of, place)? => length,
            ("atan2", [_, _]) => {
                let ids = self.align_numbers(terms.to_vec(), place)?.ids;
                Typed { id: self.graph.map(Op::Atan2, ids, Kind::Float64), unit: Some(RADIAN) }
            }
            ("bit", [_, _]) | ("is_finite" | "is_nan", [_]) => {
                let op = lookup(&[("bit", &Op::Bit), ("is_nan", &Op::IsNan)], function).unwrap_or(&Op::IsFinite);
                let ids = self.each(terms, |this, term| Ok(this.numbers(term.clone(), place)?.id))?;
                self.graph.map(op.clone(), ids, Kind::Bool).into()
            }
            ("contains" | "starts_with" | "ends_with", [_, _]) => {
                let ends = [("starts_with", &Op::StartsWith), ("ends_with", &Op::EndsWith)];
                let op = lookup(&ends, function).unwrap_or(&Op::Contains);
                let ids = self.each(terms, |this, term| this.text(term.clone(), place))?;
                self.graph.map(op.clone(), ids, Kind::Bool).into()
            }
            ("pairs", [Term::List(items)]) => {
                check_members(items.len() * items.len().saturating_sub(1) / 2, place)?;
                let later = |(index, a): (usize, &Term)| {
                    items[index + 1..].iter().map(|b| Term::List(vec![a.clone(), b.clone()])).collect::<Vec<_>>()
                };
                return Ok(Some(Term::List(items.iter().enumerate().flat_map(later).collect())));
            }
            ("range", [Term::Number(from), Term::Number(to)])
                if let Some((from, to)) = from.index().zip(to.index()) =>
            {
                check_members((from..to).len(), place)?;
                return Ok(Some(Term::List((from..to).map(Quantity::plain).map(Term::Number).collect())));
            }
            _ => return Ok(None),
        };
        Ok(Some(Term::Value(value)))
    }

    /// `previous(x, 1s)` reads as a delay. Unless `x` is itself a time, `1s` cannot be meant as its initial value.
    fn reject_length_as_initial_value(&mut self, of: &Term, length: &Quantity, place: &Place) -> Result<()> {
        if !length.is_time() && length.unit != Some(ROW) {
            return Ok(());
        }
        let value = self.value(of.clone(), place)?;
        if is_time(self.kind(value)) || value.unit.is_some_and(Unit::is_time) {
            return Ok(());
        }
        let error = place.error("the second argument of `previous` is an initial value, and this signal is not a time");
        Err(error.help("write `delay(x, 1s)` for the value 1 s ago, or `previous(x, 0)` for the preceding sample"))
    }

    fn math(&mut self, math: Math, of: Term, place: &Place) -> Result<Typed> {
        let value = self.numbers(of, place)?;
        let (value, kind, unit) = match (math, self.kind(value)) {
            (Math::Abs | Math::Real | Math::Imaginary, Kind::Complex) => (value, Kind::Float64, value.unit),
            (Math::Abs | Math::Real | Math::Imaginary, kind) => (value, kind, value.unit),
            (Math::Phase, _) => (value, Kind::Float64, Some(RADIAN)),
            (_, Kind::Complex) => {
                return Err(place.error("this takes real numbers").help("use `abs`, `real` or `imag`"));
            }
            (Math::Wrap, _) if let Some(unit) = value.unit.filter(is_in_degrees) => {
                return Ok(self.wrapped(value, RADIAN.convert(PI, unit).round() as i128));
            }
            (Math::Floor | Math::Ceil | Math::Round, _) => (self.untimed(value), Kind::Float64, value.unit),
            (Math::Sin | Math::Cos | Math::Tan | Math::Sign, _) => (self.in_si(value), Kind::Float64, None),
            (Math::Wrap | Math::Asin | Math::Acos | Math::Atan, _) => (self.in_si(value), Kind::Float64, Some(RADIAN)),
            _ => (self.untimed(value), Kind::Float64, value.unit.map(Unit::derived)),
        };
        Ok(Typed { id: self.graph.map(Op::Math(math), [value.id], kind), unit })
    }

    /// An angle in degrees stays in degrees, since a plain number that it is compared with is in degrees too.
    fn wrapped(&mut self, angle: Typed, half_turn: i128) -> Typed {
        let graph = &mut self.graph;
        let [half, whole] = [half_turn, 2 * half_turn].map(|size| graph.constant(Constant::Int(size), Kind::Float64));
        let shifted = graph.combine(Arithmetic::Add, angle.id, half);
        let turns = graph.combine(Arithmetic::Divide, shifted, whole);
        let turns = graph.map(Op::Math(Math::Floor), [turns], Kind::Float64);
        let excess = graph.combine(Arithmetic::Multiply, turns, whole);
        Typed { id: graph.combine(Arithmetic::Subtract, angle.id, excess), ..angle }
    }

    fn filter(&mut self, filter: Filter, of: &Expr) -> Result<Term> {
        let term = self.term(of)?;
        let value = self.real_signal(term, &of.place)?;
        let (value, unit) = match filter {
            Filter::LowPass(_) | Filter::Unwrap(_) => (self.untimed(value), value.unit),
            Filter::Derivative => (self.untimed(value), self.get_rate_unit(value)),
            Filter::Integral => (self.untimed(value), value.unit.map(Unit::derived)),
        };
        Ok(Term::Value(Typed { id: self.graph.value(Value::Filter(filter, value.id), Kind::Float64, false), unit }))
    }

    pub(super) fn text(&mut self, term: Term, place: &Place) -> Result<ValueId> {
        let value = match term {
            Term::Path(path) => self.read(&path, Some(true), place)?,
            other => self.value(other, place)?,
        };
        if self.kind(value) == Kind::Text {
            Ok(value.id)
        } else {
            Err(place.expected_text_error("expected text, found a number"))
        }
    }

    /// The samples of a topic or a signal.
    pub(super) fn changing(&mut self, term: Term, place: &Place) -> Result<ValueId> {
        if matches!(term, Term::List(_)) {
            return Err(place.error("this takes one topic or signal").help("go through several with `for t in ...:`"));
        }
        let id = self.samples(term, place)?;
        if self.graph.program[id].is_constant { Err(place.error("a constant has no samples")) } else { Ok(id) }
    }

    fn stamps(&mut self, of: ValueId) -> ValueId {
        match self.graph.program[of].value {
            Value::Arrivals { .. } | Value::StampsOfTrue(_) => of,
            _ => self.graph.value(Value::Stamps(of), Kind::Stamp, false),
        }
    }

    /// The time between each sample and the one before.
    pub(super) fn gap(&mut self, of: ValueId) -> Typed {
        let now = self.stamps(of);
        let before = self.graph.value(Value::Previous(now), Kind::Stamp, false);
        self.graph.map(Op::Arithmetic(Arithmetic::Subtract), [now, before], Kind::Duration).into()
    }
}
