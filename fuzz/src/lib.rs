//! What every target does with its bytes: open them as a run, and read all of it.

use std::ops::ControlFlow;

use upheld_recording::{Event, Options, Reading, Recording};
use upheld_signal::{Clock, FieldQuery, Query, Step, StreamQuery, Time, Type};

const MAX_TOPICS: usize = 16;
const MAX_PATHS: usize = 64;

/// The magic is put in front of bytes that lack it, so that they reach the format's own parser.
pub fn file(name: &str, magic: &[u8], bytes: &[u8]) {
    let bytes = [magic, bytes.strip_prefix(magic).unwrap_or(bytes)].concat();
    let Ok(recording) = Recording::from_bytes(name, &bytes, &Options::default()) else { return };
    recording.inspect(drop).ok();
    let streams = recording.catalogue().topics.iter().take(MAX_TOPICS).map(|topic| {
        let mut fields = Vec::new();
        topic.layout.iter().for_each(|layout| paths(layout, Vec::new(), &mut fields));
        StreamQuery { topic: topic.name.clone(), selector: Vec::new(), fields }
    });
    let clock = [Clock::Log, Clock::Log, Clock::Header, Clock::Publish][bytes.len() % 4];
    let mut covered = Time::MIN;
    let read = recording.read(&Query { clock, streams: streams.collect() }, Reading::default(), |event| {
        match event {
            Event::Batch(batch) => {
                assert!(batch.until > covered);
                for stream in &batch.streams {
                    assert!(stream.stamps.is_sorted());
                    assert!(stream.stamps.iter().all(|stamp| (covered..batch.until).contains(stamp)));
                    for column in &stream.columns {
                        assert_eq!(column.values.len(), column.rows.as_ref().map_or(stream.stamps.len(), Vec::len));
                    }
                }
                covered = batch.until;
            }
            Event::Restart => covered = Time::MIN,
            Event::History { .. } | Event::Truncated(_) | Event::Progress(_) => {}
        }
        ControlFlow::Continue(())
    });
    read.ok();
}

/// A digit that picks the encoding, a definition, `~~`, and a message. They are wrapped in an MCAP file.
pub fn message(bytes: &[u8]) {
    const ENCODINGS: [[&str; 3]; 6] = [
        ["robot/msg/Own", "ros2msg", "cdr"],
        ["robot/Own", "ros1msg", "ros1"],
        ["robot/msg/Own", "ros2idl", "cdr"],
        ["robot.Own", "protobuf", "protobuf"],
        ["Own", "jsonschema", "json"],
        ["sensor_msgs/msg/PointCloud2", "", "cdr"],
    ];
    let Some((digit, rest)) = bytes.split_first() else { return };
    let Some(split) = rest.windows(2).position(|pair| pair == b"~~") else { return };
    let [name, language, encoding] = ENCODINGS[usize::from(*digit) % ENCODINGS.len()].map(str::as_bytes);
    let sized = |text: &[u8]| [&(text.len() as u32).to_le_bytes(), text].concat();
    let mut mcap = Vec::new();
    let mut record = |opcode, parts: &[&[u8]]| {
        mcap.push(opcode);
        mcap.extend((parts.concat().len() as u64).to_le_bytes());
        mcap.extend(parts.concat());
    };
    record(3, &[&[1, 0], &sized(name), &sized(language), &sized(&rest[..split])]);
    record(4, &[&[1, 0, 1, 0], &sized(b"/t"), &sized(encoding), &[0; 4]]);
    let whole = &rest[split + 2..];
    for message in [whole, &whole[..whole.len() / 2], whole] {
        record(5, &[&[1, 0], &[1; 20], message]);
    }
    file("run.mcap", b"\x89MCAP0\r\n", &mcap);
}

fn paths(layout: &Type, path: Vec<Step>, found: &mut Vec<FieldQuery>) {
    let then = |step| [&path[..], &[step]].concat();
    match layout {
        _ if found.len() >= MAX_PATHS => {}
        Type::Record { fields, kind: None, .. } => {
            fields.iter().for_each(|field| paths(&field.layout, then(Step::Field(field.name.clone())), found));
        }
        Type::Array { item, .. } if path.len() < 8 => {
            [Step::Each, Step::Index(1)].into_iter().for_each(|step| paths(item, then(step), found));
        }
        Type::Array { .. } => {}
        Type::Cell(_) => found.extend([FieldQuery::Text(path.clone()), FieldQuery::Path(path)]),
        _ => found.push(FieldQuery::Path(path)),
    }
}
