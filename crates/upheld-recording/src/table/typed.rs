//! Rows of a table whose columns have declared types.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;
use upheld_signal::{Column, Kind, Query, Step, Time, Type, Unlisted, Values, composed};

use super::calendar::Calendar;
use super::number::Decimal;
use super::plan::{Block, Plan, Want};
use super::recent::Recent;
use super::schema::{MOST_EVENTS, Schema};
use super::stamp;
use super::stamp::Unit;
use crate::columns::{Push, place};
use crate::format::Format;
use crate::sink::Sink;
use crate::{Error, Options, Recording, Result};

/// A file, or a frame in memory, that gives whole columns.
pub trait Columnar: Send + Sync {
    fn name(&self) -> &'static str;

    fn columns(&self) -> Vec<(String, Type)>;

    /// What was left out.
    fn warnings(&self) -> &[String];

    /// Visits the named columns a block at a time, with the block's rows and the share of the file that is done.
    /// It gives the reason if the file ends early.
    fn blocks(&self, names: &[String], visit: &mut Visit) -> Result<Option<String>>;

    /// As `blocks`, but only `rows` are needed. Earlier rows may be visited with no columns.
    fn visit_blocks_in(&self, _rows: Range<usize>, names: &[String], visit: &mut Visit) -> Result<Option<String>> {
        self.blocks(names, visit)
    }
}

pub type Visit<'a> = dyn FnMut(&[Column], usize, f64) -> Result<()> + 'a;

pub(super) struct TypedTable<F> {
    file: F,
    /// Each column's name in the file, by its composed name.
    spellings: HashMap<String, String>,
    schema: Schema,
    /// The declared type of the time column.
    time_kind: Option<Kind>,
    /// Why the unpacking of the whole file went wrong.
    broken: Option<String>,
}

impl<F: Columnar> TypedTable<F> {
    pub fn open(file: F, broken: Option<String>, options: &Options) -> Result<Self> {
        let (mut columns, mut events) = (file.columns(), BTreeSet::new());
        let mut spellings = HashMap::default();
        for (name, _) in &mut columns {
            let stored = std::mem::take(name);
            *name = composed(&stored).into();
            spellings.entry(name.clone()).or_insert(stored);
        }
        let names: Vec<_> = columns.iter().map(|(name, _)| name.as_str()).collect();
        if let Some(event) = super::schema::event_column(&names, options)? {
            file.blocks(&[spellings[&event].clone()], &mut |block, rows, _| {
                visit_labels(&block[0], rows, |name| {
                    if !name.is_empty() && events.len() < MOST_EVENTS && !events.contains(name) {
                        events.insert(name.to_owned());
                    }
                });
                Ok(())
            })?;
        }
        let time = super::schema::time_column(&names, options)?;
        let time_kind = match time.and_then(|(time, _)| columns.iter().find(|(name, _)| *name == time)) {
            Some((_, Type::Scalar(kind))) => Some(*kind),
            Some((name, _)) => return Err(Error::refused(format!("`{name}` holds arrays, so it cannot be the time"))),
            None => None,
        };
        let unlisted = if events.len() == MOST_EVENTS { Unlisted::Events } else { Unlisted::Nothing };
        Ok(Self { schema: Schema::new(columns, &[], events, unlisted, options)?, file, spellings, time_kind, broken })
    }
}

impl Recording {
    /// A table that is read a block at a time, and whose time, events and arrays are found as in a file.
    pub fn from_table(table: impl Columnar + 'static, options: &Options) -> Result<Self> {
        Ok(Self::new(Box::new(TypedTable::open(table, None, options)?), options))
    }
}

impl<F: Columnar> Format for TypedTable<F> {
    fn name(&self) -> &str {
        self.file.name()
    }

    fn catalogue(&self) -> &upheld_signal::Catalogue {
        &self.schema.catalogue
    }

    fn get_run_column(&self) -> Option<&str> {
        self.schema.run.as_deref()
    }

    fn scan(&self, query: &Query, sink: &mut Sink) -> Result<()> {
        self.file.warnings().iter().for_each(|warning| sink.warn(warning.clone()));
        let (mut plan, mut first_row) = (Plan::new(&self.schema, query)?, 0);
        plan.restrict(&self.schema, &sink.scope);
        let (names, calendar) = (plan.columns.clone(), RefCell::new(self.schema.create_calendar()));
        let stored: Vec<_> = names.iter().map(|name| self.spellings.get(name).unwrap_or(name).clone()).collect();
        let cut_off = self.file.visit_blocks_in(plan.get_row_range(), &stored, &mut |columns, rows, share| {
            plan.decode(&Typed {
                names: &names,
                columns,
                rows,
                first_row,
                time_kind: self.time_kind,
                calendar: &calendar,
            })?;
            first_row += rows;
            plan.deliver(sink)?;
            sink.progress(share)
        })?;
        cut_off.or(self.broken.clone()).into_iter().for_each(|what| sink.cut_off(None, what));
        Ok(())
    }
}

struct Typed<'a> {
    names: &'a [String],
    columns: &'a [Column],
    rows: usize,
    first_row: usize,
    time_kind: Option<Kind>,
    calendar: &'a RefCell<Calendar>,
}

impl Typed<'_> {
    fn stamp(&self, values: &Values, at: usize, unit: Unit) -> Result<Time, String> {
        let quick = match (values, unit.factor()) {
            (Values::Int(counts), Some(unit)) => counts[at].checked_mul(unit),
            (Values::Float(counts), Some(factor)) if unit != Unit::Bare && self.time_kind == Some(Kind::Float64) => {
                // A larger product would not be exact to the nanosecond.
                Some((counts[at] * factor as f64).round()).filter(|time| time.abs() < 1e14).map(|time| time as Time)
            }
            _ => None,
        };
        quick.map(Ok).unwrap_or_else(|| {
            // A float stands for the shortest decimal that reads back as it, which is what a CSV would hold.
            let cell = match values {
                Values::Text(texts) => texts.get(at).to_owned(),
                _ if self.time_kind == Some(Kind::Float32) => (values.float(at) as f32).to_string(),
                _ => values.integer(at).map_or_else(|| values.float(at).to_string(), |whole| whole.to_string()),
            };
            let resolved = self.calendar.borrow_mut().resolve(&cell, None);
            resolved.unwrap_or_else(|| stamp::parse(&cell, unit, Decimal::Point))
        })
    }
}

/// Visits each row's value as text, which is empty if the row has none.
pub(crate) fn visit_labels(column: &Column, rows: usize, mut visit: impl FnMut(&str)) {
    for row in 0..rows {
        match (&column.values, place(column, row)) {
            (Values::Text(texts), Some(at)) => visit(texts.get(at)),
            (Values::Float(floats), Some(at)) if !floats[at].is_nan() => visit(&floats[at].to_string()),
            (values, at) => {
                visit(&at.and_then(|at| values.integer(at)).map(|whole| whole.to_string()).unwrap_or_default())
            }
        }
    }
}

impl Block for Typed<'_> {
    fn len(&self) -> usize {
        self.rows
    }

    fn describe_row(&self, row: usize) -> String {
        format!("row {}", self.first_row + row)
    }

    fn stamps(&self, column: usize, unit: Unit, out: &mut Vec<Time>) -> Result<()> {
        let (name, column) = (&self.names[column], &self.columns[column]);
        let unit = if matches!(self.time_kind, Some(Kind::Stamp | Kind::Duration)) { Unit::Bare } else { unit };
        out.clear();
        if let (Values::Int(counts), None, Some(factor)) = (&column.values, &column.rows, unit.factor()) {
            out.extend(counts.iter().map_while(|count| count.checked_mul(factor)));
        }
        for row in out.len()..self.rows {
            let stamp = place(column, row).ok_or_else(|| "this row has no time".to_owned());
            let stamp = stamp.and_then(|at| self.stamp(&column.values, at, unit));
            out.push(
                stamp
                    .map_err(|what| Error::refused(format!("row {}, column `{name}`: {what}", self.first_row + row)))?,
            );
        }
        Ok(())
    }

    fn events(&self, column: usize, recent: &mut Recent, mut number: impl FnMut(&str) -> u32, out: &mut Vec<u32>) {
        visit_labels(&self.columns[column], self.rows, |name| {
            out.push(recent.number(name.as_bytes(), name.len(), || number(name)))
        });
    }

    fn read(&self, want: &Want, rows: &[u32], out: &mut Column) -> Result<()> {
        let column = &self.columns[want.column];
        let indices: Vec<_> = want
            .path
            .iter()
            .filter_map(|step| if let Step::Index(index) = step { Some(*index) } else { None })
            .collect();
        if rows.len() == self.rows && indices.is_empty() {
            out.values.extend_from(&column.values, 0..column.values.len());
            out.rows.clone_from(&column.rows);
            return Ok(());
        }
        if let (Values::Array(arrays), &[index], None) = (&column.values, &indices[..], &column.rows)
            && arrays.widths.is_empty()
            && let Some(&length) = arrays.ends.first().filter(|length| index < **length)
            && arrays.ends.iter().zip(&arrays.ends[1..]).fold(0, |odd, (start, end)| odd | (end - start) ^ length) == 0
        {
            out.values.gather_from(&arrays.items, rows.iter().map(|row| *row as usize * length + index));
            return Ok(());
        }
        let mut filled = Vec::new();
        for (message, at) in
            rows.iter().zip(0..).filter_map(|(row, message)| Some((message, place(column, *row as usize)?)))
        {
            if push_part(&column.values, at, &indices, &mut out.values).is_some() {
                filled.push(message);
            }
        }
        out.rows = (filled.len() < rows.len()).then_some(filled);
        Ok(())
    }
}

/// Pushes a value, one of its items, or a row or an item of a matrix. It gives `None` for an index past the end.
fn push_part(values: &Values, at: usize, indices: &[usize], out: &mut Values) -> Option<()> {
    let (Values::Array(arrays), Some(first)) = (values, indices.first()) else {
        out.extend_from(values, at..at + 1);
        return Some(());
    };
    let width = arrays.widths.get(at).copied();
    let start = arrays.range(at).nth(first.checked_mul(width.unwrap_or(1))?)?;
    match (width, indices.get(1)) {
        (Some(width), None) => {
            out.arrays().items.extend_from(&arrays.items, start..start + width);
            out.arrays().close();
        }
        (width, second) => {
            let item = (start..start + width.unwrap_or(1)).nth(second.copied().unwrap_or(0))?;
            out.extend_from(&arrays.items, item..item + 1);
        }
    }
    Some(())
}
