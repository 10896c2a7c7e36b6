//! The first walk through a flight log: its topics, and the values that its parameters start with.

use std::collections::BTreeMap;
use std::sync::Arc;

use upheld_signal::{Catalogue, Field, Kind, SECOND, Time, Topic, Type, Values, natural_order};

use super::{PARAMETERS, TEXTS, Visitor, instance_name};
use crate::Result;
use crate::packed::{Record, Scalar, Shape};

/// ArduPilot writes out its units and parameters bit by bit, for up to this long after logging begins.
pub(super) const DUMP_TIME: Time = 10 * SECOND;

#[derive(Default)]
pub(super) struct Listing {
    topics: BTreeMap<String, Topic>,
    pub parameters: BTreeMap<String, Parameter>,
    /// The stamp of the first message.
    pub first: Option<Time>,
    damaged: bool,
}

pub(super) struct Parameter {
    layout: Type,
    /// Its first value, if that is known to hold from the start of the log.
    pub initial: Option<Values>,
}

impl Listing {
    pub fn catalogue(&self, has_levels: bool) -> Catalogue {
        let field = |name: &str, layout| Field { name: name.to_owned(), layout, unit: None };
        let topic = |name: &str, fields: Vec<Field>| {
            let layout = Ok(Type::Record { type_name: String::new(), fields: fields.into(), kind: None });
            Topic { name: name.to_owned(), type_name: String::new(), layout }
        };
        let mut topics: Vec<_> = self.topics.values().cloned().collect();
        topics.retain(|topic| topic.name != PARAMETERS && topic.name != TEXTS);
        topics.sort_by(|a, b| natural_order(&a.name, &b.name));
        topics.push(topic(
            PARAMETERS,
            self.parameters.iter().map(|(name, found)| field(name, found.layout.clone())).collect(),
        ));
        let level = has_levels.then(|| field("level", Type::Scalar(Kind::Int)));
        topics.push(topic(TEXTS, [field("text", Type::Scalar(Kind::Text))].into_iter().chain(level).collect()));
        Catalogue { topics, ..Catalogue::default() }
    }
}

impl Visitor for Listing {
    fn topic(&mut self, name: &str, instance: u64, record: Result<&Arc<Record>, &str>) -> usize {
        self.topics.entry(instance_name(name, instance)).or_insert_with_key(|full| Topic {
            name: full.clone(),
            type_name: name.to_owned(),
            layout: record.map(|record| Shape::Record(record.clone()).layout()).map_err(str::to_owned),
        });
        0
    }

    #[inline]
    fn message(&mut self, _topic: usize, stamp: Time, _bytes: &[u8]) -> Result<()> {
        self.first.get_or_insert(stamp);
        Ok(())
    }

    fn parameter(&mut self, stamp: Option<Time>, name: &str, scalar: Scalar, bytes: &[u8]) -> Result<()> {
        let is_early =
            self.first.is_none_or(|first| !self.damaged && stamp.is_some_and(|stamp| stamp - first < DUMP_TIME));
        self.parameters.entry(name.to_owned()).or_insert_with(|| {
            let mut value = Values::default();
            scalar.push(bytes, &mut value);
            Parameter { layout: Shape::Scalar(scalar).layout(), initial: is_early.then_some(value) }
        });
        Ok(())
    }

    fn lost(&mut self, _offset: u64, _what: String, _duration: Option<Time>) -> Result<()> {
        self.damaged = true;
        Ok(())
    }
}
