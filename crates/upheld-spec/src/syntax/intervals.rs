//! Intervals and machines as they were written.

use super::{Expr, Form, Name};

#[derive(Clone, Debug)]
pub enum Intervals {
    /// The right side of `interval name = ...`.
    Declared(Expr),
    /// `from A to B by keys`
    Pairs {
        sides: [Expr; 2],
        keys: Vec<[Expr; 2]>,
        oldest_first: bool,
        within: Option<Expr>,
    },
    While(Expr),
    Related {
        sides: [Expr; 2],
        relation: Relation,
        is_negated: bool,
        keys: Vec<[Expr; 2]>,
        within: Option<Expr>,
    },
    Combined(Combination, [Expr; 2]),
    With(Expr, Vec<(Name, Expr)>),
    /// With a test after a colon, or else with a relation inside.
    Every(Expr, Option<Expr>),
    No(Expr),
    Machine(Machine),
}

/// How one interval lies to another: Allen's thirteen relations, and two more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Before,
    After,
    Meets,
    MetBy,
    Overlaps,
    OverlappedBy,
    Starts,
    StartedBy,
    During,
    Contains,
    Finishes,
    FinishedBy,
    Equals,
    /// They share a stamp.
    Touches,
    /// `Before` or `Meets`. The result is the two as one interval.
    Then,
}

impl Relation {
    pub const WORDS: &[(&str, Self)] = &[
        ("before", Self::Before),
        ("after", Self::After),
        ("meets", Self::Meets),
        ("met_by", Self::MetBy),
        ("overlaps", Self::Overlaps),
        ("overlapped_by", Self::OverlappedBy),
        ("starts", Self::Starts),
        ("started_by", Self::StartedBy),
        ("during", Self::During),
        ("contains", Self::Contains),
        ("finishes", Self::Finishes),
        ("finished_by", Self::FinishedBy),
        ("equals", Self::Equals),
        ("touches", Self::Touches),
        ("followed_by", Self::Then),
    ];

    pub fn word(self) -> &'static str {
        Self::WORDS.iter().find(|(_, relation)| *relation == self).map_or("", |(word, _)| word)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combination {
    Union,
    Intersection,
    Difference,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub keys: Vec<Expr>,
    pub variables: Vec<(Name, Expr)>,
    pub roles: Vec<(Name, Role)>,
    /// The order in which events that share a stamp are taken.
    pub order: Vec<Expr>,
    pub transitions: Vec<Transition>,
}

/// What a machine's text says of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Start,
    Error,
    /// It must be left by the end of the run.
    Leave,
    /// The key's machine is forgotten on entering it.
    Final,
}

#[derive(Clone, Debug)]
pub struct Transition {
    /// Empty for `any`.
    pub from: Vec<Name>,
    /// `None` to stay, with the state's timeouts still running.
    pub to: Option<Name>,
    /// An event, or a length of time.
    pub trigger: Expr,
    pub is_timeout: bool,
    pub guard: Option<Expr>,
    pub assignments: Vec<(Name, Expr)>,
}

impl Expr {
    pub fn is_machine(&self) -> bool {
        matches!(&self.form, Form::Intervals(form) if matches!(**form, Intervals::Machine(_)))
    }
}

impl Intervals {
    pub(super) fn children(&self) -> Vec<&Expr> {
        fn values(named: &[(Name, Expr)]) -> impl Iterator<Item = &Expr> {
            named.iter().map(|(_, value)| value)
        }
        match self {
            Self::Declared(of) | Self::While(of) | Self::No(of) => vec![of],
            Self::Pairs { sides, keys, .. } | Self::Related { sides, keys, .. } => {
                sides.iter().chain(keys.iter().flatten()).collect()
            }
            Self::Combined(_, sides) => sides.iter().collect(),
            Self::With(of, fields) => [of].into_iter().chain(values(fields)).collect(),
            Self::Every(of, test) => [of].into_iter().chain(test).collect(),
            Self::Machine(Machine { transitions, .. }) => {
                let parts = transitions.iter().flat_map(|transition| {
                    [&transition.trigger].into_iter().chain(&transition.guard).chain(values(&transition.assignments))
                });
                parts.collect()
            }
        }
    }
}
