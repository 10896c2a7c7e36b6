//! Bringing operands to one kind and unit. Against a number with a unit, a field that states none is in SI units.

use upheld_signal::Kind;

use super::Binder;
use super::quantity::Quantity;
use super::terms::{Term, Typed};
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::program::{Arithmetic, Bits, Constant, Math, Op, ValueId};
use crate::units::{Basis, NANOSECOND, OTHER, ROW, SECOND, Unit};

/// Values of one kind, in one unit.
pub struct Aligned {
    pub ids: Vec<ValueId>,
    pub kind: Kind,
    pub unit: Option<Unit>,
}

pub fn is_time(kind: Kind) -> bool {
    matches!(kind, Kind::Stamp | Kind::Duration)
}

impl Binder<'_> {
    /// When `comparing`, a literal is rounded to the precision of the field that it meets.
    pub(super) fn align(&mut self, mut terms: Vec<Term>, place: &Place, comparing: bool) -> Result<Aligned> {
        self.settle_constants(&mut terms);
        let leaves: Vec<_> = terms.iter().map(|term| self.leaf(term)).collect();
        let declared = leaves.iter().find(|(_, is_cell)| !is_cell).map(|(is_text, _)| *is_text);
        let is_text = declared.unwrap_or_else(|| leaves.iter().any(|(is_text, _)| *is_text));
        let mut terms = self.each(terms, |this, term| match term {
            Term::Number(_) => Ok(term),
            Term::Path(path) => this.read(&path, Some(is_text), place).map(Term::Value),
            other => this.value(other, place).map(Term::Value),
        })?;
        self.refuse_doubtful_scales(&terms, place)?;
        self.settle_units(&mut terms);
        if terms.iter().all(|term| matches!(term, Term::Number(_))) {
            let lead = terms.iter().position(|term| matches!(term, Term::Number(Quantity { unit: Some(_), .. })));
            let lead = &mut terms[lead.unwrap_or(0)];
            *lead = Term::Value(self.value(lead.clone(), place)?);
        }
        let values = terms.iter().filter_map(|term| if let Term::Value(value) = term { Some(*value) } else { None });
        let values: Vec<_> = values.collect();
        let doubt = |value: Typed| (value.unit.is_none(), value.unit.is_some_and(Unit::is_presumed));
        let lead = values.iter().min_by_key(|&&value| (!is_time(self.kind(value)), doubt(value)));
        let lead = *lead.expect("at least one term was made a value");
        if terms.iter().any(|term| self.leaf(term).0 != (self.kind(lead) == Kind::Text)) {
            return Err(place
                .expected_text_error("this mixes text with numbers")
                .help("quote a text, or read one with `number(text)`"));
        }
        let ids = self.each(&terms, |this, term| match term {
            Term::Number(number) => this.number_like(number, lead, place, comparing),
            _ => this.value(term.clone(), place).and_then(|value| this.value_like(value, lead, place)),
        })?;
        let kinds: Vec<_> = ids.iter().map(|&id| self.graph.program[id].kind).collect();
        let kind = match self.kind(lead) {
            _ if kinds.contains(&Kind::Complex) => Kind::Complex,
            _ if kinds.contains(&Kind::Stamp) => Kind::Stamp,
            kind if kinds.iter().all(|&other| other == kind) || is_time(kind) => kind,
            _ => Kind::Float64,
        };
        Ok(Aligned { ids, kind, unit: lead.unit })
    }

    /// An ambiguous constant is taken from the message type of the field that it meets.
    fn settle_constants(&mut self, terms: &mut [Term]) {
        let owner =
            terms.iter().find_map(|term| if let Term::Path(path) = term { Some(path.owner.clone()) } else { None });
        for term in terms {
            if let (Term::Ambiguous(name), Some(owner)) = (&*term, &owner)
                && let Some(constant) = self.constant(name, |known| known == owner)
            {
                *term = constant;
            }
        }
    }

    /// In `lag_ms < 1000 * limit_sec` the factor converts, and in `lag_ms < 0.9 * limit_sec` it does not.
    fn refuse_doubtful_scales(&self, terms: &[Term], place: &Place) -> Result<()> {
        let units = terms.iter().filter_map(|term| match term {
            Term::Value(value) if !is_time(self.kind(*value)) => value.unit,
            _ => None,
        });
        let mut units = units.filter(|unit| unit.first_scale().is_finite());
        let derived = units.clone().find(|unit| matches!(unit.basis, Basis::Derived(_)));
        if derived.is_some_and(|derived| units.any(|unit| unit.first_scale() != derived.first_scale())) {
            let error = place.error("these come from different units, and arithmetic has hidden the unit of one");
            return Err(error.help(
                "fields convert by themselves, as in `lag_ms / limit_sec < 0.9`, and `lag_ms / 1ms` is a plain number",
            ));
        }
        Ok(())
    }

    /// A presumed unit takes its meaning from a stated one beside it.
    fn settle_units(&self, terms: &mut [Term]) {
        let unit_of = |term: &Term| match term {
            Term::Number(number) => number.unit,
            Term::Value(value) => self.unit_of(*value),
            _ => None,
        };
        let stated = terms.iter().filter_map(unit_of).find(|unit| !unit.is_presumed() && !unit.is_other());
        for term in terms {
            match term {
                Term::Number(Quantity { unit, .. }) if unit.is_some_and(Unit::is_presumed) => {
                    *unit = stated.map(Unit::si)
                }
                Term::Value(Typed { unit, .. })
                    if let (Some(own), Some(stated)) = (unit.filter(|own| own.is_presumed()), stated) =>
                {
                    *unit = own.beside(stated);
                }
                _ => {}
            }
        }
    }

    /// Whether a term is text, and whether it only looks so.
    fn leaf(&self, term: &Term) -> (bool, bool) {
        match term {
            Term::Value(value) => (self.kind(*value) == Kind::Text, false),
            Term::Path(path) => path.leaf().map_or((false, false), |(kind, is_cell)| (kind == Kind::Text, is_cell)),
            Term::List(items) if !items.is_empty() => self.leaf(&items[0]),
            Term::Record(fields) => self.leaf(&fields[0].1),
            _ => (false, false),
        }
    }

    pub(super) fn unit_of(&self, value: Typed) -> Option<Unit> {
        let tick = if self.counts_rows() { ROW } else { NANOSECOND };
        if is_time(self.kind(value)) { Some(tick) } else { value.unit }
    }

    fn number_like(&mut self, number: &Quantity, lead: Typed, place: &Place, comparing: bool) -> Result<ValueId> {
        let kind = self.kind(lead);
        let number = match (number.unit, self.unit_of(lead)) {
            (Some(own), Some(unit)) if own.dimension != unit.dimension => return Err(mismatch(place, unit, own)),
            (Some(_), Some(unit)) => number.in_unit(unit),
            (Some(own), None) if own.is_time() && kind == Kind::Int => return Err(unknown_tick(place)),
            (Some(_), None) => number.in_si(),
            (None, _) if !is_time(kind) || self.counts_rows() || number.needs_no_unit() => number.clone(),
            (None, _) if let Some(unit) = lead.unit => number.in_unit(unit).in_unit(NANOSECOND),
            (None, _) if kind == Kind::Stamp => number.in_unit(SECOND).in_unit(NANOSECOND),
            (None, _) => {
                let digits = &number.digits;
                let error = place.error(format!("`{digits}` needs a unit, since it goes with a time"));
                return Err(error.help(format!("write `{digits}s` or `{digits}ms`")));
            }
        };
        let rounded = kind.nearest(number.float());
        Ok(match kind {
            _ if comparing && kind.is_narrow_float() => self.graph.constant(Constant::Float(Bits::new(rounded)), kind),
            _ if is_time(kind) => self.graph.constant(number.constant(), Kind::Duration),
            _ => self.graph.constant(number.constant(), Kind::Float64),
        })
    }

    pub(super) fn value_like(&mut self, value: Typed, lead: Typed, place: &Place) -> Result<ValueId> {
        let to_time = is_time(self.kind(lead)) && !is_time(self.kind(value)) && !self.counts_rows();
        let factor = match (self.unit_of(value), self.unit_of(lead)) {
            (Some(own), _) if own.is_other() && to_time => {
                let error = place.error(format!("this mixes a time with {}", OTHER.dimension));
                return Err(error.help("convert the field before computing with it, as in `2 * seconds(timeout_ms)`"));
            }
            (Some(own), Some(unit)) if own.is_other() || unit.is_other() => 1.0,
            (Some(own), Some(unit)) if own.is_presumed() && unit.is_presumed() => 1.0,
            (Some(own), Some(unit)) if own.dimension != unit.dimension => return Err(mismatch(place, unit, own)),
            (Some(own), Some(unit)) => own.convert(1.0, unit),
            (None, _) if to_time && self.kind(value) == Kind::Int => return Err(unknown_tick(place)),
            (None, _) if to_time => 1e9,
            _ => 1.0,
        };
        if !to_time {
            return Ok(self.scaled(value.id, factor, Kind::Float64));
        }
        let nanoseconds = self.scaled(value.id, factor, Kind::Duration);
        Ok(self.graph.map(Op::Math(Math::Round), [nanoseconds], Kind::Duration))
    }

    pub(super) fn scaled(&mut self, value: ValueId, factor: f64, kind: Kind) -> ValueId {
        if factor == 1.0 {
            return value;
        }
        // Dividing by 1000 is exact where multiplying by 0.001 is not.
        let inverse = (1.0 / factor).round();
        let (operator, operand) = match factor {
            _ if inverse > 1.0 && 1.0 / inverse == factor => (Arithmetic::Divide, inverse),
            _ => (Arithmetic::Multiply, factor),
        };
        let operand =
            if operand.fract() == 0.0 { Constant::Int(operand as i128) } else { Constant::Float(Bits::new(operand)) };
        let operand = self.graph.constant(operand, Kind::Float64);
        self.graph.map(Op::Arithmetic(operator), [value, operand], kind)
    }

    /// A time as a number: of its column's unit, or else of seconds or rows. Anything else stays as it is.
    pub(super) fn untimed(&mut self, value: Typed) -> Typed {
        if !is_time(self.kind(value)) || self.counts_rows() {
            return value;
        }
        Typed {
            id: self.scaled(value.id, NANOSECOND.convert(1.0, value.unit.unwrap_or(SECOND)), Kind::Float64),
            ..value
        }
    }

    pub(super) fn in_si(&mut self, value: Typed) -> Typed {
        match value.unit {
            _ if is_time(self.kind(value)) => self.untimed(value.id.into()),
            Some(unit) if !unit.is_other() => {
                Typed { id: self.scaled(value.id, unit.scale, Kind::Float64), unit: Some(unit.si()) }
            }
            _ => value,
        }
    }

    pub(super) fn align_numbers(&mut self, terms: Vec<Term>, place: &Place) -> Result<Aligned> {
        let terms = self.each(terms, |this, term| match term {
            Term::Number(_) => Ok(term),
            other => this.numbers(other, place).map(Term::Value),
        })?;
        self.align(terms, place, false)
    }
}

fn mismatch(place: &Place, a: Unit, b: Unit) -> Diagnostic {
    let error = place.error(format!("this mixes {} with {}", a.dimension, b.dimension));
    if a.is_other() { error.help("write the number without a unit") } else { error }
}

fn unknown_tick(place: &Place) -> Diagnostic {
    let error = place.error("this mixes a time with a whole number whose unit the recording does not state");
    error.help("give the field its unit, as in `field * 1us`, or write the number without one")
}
