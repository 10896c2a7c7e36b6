//! What a run turns out to lack: a key, such as a misspelt `{child_frame_id == "odmo"}`, any item in an array,
//! or the value of a cell.
//!
//! A text key names a topic of its own, so a rule that never saw it has checked nothing. A number is no name.

use std::collections::{BTreeMap, BTreeSet};

use upheld_report::count;
use upheld_signal::{Column, Literal, RuleResult, Step, Stream, StreamQuery, Time, Values, Verdict};
use upheld_spec::program::{Freshness, Value, ValueId};
use upheld_spec::{Program, quote_literal};

use crate::event_cells::EventCellTracker;
use crate::masked_nan::MaskedNanTracker;
use crate::spelling::SpellingTracker;
use crate::watch::{Input, inputs};

#[derive(Clone)]
pub(crate) struct Seen {
    /// Which of a query's streams have had a message.
    messages: Vec<bool>,
    /// For each stream and column that has had an array, whether any had an item.
    items: BTreeMap<(usize, usize), bool>,
    /// For each stream and column, how many messages had no value in it.
    empty_cells: BTreeMap<(usize, usize), u64>,
    spelling: SpellingTracker,
    masked_nan: MaskedNanTracker,
    event_cells: EventCellTracker,
}

impl Seen {
    pub fn new(program: &Program) -> Self {
        Self {
            messages: Vec::new(),
            items: BTreeMap::new(),
            empty_cells: BTreeMap::new(),
            spelling: SpellingTracker::new(program),
            masked_nan: MaskedNanTracker::new(program),
            event_cells: EventCellTracker::new(program),
        }
    }

    /// Messages before `start` only give initial values.
    pub fn observe(&mut self, streams: &[Stream], start: Time) {
        self.spelling.observe(streams);
        self.masked_nan.observe(streams, start);
        self.event_cells.observe(streams, start);
        self.messages.resize(self.messages.len().max(streams.len()), false);
        for (at, stream) in streams.iter().enumerate().filter(|(_, stream)| !stream.stamps.is_empty()) {
            self.messages[at] = true;
            for (column, Column { values, rows }) in stream.columns.iter().enumerate() {
                if let Some(rows) = rows {
                    let first = stream.stamps.partition_point(|&stamp| stamp < start);
                    let filled = rows.len() - rows.partition_point(|&row| (row as usize) < first);
                    *self.empty_cells.entry((at, column)).or_default() += (stream.stamps.len() - first - filled) as u64;
                }
                if let Values::Array(arrays) = values
                    && !arrays.is_empty()
                {
                    *self.items.entry((at, column)).or_default() |= !arrays.items.is_empty();
                }
            }
        }
    }

    /// `results` has one for each of the program's rules.
    pub fn amend(&self, program: &Program, results: &mut [RuleResult]) {
        self.note_empty_arrays(program, results);
        self.note_empty_cells(program, results);
        self.event_cells.adjust_results(program, results);
        self.doubt_unmatched_keys(program, results);
        self.spelling.adjust_results(program, results);
        self.masked_nan.adjust_results(program, results);
    }

    /// An empty cell is no sample, although it may stand for a NaN.
    fn note_empty_cells(&self, program: &Program, results: &mut [RuleResult]) {
        for (rule, result) in program.rules.iter().zip(results).filter(|_| !self.empty_cells.is_empty()) {
            let fields = rule.parts.iter().flat_map(|part| program.fields_under(part.condition));
            for field in fields.collect::<BTreeSet<_>>() {
                if let Value::Column { stream, column } = program[field].value
                    && let Some(&skipped @ 1..) = self.empty_cells.get(&(stream, column))
                    && !is_sparse(program, field, stream)
                {
                    let label = &program[field].label;
                    result.add_caveat(match program.query.streams[stream].topic.is_empty() {
                        true => format!("skipped {} of {label}", count(skipped, "empty cell")),
                        false => format!("skipped {} with no {label}", count(skipped, "message")),
                    });
                }
            }
        }
    }

    /// `all` of no items is true, as an implication is whose trigger never fired. It says so likewise.
    fn note_empty_arrays(&self, program: &Program, results: &mut [RuleResult]) {
        let empty = program.values.iter().filter_map(|node| match node.value {
            Value::Column { stream, column } if self.items.get(&(stream, column)) == Some(&false) => {
                Some((Input { stream, column: Some(column) }, &node.label))
            }
            _ => None,
        });
        let empty: BTreeMap<_, _> = empty.collect();
        for (rule, result) in program.rules.iter().zip(results).filter(|_| !empty.is_empty()) {
            let labels: BTreeSet<_> = inputs(program, rule).iter().filter_map(|input| empty.get(input)).collect();
            labels.iter().for_each(|label| result.add_caveat(format!("{label} was always empty")));
        }
    }

    fn doubt_unmatched_keys(&self, program: &Program, results: &mut [RuleResult]) {
        let streams = &program.query.streams;
        let is_unmatched = |&at: &usize| self.messages.get(at) != Some(&true) && keys(&streams[at]).next().is_some();
        if !(0..streams.len()).any(|at| is_unmatched(&at)) {
            return;
        }
        for (rule, result) in program.rules.iter().zip(results) {
            let read: BTreeSet<_> = inputs(program, rule).iter().map(|input| input.stream).collect();
            for stream in read.into_iter().filter(is_unmatched).map(|at| &streams[at]) {
                let wanted: Vec<_> =
                    keys(stream).map(|(key, value)| format!("{key} == {}", quote_literal(value))).collect();
                let topic = if stream.topic.is_empty() { "the run" } else { &stream.topic };
                let mut note = format!("nothing in {topic} ever had {}", wanted.join(" and "));
                let is_named = keys(stream).any(|(_, value)| matches!(value, Literal::Text(_)));
                if is_named && !program.optional.contains(&stream.topic) && result.verdict == Verdict::Upheld {
                    result.verdict = Verdict::Inconclusive;
                    result.notes.clear();
                    if !stream.topic.is_empty() {
                        note += &format!("; if a run may lack that, declare `optional {topic}`");
                    }
                }
                result.add_caveat(note);
            }
        }
    }
}

/// Whether a field is expected to have empty cells: it is declared, or its stream mixes kinds of event or parameters.
fn is_sparse(program: &Program, field: ValueId, stream: usize) -> bool {
    match program.freshness.get(&field) {
        Some(Freshness::Event) => matches!(&*program.query.streams[stream].topic, "" | "param"),
        freshness => freshness.is_some(),
    }
}

fn keys(stream: &StreamQuery) -> impl Iterator<Item = (String, &Literal)> {
    stream.selector.iter().filter_map(|step| match step {
        Step::Key { field, value } => Some((field.join("."), value)),
        Step::ParallelKey { sibling, value } => Some((sibling.clone(), value)),
        Step::Field(_) | Step::Index(_) | Step::FromEnd(_) | Step::Each => None,
    })
}
