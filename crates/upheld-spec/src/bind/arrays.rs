//! Subscripts and functions of arrays.

use upheld_features::{FUNCTIONS, Parameter, Returns};
use upheld_signal::Kind;

use super::Binder;
use super::alignment::is_time;
use super::calls::{AGGREGATES, lookup};
use super::quantity::Quantity;
use super::terms::{Term, Typed};
use crate::diagnostic::{Place, Result};
use crate::program::{Arithmetic, Axis, Math, Op, Value};
use crate::syntax::Subscript;
use crate::units::{RADIAN, Unit};

/// Functions of arrays whose result is in the unit of the items.
const KEEP_UNIT: &[&str] = &["sum", "mean", "rms", "std", "median", "percentile", "norm", "distance"];

impl Binder<'_> {
    /// Picks from an array that is computed, or by subscripts that are.
    pub(super) fn pick(&mut self, of: Term, subscripts: &[Subscript], place: &Place) -> Result<Term> {
        let rank = match &of {
            Term::Path(path) if path.is_record_array() && matches!(subscripts, [Subscript::At(_)]) => 2,
            Term::Path(path) => path.rank(),
            _ => 0,
        };
        let array = self.value(of, place)?;
        if !self.is_array(array) {
            return Err(place.error("only an array takes subscripts, and this is a single value"));
        }
        if subscripts.len() > 2 {
            return Err(place.error("a matrix takes two subscripts, its row and its column"));
        }
        let (mut operands, mut axes) = (vec![array.id], Vec::new());
        for subscript in subscripts {
            let ends = match subscript {
                Subscript::At(at) => vec![(Some(at), 0.0)],
                Subscript::Slice(from, to) => vec![(from.as_ref(), 0.0), (to.as_ref(), f64::INFINITY)],
            };
            axes.push(if ends.len() == 1 { Axis::At } else { Axis::Slice });
            let ends = self.each(ends, |this, (end, default)| {
                end.map_or(Ok(Term::Number(Quantity::plain(default))), |end| this.term(end))
            })?;
            check_ends(&ends, place)?;
            for term in ends {
                let end = self.numbers(term, place)?;
                if self.is_array(end) {
                    return Err(place.error("a subscript is one number, and not an array"));
                }
                operands.push(end.id);
            }
        }
        if rank > axes.len() {
            return Err(place.error("this is a matrix").help("write `m[row, column]`, or `m[row, :]` for a whole row"));
        }
        let is_array = axes.contains(&Axis::Slice);
        let id = self.graph.value(Value::Map(Op::Index(axes), operands), self.kind(array), is_array);
        Ok(Term::Value(Typed { id, ..array }))
    }

    /// The norm of a point, or of a list of real numbers. That of an array skips NaN, which would hide a lost axis.
    pub(super) fn length_of_point(&mut self, of: &Term, place: &Place) -> Result<Option<Typed>> {
        let point = self.numbers(of.clone(), place)?;
        let Value::Map(Op::Stack, axes) = self.graph.program[point.id].value.clone() else { return Ok(None) };
        let kind = self.kind(point);
        if kind == Kind::Complex || is_time(kind) || axes.iter().any(|&axis| self.graph.program[axis].is_array) {
            return Ok(None);
        }
        let mut apply = |operator, a, b| self.graph.combine(operator, a, b);
        let squares: Vec<_> = axes.into_iter().map(|axis| apply(Arithmetic::Multiply, axis, axis)).collect();
        let sum = squares.into_iter().reduce(|a, b| apply(Arithmetic::Add, a, b));
        Ok(sum.map(|sum| Typed { id: self.graph.map(Op::Math(Math::Sqrt), [sum], Kind::Float64), ..point }))
    }

    pub(super) fn array_function(&mut self, name: &str, terms: Vec<Term>, place: &Place) -> Result<Term> {
        let named = || FUNCTIONS.iter().enumerate().filter(|(_, known)| known.name == name);
        let fits = named().find(|(_, known)| (known.required..=known.parameters.len()).contains(&terms.len()));
        let Some((index, function)) = fits else {
            let takes = named().map(|(_, known)| format!("{:?}", known.parameters).to_lowercase()).collect::<Vec<_>>();
            return Err(
                place.error(format!("`{name}` takes {}", takes.join(" or ").replace('[', "(").replace(']', ")")))
            );
        };
        let arguments =
            self.each(terms.into_iter().zip(function.parameters).enumerate(), |this, (at, (term, &parameter))| {
                let counts_anything = at == 0 && name == "len";
                let value = match parameter {
                    Parameter::Text => this.text(term, place)?.into(),
                    _ if counts_anything => this.value(term, place)?,
                    _ => this.numbers(term, place)?,
                };
                match (parameter == Parameter::Array, this.is_array(value)) {
                    (true, false) => {
                        let error =
                            place.error(format!("argument {} of `{name}` is one value, and must be an array", at + 1));
                        let over_time = match name {
                            "max" => "write `max(x, 1s)` for a window, or `always x < 2` for the whole run".into(),
                            "min" => "write `min(x, 1s)` for a window, or `always x > 2` for the whole run".into(),
                            _ => format!("for its {name} over time, give a window: `{name}(x, 1s)`"),
                        };
                        Err(if lookup(AGGREGATES, name).is_some() { error.help(over_time) } else { error })
                    }
                    (false, true) => {
                        Err(place.error(format!("argument {} of `{name}` is an array, and must be one value", at + 1)))
                    }
                    (true, true) => Ok(value),
                    (false, false) => Ok(this.untimed(value)),
                }
            })?;
        let (first_kind, first_unit) = (self.kind(arguments[0]), arguments[0].unit);
        let (kind, unit) = match function.returns {
            Returns::Truth => (Kind::Bool, None),
            Returns::Angle => (Kind::Float64, Some(RADIAN)),
            Returns::Item if first_kind == Kind::Complex => (Kind::Float64, first_unit),
            Returns::Item | Returns::Items => (first_kind, first_unit),
            _ if KEEP_UNIT.contains(&name) => {
                (if is_time(first_kind) { first_kind } else { Kind::Float64 }, first_unit)
            }
            _ => (Kind::Float64, first_unit.map(Unit::derived)),
        };
        let is_array = matches!(function.returns, Returns::Items | Returns::Array);
        // A polygon in metres must meet a position in centimetres in one unit.
        let lead = arguments[0];
        let operands = self.each(arguments, |this, argument| match argument.unit.zip(lead.unit) {
            Some((own, unit)) if own.dimension == unit.dimension => this.value_like(argument, lead, place),
            _ => Ok(argument.id),
        })?;
        Ok(Term::Value(Typed { id: self.graph.value(Value::Map(Op::Call(index), operands), kind, is_array), unit }))
    }
}

/// A slice that can hold nothing would pass every `all`.
fn check_ends(ends: &[Term], place: &Place) -> Result<()> {
    let is_whole = |number: &Quantity| number.unit.is_none() && number.float().round() == number.float();
    if ends.iter().any(|end| matches!(end, Term::Number(number) if !is_whole(number))) {
        return Err(place.error("a subscript is a whole number"));
    }
    let [Term::Number(from), Term::Number(to)] = ends else { return Ok(()) };
    let (from, to) = (from.float(), to.float());
    let is_backwards = if (from < 0.0) == (to < 0.0) { from > to } else { from < 0.0 && to.is_finite() };
    if is_backwards {
        let error = place.error("a slice does not wrap round the end of its array");
        return Err(error.help(format!("take its two parts, `[{from}:]` and `[:{to}]`")));
    }
    Ok(())
}
