//! The instants of a formula, which depend only on the streams that it reads.
//!
//! Messages of one stream with a duplicate timestamp are successive instants. That decides how long an arrival lasts,
//! and which instant is the previous one. So these two operators are specialised for the streams of each formula, and
//! a rule's result does not depend on the other rules.

use std::collections::{BTreeSet, HashMap};

use upheld_signal::Timebase;

use super::Graph;
use crate::program::{Condition, ConditionId, ConditionNode, Extent, Node, Part};

impl Graph {
    pub fn assign_timeline(&mut self, root: ConditionId) -> ConditionId {
        self.specialise(&[root]).get(&root).copied().unwrap_or(root)
    }

    /// All the conditions of `part` get one timeline.
    pub fn assign_part_timeline(&mut self, part: &mut Part) {
        let triggers = part.triggers.iter_mut().flat_map(|trigger| [&mut trigger.fired, &mut trigger.response]);
        let mut roots: Vec<_> = triggers.chain([&mut part.condition]).chain(&mut part.with_initial_edges).collect();
        if let Extent::First(when) = &mut part.extent {
            roots.push(when);
        }
        let replacements = self.specialise(&roots.iter().map(|root| **root).collect::<Vec<_>>());
        roots.into_iter().for_each(|root| *root = replacements.get(root).copied().unwrap_or(*root));
    }

    /// Returns the replacement of each condition under `roots`, or nothing if none depends on the timeline.
    fn specialise(&mut self, roots: &[ConditionId]) -> HashMap<ConditionId, ConditionId> {
        let (program, mut replacements) = (&self.program, HashMap::new());
        let conditions: BTreeSet<_> = roots.iter().flat_map(|&root| program.conditions_under(root)).collect();
        if program.timebase == Timebase::Rows || !conditions.iter().any(|&id| needs_timeline(&program[id])) {
            return replacements;
        }
        // An interval covers entire timestamps, so the streams of its set add no instants.
        let readers = conditions.iter().filter(|&&id| !matches!(program[id].condition, Condition::During(_)));
        let operands = readers.flat_map(|&id| Node::Condition(id).operands(program));
        let streams = program.collect_streams(operands.filter(|node| matches!(node, Node::Value(_))));
        let timeline = *self.timelines.entry(streams).or_insert_with_key(|streams| {
            self.program.timelines.push(streams.clone());
            self.program.timelines.len() - 1
        });
        for id in conditions {
            let node = &self.program[id];
            let condition = node.condition.map_operands(|operand| replacements[&operand]);
            let replacement = self.add_rewritten(id, condition, needs_timeline(node).then_some(timeline));
            replacements.insert(id, replacement);
        }
        replacements
    }
}

fn needs_timeline(node: &ConditionNode) -> bool {
    node.steps.is_none() && matches!(node.condition, Condition::Arrives(_) | Condition::Previous(_))
}
