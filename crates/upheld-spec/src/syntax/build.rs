//! Constructors for syntax trees that have no source text. Their `Display` gives the text.

use std::sync::LazyLock;

use super::{Arithmetic, Comparison, Expr, Form, Intervals, Logic, Name, Prefix, Subscript};
use crate::Place;

static NO_SOURCE: LazyLock<Place> = LazyLock::new(|| Place::new("", "", 0..0));

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), place: NO_SOURCE.clone() }
    }
}

impl From<Form> for Expr {
    fn from(form: Form) -> Self {
        Self { form, place: NO_SOURCE.clone() }
    }
}

impl From<Intervals> for Expr {
    fn from(intervals: Intervals) -> Self {
        Form::Intervals(Box::new(intervals)).into()
    }
}

/// The shortest literal that parses to exactly this finite value.
impl From<f64> for Expr {
    fn from(value: f64) -> Self {
        Self::quantity(value, "")
    }
}

impl Expr {
    pub fn name(name: &str) -> Self {
        Form::Name(name.to_owned()).into()
    }

    pub fn text(text: &str) -> Self {
        Form::Text(text.to_owned()).into()
    }

    /// A number from its decimal `digits`, which may start with a minus sign. `unit` is empty for a plain number.
    pub fn decimal(digits: &str, unit: &str) -> Self {
        match digits.strip_prefix('-') {
            Some(magnitude) => Form::Negate(Box::new(Self::decimal(magnitude, unit))).into(),
            None => Form::Number { digits: digits.to_owned(), unit: unit.to_owned() }.into(),
        }
    }

    pub fn quantity(value: f64, unit: &str) -> Self {
        let digits = match value.abs() {
            0.0 => "0".to_owned(),
            1e-4..1e9 => value.to_string(),
            _ => format!("{value:e}"),
        };
        Self::decimal(&digits, unit)
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Form::List(items.into_iter().collect()).into()
    }

    pub fn call(function: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        Form::Call(function.into(), arguments.into_iter().collect()).into()
    }

    /// `function(self)`
    pub fn apply(self, function: &str) -> Self {
        Self::call(function, [self])
    }

    pub fn field(self, name: &str) -> Self {
        Form::Field(Box::new(self), name.into()).into()
    }

    pub fn item(self, index: usize) -> Self {
        Form::Index(Box::new(self), vec![Subscript::At((index as f64).into())]).into()
    }

    /// `self[*]`
    pub fn all_items(self) -> Self {
        Form::Index(Box::new(self), vec![Subscript::Slice(None, None)]).into()
    }

    /// `self{key == value}`
    pub fn select(self, key: &str, value: Self) -> Self {
        Form::Key(Box::new(self), vec![(vec![key.into()], value)]).into()
    }

    pub fn combine(self, operator: Arithmetic, right: Self) -> Self {
        Form::Arithmetic(operator, Box::new([self, right])).into()
    }

    pub fn minus(self, right: Self) -> Self {
        self.combine(Arithmetic::Subtract, right)
    }

    pub fn compare(self, comparison: Comparison, right: Self) -> Self {
        Form::Compare(comparison, Box::new([self, right])).into()
    }

    pub fn between(self, low: Self, high: Self) -> Self {
        Form::Between(Box::new([self, low, high])).into()
    }

    pub fn connect(self, logic: Logic, right: Self) -> Self {
        Form::Logic(logic, Box::new([self, right])).into()
    }

    /// The conjunction of `conditions`, as a balanced tree. It is `true` if there are none.
    pub fn conjunction(mut conditions: Vec<Self>) -> Self {
        if conditions.len() < 2 {
            return conditions.pop().unwrap_or_else(|| Form::Bool(true).into());
        }
        let right = conditions.split_off(conditions.len().div_ceil(2));
        Self::conjunction(conditions).connect(Logic::And, Self::conjunction(right))
    }

    /// `operator self`, with no window.
    pub fn prefix(self, operator: Prefix) -> Self {
        Form::Prefix(operator, None, Box::new(self)).into()
    }

    /// `operator[from, to] self`
    pub fn prefix_within(self, operator: Prefix, from: Self, to: Self) -> Self {
        Form::Prefix(operator, Some(Box::new([from, to])), Box::new(self)).into()
    }

    /// `for variable in members: self`
    pub fn for_each(self, variable: &str, members: Self) -> Self {
        Form::For(vec![variable.into()], Box::new([members, self])).into()
    }
}
