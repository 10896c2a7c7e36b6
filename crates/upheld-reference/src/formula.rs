//! Formulas, and how rules spell them.

use upheld_signal::{Time, Timebase};

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Compare(Term, Relation, Term),
    /// The age of a signal against a number of ticks.
    Age(usize, Relation, Time),
    Arrives(usize),
    Unary(Unary, Box<Formula>),
    Binary(Binary, Box<Formula>, Box<Formula>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Not,
    Next,
    Previous,
    Rises,
    Falls,
    Becomes,
    Always(Window),
    Eventually(Window),
    Historically(Window),
    Once(Window),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    And,
    Or,
    Implies,
    Iff,
    Until(Window),
    Unless(Window),
    Release(Window),
    Since(Window),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub from: Time,
    pub to: Option<Time>,
    /// It counts the rule's steps, and not ticks.
    pub counts_steps: bool,
}

/// What a step is, on a run with time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    On(usize),
    Every(Time),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Number(f64),
    Signal(usize),
    Previous(Box<Term>),
    Difference(Box<Term>, Box<Term>),
    Window(Aggregate, Box<Term>, Time),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Min,
    Max,
    Sum,
    Mean,
    Median,
    Count,
    Rate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
}

impl Relation {
    pub(crate) fn holds(self, a: f64, b: f64) -> bool {
        [a < b, a <= b, a > b, a >= b, a == b, a != b][self as usize]
    }

    pub(crate) fn margin(self, a: f64, b: f64) -> f64 {
        [b - a, b - a, a - b, a - b, -(a - b).abs(), (a - b).abs()][self as usize]
    }

    fn text(self) -> &'static str {
        ["<", "<=", ">", ">=", "==", "!="][self as usize]
    }
}

impl Formula {
    /// As a rule writes it. A tick is a nanosecond or a row.
    pub fn text(&self, timebase: Timebase) -> String {
        let name = |operator: &dyn std::fmt::Debug| {
            format!("{operator:?}").split('(').next().unwrap_or_default().to_lowercase()
        };
        match self {
            Self::Compare(a, relation, b) => format!("{} {} {}", a.text(timebase), relation.text(), b.text(timebase)),
            Self::Age(signal, relation, limit) => {
                format!("age(x{signal}) {} {limit}{}", relation.text(), tick(timebase))
            }
            Self::Arrives(signal) => format!("arrives(x{signal})"),
            Self::Unary(operator @ (Unary::Rises | Unary::Falls | Unary::Becomes), of) => {
                format!("{}({})", name(operator), of.text(timebase))
            }
            Self::Unary(operator, of) => {
                let window = operator.window().map(|window| window.text(timebase)).unwrap_or_default();
                format!("{}{window} ({})", name(operator), of.text(timebase))
            }
            Self::Binary(operator, a, b) => {
                let symbol = match operator {
                    Binary::Implies => "->".to_owned(),
                    Binary::Iff => "<->".to_owned(),
                    _ => name(operator) + &operator.window().map(|window| window.text(timebase)).unwrap_or_default(),
                };
                format!("({}) {symbol} ({})", a.text(timebase), b.text(timebase))
            }
        }
    }

    /// The signals that it reads, with duplicates.
    pub fn list_signals(&self) -> Vec<usize> {
        match self {
            Self::Compare(a, _, b) => [a.list_signals(), b.list_signals()].concat(),
            Self::Age(signal, ..) | Self::Arrives(signal) => vec![*signal],
            Self::Unary(_, operand) => operand.list_signals(),
            Self::Binary(_, a, b) => [a.list_signals(), b.list_signals()].concat(),
        }
    }

    pub(crate) fn looks_ahead(&self) -> bool {
        match self {
            Self::Unary(Unary::Next | Unary::Always(_) | Unary::Eventually(_), _) => true,
            Self::Binary(Binary::Until(_) | Binary::Unless(_) | Binary::Release(_), ..) => true,
            Self::Unary(_, of) => of.looks_ahead(),
            Self::Binary(_, a, b) => a.looks_ahead() || b.looks_ahead(),
            _ => false,
        }
    }
}

impl Unary {
    pub fn window(self) -> Option<Window> {
        match self {
            Self::Always(window) | Self::Eventually(window) | Self::Historically(window) | Self::Once(window) => {
                Some(window)
            }
            _ => None,
        }
    }
}

impl Binary {
    pub fn window(self) -> Option<Window> {
        match self {
            Self::Until(window) | Self::Unless(window) | Self::Release(window) | Self::Since(window) => Some(window),
            _ => None,
        }
    }
}

impl Window {
    /// Zero and infinity have no unit, so a window of nothing else counts whatever is counted around it.
    pub(crate) fn is_neutral(self) -> bool {
        self.counts_steps && self.from == 0 && self.to.is_none_or(|to| to == 0)
    }

    fn text(self, timebase: Timebase) -> String {
        let unit = if self.counts_steps { "" } else { tick(timebase) };
        match self.to {
            None if self.is_neutral() => String::new(),
            None => format!("[{}{unit}, inf]", self.from),
            Some(to) => format!("[{}{unit}, {to}{unit}]", self.from),
        }
    }
}

impl Term {
    fn list_signals(&self) -> Vec<usize> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Signal(signal) => vec![*signal],
            Self::Previous(operand) | Self::Window(_, operand, _) => operand.list_signals(),
            Self::Difference(a, b) => [a.list_signals(), b.list_signals()].concat(),
        }
    }

    fn text(&self, timebase: Timebase) -> String {
        match self {
            Self::Number(number) => format!("{number:?}"),
            Self::Signal(signal) => format!("x{signal}"),
            Self::Previous(of) => format!("previous({})", of.text(timebase)),
            Self::Difference(a, b) => format!("({} - {})", a.text(timebase), b.text(timebase)),
            Self::Window(aggregate, of, width) => {
                let unit = if timebase == Timebase::Rows { "rows" } else { "ns" };
                format!("{}({}, {width}{unit})", format!("{aggregate:?}").to_lowercase(), of.text(timebase))
            }
        }
    }
}

fn tick(timebase: Timebase) -> &'static str {
    if timebase == Timebase::Rows { "" } else { "ns" }
}
