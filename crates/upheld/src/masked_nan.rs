//! NaN that cannot count against a rule.
//!
//! Inside `rises`, `while`, `if` or any other value a comparison with NaN is false, and `highest` skips NaN. So a sensor
//! that has failed would uphold `never rises(temp > 80)`. A function of an array skips NaN too, but still judges the
//! other items, so that is only a caveat.

use std::collections::{BTreeMap, BTreeSet};

use upheld_report::count;
use upheld_signal::{Column, RuleResult, Stream, Time, Values, Verdict};
use upheld_spec::Program;
use upheld_spec::program::{Condition, Node, Op, Rule, Set, Value, ValueId};

/// A pass is inconclusive if more than one in this many of a field's samples is a masked NaN.
const MAX_NAN_DIVISOR: usize = 10;

#[derive(Clone)]
pub(crate) struct MaskedNanTracker {
    /// For each rule, the fields whose NaN it masks.
    fields_by_rule: Vec<BTreeMap<ValueId, Masking>>,
    counters: BTreeMap<ValueId, NanCounter>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Masking {
    /// Nothing is judged at a NaN.
    Whole,
    /// The field is an array or an item of one, and the other items are judged.
    Item,
}

#[derive(Clone)]
struct NanCounter {
    stream: usize,
    column: usize,
    nan_count: usize,
    sample_count: usize,
}

impl MaskedNanTracker {
    pub fn new(program: &Program) -> Self {
        let fields_by_rule: Vec<_> = program.rules.iter().map(|rule| find_masked_fields(program, rule)).collect();
        let counters = fields_by_rule.iter().flatten().filter_map(|(&field, _)| match program[field].value {
            Value::Column { stream, column } => {
                Some((field, NanCounter { stream, column, nan_count: 0, sample_count: 0 }))
            }
            _ => None,
        });
        Self { counters: counters.collect(), fields_by_rule }
    }

    /// Messages before `start` are not counted.
    #[inline]
    pub fn observe(&mut self, streams: &[Stream], start: Time) {
        for counter in self.counters.values_mut() {
            let Some(stream) = streams.get(counter.stream) else { continue };
            let Some(Column { values, rows }) = stream.columns.get(counter.column) else { continue };
            let first = stream.stamps.partition_point(|&stamp| stamp < start);
            let first = rows.as_ref().map_or(first, |rows| rows.partition_point(|&row| (row as usize) < first));
            counter.sample_count += values.len() - first;
            counter.nan_count += match values {
                Values::Float(floats) => floats[first..].iter().filter(|float| float.is_nan()).count(),
                Values::Array(arrays) if let Values::Float(items) = &arrays.items => {
                    let has_nan = |&row: &usize| items[arrays.range(row)].iter().any(|item| item.is_nan());
                    (first..arrays.len()).filter(has_nan).count()
                }
                _ => 0,
            };
        }
    }

    pub fn adjust_results(&self, program: &Program, results: &mut [RuleResult]) {
        for (fields, result) in self.fields_by_rule.iter().zip(results) {
            for (field, masking) in fields {
                let Some(counter) = self.counters.get(field).filter(|counter| counter.nan_count > 0) else { continue };
                let (name, samples) = (&program[*field].label, count(counter.sample_count, "sample"));
                let verb = if program[*field].is_array { "had" } else { "was" };
                let note = format!("{name} {verb} NaN in {} of {samples}", counter.nan_count);
                let is_frequent = counter.nan_count > counter.sample_count / MAX_NAN_DIVISOR;
                if result.verdict == Verdict::Upheld && *masking == Masking::Whole && is_frequent {
                    result.verdict = Verdict::Inconclusive;
                    result.notes = vec![format!("{note}; if that is normal, guard it with `is_finite({name})`")];
                } else if result.verdict == Verdict::Upheld {
                    result.add_caveat(note);
                }
            }
        }
    }
}

/// The fields whose NaN `rule` can neither fail on, nor tests for with `is_finite` or `is_nan`.
fn find_masked_fields(program: &Program, rule: &Rule) -> BTreeMap<ValueId, Masking> {
    let mut reduced = BTreeSet::new();
    let (mut masked, mut guarded, mut sets) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for node in program.collect_nodes(rule.parts.iter().map(|part| Node::Condition(part.condition))) {
        match node {
            Node::Value(id) if matches!(program[id].value, Value::Map(Op::IsFinite | Op::IsNan, _)) => {
                guarded.extend(program.fields_of([id]));
            }
            Node::Value(id) if matches!(program[id].value, Value::Map(Op::Call(_), _)) => {
                reduced.extend(program.fields_of([id]));
            }
            Node::Value(id) => masked.extend(program.fields_of(find_masking_operands(program, id))),
            Node::Condition(id) => match program[id].condition {
                // An edge is a condition and its negation an instant earlier.
                Condition::Previous(operand) => masked.extend(program.fields_under(operand)),
                Condition::During(set) => _ = sets.insert(set),
                _ => {}
            },
        }
    }
    for set in sets.into_iter().flat_map(|set| program.sets_under(set)) {
        if let Set::While(truth) = program[set].set {
            masked.extend(program.fields_of([truth]));
        }
    }
    let classify = |&field: &ValueId| match program[field].value {
        _ if !program[field].is_array => {
            Some((field, if masked.contains(&field) { Masking::Whole } else { Masking::Item }))
        }
        // In a table's array, NaN is also an empty cell. In a message's, such as a scan, it means no reading.
        Value::Column { stream, .. } if program.query.streams[stream].topic.is_empty() => Some((field, Masking::Item)),
        _ => None,
    };
    masked.union(&reduced).filter(|field| !guarded.contains(*field)).filter_map(classify).collect()
}

/// The operands of `id` that it takes as a truth value or skips NaN in.
fn find_masking_operands(program: &Program, id: ValueId) -> Vec<ValueId> {
    let is_truth = |operand: &ValueId| {
        !program[*operand].is_array
            && matches!(program[*operand].value, Value::Map(Op::Compare { .. } | Op::And | Op::Or | Op::Not, _))
    };
    match &program[id].value {
        Value::Extreme(..) | Value::Truth(_) => vec![id],
        Value::Map(Op::And | Op::Or | Op::Not, _) => Vec::new(),
        value => value.operands().iter().copied().filter(is_truth).collect(),
    }
}
