//! Stamping messages by their header or their publication, in place of their log time.
//!
//! Every topic's stamps are read, since a run spans its first to its last message on any topic.

use upheld_signal::{
    Catalogue, Clock, Column, FieldQuery, Kind, Query, SECOND, Step, Stream, StreamQuery, Time, Timebase, Type,
};

use crate::columns::place;
use crate::paths::{descend, fields};
use crate::survey::Survey;
use crate::{Error, Result, Selection, Tally};

pub(crate) const CLOCK_TOPIC: &str = "/clock";
/// Stamps that are further apart than this, and than the log is long, are on different clocks.
pub(crate) const DAY: Time = 86_400 * SECOND;

/// A clock has reset once this many stamps in a row lie over a second behind an earlier one, or the last two do.
const RESET_STAMPS: u32 = 5;
/// `/clock` has a single publisher, so that a smaller step is enough.
const CLOCK_RESET: Time = SECOND / 10;

/// The path to the stamp that a message, or an element of one, carries.
pub(crate) fn own_stamp(topic: &str, layout: &Type) -> Option<Vec<Step>> {
    let paths: [&[&str]; 2] = [if topic == CLOCK_TOPIC { &["clock"] } else { &["header", "stamp"] }, &["timestamp"]];
    paths
        .into_iter()
        .map(fields)
        .find(|path| matches!(descend(layout, path), Some(Type::Record { kind: Some(Kind::Stamp), .. })))
}

pub(crate) struct Restamper {
    clock: Clock,
    /// The query's streams, then those that are read only for their stamps.
    streams: Vec<Stamped>,
    asked: usize,
    /// Which stream is `/clock`, and its last value in earlier blocks.
    simulation: Option<(usize, Time)>,
    lost: Vec<(Time, Time)>,
    /// Where the latest loss began, until every stream has had a message since.
    losing: Option<(Time, Time)>,
}

struct Stamped {
    topic: String,
    /// Its stamps are its last column. Otherwise it takes `/clock`.
    own: bool,
    tally: Tally,
    latest: Option<Time>,
    behind: u32,
    awaited: bool,
}

impl Restamper {
    /// Also gives what to read. The log clock needs no restamping.
    pub fn unless_logged(query: &Query, catalogue: &Catalogue) -> Result<(Option<Self>, Selection)> {
        if query.clock == Clock::Log {
            return Ok((None, Selection::new(query, catalogue)?));
        }
        let mut selection = Selection::default();
        let whole = |topic: &str| StreamQuery { topic: topic.to_owned(), selector: Vec::new(), fields: Vec::new() };
        let others: Vec<_> = catalogue.topics.iter().map(|topic| whole(&topic.name)).collect();
        let (asked, mut streams, mut simulation) = (query.streams.len(), Vec::new(), None);
        for (number, stream) in query.streams.iter().chain(&others).enumerate() {
            let stamp = match query.clock {
                Clock::Header => header(stream, catalogue),
                _ => Some((0, FieldQuery::PublishTime)),
            };
            if number >= asked && stamp.is_none() {
                continue;
            }
            if number >= asked && stream.topic == CLOCK_TOPIC && query.clock == Clock::Header {
                simulation = Some((streams.len(), 0));
            }
            selection.add(stream, stamp.as_ref().map(|(steps, field)| (*steps, field)), catalogue)?;
            let (topic, own) = (stream.topic.clone(), stamp.is_some());
            streams.push(Stamped { topic, own, tally: Tally::default(), latest: None, behind: 0, awaited: false });
        }
        if let Some(stream) = streams.iter().find(|stream| !stream.own && simulation.is_none()) {
            return Err(no_stamp(&stream.topic));
        }
        Ok((Some(Self { clock: query.clock, streams, asked, simulation, lost: Vec::new(), losing: None }), selection))
    }

    pub fn apply(&mut self, mut block: Vec<Stream>) -> Result<Vec<Stream>> {
        let mut ticks = Vec::new();
        if let Some((clock, before)) = &mut self.simulation {
            let Stream { stamps, columns } = &block[*clock];
            ticks.push((Time::MIN, *before));
            ticks.extend(stamps.iter().enumerate().map(|(row, &logged)| (logged, stamp_in(&columns[0], row))));
            ticks.sort_by_key(|(logged, _)| *logged);
            *before = ticks[ticks.len() - 1].1;
        }
        for (stream, stamped) in block.iter_mut().zip(&mut self.streams) {
            let own = if stamped.own { stream.columns.pop() } else { None };
            for (row, stamp) in stream.stamps.iter_mut().enumerate() {
                *stamp = match &own {
                    Some(column) => stamp_in(column, row),
                    None => ticks[ticks.partition_point(|(logged, _)| logged <= stamp) - 1].1,
                };
            }
            if let (Some((_, last)), Some(&stamp)) = (&mut self.losing, stream.stamps.first())
                && std::mem::take(&mut stamped.awaited)
            {
                *last = stamp.saturating_sub(1).max(*last);
            }
        }
        if self.streams.iter().all(|stream| !stream.awaited) {
            self.lost.extend(self.losing.take().map(|(first, last)| (first, last.max(first))));
        }
        for (number, (stream, stamped)) in block.iter().zip(&mut self.streams).enumerate() {
            let matters = number < self.asked || stamped.topic == CLOCK_TOPIC;
            stream.stamps.iter().try_for_each(|&stamp| stamped.count(stamp, matters, self.clock))?;
        }
        block.truncate(self.asked);
        Ok(block)
    }

    /// The file gives a loss on the log clock, so on this one it spans every stream's messages on either side.
    pub fn lose(&mut self, lookback: Time) {
        let asked = &mut self.streams[..self.asked];
        let first = asked.iter().map(|stream| stream.latest.map_or(Time::MIN, |stamp| stamp.saturating_add(1))).min();
        asked.iter_mut().for_each(|stream| stream.awaited = true);
        if let Some(first) = first {
            let (start, _) = self.losing.get_or_insert((first, first));
            *start = first.saturating_sub(lookback).min(*start);
        }
    }

    /// Puts this clock's lost spans and warnings in the survey, and gives the run's first and last stamp.
    pub fn finish(mut self, survey: &mut Survey) -> Result<Option<(Time, Time)>> {
        self.lost.extend(self.losing.map(|(first, _)| (first, Time::MAX)));
        survey.lost = self.lost;
        let (asked, name) = (&self.streams[..self.asked], clock_name(self.clock));
        let simulation =
            self.simulation.map(|(clock, _)| &self.streams[clock]).filter(|clock| clock.tally.messages > 0);
        for stream in asked {
            if !stream.own && simulation.is_none() {
                return Err(no_stamp(&stream.topic));
            }
            if stream.tally.messages > 1 && stream.tally.zeros == stream.tally.messages && stream.own {
                return Err(Error::refused(format!("every {name} of {} is 0: use `clock log`", stream.topic)));
            }
            if let (2.., Some(stamp)) = (stream.behind, stream.latest) {
                return Err(stream.reset(stamp, self.clock));
            }
            survey.warnings.extend(stream.tally.step_back_warning(&stream.topic, name));
        }
        let busiest = |streams: &[Stamped]| streams.iter().filter_map(Stamped::range).max_by_key(|range| range.2);
        let seed = simulation.and_then(Stamped::range).or(busiest(asked)).or(busiest(&self.streams));
        let Some((first, last, _)) = seed else {
            return Ok(asked.iter().find_map(|stream| stream.latest).map(|at| (at, at)));
        };
        let logged = survey.span().map_or(0, |(start, end)| end.saturating_sub(start));
        let (mut start, mut end) = (first, last);
        for (number, stream) in self.streams.iter().enumerate() {
            let Some((from, to, count)) = stream.range() else { continue };
            let apart = from.saturating_sub(last).max(first.saturating_sub(to));
            let initial = count == 1 && to < first;
            if apart <= logged || (number < self.asked && !initial && apart <= DAY) {
                start = start.min(from);
                end = end.max(to);
            } else if number < self.asked && !initial {
                let why = format!("the {name} of {} is on another clock than the rest: use `clock log`", stream.topic);
                return Err(Error::refused(why));
            }
        }
        let stamped_until = self.streams.iter().map(|stream| survey.tally(&stream.topic).last).max().unwrap_or(0);
        let unstamped = survey.all.last.saturating_sub(stamped_until);
        if unstamped > SECOND {
            let length = Timebase::Nanoseconds.duration(unstamped);
            survey.warnings.push(format!("the last {length} of the log has no {name}s, and is not judged"));
        }
        Ok(Some((if simulation.is_some() { first } else { start }, end)))
    }
}

impl Stamped {
    fn count(&mut self, stamp: Time, matters: bool, clock: Clock) -> Result<()> {
        let back = if self.tally.messages > 0 && stamp != 0 { self.tally.last.saturating_sub(stamp) } else { 0 };
        self.behind = if back > SECOND { self.behind + 1 } else { 0 };
        if matters && (self.behind >= RESET_STAMPS || (self.topic == CLOCK_TOPIC && back > CLOCK_RESET)) {
            return Err(self.reset(stamp, clock));
        }
        self.tally.count(stamp);
        self.latest = Some(stamp);
        Ok(())
    }

    fn reset(&self, stamp: Time, clock: Clock) -> Error {
        let [from, to] = [self.tally.last, stamp].map(|stamp| Timebase::Nanoseconds.exact(stamp));
        let (name, topic) = (clock_name(clock), &self.topic);
        Error::refused(format!(
            "the clock resets: the {name} of {topic} goes from {from} back to {to}. Use `clock log`"
        ))
    }

    /// The first and last stamps that were set, and their number. A 0 is set if the next stamp follows it closely.
    fn range(&self) -> Option<(Time, Time, u64)> {
        let Tally { first, first_set, last, messages, zeros, .. } = self.tally;
        (messages > zeros).then_some((if first == 0 && first_set > SECOND { first_set } else { first }, last, messages))
    }
}

/// The stamp of the innermost element that has one, after how many steps of the selector.
fn header(stream: &StreamQuery, catalogue: &Catalogue) -> Option<(usize, FieldQuery)> {
    let layout = catalogue.topic(&stream.topic)?.layout.as_ref().ok()?;
    (0..=stream.selector.len()).rev().find_map(|steps| {
        Some((steps, FieldQuery::Path(own_stamp(&stream.topic, descend(layout, &stream.selector[..steps])?)?)))
    })
}

fn stamp_in(column: &Column, row: usize) -> Time {
    place(column, row).and_then(|at| column.values.integer(at)).unwrap_or(0) as Time
}

fn clock_name(clock: Clock) -> &'static str {
    if clock == Clock::Header { "header stamp" } else { "publish time" }
}

fn no_stamp(topic: &str) -> Error {
    let topic = if topic.is_empty() { "a table" } else { topic };
    Error::refused(format!("{topic} has no header stamp, and the run has no {CLOCK_TOPIC}: use `clock log`"))
}
