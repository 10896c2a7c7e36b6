//! Patterns that have no margin, such as a constant.

use upheld_spec::syntax::{Comparison, Expr, Form, Intervals, Logic, Prefix};

use crate::Expression;
use crate::events::Pairing;
use crate::names::join_names;
use crate::plan::{Feature, Signal};

/// Validation counts the failures of exact patterns, and of the assumptions that bounds make, by these kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PatternKind {
    Constant,
    Zero,
    Flag,
    Text,
    Codes,
    Steady,
    Order,
    StrictOrder,
    Increment,
    Trend,
    FinalValue,
    /// A signal that touches zero never crosses it.
    Floor,
    NonnegativeItems,
    Finite(Option<Feature>),
    SometimesFinite,
    Feature(Feature),
    FixedStructure,
    ConstantCells,
    PairOrder,
    EveryStartEnds,
    EveryEndStarted,
}

impl PatternKind {
    /// Whether it says that a field keeps to the values that it had, which status fields and counters often do not.
    pub fn is_about_state(self) -> bool {
        self <= Self::FinalValue && !matches!(self, Self::Text | Self::Order | Self::StrictOrder)
            || self == Self::ConstantCells
    }
}

/// In each formula, `x` is the candidate's signal.
pub enum ExactPattern {
    /// `always x == value`
    Constant(Expression),
    /// `always x in [values]`
    Codes(Vec<Expression>),
    /// `always x == previous(x)`
    Steady,
    /// `always x >= previous(x)`, or another comparison.
    Monotonic(Comparison),
    /// `always x - previous(x) == step`
    Increment(f64),
    /// `eventually always x`, or `not x`.
    FinalValue(bool),
    /// `always is_finite(x)`
    Finite,
    /// `eventually is_finite(x)`
    SometimesFinite,
    /// `always x`
    Predicate,
    /// `always is_invertible(matrix)`, or `is_independent` if it is not square.
    FullRank { matrix: Expression, is_square: bool },
    /// `always all(is_finite(array))`
    FiniteItems(Expression),
    /// `always all(x == items)`, with `width` items in each row.
    FixedStructure { items: Vec<Expression>, width: Option<usize> },
    /// `always all(cells(x, list) == value)`
    ConstantCells { list: String, value: Expression },
    /// `always left <= right`, or another comparison, for each item if they are arrays.
    Pair { sides: [Expression; 2], comparison: Comparison, is_array: bool },
    /// `for topic in other_topics(names): never arrives(topic)`
    KnownTopics(Vec<String>),
    /// `no unstarted(set)`
    EveryEndStarted(Pairing),
}

impl ExactPattern {
    pub fn build_name(&self, signal: &Signal) -> String {
        let suffix = match self {
            Self::KnownTopics(_) => return "known_topics".to_owned(),
            Self::Steady => "steady",
            Self::Monotonic(Comparison::AtMost) => "falls",
            Self::Monotonic(_) => "rises",
            Self::Increment(_) => "counts",
            Self::FinalValue(_) => "ends",
            Self::Finite => "is_finite",
            Self::SometimesFinite => "has_values",
            Self::ConstantCells { .. } => "constant_cells",
            Self::EveryEndStarted(_) => "started",
            Self::FullRank { is_square, .. } => {
                return join_names(signal.name.trim_end_matches(&Feature::Rank.name()), get_rank_predicate(*is_square));
            }
            _ => "",
        };
        join_names(&signal.name, suffix)
    }

    pub fn build_formula(&self, signal: &Signal) -> Expr {
        let x = || signal.expression.to_tree();
        let equals = |left: Expr, right: Expr| left.compare(Comparison::Equal, right);
        let condition = match self {
            Self::Constant(value) => match value.tree().form {
                Form::Bool(true) => x(),
                Form::Bool(false) => return x().prefix(Prefix::Never),
                _ => equals(x(), value.to_tree()),
            },
            // A list of two measurements is rejected by the binder, as a range that was written wrongly.
            Self::Codes(values)
                if let [a, b] = &values[..]
                    && values.iter().any(is_measurement) =>
            {
                equals(x(), a.to_tree()).connect(Logic::Or, equals(x(), b.to_tree()))
            }
            Self::Codes(values) => Form::In(Box::new([x(), build_list(values)])).into(),
            Self::Steady => equals(x(), x().apply("previous")),
            Self::Monotonic(comparison) => x().compare(*comparison, x().apply("previous")),
            Self::Increment(step) => equals(x().minus(x().apply("previous")), (*step).into()),
            Self::FinalValue(value) => {
                let condition = if *value { x() } else { Form::Not(Box::new(x())).into() };
                return condition.prefix(Prefix::Always).prefix(Prefix::Eventually);
            }
            Self::KnownTopics(names) => {
                let others = Expr::call("other_topics", names.iter().map(|name| Expr::text(name)));
                return Expr::name("topic").apply("arrives").prefix(Prefix::Never).for_each("topic", others);
            }
            Self::Finite => x().apply("is_finite"),
            Self::SometimesFinite => return x().apply("is_finite").prefix(Prefix::Eventually),
            Self::Predicate => x(),
            Self::FullRank { matrix, is_square } => matrix.to_tree().apply(get_rank_predicate(*is_square)),
            Self::FiniteItems(array) => array.to_tree().apply("is_finite").apply("all"),
            Self::FixedStructure { items, width } => build_fixed_structure(x(), items, *width),
            Self::ConstantCells { list, value } => {
                equals(Expr::call("cells", [x(), Expr::text(list)]), value.to_tree()).apply("all")
            }
            Self::Pair { sides: [left, right], comparison, is_array } => {
                let condition = left.to_tree().compare(*comparison, right.to_tree());
                if *is_array { condition.apply("all") } else { condition }
            }
            Self::EveryEndStarted(pairing) => return Intervals::No(pairing.build_set(None).apply("unstarted")).into(),
        };
        condition.prefix(Prefix::Always)
    }
}

fn get_rank_predicate(is_square: bool) -> &'static str {
    if is_square { "is_invertible" } else { "is_independent" }
}

fn is_measurement(literal: &Expression) -> bool {
    let is_inexact = |expr: &Expr| matches!(&expr.form, Form::Number { digits, unit } if !unit.is_empty() || digits.parse::<i128>().is_err());
    literal.tree().any(&is_inexact)
}

fn build_list(items: &[Expression]) -> Expr {
    Expr::list(items.iter().map(Expression::to_tree))
}

fn build_fixed_structure(structure: Expr, items: &[Expression], width: Option<usize>) -> Expr {
    let all_equal = |array: Expr, value: Expr| array.compare(Comparison::Equal, value).apply("all");
    let zero = Expression::from(Expr::from(0.0));
    let is_diagonal = |side: usize| {
        side.checked_pow(2) == Some(items.len())
            && items.iter().enumerate().all(|(cell, item)| cell % (side + 1) == 0 || *item == zero)
    };
    match width {
        _ if items.iter().all(|item| *item == items[0]) => all_equal(structure, items[0].to_tree()),
        Some(side) if is_diagonal(side) => {
            let diagonal = Expr::list(items.iter().step_by(side + 1).map(Expression::to_tree));
            structure.clone().apply("is_diagonal").connect(Logic::And, all_equal(structure.apply("diagonal"), diagonal))
        }
        Some(side) => all_equal(structure, Expr::list(items.chunks(side).map(build_list))),
        None => all_equal(structure, build_list(items)),
    }
}
