//! Keyed selection, for every format.
//!
//! A format is asked for whole arrays, nested once for each key or `Each` on the way. The elements that match are then
//! picked from those columns.

use std::ops::Range;

use upheld_signal::{
    Arrays, Catalogue, Column, FieldQuery, Literal, Query, Step, Stream, StreamQuery, Type, Unlisted, Values,
    nearest_names,
};

use crate::columns::place;
use crate::paths::{descend, fields, spell};
use crate::{Error, Result};

/// Turns a query into a plain one, and the plain one's streams into those that were asked for.
#[derive(Default)]
pub struct Selection {
    plain: Query,
    streams: Vec<Picker>,
}

#[derive(Default)]
struct Picker {
    /// For each level of array in the selector, the index that it names, if any.
    levels: Vec<Option<isize>>,
    keys: Vec<(Source, Literal)>,
    /// `None` is the log time.
    fields: Vec<Option<Source>>,
}

struct Source {
    column: usize,
    /// How many of the selector's levels lie above this value.
    depth: usize,
    /// The levels below those, each with its index, if any.
    below: Vec<Option<isize>>,
}

impl Selection {
    /// It ignores the query's clock: stamps pass through.
    pub fn new(query: &Query, catalogue: &Catalogue) -> Result<Self> {
        let mut selection = Self::default();
        query.streams.iter().try_for_each(|stream| selection.add(stream, None, catalogue))?;
        Ok(selection)
    }

    /// It has a stream for each of the query's, with no selectors, no `LogTime` or `FromEnd`, and no `Index` after an `Each`.
    pub fn plain(&self) -> &Query {
        &self.plain
    }

    /// It also composes all text, whatever format it came from.
    pub fn apply(&self, mut plain: Vec<Stream>) -> Vec<Stream> {
        plain.iter_mut().flat_map(|stream| &mut stream.columns).for_each(|column| column.values.compose());
        self.streams.iter().zip(plain).map(|(picker, stream)| picker.apply(stream)).collect()
    }

    /// `extra` is a last field, whose path starts after that many steps of the selector.
    pub(crate) fn add(
        &mut self,
        stream: &StreamQuery,
        extra: Option<(usize, &FieldQuery)>,
        catalogue: &Catalogue,
    ) -> Result<()> {
        let topic = catalogue.topic(&stream.topic);
        if topic.is_none() && catalogue.unlisted == Unlisted::Nothing {
            let near = nearest_names(&stream.topic, catalogue.topics.iter().map(|topic| &topic.name));
            let hint = near.first().map(|name| format!(": did you mean {name}?")).unwrap_or_default();
            return Err(Error::refused(format!("there is no topic {}{hint}", stream.topic)));
        }
        let layout = topic.map(|topic| &topic.layout);
        let mut lowering = Lowering { stream, layout, unlisted: catalogue.unlisted, asked: Vec::new() };
        let mut picker = Picker { levels: lower(&stream.selector).1, ..Picker::default() };
        for (at, step) in stream.selector.iter().enumerate() {
            let (source, value) = match step {
                Step::Key { field, value } => (lowering.key(&stream.selector[..=at], &fields(field), value)?, value),
                Step::ParallelKey { sibling, value } => {
                    let mut parallel = stream.selector[..=at].to_vec();
                    let array = parallel.iter().rposition(|step| matches!(step, Step::Field(_)));
                    parallel[array.ok_or_else(|| Error::refused("a key needs an array"))?] =
                        Step::Field(sibling.clone());
                    (lowering.key(&parallel, &[], value)?, value)
                }
                _ => continue,
            };
            picker.keys.push((source, value.clone()));
        }
        if picker.keys.last().map_or(0, |(key, _)| key.depth) != picker.levels.len() {
            return Err(Error::refused("a selector must end in a key"));
        }
        for (steps, field) in stream.fields.iter().map(|field| (stream.selector.len(), field)).chain(extra) {
            let above = &stream.selector[..steps];
            picker.fields.push(match field {
                FieldQuery::LogTime => None,
                FieldQuery::PublishTime | FieldQuery::RowNumber => Some(lowering.ask(field.clone(), 0, Vec::new())),
                FieldQuery::Path(path) => Some(lowering.path(above, path, false)?),
                FieldQuery::Text(path) => Some(lowering.path(above, path, true)?),
            });
        }
        let fields = lowering.asked;
        self.plain.streams.push(StreamQuery { topic: stream.topic.clone(), selector: Vec::new(), fields });
        self.streams.push(picker);
        Ok(())
    }
}

/// A plain path, and the index that each level of array that it gives was to be narrowed to.
/// A negative index counts from the end.
fn lower(path: &[Step]) -> (Vec<Step>, Vec<Option<isize>>) {
    let (mut plain, mut levels) = (Vec::new(), Vec::new());
    for (at, step) in path.iter().enumerate() {
        let level = match step {
            Step::Index(index) if !levels.is_empty() => Some(isize::try_from(*index).unwrap_or(isize::MAX)),
            Step::FromEnd(index) => Some(0_isize.saturating_sub_unsigned(*index)),
            Step::Field(_) | Step::Index(_) => {
                plain.push(step.clone());
                continue;
            }
            Step::Each => None,
            _ if at > 0 && matches!(path[at - 1], Step::Field(_)) => None,
            // A further condition on the same element, or one on the whole message.
            _ => continue,
        };
        plain.push(Step::Each);
        levels.push(level);
    }
    (plain, levels)
}

struct Lowering<'a> {
    stream: &'a StreamQuery,
    layout: Option<&'a Result<Type, String>>,
    unlisted: Unlisted,
    asked: Vec<FieldQuery>,
}

impl Lowering<'_> {
    fn key(&mut self, above: &[Step], path: &[Step], value: &Literal) -> Result<Source> {
        let found = self.layout.and_then(|layout| descend(layout.as_ref().ok()?, &[above, path].concat()));
        self.path(above, path, matches!((value, found), (Literal::Text(_), Some(Type::Cell(_)) | None)))
    }

    fn path(&mut self, above: &[Step], path: &[Step], as_text: bool) -> Result<Source> {
        let topic = &self.stream.topic;
        if path.iter().any(|step| matches!(step, Step::Key { .. } | Step::ParallelKey { .. })) {
            return Err(Error::refused("a key belongs in a stream's selector"));
        }
        let (mut plain, mut levels) = lower(&[above, path].concat());
        match self.layout {
            Some(Err(why)) => return Err(Error::refused(format!("{topic} is not decoded: {why}"))),
            Some(Ok(layout)) if !self.unlisted.has_columns() && descend(layout, &plain).is_none() => {
                return Err(Error::refused(format!("there is no field {topic}{}", spell(&plain))));
            }
            _ => {}
        }
        // An array of scalars is read whole anyway.
        plain.pop_if(|step| *step == Step::Each);
        let depth = lower(above).1.len();
        let field = if as_text { FieldQuery::Text(plain) } else { FieldQuery::Path(plain) };
        Ok(self.ask(field, depth, levels.split_off(depth)))
    }

    fn ask(&mut self, field: FieldQuery, depth: usize, below: Vec<Option<isize>>) -> Source {
        self.asked.push(field);
        Source { column: self.asked.len() - 1, depth, below }
    }
}

/// The elements that match: for each, its message and then its index at every level.
struct Matches {
    places: Vec<usize>,
    width: usize,
}

impl Picker {
    fn apply(&self, mut plain: Stream) -> Stream {
        let mut matches = Matches { places: Vec::new(), width: self.levels.len() + 1 };
        let stamps = if self.keys.is_empty() {
            std::mem::take(&mut plain.stamps)
        } else {
            let mut place = Vec::new();
            for row in 0..plain.stamps.len() {
                place.push(row);
                self.search(&plain.columns, &mut place, &mut matches.places);
                place.pop();
            }
            matches.places.chunks(matches.width).map(|place| plain.stamps[place[0]]).collect()
        };
        let columns = self.fields.iter().map(|source| match source {
            None => Column { values: Values::Int(stamps.clone()), rows: None },
            Some(source) if self.keys.is_empty() => {
                let column = std::mem::take(&mut plain.columns[source.column]);
                let flat = matches!(&column.values, Values::Array(arrays) if !matches!(arrays.items, Values::Array(_)));
                if source.below.is_empty() || (source.below == [None] && flat) {
                    return column;
                }
                source.pick(&column, &Matches { places: (0..stamps.len()).collect(), width: 1 })
            }
            Some(source) => source.pick(&plain.columns[source.column], &matches),
        });
        Stream { columns: columns.collect(), stamps }
    }

    fn search(&self, columns: &[Column], place: &mut Vec<usize>, found: &mut Vec<usize>) {
        let depth = place.len() - 1;
        let holds = |(key, value): &(Source, Literal)| {
            key.depth != depth
                || locate(&columns[key.column], place).is_some_and(|(values, at)| equals(values, at, value))
        };
        if !self.keys.iter().all(holds) {
            return;
        }
        let Some(&level) = self.levels.get(depth) else { return found.extend_from_slice(place) };
        let deepest = &columns[self.keys[self.keys.len() - 1].0.column];
        let Some((Values::Array(arrays), at)) = locate(deepest, place) else { return };
        for index in narrowed(0..arrays.range(at).len(), level) {
            place.push(index);
            self.search(columns, place, found);
            place.pop();
        }
    }
}

impl Source {
    fn pick(&self, column: &Column, matches: &Matches) -> Column {
        let singles = self.below.iter().take_while(|level| level.is_some()).count();
        let (single, spread) = self.below.split_at(singles);
        let (mut rows, mut picked, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for (row, place) in matches.places.chunks(matches.width).enumerate() {
            let found = locate(column, &place[..=self.depth]);
            let found = single.iter().flatten().fold(found, |found, &index| element(found?, index));
            let Some((values, at)) = found else { continue };
            rows.push(row as u32);
            if spread.is_empty() {
                picked.push(at);
            } else {
                flatten(values, at, spread, &mut picked);
                ends.push(picked.len());
            }
        }
        let mut from = &column.values;
        for _ in 0..if spread.is_empty() { self.depth + singles } else { usize::MAX } {
            let Values::Array(arrays) = from else { break };
            from = &arrays.items;
        }
        let mut values = from.empty_like();
        values.gather_from(from, picked);
        if !spread.is_empty() {
            values = Values::Array(Box::new(Arrays { items: values, ends, widths: Vec::new() }));
        }
        Column { values, rows: (rows.len() * matches.width != matches.places.len()).then_some(rows) }
    }
}

fn locate<'a>(column: &'a Column, at: &[usize]) -> Option<(&'a Values, usize)> {
    at[1..].iter().try_fold((&column.values, place(column, at[0])?), |found, &index| element(found, index as isize))
}

fn element((values, at): (&Values, usize), index: isize) -> Option<(&Values, usize)> {
    let Values::Array(arrays) = values else { return None };
    Some((&arrays.items, narrowed(arrays.range(at), Some(index)).next()?))
}

/// Collects the places of the scalars under one value.
fn flatten(values: &Values, at: usize, levels: &[Option<isize>], picked: &mut Vec<usize>) {
    let Values::Array(arrays) = values else { return picked.push(at) };
    let (level, below) = levels.split_first().unwrap_or((&None, &[]));
    narrowed(arrays.range(at), *level).for_each(|item| flatten(&arrays.items, item, below, picked));
}

fn narrowed(mut items: Range<usize>, index: Option<isize>) -> Range<usize> {
    match index {
        None => items,
        Some(index) => {
            let item = if index < 0 { items.nth_back(index.unsigned_abs() - 1) } else { items.nth(index as usize) };
            item.map_or(0..0, |item| item..item + 1)
        }
    }
}

fn equals(values: &Values, at: usize, literal: &Literal) -> bool {
    let whole = |wanted: i128| values.integer(at).map_or_else(|| values.float(at) == wanted as f64, |is| is == wanted);
    match literal {
        Literal::Text(text) => matches!(values, Values::Text(texts) if texts.get(at) == text),
        Literal::Bool(wanted) => whole((*wanted).into()),
        Literal::Int(wanted) => whole(*wanted),
        Literal::Float(wanted) => [*wanted, f64::from(*wanted as f32)].contains(&values.float(at)),
    }
}
