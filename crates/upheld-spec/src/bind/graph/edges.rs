//! Edges of a condition, and the one that may lie before its first value.

use std::collections::HashMap;

use super::Graph;
use crate::program::{Condition, ConditionId, Events};

impl Graph {
    /// `operand` is true, and was known to be false one instant earlier.
    pub fn rises(&mut self, operand: ConditionId) -> ConditionId {
        let low = self.not(operand);
        let was_low = self.condition(Condition::Previous(low));
        let was_low = self.backfilled(was_low);
        let edge = self.and(operand, was_low);
        self.edges.insert(edge, operand);
        edge
    }

    /// As [`Self::rises`], but `operand` counts as false before its first value.
    pub fn becomes(&mut self, operand: ConditionId) -> ConditionId {
        let high = self.backfilled(operand);
        let was_high = self.condition(Condition::Previous(high));
        let was_high = self.backfilled(was_high);
        let was_low = self.not(was_high);
        self.and(high, was_low)
    }

    /// If `edge` is a `rises` or a `falls`, the same edge including the operand's first value.
    fn include_initial_edge(&mut self, edge: ConditionId) -> Option<ConditionId> {
        let operand = *self.edges.get(&edge)?;
        Some(self.becomes(operand))
    }

    /// If `events` are edges, adds an assumed one at the operand's first value.
    pub fn assume_initial_event(&mut self, events: Events) -> Events {
        let source = self.truth_sources.get(&events.of).copied();
        let Some(edge) = source.and_then(|source| self.include_initial_edge(source)) else { return events };
        let value = self.add_truth_value(edge);
        self.program.values[value.0].label = self.program[events.of].label.clone();
        Events { of: value, confirmation: Some(events.of), ..events }
    }

    /// `root` with `becomes` for each `rises` that triggers an obligation, or `None` if there is no such edge.
    ///
    /// A trigger is an edge under an odd number of negations. One that `root` forbids unconditionally, as
    /// `never rises(p)` does, has no response and is left as it is.
    pub fn assume_initial_edges(&mut self, root: ConditionId) -> Option<ConditionId> {
        let position = Position { is_negated: false, is_unconditional: true };
        Some(self.replace_triggers(root, position, &mut HashMap::new())).filter(|&replaced| replaced != root)
    }

    fn replace_triggers(
        &mut self,
        id: ConditionId,
        position: Position,
        cache: &mut HashMap<(ConditionId, Position), ConditionId>,
    ) -> ConditionId {
        if self.edges.is_empty() || self.program[id].is_guard {
            return id;
        }
        if self.edges.contains_key(&id) {
            let is_trigger = position.is_negated && !position.is_unconditional;
            return if is_trigger { self.include_initial_edge(id).unwrap_or(id) } else { id };
        }
        if let Some(&replaced) = cache.get(&(id, position)) {
            return replaced;
        }
        let condition = self.program[id].condition.clone();
        let inner = position.enter(&condition);
        let replaced = condition.map_operands(|operand| self.replace_triggers(operand, inner, cache));
        let replaced = self.condition(replaced);
        cache.insert((id, position), replaced);
        replaced
    }
}

/// How a subformula affects its rule.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    is_negated: bool,
    /// The rule fails wherever the subformula has the unfavourable value, whatever the other subformulas are.
    is_unconditional: bool,
}

impl Position {
    /// The position of the operands of `condition`.
    fn enter(self, condition: &Condition) -> Self {
        let is_conjunction = match condition {
            Condition::Not(_) => return Self { is_negated: !self.is_negated, ..self },
            Condition::Sample(..) | Condition::Hold(_) | Condition::Backfill { .. } => return self,
            Condition::And(..) => !self.is_negated,
            Condition::Or(..) | Condition::Eventually(..) | Condition::Once(..) => self.is_negated,
            _ => false,
        };
        Self { is_unconditional: self.is_unconditional && is_conjunction, ..self }
    }
}
