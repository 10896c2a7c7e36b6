//! ROS 2 topics over DDS, as raw CDR, with no ROS installed.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::fmt::Debug;
use std::io::{Error, Result};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::Thread;
use std::time::Duration;

use ros2_client::dds::rustdds::no_key::{Decode, DeserializerAdapter, SimpleDataReader};
use ros2_client::dds::rustdds::policy::{Durability, History, Reliability};
use ros2_client::dds::rustdds::{
    self, DomainParticipantBuilder, GUID, QosPolicyBuilder, RepresentationIdentifier, Subscriber, Timestamp, TopicKind,
};
use ros2_client::{Context, MessageTypeName, Name, Node, NodeName, NodeOptions, QosProfile, qos};
use upheld_signal::{SECOND, Time};

use crate::network::{DiscoveryRange, confine_to_loopback};

/// How many messages of a topic may wait to be taken. DDS keeps as many after that, so bulky types get fewer.
fn depth(dds_type: &str) -> i32 {
    if ["Image", "Cloud", "Grid", "Map"].iter().any(|bulky| dds_type.contains(bulky)) { 32 } else { 2048 }
}

pub struct Message {
    pub topic: String,
    /// When it came, on this machine's clock. It rises from each message to the next.
    pub logged: Time,
    pub published: Time,
    /// With its four bytes of CDR header.
    pub bytes: Vec<u8>,
    /// Its publisher sent others since the last that came.
    pub follows_gap: bool,
    /// Its publisher keeps it for whoever subscribes later.
    pub is_latched: bool,
}

/// What a publisher offers. A reader that asks for more gets nothing, and one that asks for less gets less.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    is_reliable: bool,
    is_latched: bool,
}

struct Writer {
    topic: String,
    dds_type: String,
    offer: Offer,
    last_number: Option<i64>,
}

/// A node that listens. It must stay on the thread that made it, which its readers wake.
pub struct Ros2 {
    context: Context,
    node: Node,
    subscriber: Subscriber,
    writers: HashMap<GUID, Writer>,
    readers: BTreeMap<(String, Offer), SimpleDataReader<Vec<u8>, RawCdr>>,
    /// The type of each topic that is listened to.
    types: HashMap<String, String>,
    waker: Waker,
    clock: Time,
}

pub struct TextPublisher(ros2_client::Publisher<String>);

fn failed(error: impl Debug) -> Error {
    Error::other(format!("ROS 2: {error:?}"))
}

impl Ros2 {
    /// Honours `ROS_LOCALHOST_ONLY`, `ROS_AUTOMATIC_DISCOVERY_RANGE` and `ROS_SECURITY_STRATEGY`, or fails.
    ///
    /// Under a localhost range, a UDP socket that another thread opens during this call is bound to loopback too.
    pub fn join(domain: u16) -> Result<Self> {
        let builder = DomainParticipantBuilder::new(domain);
        let participant = match DiscoveryRange::from_environment()? {
            DiscoveryRange::Subnet => builder.build().map_err(failed)?,
            DiscoveryRange::Localhost => {
                confine_to_loopback(|| builder.with_only_networks([Ipv4Addr::LOCALHOST]).build().map_err(failed))
                    .map_err(|error| Error::other(format!("cannot restrict ROS 2 to localhost: {error}")))?
            }
        };
        let context = Context::from_domain_participant(participant).map_err(failed)?;
        let name = NodeName::new("/", &format!("upheld_watch_{}", std::process::id())).map_err(failed)?;
        let options = NodeOptions::new().enable_rosout(false).start_parameter_services(false);
        let node = context.new_node(name, options).map_err(failed)?;
        let subscriber =
            context.domain_participant().create_subscriber(&QosPolicyBuilder::new().build()).map_err(failed)?;
        let waker = Arc::new(Unpark(std::thread::current())).into();
        let (writers, readers, types) = Default::default();
        Ok(Self { context, node, subscriber, writers, readers, types, waker, clock: 0 })
    }

    /// Every topic that has had a publisher, with its type, such as `sensor_msgs/msg/Imu`.
    pub fn discover(&mut self) -> BTreeMap<String, String> {
        for found in self.context.domain_participant().discovered_writers() {
            let data = found.publication_topic_data;
            let Some(topic) = data.topic_name.strip_prefix("rt").filter(|name| name.starts_with('/')) else { continue };
            let offer = Offer {
                is_reliable: data.reliability != Some(Reliability::BestEffort),
                is_latched: data.durability.is_some_and(|durability| durability != Durability::Volatile),
            };
            let writer = Writer { topic: topic.to_owned(), dds_type: data.type_name, offer, last_number: None };
            self.writers.entry(data.key).or_insert(writer);
        }
        self.writers.values().map(|writer| (writer.topic.clone(), ros_type(&writer.dds_type))).collect()
    }

    /// Listens to every publisher that has been discovered on the wanted topics.
    pub fn subscribe(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        for Writer { topic, dds_type, offer, .. } in self.writers.values().filter(|writer| is_wanted(&writer.topic)) {
            require_type(topic, self.types.entry(topic.clone()).or_insert_with(|| dds_type.clone()), dds_type)?;
            if self.readers.contains_key(&(topic.clone(), *offer)) {
                continue;
            }
            let reliable = Reliability::Reliable { max_blocking_time: rustdds::Duration::ZERO };
            let qos = QosPolicyBuilder::new()
                .reliability(if offer.is_reliable { reliable } else { Reliability::BestEffort })
                .durability(if offer.is_latched { Durability::TransientLocal } else { Durability::Volatile })
                .history(History::KeepLast { depth: depth(dds_type) })
                .build();
            let participant = self.context.domain_participant();
            let dds_topic = participant.create_topic(format!("rt{topic}"), dds_type.clone(), &qos, TopicKind::NoKey);
            let reader = self.subscriber.create_simple_datareader_no_key(&dds_topic.map_err(failed)?, Some(qos));
            self.readers.insert((topic.clone(), *offer), reader.map_err(failed)?);
        }
        Ok(())
    }

    /// The messages that have come, in order. If there are none, it waits for a while.
    pub fn take(&mut self, wait: Duration) -> Result<Vec<Message>> {
        let mut messages = self.drain()?;
        if messages.is_empty() {
            std::thread::park_timeout(wait);
            messages = self.drain()?;
        }
        Ok(messages)
    }

    /// Every message that is yet to be taken will be logged at this time or later.
    pub fn clock(&self) -> Time {
        self.clock
    }

    fn drain(&mut self) -> Result<Vec<Message>> {
        let (now, mut changes) = (nanoseconds(Timestamp::now()), Vec::new());
        for ((_, offer), reader) in &self.readers {
            reader.set_waker(Some(self.waker.clone()));
            reader.drain_read_notifications();
            while let Some(change) = reader.try_take_one_with(RawCdr).map_err(failed)? {
                changes.push((*offer, change));
            }
        }
        if changes.iter().any(|(_, change)| !self.writers.contains_key(&change.writer_guid)) {
            self.discover();
        }
        let mut messages = Vec::new();
        for (offer, change) in changes {
            let Some(writer) = self.writers.get_mut(&change.writer_guid) else { continue };
            self.types
                .get(&writer.topic)
                .map_or(Ok(()), |known| require_type(&writer.topic, known, &writer.dds_type))?;
            // A publisher may match several readers, and is heard through the one that asks for all that it offers.
            let is_heard_elsewhere =
                offer != writer.offer && self.readers.contains_key(&(writer.topic.clone(), writer.offer));
            let number = i64::from(change.sequence_number);
            if is_heard_elsewhere || writer.last_number >= Some(number) {
                continue;
            }
            let logged = nanoseconds(change.receive_instant);
            messages.push(Message {
                topic: writer.topic.clone(),
                logged,
                published: change.source_timestamp().map_or(logged, nanoseconds),
                follows_gap: writer.last_number.replace(number).is_some_and(|last| last + 1 < number),
                is_latched: writer.offer.is_latched,
                bytes: change.sample,
            });
            // A message that was sent again still goes before those that its publisher sent after it.
            if let [.., earlier, message] = &mut messages[..]
                && earlier.topic == message.topic
            {
                message.logged = message.logged.max(earlier.logged);
            }
        }
        messages.sort_by_key(|message| message.logged);
        for message in &mut messages {
            message.logged = message.logged.max(self.clock);
            self.clock = message.logged + 1;
        }
        self.clock = self.clock.max(now);
        Ok(messages)
    }

    /// A reliable publisher of `std_msgs/msg/String`.
    pub fn text_publisher(&mut self, topic: &str) -> Result<TextPublisher> {
        let name =
            Name::parse(topic).map_err(|why| Error::other(format!("`{topic}` is no ROS 2 topic name: {why}")))?;
        let qos = QosProfile::publisher_default().history(qos::History::KeepLast { depth: 1000 });
        let topic = self.node.create_topic(&name, MessageTypeName::new("std_msgs", "String"), &qos).map_err(failed)?;
        self.node.create_publisher(&topic, Some(qos)).map(TextPublisher).map_err(failed)
    }
}

impl TextPublisher {
    pub fn publish(&self, text: &str) -> Result<()> {
        self.0.publish(text.to_owned()).map_err(failed)
    }
}

fn ros_type(dds_type: &str) -> String {
    dds_type.trim_end_matches('_').replace("::dds_::", "/").replace("::", "/")
}

/// A reader hears every publisher of its topic, and would take the bytes of one type for another.
fn require_type(topic: &str, known: &str, found: &str) -> Result<()> {
    if known == found {
        return Ok(());
    }
    let (known, found) = (ros_type(known), ros_type(found));
    Err(Error::other(format!("{topic} is published both as {known} and as {found}; give each its own topic")))
}

/// DDS counts seconds in the high half of a word, and their fraction in the low.
fn nanoseconds(time: Timestamp) -> Time {
    ((i128::from(time.to_ticks()) * i128::from(SECOND) + (1 << 31)) >> 32) as Time
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[derive(Clone)]
struct RawCdr;

impl DeserializerAdapter<Vec<u8>> for RawCdr {
    type Error = Infallible;
    type Decoded = Vec<u8>;

    fn supported_encodings() -> &'static [RepresentationIdentifier] {
        use RepresentationIdentifier as Id;
        // RTPS and XTypes each have numbers of their own for XCDR2.
        &[
            Id::CDR_LE,
            Id::CDR_BE,
            Id::XCDR2_LE,
            Id::XCDR2_BE,
            Id::CDR2_LE,
            Id::CDR2_BE,
            Id::D_CDR2_LE,
            Id::D_CDR2_BE,
            Id::D_CDR_LE,
            Id::D_CDR_BE,
        ]
    }

    fn transform_decoded(decoded: Vec<u8>) -> Vec<u8> {
        decoded
    }
}

impl Decode<'_, Vec<u8>> for RawCdr {
    type Error = Infallible;

    fn decode_bytes(self, body: &[u8], encoding: RepresentationIdentifier) -> std::result::Result<Vec<u8>, Infallible> {
        Ok([&encoding.to_bytes()[..], &[0, 0], body].concat())
    }
}
