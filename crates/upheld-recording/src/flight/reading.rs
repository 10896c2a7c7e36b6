//! A walk through a flight log that gives the sink what a query reads.

use std::sync::Arc;

use foldhash::HashSet;
use upheld_signal::{FieldQuery, Query, Step, Time};

use super::listing::Listing;
use super::{PARAMETERS, TEXTS, Visitor, instance_name};
use crate::Result;
use crate::columns::Push;
use crate::packed::{Reader, Record, Scalar, Shape};
use crate::sink::Sink;

pub(super) struct Reading<'a, 'b> {
    query: &'a Query,
    sink: &'a mut Sink<'b>,
    declared: Vec<Declared>,
    /// The parameters whose first value has been given already, as their value at the start.
    given: HashSet<&'a str>,
    clock: Clock,
    gap: Option<Gap>,
    /// Some topic has had a second message.
    under_way: bool,
}

/// A loss that ends at the first message later than `through`.
struct Gap {
    offset: u64,
    what: String,
    first: Time,
    through: Time,
}

struct Declared {
    /// The sink's number for the topic.
    number: usize,
    has_come: bool,
    /// The query's streams of this topic, each with a reader for every field that the record has.
    streams: Vec<(usize, Vec<Option<Reader>>)>,
}

/// How far the log has come. Some samples are stale and a few lie far ahead, so it takes two in a row to move it.
#[derive(Default)]
struct Clock {
    now: Time,
    previous: Time,
}

impl<'a, 'b> Reading<'a, 'b> {
    pub fn begin(query: &'a Query, sink: &'a mut Sink<'b>, listing: &'a Listing, start: Option<Time>) -> Result<Self> {
        let start = start.or(listing.first).unwrap_or(0);
        let initial = |name: &str| listing.parameters.get(name)?.initial.as_ref();
        let given: HashSet<_> =
            listing.parameters.keys().map(|name| &**name).filter(|name| initial(name).is_some()).collect();
        if !given.is_empty() {
            let topic = sink.topic(PARAMETERS);
            sink.aside(topic, start)?;
            for (stream, fields) in streams(query, PARAMETERS) {
                let mut row = sink.row(stream, start, 0);
                let values =
                    fields.iter().enumerate().filter_map(|(place, field)| Some((place, initial(name(field)?)?)));
                values.for_each(|(place, value)| row.cell(place).extend_from(value, 0..1));
            }
        }
        Ok(Self {
            query,
            sink,
            declared: Vec::new(),
            given,
            clock: Clock { now: start, previous: start },
            gap: None,
            under_way: false,
        })
    }

    pub fn finish(self) {
        if let Some(Gap { offset, what, .. }) = self.gap {
            self.sink.cut_off(Some(offset), what);
        }
    }

    #[inline(never)]
    fn fill_rows(&mut self, topic: usize, stamp: Time, bytes: &[u8]) {
        for (stream, readers) in &self.declared[topic].streams {
            let mut row = self.sink.row(*stream, stamp, bytes.len());
            for (place, reader) in readers.iter().enumerate() {
                reader.iter().for_each(|reader| reader.push(bytes, row.cell(place)));
            }
        }
    }

    #[cold]
    fn close_gap(&mut self, next: Time) -> Result<()> {
        let Some(Gap { offset, what, first, .. }) = self.gap.take_if(|gap| next > gap.through) else { return Ok(()) };
        self.sink.lost(Some(offset), what, Some((first, first.max(next - 1))))
    }
}

impl Visitor for Reading<'_, '_> {
    fn topic(&mut self, name: &str, instance: u64, record: Result<&Arc<Record>, &str>) -> usize {
        let (name, shape) = (instance_name(name, instance), record.ok().cloned().map(Shape::Record));
        let reader = |field: &FieldQuery| shape.as_ref()?.reader(0, path(field)?);
        let streams = streams(self.query, &name).map(|(stream, fields)| (stream, fields.iter().map(reader).collect()));
        self.declared.push(Declared { number: self.sink.topic(&name), has_come: false, streams: streams.collect() });
        self.declared.len() - 1
    }

    #[inline(always)]
    fn message(&mut self, topic: usize, stamp: Time, bytes: &[u8]) -> Result<()> {
        if self.gap.is_some() {
            self.close_gap(stamp)?;
        }
        self.clock = Clock { now: self.clock.now.max(stamp.min(self.clock.previous)), previous: stamp };
        let declared = &mut self.declared[topic];
        if !self.under_way {
            self.under_way = std::mem::replace(&mut declared.has_come, true);
        }
        self.sink.message(declared.number, stamp)?;
        if !declared.streams.is_empty() {
            self.fill_rows(topic, stamp, bytes);
        }
        Ok(())
    }

    fn text_message(&mut self, topic: usize, stamp: Time, bytes: &[u8], text: &str) -> Result<()> {
        self.sink.aside(self.declared[topic].number, stamp)?;
        for (stream, readers) in &self.declared[topic].streams {
            let mut row = self.sink.row(*stream, stamp, bytes.len() + text.len());
            for (index, (reader, field)) in readers.iter().zip(&self.query.streams[*stream].fields).enumerate() {
                match reader {
                    Some(_) if name(field) == Some("Message") => row.cell(index).push_text(text),
                    Some(reader) => reader.push(bytes, row.cell(index)),
                    None => {}
                }
            }
        }
        Ok(())
    }

    fn parameter(&mut self, stamp: Option<Time>, changed: &str, scalar: Scalar, bytes: &[u8]) -> Result<()> {
        if self.given.remove(changed) {
            return Ok(());
        }
        let (topic, stamp) = (self.sink.topic(PARAMETERS), stamp.unwrap_or(self.clock.now));
        self.sink.aside(topic, stamp)?;
        for (stream, fields) in streams(self.query, PARAMETERS) {
            let mut row = self.sink.row(stream, stamp, 0);
            let places = (0..fields.len()).filter(|place| name(&fields[*place]) == Some(changed));
            places.for_each(|place| scalar.push(bytes, row.cell(place)));
        }
        Ok(())
    }

    fn text(&mut self, stamp: Time, level: Option<u8>, text: &str) -> Result<()> {
        let topic = self.sink.topic(TEXTS);
        self.sink.aside(topic, stamp)?;
        for (stream, fields) in streams(self.query, TEXTS) {
            let mut row = self.sink.row(stream, stamp, text.len());
            for (place, field) in fields.iter().enumerate() {
                match (name(field), level) {
                    (Some("text"), _) => row.cell(place).push_text(text),
                    (_, Some(level)) => row.cell(place).push_int(level.into()),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn lost(&mut self, offset: u64, what: String, duration: Option<Time>) -> Result<()> {
        // PX4's buffer often overflows as it writes each topic's initial value. That is only a logger that starts late.
        if duration.is_some() && !self.under_way {
            self.sink.warn(format!("{what} while it was starting, which is not counted as damage"));
            return Ok(());
        }
        let (first, through) = (self.clock.now + 1, self.clock.now + duration.unwrap_or(0));
        self.gap.get_or_insert(Gap { offset, what, first, through }).through = through;
        Ok(())
    }

    fn dropped(&mut self, count: u64, span: Option<(Time, Time)>) -> Result<()> {
        let what = format!("the logger dropped {count} message{}", if count == 1 { "" } else { "s" });
        if span.is_none() {
            self.sink.warn(format!("{what} while it was starting, which is not counted as damage"));
            return Ok(());
        }
        self.sink.lost(None, format!("{what}, as DSF.Dp shows"), span)
    }

    fn cut_off(&mut self, offset: u64, what: String) {
        self.sink.cut_off(Some(offset), what);
    }

    fn progress(&mut self, share: f64) -> Result<()> {
        self.sink.progress(share)
    }
}

/// The place and the fields of each stream that reads `topic`.
fn streams<'a>(query: &'a Query, topic: &'a str) -> impl Iterator<Item = (usize, &'a [FieldQuery])> {
    let streams = query.streams.iter().enumerate().filter(move |(_, stream)| stream.topic == topic);
    streams.map(|(place, stream)| (place, &stream.fields[..]))
}

fn path(field: &FieldQuery) -> Option<&[Step]> {
    if let FieldQuery::Path(path) | FieldQuery::Text(path) = field { Some(path) } else { None }
}

fn name(field: &FieldQuery) -> Option<&str> {
    if let [Step::Field(name)] = path(field)? { Some(name) } else { None }
}
