//! Loss that rosbag2 reported.

use upheld_recording::{Compression, Value};
use upheld_signal::SECOND;

use crate::support::*;

const DEFINITION: &str = "string node_name\nMessagesLostEventTopicStat[] messages_lost_statistics\n===\n\
    MSG: rosbag2_interfaces/MessagesLostEventTopicStat\n\
    string topic_name\nuint64 messages_lost_in_transport\nuint64 messages_lost_in_recorder\n";

/// `/x` lacks its message at 5 s, and an event at 7 s reports `lost_count` messages.
fn read_with_report(lost_count: i64) -> Read {
    let bytes = mcap(Compression::None, |writer| {
        let data = writer.topic("/x", "std_msgs/msg/Empty")?;
        let events = writer.custom_topic(
            "/events/rosbag2_messages_lost",
            "rosbag2_interfaces/msg/MessagesLostEvent",
            DEFINITION,
        )?;
        [1, 2, 3, 4, 6].into_iter().try_for_each(|second| writer.write(data, second * SECOND, &[]))?;
        let statistics =
            vec![("topic_name", Value::Text("/x")), ("messages_lost_in_transport", Value::Int(lost_count))];
        writer.write(
            events,
            7 * SECOND,
            &[("messages_lost_statistics", Value::List(vec![Value::Record(statistics)]))],
        )?;
        writer.write(data, 8 * SECOND, &[])
    });
    read(&load(&bytes), &query([stream("/x", &[])]))
}

#[test]
fn a_report_of_lost_messages_makes_their_span_unknown() {
    let found = read_with_report(1);
    assert_eq!(found.lost, [(4 * SECOND + 1, 6 * SECOND - 1), (6 * SECOND + 1, 7 * SECOND)]);
    assert_eq!((found.streams[0].stamps.len(), found.ending.complete), (6, false));
    assert_eq!(found.ending.damage[0].what, "the recorder reported lost messages: 1 on /x");
    assert!(read_with_report(0).ending.complete);
}
