//! Decoding ROS 2 messages as they arrive, by the name of their type.

use upheld_signal::{Catalogue, Query, Stream, Time, Topic};

use crate::clock::Restamper;
use crate::columns::{Row, take_filled};
use crate::message::{MessageTypes, Plan};
use crate::sink::empty_streams;
use crate::{Error, Options, Result, Selection};

pub struct LiveMessages {
    types: MessageTypes,
    catalogue: Catalogue,
}

/// Turns CDR messages into the streams of one query.
pub struct MessageDecoder {
    types: MessageTypes,
    selection: Selection,
    restamper: Option<Restamper>,
    /// For each stream of the plain query, its type, and its plan once a message has shown which release that is from.
    plans: Vec<(String, Option<Plan>)>,
    empty: Vec<Stream>,
}

impl LiveMessages {
    /// Each topic comes with its type, such as `sensor_msgs/msg/Imu`: a standard one, or one under `msg_paths`.
    pub fn new(topics: &[(impl AsRef<str>, impl AsRef<str>)], options: &Options) -> Result<Self> {
        let (types, mut catalogue) = (MessageTypes::new(&options.msg_paths)?, Catalogue::default());
        for (name, type_name) in topics {
            let layout = types.decoder(type_name.as_ref(), None).map(|mut decoder| {
                decoder.constants.retain(|constant| !catalogue.constants.contains(constant));
                catalogue.constants.extend(decoder.constants);
                decoder.layout
            });
            catalogue.topics.push(Topic { name: name.as_ref().into(), type_name: type_name.as_ref().into(), layout });
        }
        Ok(Self { types, catalogue })
    }

    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    pub fn decoder(&self, query: &Query) -> Result<MessageDecoder> {
        let (restamper, selection) = Restamper::unless_logged(query, &self.catalogue)?;
        let type_of = |topic| self.catalogue.topic(topic).map(|topic| topic.type_name.clone()).unwrap_or_default();
        let plans = selection.plain().streams.iter().map(|stream| (type_of(&stream.topic), None)).collect();
        let empty = empty_streams(&self.catalogue, selection.plain());
        Ok(MessageDecoder { types: self.types.clone(), selection, restamper, plans, empty })
    }
}

impl MessageDecoder {
    /// One stream for each of the query's, stamped on its clock. `message` begins with the four bytes of CDR header.
    ///
    /// Under `clock header`, push `/clock` too if there is one.
    pub fn push(&mut self, topic: &str, logged: Time, published: Time, message: &[u8]) -> Result<Vec<Stream>> {
        let mut streams = self.empty.clone();
        let refused = |why: &str| Error::refused(format!("a message on {topic} cannot be decoded: {why}"));
        let all = self.selection.plain().streams.iter().zip(&mut self.plans).zip(&mut streams);
        for ((asked, (type_name, plan)), stream) in all.filter(|((asked, _), _)| asked.topic == topic) {
            let plan = match plan {
                Some(plan) => plan,
                None => {
                    let decoder = self.types.decoder(type_name, Some(message));
                    plan.insert(Plan::new(&decoder, &asked.fields).map_err(|why| refused(&why))?)
                }
            };
            plan.fill(message, published, &mut Row::begin(stream, logged)).map_err(refused)?;
            *stream = take_filled(stream);
        }
        let streams = self.selection.apply(streams);
        if let Some(restamper) = &mut self.restamper { restamper.apply(streams) } else { Ok(streams) }
    }
}
