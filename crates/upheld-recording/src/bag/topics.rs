//! From the channels of a bag's files to its topics, each with a type.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use upheld_signal::{Catalogue, FieldQuery, Query, Topic, composed};

use super::Channel;
use crate::columns::empty_column;
use crate::message::{Decoder, JsonExample, MessageTypes, Plan, Schema};
use crate::paths::descend;
use crate::unpack::Unpacker;
use crate::{Error, Result};

pub(super) struct Decoded {
    pub channel: Channel,
    pub topic: usize,
    pub decoder: Arc<Result<Decoder, String>>,
}

/// For one channel, each stream that reads it, with how, or why it cannot.
pub(super) type Plans = Vec<(usize, Result<Plan, String>)>;

#[derive(Default)]
pub(super) struct Topics {
    pub channels: Vec<Decoded>,
    /// For each topic, the channel that gives it its type. Only that one keeps its sample.
    leads: Vec<usize>,
    numbers: HashMap<String, usize>,
    /// A long split bag repeats every schema in every part.
    decoders: HashMap<Schema, Arc<Result<Decoder, String>>>,
}

impl Topics {
    pub fn add(&mut self, mut channel: Channel, types: &MessageTypes) {
        if let Some(sample) = &mut channel.sample
            && let Ok(Some(unpacked)) = Unpacker::default().message(sample)
        {
            *sample = unpacked.to_vec();
        }
        channel.topic = composed(channel.topic).into();
        // `rosbag record speed` stores the name as it was typed, and ROS 1 resolves it to `/speed`.
        if channel.schema.is_ros1() && !channel.topic.starts_with('/') {
            channel.topic.insert(0, '/');
        }
        let decoder = self.decoder(&mut channel, types);
        let newest = self.channels.len();
        let topic = *self.numbers.entry(channel.topic.clone()).or_insert_with(|| {
            self.leads.push(newest);
            self.leads.len() - 1
        });
        self.channels.push(Decoded { channel, topic, decoder });
        let rank = |at: usize| (self.channels[at].channel.sample.is_some(), self.channels[at].decoder.is_ok());
        if rank(newest) > rank(self.leads[topic]) {
            self.leads[topic] = newest;
        } else if self.leads[topic] != newest {
            self.channels[newest].channel.sample = None;
        }
    }

    fn decoder(&mut self, channel: &mut Channel, types: &MessageTypes) -> Arc<Result<Decoder, String>> {
        let sample = channel.sample.as_deref();
        if let Some((schema, known)) = self.decoders.get_key_value(&channel.schema) {
            channel.schema = schema.clone();
            if (**known).as_ref().is_ok_and(|known| known.serves(sample)) {
                return known.clone();
            }
        }
        let decoder = Arc::new(types.decoder_for(&channel.schema, sample));
        self.decoders.insert(channel.schema.clone(), decoder.clone());
        decoder
    }

    /// Gives every schemaless JSON channel of `topic` the type of `example`.
    pub fn set_json_type(&mut self, topic: usize, example: &JsonExample, types: &MessageTypes) {
        let mut decoder = None;
        let is_affected =
            |decoded: &&mut Decoded| decoded.topic == topic && decoded.channel.schema.is_schemaless_json();
        for decoded in self.channels.iter_mut().filter(is_affected) {
            let build = || Arc::new(types.decoder_for(&decoded.channel.schema, Some(&example.to_bytes())));
            decoded.decoder = decoder.get_or_insert_with(build).clone();
        }
    }

    pub fn catalogue(&self) -> Catalogue {
        let has_relative_names = self.channels.iter().any(|decoded| decoded.channel.schema.is_ros1());
        let (mut catalogue, mut seen) = (Catalogue { has_relative_names, ..Catalogue::default() }, HashSet::new());
        for Decoded { channel, decoder, .. } in self.leads.iter().map(|&lead| &self.channels[lead]) {
            let layout = (**decoder).as_ref().map(|decoder| decoder.layout.clone()).map_err(String::clone);
            let (name, type_name) = (channel.topic.clone(), channel.schema.type_name.clone());
            catalogue.topics.push(Topic { name, type_name, layout });
            let constants = decoder.iter().flat_map(|decoder| &decoder.constants);
            catalogue.constants.extend(constants.filter(|(owner, name, _)| seen.insert((owner, name))).cloned());
        }
        catalogue
    }

    /// One entry for each channel.
    pub fn plans(&self, query: &Query) -> Result<Vec<Plans>> {
        let mut streams = vec![Vec::new(); self.leads.len()];
        for (number, stream) in query.streams.iter().enumerate() {
            self.numbers.get(&stream.topic).into_iter().for_each(|&topic| streams[topic].push((number, stream)));
        }
        let plans = self.channels.iter().enumerate().map(|(at, Decoded { channel, topic, decoder })| {
            let lead = &self.channels[self.leads[*topic]].decoder;
            let plans = streams[*topic].iter().map(|(number, stream)| match Plan::new(decoder, &stream.fields) {
                Err(why) if at == self.leads[*topic] => Err(Error::refused(format!("{}: {why}", channel.topic))),
                Ok(_) if !agree(decoder, lead, &stream.fields) => Ok((*number, Err("its type changes".to_owned()))),
                plan => Ok((*number, plan)),
            });
            plans.collect()
        });
        plans.collect()
    }

    pub fn lengths(&self, topic: usize) -> Option<Vec<(String, usize)>> {
        let Decoded { channel, decoder, .. } = &self.channels[*self.leads.get(topic)?];
        Some((**decoder).as_ref().ok()?.lengths(channel.sample.as_ref()?))
    }
}

/// Whether two publishers of a topic give these fields the same types.
fn agree(one: &Result<Decoder, String>, other: &Result<Decoder, String>, fields: &[FieldQuery]) -> bool {
    fields.iter().all(|field| match (field, one, other) {
        (FieldQuery::Path(path) | FieldQuery::Text(path), Ok(one), Ok(other)) => {
            let [one, other] = [one, other].map(|decoder| descend(&decoder.layout, path).map(empty_column));
            one == other
        }
        _ => true,
    })
}
