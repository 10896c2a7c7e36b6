//! A rule's truth over time, which plots and annotations both show.

use upheld_spec::Program;
use upheld_spec::program::{Condition, ConditionId, ConditionNode, Extent, Window};

/// What a rule demands throughout a window from the run's start: one condition for each distinct window.
/// Parts that are judged at one instant have no truth over time, and are left out.
pub(super) fn invariants(program: &mut Program, rule: usize) -> Vec<(Window, ConditionId)> {
    let mut groups: Vec<(Window, Vec<ConditionId>)> = Vec::new();
    for part in &program.rules[rule].parts {
        let Extent::Throughout(window) = part.extent else { continue };
        match groups.iter_mut().find(|(known, _)| *known == window) {
            Some((_, conditions)) => conditions.push(part.condition),
            None => groups.push((window, vec![part.condition])),
        }
    }
    groups.into_iter().map(|(window, conditions)| (window, conjunction(program, &conditions))).collect()
}

/// A condition that lives on steps, held from each to the next. Any other is as it is.
pub(super) fn over_time(program: &mut Program, id: ConditionId) -> ConditionId {
    if program[id].steps.is_none() {
        return id;
    }
    add(program, ConditionNode { condition: Condition::Hold(id), steps: None, ..program[id].clone() })
}

fn add(program: &mut Program, node: ConditionNode) -> ConditionId {
    program.conditions.push(node);
    ConditionId(program.conditions.len() - 1)
}

fn conjunction(program: &mut Program, conditions: &[ConditionId]) -> ConditionId {
    if let [only] = conditions {
        return *only;
    }
    let (left, right) = conditions.split_at(conditions.len() / 2);
    let (left, right) = (conjunction(program, left), conjunction(program, right));
    let looks_ahead = program[left].looks_ahead || program[right].looks_ahead;
    add(program, ConditionNode { condition: Condition::And(left, right), looks_ahead, ..program[left].clone() })
}
