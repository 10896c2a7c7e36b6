//! Recordings made of serialized messages: MCAP, ROS 1 bags and ROS 2 sqlite3 bags, in one file or several.

mod chunks;
mod db3;
mod loss;
mod mcap;
mod ros1;
mod source;
mod sqlite;
mod topics;
mod wal;
mod walk;

use upheld_signal::{Catalogue, Query, Time, Timebase};

use self::loss::{LOSS_TOPIC, PartGapDetector, report_loss};
use self::topics::Topics;
use crate::format::{Extent, Format};
use crate::input::Input;
use crate::message::{JsonExample, MessageTypes, Schema};
use crate::sink::Sink;
use crate::unpack::Unpacker;
use crate::{Error, Options, Result};

/// A publisher's connection. A topic may have several.
#[derive(Clone, Debug, Default)]
struct Channel {
    pub topic: String,
    pub schema: Schema,
    /// An early message, to try the definition on.
    pub sample: Option<Vec<u8>>,
}

#[derive(Clone, Copy)]
struct Message<'a> {
    pub channel: usize,
    pub logged: Time,
    pub published: Time,
    /// May be empty if the channel is not wanted.
    pub data: &'a [u8],
    /// Of the message, or of the chunk that holds it.
    pub offset: u64,
}

enum Item<'a> {
    Message(Message<'a>),
    Lost {
        offset: Option<u64>,
        what: String,
        during: Option<(Time, Time)>,
    },
    CutOff {
        offset: Option<u64>,
        what: String,
    },
    /// The share of the file that has been read.
    Progress(f64),
}

type Visit<'a> = &'a mut dyn FnMut(Item) -> Result<()>;

/// One file.
trait Container: Send + Sync {
    fn name(&self) -> &'static str;

    /// Visits everything in file order. `wanted` has an entry for each channel.
    fn scan(&self, wanted: &[bool], visit: Visit) -> Result<()>;
}

type Opened = (Box<dyn Container>, Vec<Channel>);

pub(crate) fn is_bag(head: &[u8]) -> bool {
    [mcap::MAGIC, b"#ROSBAG", sqlite::MAGIC].iter().any(|magic| head.starts_with(magic))
}

struct Part {
    name: String,
    size: u64,
    container: Result<Box<dyn Container>>,
    /// Its channels' places among all of the bag's.
    channels: std::ops::Range<usize>,
    /// Why the unpacking of the whole file stopped early.
    broken: Option<String>,
}

pub(crate) struct Bag {
    parts: Vec<Part>,
    topics: Topics,
    catalogue: Catalogue,
}

impl Bag {
    /// A part that cannot be opened is a lost span, unless none can.
    pub fn open(inputs: Vec<(String, Result<Input>)>, options: &Options) -> Result<Self> {
        let (types, mut topics) = (MessageTypes::new(&options.msg_paths)?, Topics::default());
        let mut parts = Vec::new();
        for (name, input) in inputs {
            let (first, mut size, mut broken) = (topics.channels.len(), 0, None);
            let container = input.and_then(|input| {
                let unpacked;
                (unpacked, broken) = input.unpacked()?;
                size = unpacked.size;
                let (container, channels) = open_container(unpacked)?;
                channels.into_iter().for_each(|channel| topics.add(channel, &types));
                Ok(container)
            });
            parts.push(Part { name, size, container, channels: first..topics.channels.len(), broken });
        }
        if parts.iter().all(|part| part.container.is_err()) {
            parts.swap_remove(0).container?;
        }
        let mut bag = Self { parts, catalogue: Catalogue::default(), topics };
        bag.infer_json_types(&types)?;
        bag.catalogue = bag.topics.catalogue();
        Ok(bag)
    }

    /// Without a schema, any JSON message may add a field, so all the messages of such a topic are read for its type.
    fn infer_json_types(&mut self, types: &MessageTypes) -> Result<()> {
        let is_schemaless: Vec<_> =
            self.topics.channels.iter().map(|decoded| decoded.channel.schema.is_schemaless_json()).collect();
        if !is_schemaless.contains(&true) {
            return Ok(());
        }
        let mut examples = std::collections::HashMap::<usize, JsonExample>::new();
        self.items(&is_schemaless, &mut |item| {
            if let Item::Message(Message { channel, data, .. }) = item
                && is_schemaless[channel]
            {
                examples.entry(self.topics.channels[channel].topic).or_default().merge(data);
            }
            Ok(())
        })?;
        examples.into_iter().for_each(|(topic, example)| self.topics.set_json_type(topic, &example, types));
        Ok(())
    }

    /// Visits every part's items, with channels numbered across them, and with wanted messages unpacked.
    fn items(&self, wanted: &[bool], visit: &mut impl FnMut(Item) -> Result<()>) -> Result<()> {
        let total = self.parts.iter().map(|part| part.size).sum::<u64>().max(1) as f64;
        let (mut done, mut unpacker) = (0.0, Unpacker::default());
        let mut gap_detector = (self.parts.len() > 1).then(PartGapDetector::default);
        for (number, part) in self.parts.iter().enumerate() {
            let named = |what: String| if self.parts.len() > 1 { format!("{}: {what}", part.name) } else { what };
            let cut_off = |offset, what| match number + 1 == self.parts.len() {
                true => Item::CutOff { offset, what: named(what) },
                false => Item::Lost { offset, what: named(what), during: None },
            };
            let container = match &part.container {
                Ok(container) => container,
                Err(why) => {
                    visit(cut_off(None, why.to_string()))?;
                    continue;
                }
            };
            container.scan(&wanted[part.channels.clone()], &mut |item| {
                if let (Some(detector), Item::Message(message)) = (&mut gap_detector, &item)
                    && let Some(gap) = detector.observe(number, message.logged)
                {
                    let gap = Timebase::Nanoseconds.duration(gap);
                    let what = named(format!("nothing was recorded for {gap} before this part, as between snapshots"));
                    visit(Item::Lost { offset: None, what, during: None })?;
                }
                visit(match item {
                    Item::Message(Message { channel, logged, published, data, offset }) => {
                        let channel = channel + part.channels.start;
                        match if wanted[channel] { unpacker.message(data) } else { Ok(None) } {
                            Ok(unpacked) => Item::Message(Message {
                                channel,
                                logged,
                                published,
                                data: unpacked.unwrap_or(data),
                                offset,
                            }),
                            Err(why) => Item::Lost {
                                offset: Some(offset),
                                what: named(format!("a message cannot be unpacked: {why}")),
                                during: Some((logged, logged.saturating_add(1))),
                            },
                        }
                    }
                    Item::Lost { offset, what, during } => Item::Lost { offset, what: named(what), during },
                    Item::CutOff { offset, what } => cut_off(offset, what),
                    Item::Progress(share) => Item::Progress((done + share * part.size as f64) / total),
                })
            })?;
            part.broken.iter().try_for_each(|why| visit(cut_off(None, why.clone())))?;
            done += part.size as f64;
        }
        Ok(())
    }
}

fn open_container(input: Input) -> Result<Opened> {
    match &input.head(16)?[..] {
        [] => Err(Error::refused("the file is empty")),
        head if head.starts_with(mcap::MAGIC) => mcap::open(input),
        head if head.starts_with(b"#ROSBAG") => ros1::open(input),
        head if head.starts_with(sqlite::MAGIC) => db3::open(input),
        _ => Err(Error::at(0, "this is not an MCAP file, a ROS 1 bag or a sqlite3 bag")),
    }
}

/// The log times of a file's first and last messages, which takes reading it.
pub(crate) fn log_span(input: Input) -> Option<(Time, Time)> {
    let (container, channels) = open_container(input.unpacked().ok()?.0).ok()?;
    let mut span: Option<(Time, Time)> = None;
    let scanned = container.scan(&vec![false; channels.len()], &mut |item| {
        if let Item::Message(Message { logged, .. }) = item {
            span = Some(span.map_or((logged, logged), |(first, last)| (first.min(logged), last.max(logged))));
        }
        Ok(())
    });
    scanned.ok().and(span)
}

impl Format for Bag {
    fn name(&self) -> &str {
        self.parts.iter().find_map(|part| part.container.as_ref().ok()).map_or("", |container| container.name())
    }

    fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    fn scan(&self, query: &Query, sink: &mut Sink) -> Result<()> {
        let plans = self.topics.plans(query)?;
        let reports_loss: Vec<_> =
            self.topics.channels.iter().map(|decoded| decoded.channel.topic.ends_with(LOSS_TOPIC)).collect();
        let wanted: Vec<_> = plans.iter().zip(&reports_loss).map(|(plans, loss)| *loss || !plans.is_empty()).collect();
        self.items(&wanted, &mut |item| match item {
            Item::Message(Message { channel, logged, published, data, offset }) => {
                let topic = self.topics.channels[channel].topic;
                sink.message(topic, logged)?;
                for (stream, plan) in &plans[channel] {
                    let mut row = sink.row(*stream, logged, plan.as_ref().map_or(0, |plan| plan.weight(data)));
                    let filled =
                        plan.as_ref().map_err(String::as_str).and_then(|plan| plan.fill(data, published, &mut row));
                    if let Err(why) = filled {
                        sink.retract(*stream);
                        let what =
                            format!("a message on {} cannot be decoded: {why}", self.catalogue.topics[topic].name);
                        sink.lost(Some(offset), what, Some((logged, logged.saturating_add(1))))?;
                    }
                }
                if reports_loss[channel] {
                    report_loss(&self.topics.channels[channel].decoder, data, logged, sink)?;
                }
                Ok(())
            }
            Item::Lost { offset, what, during } => sink.lost(offset, what, during),
            Item::CutOff { offset, what } => {
                sink.cut_off(offset, what);
                Ok(())
            }
            Item::Progress(share) => sink.progress(share),
        })
    }

    fn extent(&self) -> Extent {
        Extent::Ros
    }

    fn has_publish_times(&self) -> bool {
        self.name() == mcap::NAME
    }

    fn first_lengths(&self, topic: usize) -> Vec<(String, usize)> {
        self.topics.lengths(topic).unwrap_or_default()
    }
}
