//! Empty cells of a bare column at the rows of an event.
//!
//! In `always (DONE -> code == 0)`, a `DONE` row with no `code` leaves the cell of an earlier row in force. That is
//! intended if the event never has the column, and is a caveat if it has it in other rows.

use std::collections::{BTreeMap, BTreeSet};

use upheld_report::count;
use upheld_signal::{RuleResult, Stream, Time, Values};
use upheld_spec::Program;
use upheld_spec::program::{AmongRows, Freshness, Rule, Value, ValueId};

use crate::watch::inputs;

/// An event's stream, and a bare column.
type Pair = (usize, ValueId);

#[derive(Clone)]
pub(crate) struct EventCellTracker {
    counters: BTreeMap<Pair, CellCounter>,
}

#[derive(Clone)]
struct CellCounter {
    among: AmongRows,
    column: usize,
    empty_count: usize,
    row_count: usize,
}

impl EventCellTracker {
    pub fn new(program: &Program) -> Self {
        let create_counter = |(pair, column): (Pair, usize)| {
            (pair, CellCounter { among: program.among_rows[&pair.0], column, empty_count: 0, row_count: 0 })
        };
        Self { counters: program.rules.iter().flat_map(|rule| find_pairs(program, rule)).map(create_counter).collect() }
    }

    /// Rows before `start` are not counted.
    pub fn observe(&mut self, streams: &[Stream], start: Time) {
        for (&(event_index, _), counter) in &mut self.counters {
            let AmongRows { table, own_rows, table_rows } = counter.among;
            let (Some(event), Some(table)) = (streams.get(event_index), streams.get(table)) else { continue };
            let (Some(event_rows), Some(all_rows)) = (get_integers(event, own_rows), get_integers(table, table_rows))
            else {
                continue;
            };
            let first = event.stamps.partition_point(|&stamp| stamp < start);
            counter.row_count += event.stamps.len() - first;
            let Some(filled) = &table.columns[counter.column].rows else { continue };
            // Both streams are in the order of timestamp and row number, so one pass merges them.
            let mut filled = filled.iter().map(|&row| (table.stamps[row as usize], all_rows[row as usize])).peekable();
            for key in event.stamps.iter().copied().zip(event_rows.iter().copied()).skip(first) {
                while filled.next_if(|other| *other < key).is_some() {}
                counter.empty_count += usize::from(filled.peek() != Some(&key));
            }
        }
    }

    pub fn adjust_results(&self, program: &Program, results: &mut [RuleResult]) {
        for (rule, result) in program.rules.iter().zip(results) {
            for (pair @ (event, field), _) in find_pairs(program, rule) {
                let CellCounter { empty_count, row_count, .. } = self.counters[&pair];
                if (1..row_count).contains(&empty_count) {
                    let (event, column) = (&program.query.streams[event].topic, &program[field].label);
                    let rows = count(empty_count, "row");
                    result.add_caveat(format!("{column} was empty in {rows} of {event}, and kept an earlier value"));
                }
            }
        }
    }
}

fn get_integers(stream: &Stream, column: usize) -> Option<&[i64]> {
    if let Values::Int(integers) = &stream.columns.get(column)?.values { Some(integers) } else { None }
}

/// Each event of `rule` with each bare column that the spec does not declare, and that column's index.
fn find_pairs(program: &Program, rule: &Rule) -> BTreeSet<(Pair, usize)> {
    let mut pairs = BTreeSet::new();
    if program.among_rows.is_empty() {
        return pairs;
    }
    let events: BTreeSet<_> = inputs(program, rule).iter().map(|input| input.stream).collect();
    for field in rule.parts.iter().flat_map(|part| program.fields_under(part.condition)) {
        if let Value::Column { stream, column } = program[field].value
            && program.freshness.get(&field) == Some(&Freshness::Event)
        {
            let is_in_table = |event: &&usize| program.among_rows.get(event).is_some_and(|among| among.table == stream);
            pairs.extend(events.iter().filter(is_in_table).map(|&event| ((event, field), column)));
        }
    }
    pairs
}
