//! Resolving the names in an expression, and checking its types.

use foldhash::HashMap;
use upheld_signal::nearest_names;
use upheld_spec::syntax::Comparison;

use crate::expression::{Expression, Operator, Part};
use crate::interval::{Interval, Value, Words};
use crate::lex::Kind;
use crate::syntax::{Fault, Term, TermKind};

/// A field is read from the named interval at this place in the rule, from the left.
pub(crate) type Written = Expression<usize>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Bool,
    Int,
    Real,
    Text,
    /// A field, which may hold anything.
    Unknown,
}

pub(crate) struct Scope<'a> {
    pub words: &'a mut Words,
    pub constants: &'a HashMap<&'a str, Value>,
    /// The label, if any, and the name of each interval in the rule.
    pub intervals: &'a [(Option<&'a str>, &'a str)],
}

impl Scope<'_> {
    pub fn constant(&mut self, term: &Term) -> Result<Value, Fault> {
        let expression = self.resolve(term)?.0.map_fields(&mut |_, _| Expression::Constant(Value::Null));
        Ok(expression.value([&Interval::default(); 2]))
    }

    pub fn typed(&mut self, term: &Term, allowed: &[Type], what: &str) -> Result<(Written, Type), Fault> {
        let (expression, found) = self.resolve(term)?;
        if found != Type::Unknown && !allowed.contains(&found) {
            return Err(Fault::new(term.at.clone(), format!("expected {what}")));
        }
        Ok((expression, found))
    }

    pub fn condition(&mut self, term: &Term) -> Result<Written, Fault> {
        Ok(self.typed(term, &[Type::Bool], "a condition")?.0)
    }

    pub fn resolve(&mut self, term: &Term) -> Result<(Written, Type), Fault> {
        const NUMBERS: &[Type] = &[Type::Int, Type::Real];
        let fault = |message: String| Fault::new(term.at.clone(), message);
        Ok(match &term.kind {
            TermKind::Atom(token) => {
                let value = match token.kind {
                    Kind::Text => Value::Text(self.words.add(&token.text[1..token.text.len() - 1])),
                    Kind::Name => *self.constants.get(token.text).ok_or_else(|| {
                        fault(format!("there is no constant `{}`; a field is written as in `A.{0}`", token.text))
                    })?,
                    _ => Some(Value::parse(token.text, self.words))
                        .filter(|value| !matches!(value, Value::Text(_)))
                        .ok_or_else(|| fault("expected a number that fits 64 bits, such as 3 or 0.5".to_owned()))?,
                };
                let found = match value {
                    Value::Bool(_) => Type::Bool,
                    Value::Int(_) => Type::Int,
                    Value::Real(_) => Type::Real,
                    Value::Text(_) => Type::Text,
                    Value::Null => Type::Unknown,
                };
                (Expression::Constant(value), found)
            }
            TermKind::Field(interval, field) => {
                let at = self.interval(interval).map_err(fault)?;
                match *field {
                    "begin" => (Expression::Field(at, Part::Begin), Type::Int),
                    "end" => (Expression::Field(at, Part::End), Type::Int),
                    key => (Expression::Field(at, Part::Key(self.words.add(key))), Type::Unknown),
                }
            }
            TermKind::Negative(inner) => {
                let (inner, found) = self.typed(inner, NUMBERS, "a number")?;
                (Expression::binary(Operator::Subtract, Expression::Constant(Value::Int(0)), inner), found)
            }
            TermKind::Not(inner) => (Expression::Not(Box::new(self.condition(inner)?)), Type::Bool),
            TermKind::Binary(operator, sides) => {
                use Operator::*;
                let (allowed, what): (&[Type], _) = match operator {
                    And | Or => (&[Type::Bool], "a condition"),
                    Compare(Comparison::Equal | Comparison::Unequal) => {
                        (&[Type::Int, Type::Real, Type::Text], "a number or a text; `A.b = true` is written `A.b`")
                    }
                    Remainder => (&[Type::Int], "a whole number"),
                    _ => (NUMBERS, "a number"),
                };
                let ((left, a), (right, b)) =
                    (self.typed(&sides[0], allowed, what)?, self.typed(&sides[1], allowed, what)?);
                if [a, b].contains(&Type::Text) && [a, b].iter().any(|found| NUMBERS.contains(found)) {
                    return Err(fault("this compares a number with a text".to_owned()));
                }
                let found = match operator {
                    Add | Subtract | Multiply | Divide | Remainder if [a, b].contains(&Type::Real) => Type::Real,
                    Add | Subtract | Multiply | Divide | Remainder => Type::Int,
                    _ => Type::Bool,
                };
                (Expression::binary(*operator, left, right), found)
            }
        })
    }

    fn interval(&self, wanted: &str) -> Result<usize, String> {
        let known = self.intervals.iter().enumerate();
        let mut places =
            known.filter(|(_, (label, name))| *label == Some(wanted) || *name == wanted).map(|(place, _)| place);
        match (places.next(), places.next()) {
            (Some(place), None) => Ok(place),
            (Some(_), Some(_)) => {
                Err(format!("this rule has `{wanted}` twice: label them, as in `a:{wanted} before b:{wanted}`"))
            }
            (None, _) => {
                let near = nearest_names(wanted, self.intervals.iter().map(|(label, name)| label.unwrap_or(name)));
                let hint = near.first().map(|near| format!(": did you mean `{near}`?")).unwrap_or_default();
                Err(format!("there is no interval `{wanted}` here{hint}"))
            }
        }
    }
}
