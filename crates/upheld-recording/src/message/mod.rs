//! Decoding messages into columns: CDR, ROS 1, protobuf and JSON. And encoding CDR.

mod cloud;
mod definition;
mod descriptors;
mod encode;
mod idl;
mod json;
mod layout;
mod plan;
mod protobuf;
mod types;
mod wire;

use std::sync::Arc;

use upheld_signal::{Column, FieldQuery, Kind, Literal, Step, Stream, Time, Type, Values, composed};

use self::cloud::{CLOUD_TYPE, Cloud};
use self::definition::{Definitions, parse_bundle, short_name};
use self::descriptors::Descriptors;
pub(crate) use self::encode::Encoder;
pub use self::encode::Value;
pub(crate) use self::json::JsonExample;
use self::layout::{Record, Resolver, Wire};
use self::plan::{Steps, Target, Wanted};
use self::protobuf::Hop;
pub(crate) use self::types::MessageTypes;
use self::types::RELEASES;
use self::wire::Cursor;
use crate::columns::{Push, Row};
use crate::paths::{descend, fields, spell};

const MAX_EXPANDED_BYTES: usize = 32 << 20;

/// How a recording says that a topic's messages are stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Schema {
    pub type_name: String,
    /// Such as `ros2msg`, as MCAP names it.
    pub language: String,
    /// Empty if the recording has no definition.
    pub text: Arc<[u8]>,
    /// Such as `cdr`.
    pub encoding: String,
}

impl Schema {
    pub fn is_ros1(&self) -> bool {
        self.encoding == "ros1"
    }

    /// Whether its messages are JSON whose fields no JSON Schema declares.
    pub fn is_schemaless_json(&self) -> bool {
        self.encoding == "json" && !json::declares_fields(&self.text)
    }
}

/// Knows one type of message.
pub(crate) struct Decoder {
    pub layout: Type,
    /// The type that declares each, its name and its value.
    pub constants: Vec<(String, String, Literal)>,
    codec: Codec,
}

enum Codec {
    Ros(Arc<Record>, Wire),
    Protobuf(Descriptors),
    Json,
}

impl MessageTypes {
    /// For CDR messages of a type such as `sensor_msgs/msg/Imu`.
    ///
    /// With a message to go by, it picks the release of ROS 2 that fits, and finds a point cloud's fields.
    pub fn decoder(&self, type_name: &str, sample: Option<&[u8]>) -> Result<Decoder, String> {
        self.decoder_for(
            &Schema { type_name: type_name.to_owned(), encoding: "cdr".into(), ..Schema::default() },
            sample,
        )
    }

    pub(crate) fn decoder_for(&self, schema: &Schema, sample: Option<&[u8]>) -> Result<Decoder, String> {
        let wire = match schema.encoding.as_str() {
            "cdr" => Wire::Cdr,
            "ros1" => Wire::Ros1,
            "protobuf" => {
                let descriptors = Descriptors::parse(&schema.type_name, &schema.text)?;
                let (layout, constants) = (descriptors.describe()?, descriptors.constants.clone());
                return Decoder { layout, constants, codec: Codec::Protobuf(descriptors) }.fitting(sample);
            }
            "json" => {
                let [declared, first] =
                    [&schema.text, sample.unwrap_or_default()].map(|it| json::parse(it).unwrap_or_default());
                let layout =
                    json::describe(&declared, &first).ok_or("it has no JSON Schema, and no message to go by")?;
                return Ok(Decoder { layout, constants: Vec::new(), codec: Codec::Json });
            }
            other => return Err(format!("its encoding `{other}` is none of cdr, ros1, protobuf and json")),
        };
        let (name, text) = (short_name(&schema.type_name), composed(String::from_utf8_lossy(&schema.text)));
        let own = match schema.language.as_str() {
            "ros2idl" | "omgidl" if !text.trim().is_empty() => idl::parse_idl(&text),
            "ros1msg" => parse_bundle(&name, &text, Wire::Ros1),
            "ros2msg" if !text.is_empty() => parse_bundle(&name, &text, Wire::Cdr),
            _ => Ok(Definitions::new()),
        };
        let attempt = |own: &Definitions| {
            let mut attempts = RELEASES.iter().map(|release| self.ros_decoder(&name, own, wire, release, sample));
            let first = attempts.next().unwrap_or(Err(String::new()));
            first.or_else(|why| attempts.find_map(Result::ok).ok_or(why))
        };
        match own.and_then(|own| attempt(&own)) {
            Err(_) if self.has_file(&name) => attempt(&Definitions::new()),
            // An empty message's definition is empty too.
            Err(why) if text.is_empty() && schema.language == "ros2msg" && sample.is_some_and(|it| it.len() == 5) => {
                attempt(&Definitions::from([(name.clone(), Default::default())])).or(Err(why))
            }
            decoder => decoder,
        }
    }

    fn ros_decoder(
        &self,
        name: &str,
        own: &Definitions,
        wire: Wire,
        release: &str,
        sample: Option<&[u8]>,
    ) -> Result<Decoder, String> {
        let find = |name: &str| match own.get(name) {
            Some(definition) => Ok(definition.clone()),
            None if wire == Wire::Ros1 && name == "std_msgs/Header" => {
                definition::parse_lines(["uint32 seq", "time stamp", "string frame_id"], wire)
            }
            None => self.find(name, release),
        };
        let mut resolver = Resolver::new(wire, &find);
        let record = resolver.record(name, 0)?;
        let mut layout = record.described.clone();
        let cloud = sample.filter(|_| name == CLOUD_TYPE).and_then(|sample| Cloud::parse(sample, wire));
        if let (Type::Record { fields, .. }, Some(cloud)) = (&mut layout, cloud) {
            let mut all = fields.to_vec();
            for field in cloud.describe().take(256) {
                if all.iter().all(|other| other.name != field.name) {
                    all.push(field);
                }
            }
            *fields = all.into();
        }
        Decoder { layout, constants: resolver.constants, codec: Codec::Ros(record, wire) }.fitting(sample)
    }
}

/// Copies some fields of one type of message into columns.
pub(crate) struct Plan {
    width: usize,
    publish_times: Vec<usize>,
    /// Whether a byte of a message can become a value of eight bytes, or more.
    expands: bool,
    /// Whether its values can take as much room as the message.
    grows: bool,
    body: Body,
}

enum Body {
    /// With the paths into a point cloud's points.
    Ros(Steps, Wire, Vec<(usize, Vec<Step>)>),
    Protobuf(Vec<(usize, Vec<Hop>)>),
    Json(Type, Vec<(usize, Vec<Step>)>),
    /// Nothing is read from the message itself.
    Arrivals,
}

impl Decoder {
    fn plan(&self, fields: &[FieldQuery]) -> Result<Plan, String> {
        let paths = fields.iter().enumerate().filter_map(|(column, field)| match field {
            FieldQuery::Path(path) | FieldQuery::Text(path) => Some((column, path.clone())),
            FieldQuery::LogTime | FieldQuery::PublishTime | FieldQuery::RowNumber => None,
        });
        let paths: Vec<_> = paths.collect();
        if let Some((_, path)) = paths.iter().find(|(_, path)| !descend(&self.layout, path).is_some_and(is_readable)) {
            return Err(format!("it has no value at {}", spell(path)));
        }
        let is_array = |path: &[Step]| matches!(descend(&self.layout, path), Some(Type::Array { .. }));
        let expands = paths.iter().any(|(_, path)| path.contains(&Step::Each) || is_array(path));
        let has_text = paths.iter().any(|(_, path)| descend(&self.layout, path) == Some(&Type::Scalar(Kind::Text)));
        let body = self.body(paths).ok_or("a path does not fit its type")?;
        Ok(Plan { body, expands, grows: expands || has_text, ..Plan::arrivals(fields) })
    }

    fn body(&self, mut paths: Vec<(usize, Vec<Step>)>) -> Option<Body> {
        Some(match &self.codec {
            Codec::Ros(record, wire) => {
                let declared = |name: &String| record.fields.iter().any(|(field, _)| field == name);
                let in_points =
                    |(_, path): &mut (_, Vec<Step>)| matches!(path.first(), Some(Step::Field(name)) if !declared(name));
                let points = paths.extract_if(.., in_points).collect();
                let wanted =
                    paths.iter().map(|(field, path)| Wanted { target: Target { field: *field, depth: 0 }, path });
                Body::Ros(Steps::compile(record, *wire, &wanted.collect::<Vec<_>>())?, *wire, points)
            }
            Codec::Protobuf(descriptors) => {
                let hops = paths.iter().map(|(column, path)| Some((*column, descriptors.compile(path)?)));
                Body::Protobuf(hops.collect::<Option<_>>()?)
            }
            Codec::Json => Body::Json(self.layout.clone(), paths),
        })
    }

    fn fitting(self, sample: Option<&[u8]>) -> Result<Self, String> {
        if let (Codec::Ros(_, wire), Some(sample)) = (&self.codec, sample) {
            Cursor::new(sample, *wire).map_err(|why| why.replacen("it", "its first message", 1))?;
        }
        let mismatch = |why| format!("its messages do not match their definition: the first {why}; try --msg-path");
        self.fit(sample).map(|()| self).map_err(|why| mismatch(why.trim_start_matches("it ")))
    }

    fn fit(&self, sample: Option<&[u8]>) -> Result<(), &'static str> {
        let Some((sample, body)) = sample.zip(self.body(Vec::new())) else { return Ok(()) };
        Plan { body, ..Plan::arrivals(&[]) }.try_on(sample).map(drop)
    }

    /// Whether it would be the same if it were made for this sample.
    pub fn serves(&self, sample: Option<&[u8]>) -> bool {
        let shaped_by_sample = match &self.codec {
            Codec::Ros(record, _) => short_name(&record.name) == CLOUD_TYPE,
            Codec::Protobuf(_) => false,
            Codec::Json => true,
        };
        !shaped_by_sample && self.fit(sample).is_ok()
    }

    /// The length of each array of varying length that is not inside another, by dotted path.
    pub(crate) fn lengths(&self, sample: &[u8]) -> Vec<(String, usize)> {
        fn varying(layout: &Type, path: &mut Vec<String>, found: &mut Vec<(Vec<String>, Vec<Step>)>) {
            match layout {
                Type::Array { item, shape } if shape.is_empty() => {
                    let (mut steps, mut inner) = ([fields(path), vec![Step::Each]].concat(), &**item);
                    while let Type::Record { fields, kind: None, .. } = inner
                        && let Some(first) = fields.first()
                    {
                        steps.push(Step::Field(first.name.clone()));
                        inner = &first.layout;
                    }
                    found.push((path.clone(), steps));
                }
                Type::Record { fields, .. } => fields.iter().for_each(|field| {
                    path.push(field.name.clone());
                    varying(&field.layout, path, found);
                    path.pop();
                }),
                _ => {}
            }
        }
        let mut found = Vec::new();
        varying(&self.layout, &mut Vec::new(), &mut found);
        let lengths = found.into_iter().take(256).filter_map(|(names, steps)| {
            let stream = self.plan(&[FieldQuery::Path(steps)]).ok()?.try_on(sample).ok()?;
            let Values::Array(arrays) = &stream.columns[0].values else { return None };
            Some((names.join("."), *arrays.ends.first()?))
        });
        lengths.collect()
    }
}

fn is_readable(layout: &Type) -> bool {
    match layout {
        Type::Array { item, .. } => is_readable(item),
        Type::Record { kind, .. } => kind.is_some(),
        Type::Scalar(_) | Type::Cell(_) => true,
    }
}

impl Plan {
    /// Arrivals and publish times can be read even with no decoder.
    pub fn new(decoder: &Result<Decoder, String>, fields: &[FieldQuery]) -> Result<Self, String> {
        if fields.iter().all(|field| *field == FieldQuery::PublishTime) {
            return Ok(Self::arrivals(fields));
        }
        decoder.as_ref().map_err(String::clone)?.plan(fields)
    }

    fn arrivals(fields: &[FieldQuery]) -> Self {
        let publish_times = (0..fields.len()).filter(|&column| fields[column] == FieldQuery::PublishTime).collect();
        Self { width: fields.len(), publish_times, expands: false, grows: false, body: Body::Arrivals }
    }

    /// Roughly the bytes of a message that become values.
    #[inline]
    pub(crate) fn weight(&self, message: &[u8]) -> usize {
        if self.grows { message.len() } else { 8 * self.width }
    }

    /// One message on its own.
    pub(crate) fn try_on(&self, message: &[u8]) -> Result<Stream, &'static str> {
        let mut stream = Stream { stamps: Vec::new(), columns: vec![Column::default(); self.width] };
        self.fill(message, 0, &mut Row::begin(&mut stream, 0)).map(|()| stream)
    }

    #[inline]
    pub(crate) fn fill(&self, message: &[u8], published: Time, row: &mut Row) -> Result<(), &'static str> {
        self.publish_times.iter().for_each(|&column| row.cell(column).push_int(published));
        let whole = |field: &usize| Target { field: *field, depth: 0 };
        match &self.body {
            _ if self.expands && message.len() > MAX_EXPANDED_BYTES => {
                Err("it is over 32 MiB, the limit for reading an array whole")
            }
            Body::Arrivals => Ok(()),
            Body::Ros(steps, _, points) if points.is_empty() => steps.run(message, row),
            Body::Ros(steps, wire, points) => {
                steps.run(message, row)?;
                let read = |cloud: Cloud| points.iter().try_for_each(|(column, path)| cloud.read(path, *column, row));
                Cloud::parse(message, *wire).and_then(read).ok_or("its points do not fit its data")
            }
            Body::Protobuf(paths) => {
                let read = paths.iter().try_for_each(|(field, hops)| protobuf::read(message, hops, whole(field), row));
                read.filter(|()| !paths.is_empty() || protobuf::is_well_formed(message))
                    .ok_or("it is not such a protobuf")
            }
            Body::Json(layout, paths) => {
                let value = json::parse(message).ok_or("it is not JSON of at most 8 MiB")?;
                let read =
                    paths.iter().try_for_each(|(field, path)| json::read(&value, layout, path, whole(field), row));
                read.ok_or("a value has another type than its field")
            }
        }
    }
}
