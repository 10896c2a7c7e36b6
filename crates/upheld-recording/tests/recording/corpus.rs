//! Public recordings, against what the Python readers find in them.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use serde_json::Value;
use upheld_recording::{Options, Reading, Recording};
use upheld_signal::{FieldQuery, Query, Step, StreamQuery, Type};

use crate::support::*;

fn expected() -> BTreeMap<String, Value> {
    serde_json::from_slice(&fs::read(corpus("expected.json")).unwrap()).unwrap()
}

#[test]
#[ignore = "needs the corpus"]
fn every_recording_has_the_expected_counts_and_values() {
    for (file, expected) in expected() {
        let recording = open(corpus(&file));
        let fields = expected["fields"].as_object().unwrap();
        // The Python readers keep a ROS 1 topic's name as it was recorded, without a leading slash.
        let resolve_topic = |name: &str| recording.catalogue().topic(name).unwrap().name.clone();
        let paths = fields.keys().map(|name| name.split_once('.').unwrap());
        let streams = paths.map(|(topic, field)| stream(&resolve_topic(topic), &[field]));
        let found = read(&recording, &query(streams.collect::<Vec<_>>()));
        let counts = found
            .ending
            .topics
            .iter()
            .filter(|(topic, tally)| tally.messages > 0 && !["param", "log"].contains(&&**topic));
        let counts: Value = counts.map(|(topic, tally)| (topic.clone(), tally.messages)).collect();
        let expected_counts = expected["messages"].as_object().unwrap().iter();
        let expected_counts: Value =
            expected_counts.map(|(topic, count)| (resolve_topic(topic), count.clone())).collect();
        assert_eq!(counts, expected_counts, "{file}");
        // In sample.bin, DSF.Dp rises by 557.
        let is_damaged = file.contains("truncated") || file == "bagel/sample.bin";
        assert_eq!(found.ending.complete, !is_damaged, "{file}: {:?}", found.ending.damage);
        for ((name, expected), stream) in fields.iter().zip(&found.streams) {
            let values = &stream.columns[0].values;
            let finite = || (0..values.len()).map(|at| values.float(at)).filter(|value| value.is_finite());
            let found = [
                Some(values.len() as f64),
                Some(finite().count() as f64),
                finite().reduce(f64::min),
                finite().reduce(f64::max),
            ];
            assert_eq!(found, ["samples", "finite", "min", "max"].map(|key| expected[key].as_f64()), "{file} {name}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn only_topics_with_no_true_definition_are_left_undecoded() {
    let mut undecoded = HashSet::new();
    for file in expected().keys() {
        let inspection = open(corpus(file)).inspect(drop).unwrap();
        for topic in inspection.topics.iter().map(|topic| &topic.topic).filter(|topic| topic.layout.is_err()) {
            assert!(inspection.ending.warnings.iter().any(|warning| warning.starts_with(&topic.name)));
            undecoded.insert(topic.type_name.clone());
        }
    }
    let expected = [
        "gazebo_msgs/msg/PerformanceMetrics",
        "neato2_interfaces/msg/Accel",
        "neato2_interfaces/msg/Bump",
        "nebula_msgs/msg/NebulaPackets",
        "rcl_interfaces/msg/Log",
    ];
    assert_eq!(undecoded, expected.map(String::from).into());
}

#[test]
#[ignore = "needs the corpus"]
fn a_split_bag_and_an_unindexed_bag_are_read() {
    let split = read(&open(corpus("rosbag2/multiple_files")), &query([stream("/chatter", &["data"])]));
    assert_eq!((split.streams[0].stamps.len(), split.ending.complete), (1324 + 1324 + 529, true));
    let unindexed = open(corpus("rosbag-analyzer-web/test_unindexed.bag")).inspect(drop).unwrap();
    assert!(!unindexed.ending.complete && unindexed.topics.iter().all(|topic| topic.log.messages > 0));
}

/// The last value of each topic's messages, which is the first to go wrong in a message that is cut.
pub fn last_values(recording: &Recording) -> Query {
    fn last(layout: &Type, path: &mut Vec<Step>) {
        match layout {
            Type::Record { fields, .. } if !fields.is_empty() => {
                path.push(Step::Field(fields[fields.len() - 1].name.clone()));
                last(&fields[fields.len() - 1].layout, path);
            }
            Type::Array { item, .. } => {
                path.push(Step::Index(0));
                last(item, path);
            }
            _ => {}
        }
    }
    let streams = recording.catalogue().topics.iter().map(|topic| {
        let mut path = Vec::new();
        topic.layout.iter().for_each(|layout| last(layout, &mut path));
        let fields = Vec::from_iter((!path.is_empty()).then_some(FieldQuery::Path(path)));
        StreamQuery { topic: topic.name.clone(), selector: Vec::new(), fields }
    });
    query(streams.collect::<Vec<_>>())
}

/// `UPHELD_CUTS=200` cuts the large files as often as the small ones.
#[test]
#[ignore = "needs the corpus"]
fn a_cut_file_gives_only_its_own_messages_and_says_that_it_is_cut() {
    let (mut random, options) = (fastrand::Rng::with_seed(3), Options::default());
    let reading = Reading { strays: true, ..Reading::default() };
    for file in expected().into_keys().chain(["rosbag-analyzer-web/test_unindexed.bag".to_owned()]) {
        let bytes = fs::read(corpus(&file)).unwrap();
        let whole = load(&bytes);
        let (all, mut messages) = (last_values(&whole), HashSet::new());
        let each_message = |asked: &Query, found: Read, visit: &mut dyn FnMut((String, i64, Option<String>))| {
            for (number, (asked, stream)) in asked.streams.iter().zip(&found.streams).enumerate() {
                stream.stamps.iter().for_each(|&stamp| visit((asked.topic.clone(), stamp, None)));
                for (stamp, value) in (0..asked.fields.len()).flat_map(|field| found.samples(number, field)) {
                    visit((asked.topic.clone(), stamp, Some(value)));
                }
            }
        };
        each_message(&all, try_read(&whole, &all, reading).unwrap(), &mut |message| messages.extend([message]));
        let cuts = std::env::var("UPHELD_CUTS")
            .map_or(if bytes.len() < 100_000 { 200 } else { 5 }, |cuts| cuts.parse().unwrap());
        for length in (0..cuts).map(|_| random.usize(..bytes.len())) {
            let Ok(cut) = Recording::from_bytes(&file, &bytes[..length], &options) else { continue };
            let mut asked = last_values(&cut);
            asked.streams.iter_mut().filter(|it| !all.streams.contains(it)).for_each(|it| it.fields.clear());
            let found = try_read(&cut, &asked, reading).unwrap();
            // A flight log has no end mark, so a cut between two of its messages cannot be seen.
            let is_between = match bytes[length..] {
                [_, _, letter, ..] if file.ends_with(".ulg") => letter.is_ascii_uppercase(),
                [0xa3, 0x95, ..] => file.ends_with(".bin"),
                _ => false,
            };
            assert!(!found.ending.complete || is_between, "{file} cut at {length}");
            each_message(&asked, found, &mut |message| {
                // Parameters are stamped with the first sample, which a cut may remove.
                assert!(messages.contains(&message) || message.0 == "param", "{file} cut at {length}: {message:?}")
            });
        }
    }
}
