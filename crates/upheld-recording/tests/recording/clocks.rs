//! Which stamp a message gets, and where a run begins and ends.

use upheld_recording::{Compression, Reading, Recording};
use upheld_signal::{Clock, Query, SECOND, Time};

use crate::support::*;

const WALL: Time = 1_700_000_000;

/// Topics, log times and stamps, in seconds. `/bare` has no header.
fn run(messages: &[(&str, Time, Time)]) -> Recording {
    load(&mcap(Compression::None, |writer| {
        messages.iter().try_for_each(|&(topic, logged, stamp)| {
            let (type_name, field) = match topic {
                "/clock" => ("rosgraph_msgs/msg/Clock", "clock"),
                "/bare" => ("std_msgs/msg/Int64", "data"),
                _ => ("geometry_msgs/msg/PointStamped", "header.stamp"),
            };
            let topic = writer.topic(topic, type_name)?;
            writer.write_published(topic, logged * SECOND, stamp * SECOND, &[(field, (stamp * SECOND).into())])
        })
    }))
}

/// The run's span and the topic's stamps, in seconds.
fn on(clock: Clock, recording: &Recording, topic: &str) -> Result<([Time; 2], Vec<Time>), String> {
    let found = try_read(recording, &Query { clock, streams: vec![stream(topic, &[])] }, Reading::default());
    let found = found.map_err(|error| error.to_string())?;
    let span: [Time; 2] = found.ending.span.unwrap().into();
    Ok((span.map(|end| end / SECOND), found.streams[0].stamps.iter().map(|stamp| stamp / SECOND).collect()))
}

#[test]
fn a_simulation_starts_at_its_first_clock() {
    let recording = run(&[("/a", 0, 0), ("/clock", 50, 50), ("/a", 51, 51), ("/clock", 52, 52)]);
    assert_eq!(on(Clock::Log, &recording, "/a"), Ok(([50, 52], vec![0, 51])));
    assert_eq!(on(Clock::Header, &recording, "/a"), Ok(([50, 52], vec![0, 51])));
    assert_eq!(on(Clock::Log, &run(&[("/a", 0, 0), ("/a", 51, 51)]), "/a"), Ok(([0, 51], vec![0, 51])));
    assert_eq!(on(Clock::Log, &run(&[("/a", 0, 0), ("/a", WALL, 0)]), "/a"), Ok(([WALL, WALL], vec![0, WALL])));
}

#[test]
fn a_topic_with_no_header_takes_the_latest_clock_or_is_an_error() {
    let messages = [
        ("/bare", WALL, 0),
        ("/clock", WALL + 1, 7),
        ("/bare", WALL + 2, 0),
        ("/clock", WALL + 3, 9),
        ("/a", WALL + 3, 8),
    ];
    assert_eq!(on(Clock::Header, &run(&messages), "/bare"), Ok(([7, 9], vec![0, 7])));
    assert!(on(Clock::Header, &run(&messages[..1]), "/bare").unwrap_err().contains("use `clock log`"));
    let inspection = run(&messages).inspect(drop).unwrap();
    assert_eq!(inspection.simulated, Some((7 * SECOND, 9 * SECOND)));
    assert!(inspection.ending.warnings[0].contains("another clock"));
}

#[test]
fn unread_topics_extend_the_run_unless_they_are_on_another_clock() {
    let recording =
        run(&[("/a", 100, 10), ("/a", 101, 11), ("/b", 109, 19), ("/far", 109, WALL), ("/far", 110, WALL + 1)]);
    assert_eq!(on(Clock::Header, &recording, "/a"), Ok(([10, 19], vec![10, 11])));
    assert_eq!(on(Clock::Publish, &recording, "/a"), Ok(([10, 19], vec![10, 11])));
    let both = Query { clock: Clock::Header, streams: vec![stream("/a", &[]), stream("/far", &[])] };
    assert!(try_read(&recording, &both, Reading::default()).unwrap_err().to_string().contains("another clock"));
}

#[test]
fn a_clock_that_resets_is_an_error_and_a_late_stamp_is_not() {
    let stamped = |topic, stamps: &[Time]| {
        run(&stamps.iter().zip(1..).map(|(&stamp, at)| (topic, at, stamp)).collect::<Vec<_>>())
    };
    assert_eq!(on(Clock::Header, &stamped("/a", &[20, 21, 15, 22]), "/a"), Ok(([15, 22], vec![15, 20, 21, 22])));
    assert!(on(Clock::Header, &stamped("/a", &[20, 21, 1, 2, 3, 4, 5, 30]), "/a").unwrap_err().contains("resets"));
    assert!(on(Clock::Header, &stamped("/a", &[20, 21, 1, 2]), "/a").unwrap_err().contains("resets"));
    assert!(on(Clock::Header, &stamped("/clock", &[20, 21, 1]), "/clock").unwrap_err().contains("from 21 back to 1"));
    assert!(on(Clock::Header, &stamped("/a", &[0, 0]), "/a").unwrap_err().contains("is 0"));
}
