//! A spec as it is written.

use std::ops::Range;

use crate::expression::Operator;
use crate::lex::Token;

pub(crate) struct Fault {
    pub at: Range<usize>,
    pub message: String,
}

impl Fault {
    pub fn new(at: Range<usize>, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

#[derive(Default)]
pub(crate) struct Module<'a> {
    pub name: &'a str,
    /// Each with whether it is silent.
    pub imports: Vec<(Token<'a>, bool)>,
    pub constants: Vec<(Token<'a>, Term<'a>)>,
    pub rules: Vec<Rule<'a>>,
}

pub(crate) struct Rule<'a> {
    pub head: Token<'a>,
    pub body: Body<'a>,
    pub condition: Option<Term<'a>>,
    pub map: Vec<(&'a str, Term<'a>)>,
    pub ends: Option<[Term<'a>; 2]>,
}

pub(crate) enum Body<'a> {
    Named { label: Option<&'a str>, name: &'a str },
    Related(Relation, Range<usize>, Box<[Body<'a>; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Also,
    Before,
    Meet,
    During,
    Coincide,
    Start,
    Finish,
    Overlap,
    Slice,
    UnlessAfter,
    UnlessFollow,
    UnlessContain,
}

impl Relation {
    pub fn excludes(self) -> bool {
        matches!(self, Self::UnlessAfter | Self::UnlessFollow | Self::UnlessContain)
    }
}

pub(crate) struct Term<'a> {
    pub kind: TermKind<'a>,
    pub at: Range<usize>,
}

pub(crate) enum TermKind<'a> {
    /// A literal, or the name of a constant.
    Atom(Token<'a>),
    /// `interval.field`, where the field may be `begin` or `end`.
    Field(&'a str, &'a str),
    Negative(Box<Term<'a>>),
    Not(Box<Term<'a>>),
    Binary(Operator, Box<[Term<'a>; 2]>),
}
