//! Intervals and machines, on logs that are written as `time event id`.

mod examples;
mod nested_loops;

use upheld_monitor::Monitor;
use upheld_signal::{
    Batch, Catalogue, Column, Field, FieldQuery, Kind, Query, RuleResult, SECOND, Stream, Time, Topic, Type, Unlisted,
    Values,
};
use upheld_spec::{Binder, parse, parse_expression};

#[derive(Clone, Copy, Debug)]
struct Event {
    second: Time,
    name: &'static str,
    /// Its one field.
    id: Option<i64>,
}

#[derive(Clone, Debug, Default)]
struct Log {
    events: Vec<Event>,
    /// The seconds before which a batch ends.
    cuts: Vec<Time>,
    /// A second whose events are lost.
    lost: Option<Time>,
    is_cut_off: bool,
    /// Its topics are those of a bag, with no order between them.
    is_bag: bool,
}

/// Begin and end in seconds, and the fields.
type Listed = (Time, Time, String);

impl Log {
    /// Such as `1 A 7, 2 B`.
    fn of(text: &'static str) -> Self {
        let events = text.split(',').map(|line| {
            let words: Vec<_> = line.split_whitespace().collect();
            Event { second: words[0].parse().unwrap(), name: words[1], id: words.get(2).map(|id| id.parse().unwrap()) }
        });
        Self { events: events.collect(), ..Self::default() }
    }

    fn catalogue(&self) -> Catalogue {
        let layout = if self.is_bag { Type::Scalar(Kind::Int) } else { Type::Cell(Kind::Int) };
        let fields = [Field { name: "id".into(), layout, unit: None }].into();
        let layout = Ok(Type::Record { type_name: String::new(), fields, kind: None });
        let topic = |name: &&str| Topic { name: (*name).to_owned(), type_name: String::new(), layout: layout.clone() };
        let (names, unlisted): (&[_], _) =
            if self.is_bag { (&["A", "B", "C", "D", "E", "X"], Unlisted::Nothing) } else { (&[""], Unlisted::Events) };
        Catalogue { topics: names.iter().map(topic).collect(), unlisted, ..Catalogue::default() }
    }

    fn last(&self) -> Time {
        self.events[self.events.len() - 1].second
    }

    fn batches(&self, query: &Query) -> Vec<Batch> {
        let start = self.events[0].second;
        let mut edges: Vec<_> = self.lost.iter().flat_map(|&lost| [lost, lost + 1]).chain(self.cuts.clone()).collect();
        edges.retain(|&edge| start < edge && edge <= self.last());
        edges.extend([start, self.last() + 1]);
        edges.sort();
        edges.dedup();
        let batch = |edges: &[Time]| {
            let lost = self.lost == Some(edges[0]);
            let streams = query.streams.iter().map(|stream| {
                let is_own = |(_, event): &(i64, &Event)| {
                    !lost && (edges[0]..edges[1]).contains(&event.second) && ["", event.name].contains(&&*stream.topic)
                };
                let own: Vec<_> = (0..).zip(&self.events).filter(is_own).collect();
                let ids = || own.iter().filter_map(|(_, event)| event.id);
                let rows = (0..).zip(&own).filter(|(_, (_, event))| event.id.is_some()).map(|(row, _)| row);
                let rows = (ids().count() < own.len()).then(|| rows.collect());
                let columns = stream.fields.iter().map(|field| match field {
                    FieldQuery::RowNumber => {
                        Column { values: Values::Int(own.iter().map(|row| row.0).collect()), rows: None }
                    }
                    FieldQuery::Text(_) => {
                        Column { values: Values::Text(ids().map(|id| id.to_string()).collect()), rows: rows.clone() }
                    }
                    _ => Column { values: Values::Int(ids().collect()), rows: rows.clone() },
                });
                Stream {
                    stamps: own.iter().map(|(_, event)| event.second * SECOND).collect(),
                    columns: columns.collect(),
                }
            });
            let until = (edges[1] * SECOND).min(self.last() * SECOND + 1);
            Batch { start: start * SECOND, until, lost, streams: streams.collect() }
        };
        edges.windows(2).map(batch).collect()
    }

    fn check(&self, spec: &str) -> Vec<RuleResult> {
        let program = parse("spec", spec).and_then(|spec| upheld_spec::bind(&spec, &self.catalogue()));
        let program = program.unwrap_or_else(|errors| panic!("{errors}"));
        let mut monitor = Monitor::new(&program);
        self.batches(&program.query).iter().for_each(|batch| monitor.push(batch));
        monitor.finish(!self.is_cut_off)
    }

    /// The sure members of a set, sorted.
    fn list(&self, spec: &str, set: &str) -> Vec<Listed> {
        let (spec, catalogue) = (parse("spec", spec).unwrap(), self.catalogue());
        let mut binder = Binder::new(&spec, &catalogue);
        let tap = parse_expression(set).and_then(|set| binder.tap(&set)).unwrap_or_else(|errors| panic!("{errors}"));
        let (mut monitor, mut all) = (Monitor::new(binder.program()), Vec::new());
        let mut collect = |monitor: &Monitor| {
            let sure = monitor.intervals(tap).filter(|member| member.is_sure);
            all.extend(
                sure.map(|own| (own.begin / SECOND, own.end / SECOND, own.fields().collect::<Vec<_>>().join(" "))),
            );
        };
        for batch in self.batches(&binder.program().query) {
            monitor.push(&batch);
            collect(&monitor);
        }
        monitor.finish(!self.is_cut_off);
        collect(&monitor);
        assert!(all.is_sorted_by_key(|member: &Listed| member.1), "{all:?}");
        all.sort();
        all
    }
}
