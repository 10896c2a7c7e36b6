//! What a rule reads, and how far from an instant the data may lie that decides it.

use upheld_signal::Time;
use upheld_spec::Program;
use upheld_spec::program::{Condition, Filter, Node, Rule, Steps, Value, ValueId, Window};

/// `Time::MAX` is no bound at all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    pub ahead: Time,
    /// Further ahead, in steps that are messages and so have no fixed length.
    pub steps_ahead: Time,
    pub behind: Time,
    /// Further behind, in samples.
    pub samples_behind: usize,
    /// Its verdict can change while no message comes.
    pub needs_clock: bool,
}

/// A field's values, or with no `column` the arrivals of a stream's messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    pub stream: usize,
    pub column: Option<usize>,
}

/// Every node under a rule, operands first.
pub fn nodes(program: &Program, rule: &Rule) -> Vec<Node> {
    program.collect_nodes(rule.parts.iter().map(|part| Node::Condition(part.condition)))
}

/// Every value under a rule.
pub fn find_values(program: &Program, rule: &Rule) -> impl Iterator<Item = ValueId> + use<> {
    nodes(program, rule).into_iter().filter_map(|node| match node {
        Node::Value(id) => Some(id),
        Node::Condition(_) => None,
    })
}

pub fn inputs(program: &Program, rule: &Rule) -> Vec<Input> {
    let inputs = find_values(program, rule).filter_map(|id| match program[id].value {
        Value::Column { stream, column } => Some(Input { stream, column: Some(column) }),
        Value::Arrivals { stream } => Some(Input { stream, column: None }),
        _ => None,
    });
    let table_of = |input: Input| {
        let among = program.among_rows.get(&input.stream)?;
        Some(Input { stream: among.table, column: Some(among.table_rows) })
    };
    inputs.flat_map(|input| table_of(input).into_iter().chain([input])).collect()
}

impl Reach {
    pub fn of(program: &Program, rule: &Rule) -> Self {
        Self::of_nodes(program, &nodes(program, rule))
    }

    /// `nodes` are in topological order, and include all their operands.
    pub fn of_nodes(program: &Program, nodes: &[Node]) -> Self {
        let (mut known, mut widest) = (std::collections::BTreeMap::<Node, Self>::new(), Self::default());
        for &node in nodes {
            let inner = node.operands(program).iter().map(|operand| known[operand]).fold(Self::default(), Self::max);
            let reach = match node {
                Node::Value(id) => inner.through_value(&program[id].value),
                Node::Condition(id) => inner.through_condition(&program[id].condition, program[id].steps),
            };
            known.insert(node, reach);
            widest = widest.max(reach);
        }
        widest
    }

    fn max(self, other: Self) -> Self {
        Self {
            ahead: self.ahead.max(other.ahead),
            steps_ahead: self.steps_ahead.max(other.steps_ahead),
            behind: self.behind.max(other.behind),
            samples_behind: self.samples_behind.max(other.samples_behind),
            needs_clock: self.needs_clock || other.needs_clock,
        }
    }

    fn back(self, length: Time) -> Self {
        Self { behind: self.behind.saturating_add(length), ..self }
    }

    fn clocked(self) -> Self {
        Self { needs_clock: true, ..self }
    }

    fn through_value(self, value: &Value) -> Self {
        match value {
            Value::Window { width, .. } | Value::Delay(_, width) => self.back(*width).clocked(),
            // The samples of a truth or a window are not those of its fields, so they cannot be counted.
            Value::Previous(_) | Value::PreviousOr(_) | Value::Filter(Filter::Derivative, _) if self.behind == 0 => {
                Self { samples_behind: self.samples_behind + 1, ..self }
            }
            Value::Truth(_) => self.back(1),
            Value::Previous(_)
            | Value::PreviousOr(_)
            | Value::Filter(..)
            | Value::Extreme(..)
            | Value::StampsOfTrue(_) => self.back(Time::MAX),
            Value::Constant(_)
            | Value::Absent
            | Value::RunStart
            | Value::Attribute(_)
            | Value::Column { .. }
            | Value::Arrivals { .. }
            | Value::Stamps(_)
            | Value::Map(..) => self,
        }
    }

    fn through_condition(self, condition: &Condition, steps: Option<Steps>) -> Self {
        let length = |window: Window| match (window.to, steps) {
            (Some(0), _) => 0,
            (Some(to), None) => to,
            (Some(to), Some(Steps::Every(period))) => to.saturating_mul(period),
            (None, _) | (_, Some(Steps::On(_))) => Time::MAX,
        };
        let timed = |window| if steps.is_none() && window != Window::UNBOUNDED { self.clocked() } else { self };
        match *condition {
            Condition::Eventually(_, window) | Condition::Until(.., window) => match (window.to, steps) {
                (Some(to), Some(Steps::On(_))) => Self { steps_ahead: self.steps_ahead.saturating_add(to), ..self },
                _ => Self { ahead: self.ahead.saturating_add(length(window)), ..timed(window) },
            },
            Condition::Once(_, window) | Condition::Since(.., window) => timed(window).back(length(window)),
            Condition::Previous(_) => self.back(length(Window::new(1, 1))),
            Condition::Sample(_, Steps::Every(period)) => self.back(period).clocked(),
            // A step's truth holds until the next step, whenever that comes.
            Condition::Sample(_, Steps::On(_)) => self.back(Time::MAX),
            Condition::Younger { .. } => self.clocked(),
            Condition::During(_) => Self { ahead: Time::MAX, ..self.back(Time::MAX).clocked() },
            Condition::Holds { .. }
            | Condition::Arrives(_)
            | Condition::Has(_)
            | Condition::Not(_)
            | Condition::And(..)
            | Condition::Or(..)
            | Condition::Backfill { .. }
            | Condition::Hold(_) => self,
        }
    }
}
