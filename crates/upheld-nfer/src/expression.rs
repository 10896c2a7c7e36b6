//! Expressions over a pair of intervals.

use upheld_spec::syntax::Comparison;

use crate::interval::{Interval, Value, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Least,
    Greatest,
    Compare(Comparison),
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Left,
    Right,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Begin,
    End,
    Key(Word),
}

/// `At` says which interval a field is read from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression<At = Side> {
    Constant(Value),
    Field(At, Part),
    Not(Box<Self>),
    Binary(Operator, Box<[Self; 2]>),
}

impl<At: Copy> Expression<At> {
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new([left, right]))
    }

    pub fn fields(&self) -> Vec<(At, Part)> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Field(at, part) => vec![(*at, *part)],
            Self::Not(inner) => inner.fields(),
            Self::Binary(_, sides) => sides.iter().flat_map(Self::fields).collect(),
        }
    }

    pub fn map_fields<To>(&self, change: &mut impl FnMut(At, Part) -> Expression<To>) -> Expression<To> {
        match self {
            Self::Constant(value) => Expression::Constant(*value),
            Self::Field(at, part) => change(*at, *part),
            Self::Not(inner) => Expression::Not(Box::new(inner.map_fields(change))),
            Self::Binary(operator, sides) => {
                Expression::Binary(*operator, Box::new(sides.each_ref().map(|side| side.map_fields(change))))
            }
        }
    }

    /// The conditions that `&` joins.
    pub fn conjuncts(self) -> Vec<Self> {
        match self {
            Self::Binary(Operator::And, sides) => sides.into_iter().flat_map(Self::conjuncts).collect(),
            other => vec![other],
        }
    }
}

impl Expression {
    pub fn reads(&self, side: Side) -> bool {
        self.fields().iter().any(|(at, _)| *at == side)
    }

    pub fn holds(&self, pair: [&Interval; 2]) -> bool {
        self.value(pair) == Value::Bool(true)
    }

    pub fn value(&self, pair: [&Interval; 2]) -> Value {
        match self {
            Self::Constant(value) => *value,
            Self::Field(side, Part::Begin) => Value::Int(pair[*side as usize].begin),
            Self::Field(side, Part::End) => Value::Int(pair[*side as usize].end),
            Self::Field(side, Part::Key(key)) => {
                pair[*side as usize].map.iter().find(|(known, _)| known == key).map_or(Value::Null, |(_, value)| *value)
            }
            Self::Not(inner) => Value::Bool(inner.value(pair) == Value::Bool(false)),
            Self::Binary(operator, sides) => operator.apply(sides[0].value(pair), sides[1].value(pair)),
        }
    }
}

impl Operator {
    /// Operands of the wrong type make a comparison false, `!=` included, and arithmetic null. Division by 0 gives 0.
    fn apply(self, left: Value, right: Value) -> Value {
        use crate::interval::Datum::{Bool, Int, Real, Text};
        let compare = |comparison: Comparison| match (left, right) {
            (Int(a), Int(b)) => Some(comparison.holds(a.cmp(&b))),
            (Bool(_), Bool(_)) | (Text(_), Text(_)) => match comparison {
                Comparison::Equal => Some(left == right),
                Comparison::Unequal => Some(left != right),
                _ => None,
            },
            _ => Some(comparison.holds(real(left)?.partial_cmp(&real(right)?)?)),
        };
        let arithmetic = |whole: fn(i64, i64) -> Option<i64>, fraction: fn(f64, f64) -> Option<f64>| {
            let result = match (left, right) {
                (Int(a), Int(b)) => whole(a, b).map(Int),
                _ => real(left).zip(real(right)).and_then(|(a, b)| fraction(a, b)).map(Real),
            };
            result.unwrap_or(Value::Null)
        };
        match self {
            Self::Add => arithmetic(i64::checked_add, |a, b| Some(a + b)),
            Self::Subtract => arithmetic(i64::checked_sub, |a, b| Some(a - b)),
            Self::Multiply => arithmetic(i64::checked_mul, |a, b| Some(a * b)),
            Self::Divide => {
                arithmetic(|a, b| a.checked_div(b).or(Some(0)), |a, b| Some(if b == 0.0 { 0.0 } else { a / b }))
            }
            Self::Remainder => arithmetic(|a, b| a.checked_rem(b).or(Some(0)), |_, _| None),
            Self::Least => arithmetic(|a, b| Some(a.min(b)), |_, _| None),
            Self::Greatest => arithmetic(|a, b| Some(a.max(b)), |_, _| None),
            Self::Compare(comparison) => Bool(compare(comparison) == Some(true)),
            Self::And => Bool(left == Bool(true) && right == Bool(true)),
            Self::Or => Bool(matches!((left, right), (Bool(a), Bool(b)) if a || b)),
        }
    }
}

pub(crate) fn real(value: Value) -> Option<f64> {
    match value {
        Value::Int(whole) => Some(whole as f64),
        Value::Real(fraction) => Some(fraction),
        _ => None,
    }
}
