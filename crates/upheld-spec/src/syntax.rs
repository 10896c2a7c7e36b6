//! A spec as it was written.

mod build;
mod intervals;

use std::collections::BTreeSet;

use upheld_signal::{Clock, Severity};

use crate::Place;
pub use intervals::*;

#[derive(Clone, Debug)]
pub struct Spec {
    /// The whole text.
    pub place: Place,
    pub clock: Clock,
    /// Whether fields are converted between units. In R2U2's languages they are plain numbers.
    pub has_units: bool,
    /// Events that a run may lack.
    pub optional: Vec<Name>,
    /// In the order of the text.
    pub freshness: Vec<FreshnessDeclaration>,
    pub lets: Vec<Let>,
    pub rules: Vec<Rule>,
}

/// `expire target after expiry`, or with no `expiry`, `hold target`.
#[derive(Clone, Debug)]
pub struct FreshnessDeclaration {
    pub target: Expr,
    pub expiry: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Let {
    pub name: Name,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: Name,
    pub severity: Severity,
    pub doc: String,
    pub steps: Option<Steps>,
    /// One for each run variable, outermost first. Empty in a rule about one run.
    pub quantifiers: Vec<(Quantifier, Name)>,
    pub formula: Expr,
}

/// What a step is in a rule on a timed run.
#[derive(Clone, Debug)]
pub enum Steps {
    On(Expr),
    Sampled(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Forall,
    Exists,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub form: Form,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Form {
    /// `unit` is empty for a plain number.
    Number {
        digits: String,
        unit: String,
    },
    Text(String),
    Bool(bool),
    /// A `let`, a variable, a column, a constant, or a topic, which may be a glob.
    Name(String),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Vec<Subscript>),
    /// `x{field == value and ...}`
    Key(Box<Expr>, Vec<(Vec<Name>, Expr)>),
    List(Vec<Expr>),
    /// Also `previous(...)`, whether of a value or of a condition.
    Call(Name, Vec<Expr>),
    Where(Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    Negate(Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    Between(Box<[Expr; 3]>),
    In(Box<[Expr; 2]>),
    Not(Box<Expr>),
    Logic(Logic, Box<[Expr; 2]>),
    Prefix(Prefix, Option<Window>, Box<Expr>),
    Infix(Infix, Option<Window>, Box<[Expr; 2]>),
    /// The variables, then what they range over and the body.
    For(Vec<Name>, Box<[Expr; 2]>),
    Health(Box<Health>),
    Intervals(Box<Intervals>),
}

/// The two ends of `[from, to]`.
pub type Window = Box<[Expr; 2]>;

#[derive(Clone, Debug)]
pub enum Subscript {
    At(Expr),
    /// `a:b`, `a:`, `:b`, `:` or `*`.
    Slice(Option<Expr>, Option<Expr>),
}

/// Statuses with their priors, and symptoms with their likelihood under each status.
#[derive(Clone, Debug)]
pub struct Health {
    pub statuses: Vec<(Name, f64)>,
    pub symptoms: Vec<(Expr, Vec<f64>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl Arithmetic {
    /// `None` where the result is not a whole number, or is too large.
    pub fn on_integers(self, a: i128, b: i128) -> Option<i128> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => (a.checked_rem(b)? == 0).then(|| a / b),
            Self::Remainder => a.checked_rem_euclid(b),
            Self::Power => a.checked_pow(b.try_into().ok()?),
        }
    }

    #[inline]
    pub fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a.rem_euclid(b),
            Self::Power if b == 2.0 => a * a,
            Self::Power if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Power => a.powf(b),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
}

impl Comparison {
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
        }
    }

    /// The comparison that holds for two numbers exactly when this one does not.
    pub fn opposite(self) -> Self {
        match self {
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Greater => Self::AtMost,
            Self::AtLeast => Self::Less,
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
        }
    }

    /// The same comparison with its sides swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            symmetric => symmetric,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    Or,
    Implies,
    Iff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Always,
    Never,
    Eventually,
    Next,
    Initially,
    Historically,
    Once,
    Previous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Until,
    Unless,
    Release,
    Since,
}

impl Expr {
    /// The operands, without the ends of windows.
    pub fn children(&self) -> Vec<&Self> {
        match &self.form {
            Form::Number { .. } | Form::Text(_) | Form::Bool(_) | Form::Name(_) => Vec::new(),
            Form::Field(of, _) | Form::Key(of, _) | Form::Negate(of) | Form::Not(of) | Form::Prefix(_, _, of) => {
                vec![of]
            }
            Form::Index(of, subscripts) => {
                let ends = subscripts.iter().flat_map(|subscript| match subscript {
                    Subscript::At(at) => [Some(at), None],
                    Subscript::Slice(from, to) => [from.as_ref(), to.as_ref()],
                });
                [&**of].into_iter().chain(ends.flatten()).collect()
            }
            Form::List(items) | Form::Call(_, items) => items.iter().collect(),
            Form::If(three) | Form::Between(three) => three.iter().collect(),
            Form::Where(two)
            | Form::Arithmetic(_, two)
            | Form::Compare(_, two)
            | Form::In(two)
            | Form::Logic(_, two)
            | Form::Infix(_, _, two)
            | Form::For(_, two) => two.iter().collect(),
            Form::Intervals(intervals) => intervals.children(),
            Form::Health(health) => health.symptoms.iter().map(|(symptom, _)| symptom).collect(),
        }
    }

    /// Whether this or any expression inside it passes `test`.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// Whether it has a glob, which can only be matched against a catalogue that lists every name.
    pub fn has_glob(&self) -> bool {
        self.any(&|expr| matches!(&expr.form, Form::Name(name) if name.contains('*')))
    }
}

impl Rule {
    /// Its formula, and the signal that gives its steps.
    pub fn root_expressions(&self) -> impl Iterator<Item = &Expr> {
        let source = if let Some(Steps::On(source)) = &self.steps { Some(source) } else { None };
        source.into_iter().chain([&self.formula])
    }
}

impl Spec {
    /// Every expression in `roots`, and in the `let`s that they use.
    pub fn find_expressions<'a>(&'a self, roots: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a Expr> {
        let (mut pending, mut names, mut found) = (Vec::from_iter(roots), BTreeSet::new(), Vec::new());
        while let Some(expr) = pending.pop() {
            if let Form::Name(name) = &expr.form
                && names.insert(name)
            {
                pending.extend(self.lets.iter().filter(|item| item.name.text == *name).map(|item| &item.value));
            }
            pending.extend(expr.children());
            found.push(expr);
        }
        found
    }

    pub fn has_glob(&self) -> bool {
        let formulas = self.lets.iter().map(|item| &item.value).chain(self.rules.iter().map(|rule| &rule.formula));
        formulas.chain(self.freshness.iter().map(|declaration| &declaration.target)).any(Expr::has_glob)
    }
}
