//! Finds candidate pairs: events that alternate, for each value of a field that they share.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use upheld_signal::{
    Batch, Catalogue, Clock, Column, Field, FieldQuery, Kind, Query, SECOND, Step, StreamQuery, Time, Topic, Type,
    Values,
};
use upheld_spec::syntax::Expr;

use super::{Pairing, is_supported};
use crate::plan::find_sample;
use crate::{Expression, Search};

const MAX_TOPICS: usize = 128;
const MAX_KEYS: usize = 8;
const MAX_PAIRINGS: usize = 64;
/// How much of a run is searched: this many events of a table, or of a bag this many messages or this long.
const MAX_TABLE_EVENTS: usize = 20_000;
const MAX_BAG_MESSAGES: usize = 2_000;
const MAX_BAG_DURATION: Time = 20 * SECOND;
/// In a bag, two messages that come closer together than this are parts of one measurement, and may come in either order.
const MIN_LATENCY: Time = SECOND / 500;

pub struct PairCandidateFinder {
    query: Query,
    is_table: bool,
    /// Each key, with its column in each stream.
    keys: Vec<(Expression, Vec<Option<usize>>)>,
    events: Vec<Event>,
}

struct Event {
    timestamp: Time,
    row: i64,
    stream: usize,
    /// Its value of each key.
    values: Vec<Option<String>>,
}

/// How often one topic followed another, and the sum of the latencies.
#[derive(Clone, Copy, Default)]
struct Alternations {
    count: u64,
    total: i128,
}

struct PairCandidate {
    streams: [usize; 2],
    key: Option<usize>,
    count: u64,
    mean_latency: Time,
    key_value_count: usize,
}

impl PairCandidateFinder {
    /// `None` if nothing in the run could pair. The catalogue must list a table's events.
    pub fn new(catalogue: &Catalogue, search: &Search) -> Option<Self> {
        let is_table = catalogue.topic("").is_some();
        let mut topics: Vec<_> = catalogue.topics.iter().filter(|topic| !topic.name.is_empty()).collect();
        topics.retain(|topic| search.includes(&topic.name) && (is_table || !list_key_fields(topic, false).is_empty()));
        topics.truncate(MAX_TOPICS);
        let mut keys = BTreeMap::<_, Vec<_>>::new();
        let mut streams = Vec::new();
        for (stream, topic) in topics.iter().enumerate() {
            let mut fields = Vec::new();
            for (name, field) in list_key_fields(topic, is_table).into_iter().take(MAX_KEYS) {
                keys.entry(name).or_insert_with(|| vec![None; topics.len()])[stream] = Some(fields.len());
                fields.push(field);
            }
            fields.extend(is_table.then_some(FieldQuery::RowNumber));
            streams.push(StreamQuery { topic: topic.name.clone(), selector: Vec::new(), fields });
        }
        keys.retain(|_, columns| columns.iter().flatten().count() > 1);
        let clock = search.with.as_ref().map_or(Clock::Log, |spec| spec.clock);
        let is_possible = streams.len() > 1 && (is_table || !keys.is_empty());
        is_possible.then(|| Self {
            query: Query { clock, streams },
            is_table,
            keys: Vec::from_iter(keys),
            events: Vec::new(),
        })
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    pub fn restart(&mut self) {
        self.events.clear();
    }

    /// Returns whether it has seen enough events.
    pub fn push(&mut self, batch: &Batch) -> bool {
        let (max_events, end) = if self.is_table {
            (MAX_TABLE_EVENTS, Time::MAX)
        } else {
            (MAX_BAG_MESSAGES, batch.start + MAX_BAG_DURATION)
        };
        for (stream, messages) in batch.streams.iter().enumerate() {
            for (message, &stamp) in messages.stamps.iter().enumerate().take_while(|(_, stamp)| **stamp < end) {
                let number =
                    messages.columns.last().filter(|_| self.is_table).and_then(|rows| rows.values.integer(message));
                let values =
                    self.keys.iter().map(|(_, columns)| read_key(&messages.columns[columns[stream]?], message));
                self.events.push(Event {
                    timestamp: stamp,
                    row: number.unwrap_or(0) as i64,
                    stream,
                    values: values.collect(),
                });
            }
        }
        self.events.sort_by_key(|event| (event.timestamp, event.row));
        self.events.truncate(max_events);
        self.events.len() == max_events || batch.until >= end
    }

    /// For each topic, the one that follows it most promptly, by the key that pairs the most.
    pub fn find_pairings(&self) -> Vec<Pairing> {
        let keys = (0..self.keys.len()).map(Some).chain(self.is_table.then_some(None));
        let mut all: Vec<_> = keys.flat_map(|key| self.find_candidates(key)).collect();
        // Any two periodic topics alternate, so a key is the better evidence.
        all.sort_by_key(|candidate| {
            (
                candidate.key.is_none(),
                Reverse(candidate.count),
                candidate.mean_latency,
                Reverse(candidate.key_value_count),
            )
        });
        let mut best = BTreeMap::new();
        for candidate in all {
            best.entry((candidate.streams.iter().min().copied(), candidate.streams.iter().max().copied()))
                .or_insert(candidate);
        }
        let mut best: Vec<_> = best.into_values().collect();
        best.sort_by_key(|candidate| (candidate.streams[0], candidate.key.is_none(), candidate.mean_latency));
        best.dedup_by_key(|candidate| candidate.streams[0]);
        best.sort_by_key(|candidate| Reverse(candidate.count));
        let pairing = |candidate: &PairCandidate| Pairing {
            topics: candidate.streams.map(|stream| self.query.streams[stream].topic.clone()),
            key: candidate.key.map(|key| self.keys[key].0.clone()),
            ..Pairing::default()
        };
        best.iter().take(MAX_PAIRINGS).map(pairing).collect()
    }

    fn find_candidates(&self, key: Option<usize>) -> Vec<PairCandidate> {
        // For each value, the latest event of each topic, oldest first.
        let mut latest: HashMap<&str, Vec<&Event>> = HashMap::new();
        let mut alternations = BTreeMap::<_, Alternations>::new();
        let mut totals = vec![0; self.query.streams.len()];
        for event in &self.events {
            totals[event.stream] += 1;
            let Some(value) = key.map_or(Some(""), |key| event.values[key].as_deref()) else { continue };
            let others = latest.entry(value).or_default();
            let previous =
                others.iter().position(|other| other.stream == event.stream).inspect(|&index| _ = others.remove(index));
            for start in &others[previous.unwrap_or(0)..] {
                let alternations = alternations.entry([start.stream, event.stream]).or_default();
                *alternations = Alternations {
                    count: alternations.count + 1,
                    total: alternations.total + i128::from(event.timestamp) - i128::from(start.timestamp),
                };
            }
            others.push(event);
        }
        let candidates = alternations.into_iter().map(|(streams, Alternations { count, total })| PairCandidate {
            streams,
            key,
            count,
            mean_latency: (total / i128::from(count)) as Time,
            key_value_count: latest.len(),
        });
        let is_likely = |candidate: &PairCandidate| {
            is_supported(candidate.count, totals[candidate.streams[0]].max(totals[candidate.streams[1]]))
                && (key.is_none() || candidate.key_value_count > 1)
                && (self.is_table
                    || (candidate.mean_latency >= MIN_LATENCY
                        && 4 * candidate.key_value_count as u64 >= candidate.count))
        };
        candidates.filter(is_likely).collect()
    }
}

/// The fields that could be keys: a table's integers and texts, or a ROS message's stamp and ids.
fn list_key_fields(topic: &Topic, is_table: bool) -> Vec<(Expression, FieldQuery)> {
    let Ok(Type::Record { fields, .. }) = &topic.layout else { return Vec::new() };
    let path = |names: &[&str]| names.iter().map(|name| Step::Field((*name).to_owned())).collect();
    let key = |Field { name, layout, .. }: &Field| match layout {
        Type::Cell(Kind::Text | Kind::Int) => Some((Expr::name(name).into(), FieldQuery::Text(path(&[name])))),
        _ if !is_table && !topic.name.starts_with('/') => None,
        Type::Scalar(Kind::Text | Kind::Int)
            if is_table || name == "id" || name.ends_with("_id") && !name.ends_with("frame_id") =>
        {
            Some((Expr::name(name).into(), FieldQuery::Path(path(&[name]))))
        }
        Type::Record { fields, .. } if name == "header" && fields.iter().any(|field| field.name == "stamp") => {
            Some((Expr::name("header").field("stamp").into(), FieldQuery::Path(path(&["header", "stamp"]))))
        }
        _ => None,
    };
    fields.iter().filter_map(key).collect()
}

fn read_key(column: &Column, message: usize) -> Option<String> {
    let row = find_sample(column, message)?;
    match &column.values {
        Values::Text(texts) => Some(texts.get(row).to_owned()),
        other => other.integer(row).map(|integer| integer.to_string()),
    }
}
