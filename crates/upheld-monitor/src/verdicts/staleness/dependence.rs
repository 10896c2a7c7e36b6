//! Static analysis: which fields a part of a rule depends on, and at which times.

use std::collections::{BTreeMap, BTreeSet};

use upheld_signal::Time;
use upheld_spec::Program;
use upheld_spec::program::{Condition, ConditionId, Freshness, Part, SetId, Steps, Value, ValueId};

/// The fields that `root` reads by value, in conditions and in intervals.
pub fn find_fields(program: &Program, root: ConditionId) -> BTreeSet<ValueId> {
    let mut fields = program.fields_under(root);
    for id in program.conditions_under(root).into_iter().filter(|_| !program.sets.is_empty()) {
        if let Condition::During(set) = program[id].condition {
            fields.extend(find_set_fields(program, set));
        }
    }
    fields
}

/// The fields that a set of intervals reads. Those of events are always current, and are left out.
pub fn find_set_fields(program: &Program, set: SetId) -> BTreeSet<ValueId> {
    let mut fields = program.fields_of(program.signals_under(set));
    let arrivals = fields.iter().filter(|&&field| matches!(program[field].value, Value::Arrivals { .. }));
    let event_streams: BTreeSet<_> = arrivals.map(|&field| program.stream_of(field)).collect();
    fields.retain(|field| {
        !event_streams.contains(&program.stream_of(*field)) && program.freshness.get(field) != Some(&Freshness::Event)
    });
    fields
}

/// The conditions that a part needs at every instant: all of it but the responses to its triggers.
pub fn find_unguarded_conditions(program: &Program, part: &Part) -> BTreeSet<ConditionId> {
    let unheld = |id: ConditionId| if let Condition::Hold(inner) = program[id].condition { inner } else { id };
    let responses: BTreeSet<_> = part.triggers.iter().map(|trigger| unheld(trigger.response)).collect();
    let premises: BTreeSet<_> = part.triggers.iter().map(|trigger| unheld(trigger.fired)).collect();
    let negates_premise = |id: ConditionId| match program[id].condition {
        Condition::Not(inner) => premises.contains(&inner),
        _ => premises.iter().any(|&premise| program[premise].condition == Condition::Not(id)),
    };
    let (mut unguarded, mut visited, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![unheld(part.condition)]);
    while let Some(id) = pending.pop() {
        match program[id].condition {
            _ if !visited.insert(id) => {}
            Condition::And(left, right) => pending.extend([left, right]),
            Condition::Or(left, right) if responses.contains(&right) && negates_premise(left) => {
                unguarded.insert(left);
            }
            _ => _ = unguarded.insert(id),
        }
    }
    unguarded
}

/// How far after an instant a condition's being true there may depend on a held value.
#[derive(Clone, Copy, Default)]
pub struct Lookahead {
    /// The reach of its bounded windows.
    pub bounded: Time,
    /// It may depend on the whole rest of the run.
    pub is_unbounded: bool,
}

impl Lookahead {
    pub fn new(program: &Program, root: ConditionId) -> Self {
        // For each condition, the lookahead of its being false and of its being true.
        let mut known = BTreeMap::<ConditionId, [Self; 2]>::new();
        for id in program.conditions_under(root).into_iter().filter(|&id| program[id].looks_ahead) {
            let node = &program[id];
            let operands = node.condition.operands();
            let [when_false, when_true] = [0, 1].map(|truth| {
                operands.iter().filter_map(|operand| known.get(operand)).fold(Self::default(), |a, b| a.max(b[truth]))
            });
            let to_time = |length: Option<Time>| match node.steps {
                None => length,
                Some(Steps::Every(period)) => Some(length?.saturating_mul(period)),
                Some(Steps::On(_)) => length.map(|_| 0),
            };
            let lookaheads = match node.condition {
                Condition::Not(_) => [when_true, when_false],
                // A held value of one stream that satisfies `eventually` did so already when it was current.
                Condition::Eventually(operand, window) if !program[operand].looks_ahead => {
                    let streams = program.fields_under(operand).into_iter().map(|field| program.stream_of(field));
                    let end = if streams.collect::<BTreeSet<_>>().len() > 1 { window.to } else { Some(window.from) };
                    [when_false.extend(to_time(window.to)), when_true.extend(to_time(end))]
                }
                Condition::Eventually(_, window) | Condition::Until(.., window) => {
                    [when_false, when_true].map(|inner| inner.extend(to_time(window.to)))
                }
                _ => [when_false, when_true],
            };
            known.insert(id, lookaheads);
        }
        known.get(&root).map_or_default(|[_, when_true]| *when_true)
    }

    fn max(self, other: Self) -> Self {
        Self { bounded: self.bounded.max(other.bounded), is_unbounded: self.is_unbounded || other.is_unbounded }
    }

    fn extend(self, length: Option<Time>) -> Self {
        match length {
            Some(length) => Self { bounded: self.bounded.saturating_add(length), ..self },
            None => Self { is_unbounded: true, ..self },
        }
    }
}
