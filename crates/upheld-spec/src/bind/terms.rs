//! What an expression stands for, before its use decides how to read it.

use upheld_signal::{Kind, Literal, Timebase};

use super::Binder;
use super::conditions::{Context, Polarity};
use super::paths::Path;
use super::quantity::Quantity;
use crate::diagnostic::{Place, Result};
use crate::program::{Constant, Op, Value, ValueId};
use crate::syntax::{Expr, Form};
use crate::units::{NANOSECOND, Unit};

/// Of one list. Lists of lists multiply, so a few lines could otherwise fill any memory.
const MAX_ITEMS: usize = 100_000;

#[derive(Clone, Debug)]
pub enum Term {
    Number(Quantity),
    Value(Typed),
    /// A topic, or something inside its messages.
    Path(Box<Path>),
    /// A list as written, or what a glob matches.
    List(Vec<Term>),
    Record(Vec<(String, Term)>),
    /// The time since a value's last sample. It changes all the time, so it can only be compared.
    Age(ValueId),
    /// The name of a constant that several message types define differently.
    Ambiguous(String),
    Intervals(Box<super::intervals::Intervals>),
}

impl Term {
    fn items(&self) -> usize {
        if let Self::List(items) = self { items.iter().map(|item| 1 + item.items()).sum() } else { 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Typed {
    pub id: ValueId,
    /// A time is kept in nanoseconds. Its unit is that of its column, which a plain number beside it is in.
    pub unit: Option<Unit>,
}

impl From<ValueId> for Typed {
    fn from(id: ValueId) -> Self {
        Self { id, unit: None }
    }
}

impl From<ValueId> for Term {
    fn from(id: ValueId) -> Self {
        Self::Value(id.into())
    }
}

impl Binder<'_> {
    pub(super) fn term(&mut self, expr: &Expr) -> Result<Term> {
        let term = self.visiting(expr, |this| this.unlabelled_term(expr))?;
        // Lists are copied wherever they are used, so their items count towards the spec's size.
        self.visits += term.items();
        if let Term::Value(value) = term {
            let label = &mut self.graph.program.values[value.id.0].label;
            if label.is_empty() {
                *label = expr.place.label();
            }
        }
        Ok(term)
    }

    pub(super) fn terms<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Term>> {
        self.each(exprs, Self::term)
    }

    fn unlabelled_term(&mut self, expr: &Expr) -> Result<Term> {
        let place = &expr.place;
        match &expr.form {
            Form::Number { digits, unit } => {
                Ok(Term::Number(Quantity { digits: digits.clone(), unit: Unit::named(unit) }))
            }
            Form::Text(text) => Ok(self.literal(&Literal::Text(text.clone()))),
            Form::Bool(truth) => Ok(self.literal(&Literal::Bool(*truth))),
            Form::Name(name) => self.name(name, place),
            Form::Field(of, name) => self.field_of(of, name),
            Form::Index(of, subscripts) => self.subscripted(of, subscripts, place),
            Form::Key(of, keys) => self.keyed(of, keys),
            Form::List(items) => self.terms(items).map(Term::List),
            Form::Call(name, arguments) if !is_event(&name.text) && !self.is_previous_condition(expr) => {
                self.call(name, arguments, place)
            }
            Form::Where(sides) => self.filtered(&sides[0], &sides[1]),
            Form::If(parts) => self.choice(parts, place),
            Form::Negate(of) => self.negative(of),
            Form::Arithmetic(operator, sides) => {
                let sides = self.terms(&**sides)?;
                self.arithmetic(*operator, sides, place)
            }
            Form::Intervals(form) => self.intervals(form, place),
            Form::Health(table) => self.health(table),
            _ => self.truth(expr, Polarity::Neutral).map(Term::from),
        }
    }

    pub(super) fn literal(&mut self, literal: &Literal) -> Term {
        match literal {
            Literal::Bool(truth) => self.graph.constant(Constant::Bool(*truth), Kind::Bool).into(),
            Literal::Text(text) => self.graph.constant(Constant::Text(text.clone()), Kind::Text).into(),
            Literal::Int(integer) => Term::Number(Quantity::plain(integer)),
            Literal::Float(float) => Term::Number(Quantity::plain(float)),
        }
    }

    /// Reads a term as a signal.
    pub(super) fn value(&mut self, term: Term, place: &Place) -> Result<Typed> {
        match term {
            Term::Value(value) => Ok(value),
            Term::Number(number) if number.is_time() => {
                Ok(self.graph.constant(number.in_unit(NANOSECOND).constant(), Kind::Duration).into())
            }
            Term::Number(number) => {
                let number = number.in_si();
                Ok(Typed { id: self.graph.constant(number.constant(), Kind::Float64), unit: number.unit })
            }
            Term::Path(path) => self.read(&path, None, place),
            Term::List(items) if items.is_empty() => Err(place.error("this list is empty")),
            Term::List(items) => {
                let aligned = self.align(items, place, false)?;
                let id = self.graph.value(Value::Map(Op::Stack, aligned.ids), aligned.kind, true);
                if self.graph.items(id) > MAX_ITEMS {
                    let error =
                        place.error(format!("with the arrays in it, this list has more than {MAX_ITEMS} items"));
                    return Err(error.help("judge its parts one by one, with `for`"));
                }
                Ok(Typed { id, unit: aligned.unit })
            }
            Term::Record(fields) => self.value(fields[0].1.clone(), place),
            Term::Age(_) => Err(place
                .error("`age` grows all the time, so it can only be compared with a signal or a number")
                .help("write `age(/scan) < 300ms`, or use `gap(/scan)` for the time between the last two messages")),
            Term::Intervals(_) => Err(super::intervals::not_a_signal(place)),
            Term::Ambiguous(name) => Err(self.ambiguity(&name, place)),
        }
    }

    pub(super) fn signal(&mut self, expr: &Expr) -> Result<Typed> {
        let term = self.term(expr)?;
        self.value(term, &expr.place)
    }

    /// Reads a term as numbers.
    pub(super) fn numbers(&mut self, term: Term, place: &Place) -> Result<Typed> {
        let value = match term {
            Term::Path(path) => self.read(&path, Some(false), place)?,
            other => self.value(other, place)?,
        };
        if self.kind(value) == Kind::Text {
            return Err(place.error("expected a number, found text"));
        }
        Ok(value)
    }

    /// A value that has a sample whenever the term has one, which for a topic is at each message.
    pub(super) fn samples(&mut self, term: Term, place: &Place) -> Result<ValueId> {
        match term {
            Term::Path(path) if path.is_message() => Ok(self.arrivals(&path)),
            other => Ok(self.value(other, place)?.id),
        }
    }

    pub(super) fn kind(&self, value: Typed) -> Kind {
        self.graph.program[value.id].kind
    }

    pub(super) fn is_array(&self, value: Typed) -> bool {
        self.graph.program[value.id].is_array
    }

    pub(super) fn counts_rows(&self) -> bool {
        self.catalogue.timebase == Timebase::Rows
    }

    /// A condition as a value, with a sample at each change.
    pub(super) fn condition_as_value(&mut self, expr: &Expr, polarity: Polarity) -> Result<ValueId> {
        let condition = self.condition(expr, Context { polarity, ..Context::default() })?;
        if self.graph.program[condition].looks_ahead {
            let error = expr.place.error("a condition that looks ahead cannot be used as a value");
            return Err(error.help("join it to other conditions with `and`, `or` or `->`"));
        }
        Ok(self.graph.add_truth_value(condition))
    }

    fn filtered(&mut self, array: &Expr, test: &Expr) -> Result<Term> {
        if let Some(set) = self.filtered_set(array, test)? {
            return Ok(set);
        }
        let items = self.signal(array)?;
        if !self.is_array(items) {
            let error = array.place.error("`where` picks items from an array, and this is a single value");
            return Err(error.help("to judge it only at certain times, write `condition -> ...`"));
        }
        let keep = self.scoped([("it".to_owned(), Term::Value(items))], |this| this.truth(test, Polarity::Neutral))?;
        let id = self.graph.map(Op::Keep, [items.id, keep], self.kind(items));
        Ok(Term::Value(Typed { id, ..items }))
    }

    fn choice(&mut self, [test, yes, no]: &[Expr; 3], place: &Place) -> Result<Term> {
        let test = self.truth(test, Polarity::Neutral)?;
        let outcomes = self.terms([yes, no])?;
        let aligned = self.align(outcomes, place, false)?;
        let id = self.graph.map(Op::Choose, [test, aligned.ids[0], aligned.ids[1]], aligned.kind);
        Ok(Term::Value(Typed { id, unit: aligned.unit }))
    }
}

/// Whether a function of this name is true only at instants.
pub fn is_event(function: &str) -> bool {
    matches!(function, "arrives" | "rises" | "falls" | "becomes")
}
