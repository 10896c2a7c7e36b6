//! From a query to the columns that it reads, and from a block of rows to streams.

use foldhash::HashMap;
use upheld_signal::{Arrays, Column, FieldQuery, Kind, Query, Step, Stream, Time, Timebase, Type, Values, composed};

use super::calendar::{SERIAL_DATE_SAMPLE_SIZE, are_serial_dates};
use super::recent::Recent;
use super::row_filter::RowFilter;
use super::schema::{MOST_EVENTS, Schema};
use super::stamp::Unit;
use crate::columns::Push;
use crate::episode::RowScope;
use crate::sink::{Scope, Sink};
use crate::{Error, Result};

/// The event of a row that has none.
pub(super) const NO_EVENT: u32 = u32::MAX;

/// Some rows of a table. A column is a place in [`Plan::columns`].
pub(super) trait Block {
    fn len(&self) -> usize;

    /// Where a row is in the file, such as `line 6`.
    fn describe_row(&self, row: usize) -> String;

    /// The number of each row, if the file gives them.
    fn steps(&self) -> &[Time] {
        &[]
    }

    /// Replaces `out` with the time of every row.
    fn stamps(&self, column: usize, unit: Unit, out: &mut Vec<Time>) -> Result<()>;

    /// Fills `out`, which is empty, with the number of every row's text. Only what is not `recent` is asked for.
    fn events(&self, column: usize, recent: &mut Recent, number: impl FnMut(&str) -> u32, out: &mut Vec<u32>);

    /// Fills `out`, which is empty, from the given rows, which rise.
    fn read(&self, want: &Want, rows: &[u32], out: &mut Column) -> Result<()>;
}

pub(super) struct Want {
    pub column: usize,
    pub as_text: bool,
    /// The way into a cell that holds a list. It ends in `Each` if the list is read whole.
    pub path: Vec<Step>,
    /// The cell is read whole, as a matrix.
    pub matrix: bool,
}

enum Source {
    Time,
    RowNumber,
    Column(Want),
    Array(Vec<Want>),
    /// An index past the end.
    Nothing,
}

struct StreamPlan {
    /// `None` for every row.
    event: Option<u32>,
    sources: Vec<Source>,
}

/// One block, decoded.
#[derive(Default)]
pub(super) struct Rows {
    /// Of every row, read or not.
    pub stamps: Vec<Time>,
    /// Each row's place in [`Plan::events`], or `NO_EVENT`. Empty if the table has no event column.
    pub events: Vec<u32>,
    pub streams: Vec<Stream>,
}

pub(super) struct Plan {
    /// The names of the columns that are read.
    pub columns: Vec<String>,
    /// The events that were asked for, and then the others as they come.
    pub events: Vec<String>,
    pub rows: Rows,
    places: HashMap<String, usize>,
    time: Option<(usize, Unit)>,
    /// The first stamps, while they are checked for being serial dates.
    first_stamps: Option<Vec<Time>>,
    event: Option<usize>,
    streams: Vec<StreamPlan>,
    numbers: HashMap<String, u32>,
    recent: Recent,
    /// The rows of this block for each event that was asked for, with their stamps, and the rows of all other events.
    picks: Vec<Vec<u32>>,
    picked_stamps: Vec<Vec<Time>>,
    others: Vec<u32>,
    /// Whether each of those events has come.
    seen: Vec<bool>,
    /// 0, 1, 2 and so on.
    every_row: Vec<u32>,
    rows_done: Time,
    /// `None` if every row belongs to the run.
    filter: Option<RowFilter>,
    /// The rows that have passed the filter.
    selected_count: Time,
    /// The sink's number for each event.
    topics: Vec<usize>,
}

impl Plan {
    pub fn new(schema: &Schema, query: &Query) -> Result<Self> {
        let mut plan = Self {
            columns: Vec::new(),
            events: Vec::new(),
            rows: Rows::default(),
            places: HashMap::default(),
            time: None,
            first_stamps: schema.is_unit_assumed.then(Vec::new),
            event: None,
            streams: Vec::new(),
            numbers: HashMap::default(),
            recent: Recent::default(),
            picks: Vec::new(),
            picked_stamps: Vec::new(),
            others: Vec::new(),
            seen: Vec::new(),
            every_row: Vec::new(),
            rows_done: 0,
            filter: None,
            selected_count: 0,
            topics: Vec::new(),
        };
        plan.time = schema.time.as_ref().map(|(name, unit)| (plan.column(name), *unit));
        plan.event = schema.event.as_ref().map(|name| plan.column(name));
        for stream in &query.streams {
            let event = (!stream.topic.is_empty()).then(|| number(&mut plan.numbers, &mut plan.events, &stream.topic));
            let sources = stream.fields.iter().map(|field| plan.source(schema, field)).collect::<Result<_>>()?;
            plan.streams.push(StreamPlan { event, sources });
        }
        plan.picks.resize(plan.events.len(), Vec::new());
        plan.picked_stamps.resize(plan.events.len(), Vec::new());
        plan.seen.resize(plan.events.len(), false);
        plan.rows.streams.resize(plan.streams.len(), Stream::default());
        Ok(plan)
    }

    /// Leaves out the rows that are not in `scope`.
    pub fn restrict(&mut self, schema: &Schema, scope: &Scope) {
        let run_column = schema.run.clone().filter(|_| !matches!(scope.rows, RowScope::AllRuns));
        let run_column = run_column.map(|name| (self.column(&name), name));
        let limit = scope.limit.clone().map(|limit| {
            let event = (!limit.topic.is_empty()).then(|| number(&mut self.numbers, &mut self.events, &limit.topic));
            (limit, event)
        });
        if run_column.is_some() || limit.is_some() {
            self.filter = Some(RowFilter::new(run_column, scope.rows.clone(), limit));
        }
    }

    /// No row outside this range belongs to the run.
    pub fn get_row_range(&self) -> std::ops::Range<usize> {
        self.filter.as_ref().map_or(0..usize::MAX, |filter| filter.range.clone())
    }

    fn column(&mut self, name: &str) -> usize {
        *self.places.entry(name.to_owned()).or_insert_with(|| {
            self.columns.push(name.to_owned());
            self.columns.len() - 1
        })
    }

    fn source(&mut self, schema: &Schema, field: &FieldQuery) -> Result<Source> {
        let (FieldQuery::Path(path) | FieldQuery::Text(path)) = field else {
            return Ok(if *field == FieldQuery::RowNumber { Source::RowNumber } else { Source::Time });
        };
        let (name, path) = column_name(schema, path).ok_or_else(|| Error::refused("a table's row is not a value"))?;
        let layout = schema.layouts.get(&name).and_then(|layout| descend(layout, path));
        let (item, shape) = match &layout {
            Some(Type::Array { item, shape }) => (Some(&**item), Some(shape.len())),
            layout => (layout.as_ref(), None),
        };
        let as_text = matches!(field, FieldQuery::Text(_)) || item == Some(&Type::Scalar(Kind::Text));
        let mut want = |name: &str| Want { column: self.column(name), as_text, path: Vec::new(), matrix: false };
        Ok(match (schema.arrays.get(&name), path) {
            _ if schema.time.as_ref().is_some_and(|(time, _)| *time == name) => Source::Time,
            (Some(members), [Step::Index(index)]) => {
                members.get(*index).map_or(Source::Nothing, |name| Source::Column(want(name)))
            }
            (Some(members), _) => Source::Array(members.iter().map(|name| want(name)).collect()),
            (None, []) if shape == Some(2) => Source::Column(Want { matrix: true, ..want(&name) }),
            (None, _) => {
                let path = path.iter().cloned().chain(shape.map(|_| Step::Each)).collect();
                Source::Column(Want { path, ..want(&name) })
            }
        })
    }

    /// Replaces `rows` with what the query reads of the block.
    pub fn decode(&mut self, block: &impl Block) -> Result<()> {
        if self.rows_done as usize + block.len() <= self.get_row_range().start {
            self.rows_done += block.len() as Time;
            return Ok(());
        }
        let (count, rows) = (block.len(), &mut self.rows);
        if let Some((column, unit)) = self.time {
            block.stamps(column, unit, &mut rows.stamps)?;
            if let Some(stamps) = self.first_stamps.as_mut().filter(|stamps| stamps.len() < SERIAL_DATE_SAMPLE_SIZE) {
                stamps.extend(rows.stamps.iter().take(SERIAL_DATE_SAMPLE_SIZE - stamps.len()));
                if are_serial_dates(stamps) {
                    return Err(Error::refused(format!(
                        "column `{}` begins at {}, and looks like a spreadsheet's serial dates: \
                         give --time-unit d if it counts days, or --time-unit s",
                        self.columns[column],
                        Timebase::Nanoseconds.exact(stamps[0])
                    )));
                }
            }
        } else if block.steps().is_empty() {
            rows.stamps.clear();
            rows.stamps.extend(self.rows_done..self.rows_done + count as Time);
        } else {
            block.steps().clone_into(&mut rows.stamps);
        }
        let first_row = self.rows_done;
        self.rows_done += count as Time;
        self.every_row.extend(self.every_row.len() as u32..count as u32);
        self.picks.iter_mut().for_each(Vec::clear);
        self.others.clear();
        rows.events.clear();
        if let Some(column) = self.event {
            let mut look_up = |name: &str| match self.numbers.get(name) {
                Some(event) => *event,
                None if name.is_empty() || self.events.len() >= self.picks.len() + MOST_EVENTS => NO_EVENT,
                None => number(&mut self.numbers, &mut self.events, name),
            };
            block.events(column, &mut self.recent, |name| look_up(&composed(name)), &mut rows.events);
        }
        let selected = self.filter.as_mut().map(|filter| filter.select_rows(block, &rows.stamps, &rows.events));
        let selected = selected.transpose()?;
        if let Some(selected) = &selected {
            if self.time.is_none() && block.steps().is_empty() {
                selected.iter().zip(self.selected_count..).for_each(|(row, step)| rows.stamps[*row as usize] = step);
            }
            self.selected_count += selected.len() as Time;
        }
        let run_rows = selected.as_deref().unwrap_or(&self.every_row[..count]);
        if self.event.is_some() {
            let picks = &mut self.picks[..];
            for &row in run_rows {
                picks.get_mut(rows.events[row as usize] as usize).unwrap_or(&mut self.others).push(row);
            }
            for (stamps, picks) in self.picked_stamps.iter_mut().zip(&self.picks) {
                let all = &rows.stamps[..];
                stamps.clear();
                stamps.extend(picks.iter().map(|row| all[*row as usize]));
            }
            self.seen.iter_mut().zip(&self.picks).for_each(|(seen, picks)| *seen |= !picks.is_empty());
        }
        if let Some(selected) = &selected {
            // Only the selected rows remain, so `others` is renumbered. Both lists rise.
            self.others.iter_mut().for_each(|row| *row = selected.partition_point(|other| other < row) as u32);
            rows.stamps = selected.iter().map(|row| rows.stamps[*row as usize]).collect();
            rows.events = selected.iter().filter_map(|row| rows.events.get(*row as usize).copied()).collect();
        }
        for (plan, stream) in self.streams.iter().zip(&mut rows.streams) {
            let picks = plan.event.map_or(run_rows, |event| &self.picks[event as usize]);
            stream.stamps.clone_from(plan.event.map_or(&rows.stamps, |event| &self.picked_stamps[event as usize]));
            stream.columns.resize(plan.sources.len(), Column::default());
            for (source, out) in plan.sources.iter().zip(&mut stream.columns) {
                out.values.clear();
                out.rows = None;
                match source {
                    Source::Time => out.values = Values::Int(stream.stamps.clone()),
                    Source::RowNumber => {
                        out.values = Values::Int(picks.iter().map(|row| first_row + Time::from(*row)).collect())
                    }
                    Source::Column(want) => block.read(want, picks, out)?,
                    Source::Array(wants) => read_array(block, wants, picks, out)?,
                    Source::Nothing => out.rows = Some(Vec::new()),
                }
            }
        }
        Ok(())
    }

    pub fn unseen_events(&self) -> Vec<String> {
        self.events.iter().zip(&self.seen).filter(|(_, seen)| !**seen).map(|(name, _)| name.clone()).collect()
    }

    pub fn find_case_variants(&self) -> Vec<(String, String)> {
        let others = &self.events[self.picks.len()..];
        let find_variant = |name: String| {
            let variant = others.iter().find(|other| other.eq_ignore_ascii_case(&name))?;
            Some((name, variant.clone()))
        };
        self.unseen_events().into_iter().filter_map(find_variant).collect()
    }

    /// Warnings of events that look like a slip for one that was asked for.
    pub fn lookalikes(&self) -> Vec<String> {
        let (asked, others) = self.events.split_at(self.picks.len());
        let bare = |name: &str| name.trim().trim_end_matches('.').to_lowercase();
        let asked: HashMap<_, _> = asked.iter().map(|name| (bare(name), name)).collect();
        let warning = |other: &String| {
            Some(format!("rows whose event is `{other}` do not count as `{}`", asked.get(&bare(other))?))
        };
        others.iter().filter_map(warning).collect()
    }

    /// Gives the sink the rows that were decoded last. It fails with `EndOfRun` if no later row belongs to the run.
    pub fn deliver(&mut self, sink: &mut Sink) -> Result<()> {
        if self.rows_done as usize <= self.get_row_range().start {
            return Ok(());
        }
        let fresh = self.events[self.topics.len()..].iter().map(|name| sink.topic(name));
        self.topics.extend(fresh);
        self.picked_stamps.iter().zip(&self.topics).for_each(|(stamps, topic)| sink.events(*topic, stamps));
        for &row in &self.others {
            if let Some(topic) = self.topics.get(self.rows.events[row as usize] as usize) {
                sink.events(*topic, &[self.rows.stamps[row as usize]]);
            }
        }
        sink.block(&self.rows.stamps, &mut self.rows.streams)?;
        let Some(filter) = self.filter.as_mut().filter(|filter| filter.has_ended(self.rows_done as usize)) else {
            return Ok(());
        };
        filter.cut_off.take().into_iter().for_each(|what| sink.cut_off(None, what));
        Err(Error::EndOfRun)
    }
}

fn number(numbers: &mut HashMap<String, u32>, events: &mut Vec<String>, name: &str) -> u32 {
    *numbers.entry(name.to_owned()).or_insert_with(|| {
        events.push(name.to_owned());
        events.len() as u32 - 1
    })
}

/// The column that a path begins with, and the rest of the path. A dotted name may come as several steps.
fn column_name<'a>(schema: &Schema, path: &'a [Step]) -> Option<(String, &'a [Step])> {
    let parts: Vec<_> =
        path.iter().map_while(|step| if let Step::Field(name) = step { Some(&**name) } else { None }).collect();
    let listed = (1..=parts.len()).rfind(|count| schema.layouts.contains_key(&parts[..*count].join(".")));
    let count = listed.unwrap_or(parts.len());
    (count > 0).then(|| (parts[..count].join("."), &path[count..]))
}

fn descend(layout: &Type, path: &[Step]) -> Option<Type> {
    let Some((step, rest)) = path.split_first() else { return Some(layout.clone()) };
    match (layout, step) {
        (Type::Record { fields, .. }, Step::Field(name)) => {
            descend(&fields.iter().find(|field| field.name == *name)?.layout, rest)
        }
        (Type::Array { item, shape }, _) if shape.len() == 2 => {
            descend(&Type::Array { item: item.clone(), shape: vec![shape[1]] }, rest)
        }
        (Type::Array { item, .. }, _) => descend(item, rest),
        _ => None,
    }
}

/// A row in which all the cells are empty has no sample. In any other, an empty cell is NaN.
fn read_array(block: &impl Block, wants: &[Want], rows: &[u32], out: &mut Column) -> Result<()> {
    let mut all = if wants[0].as_text { Values::Text(Default::default()) } else { Values::default() };
    let mut places = vec![u32::MAX; rows.len() * wants.len()];
    let mut member = Column::default();
    for (item, want) in wants.iter().enumerate() {
        member.values.clear();
        member.rows = None;
        block.read(want, rows, &mut member)?;
        let base = all.len();
        for value in 0..member.values.len() {
            let row = member.rows.as_ref().map_or(value, |rows| rows[value] as usize);
            places[row * wants.len() + item] = (base + value) as u32;
        }
        match (&mut all, &member.values) {
            (Values::Float(floats), Values::Int(whole)) if !floats.is_empty() => {
                floats.extend(whole.iter().map(|value| *value as f64))
            }
            _ => all.extend_from(&member.values, 0..member.values.len()),
        }
    }
    let samples = || places.chunks(wants.len()).zip(0..).filter(|(row, _)| row.iter().any(|place| *place != u32::MAX));
    let gap = all.len();
    if samples().any(|(row, _)| row.contains(&u32::MAX)) {
        if wants[0].as_text { all.push_text("") } else { all.push_float(f64::NAN) }
    }
    let Arrays { items, ends, .. } = out.values.arrays();
    items.gather_from(&all, samples().flat_map(|(row, _)| row).map(|place| gap.min(*place as usize)));
    ends.extend((1..=items.len() / wants.len()).map(|count| count * wants.len()));
    out.rows = (ends.len() < rows.len()).then(|| samples().map(|(_, row)| row).collect());
    Ok(())
}
