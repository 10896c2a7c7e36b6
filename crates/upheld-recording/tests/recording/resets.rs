//! Time that starts again, as opposed to messages that are out of order.

use upheld_recording::{Options, Reading};
use upheld_signal::{SECOND, Time};

use crate::support::*;

fn read_stamps(milliseconds: impl IntoIterator<Item = Time>) -> Read {
    let rows: String = milliseconds.into_iter().map(|stamp| format!("{stamp},1\n")).collect();
    read_column(&format!("time_ms,x\n{rows}"), "x", &Options::default()).unwrap()
}

#[test]
fn a_table_is_read_up_to_the_row_where_time_starts_again() {
    let every_10_ms = |from: Time, to: Time| (from..to).step_by(10);
    let with_jitter = |stamp: Time| stamp + if stamp % 20 == 0 { 15 } else { 0 };
    let cases: [(Vec<Time>, Vec<Time>); 7] = [
        (vec![0, 1000, 2000, 3000], vec![0, 1000, 2000, 3000]),
        (vec![0, 10, 20], vec![0, 10, 20, 0, 10, 20]),
        (every_10_ms(0, 900_000).collect(), every_10_ms(5, 900_000).collect()),
        (every_10_ms(0, 5000).collect(), every_10_ms(4000, 9000).collect()),
        (every_10_ms(50_000, 60_000).collect(), every_10_ms(0, 1000).collect()),
        (every_10_ms(0, 5000).chain(every_10_ms(900_000, 905_000)).collect(), every_10_ms(30, 5000).collect()),
        (every_10_ms(0, 5000).map(with_jitter).collect(), every_10_ms(0, 5000).map(with_jitter).collect()),
    ];
    for (first_pass, second_pass) in cases {
        let found = read_stamps(first_pass.iter().chain(&second_pass).copied());
        assert_eq!((found.streams[0].stamps.len(), found.ending.complete), (first_pass.len(), false));
        let message = &found.ending.damage[0].what;
        assert!(message.contains(&format!("line {},", first_pass.len() + 2)) && message.contains("--run-column"));
    }
}

#[test]
fn rows_that_are_only_out_of_order_are_sorted() {
    let seconds = |range: std::ops::Range<Time>| range.map(|second| second * 1000);
    let mut cases: Vec<Vec<Time>> = vec![
        seconds(0..100).rev().collect(),
        seconds(0..50).chain([10_500]).chain(seconds(50..60)).collect(),
        seconds(0..10).chain([999_000]).chain(seconds(10..100)).collect(),
        seconds(0..10).chain(seconds(20..30)).chain(seconds(10..20)).chain(seconds(30..40)).collect(),
        (0..1000).chain(950..2000).collect(),
    ];
    for seed in 0..20 {
        let mut stamps: Vec<_> = seconds(0..300).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut stamps);
        cases.push(stamps);
    }
    for stamps in cases {
        let found = read_stamps(stamps.iter().copied());
        assert_eq!((found.streams[0].stamps.len(), found.ending.damage), (stamps.len(), Vec::new()));
    }
}

#[test]
fn an_event_log_is_sorted_unless_its_events_repeat_a_time_range() {
    let read_log = |passes: &[(&str, std::ops::Range<Time>)]| {
        let rows = passes.iter().flat_map(|(event, times)| times.clone().map(move |time| format!("{time},{event}\n")));
        let found =
            read(&load(format!("time,event\n{}", rows.collect::<String>()).as_bytes()), &query([stream("A", &[])]));
        (found.streams[0].stamps.len(), found.ending.complete)
    };
    assert_eq!(read_log(&[("A", 0..20), ("B", 0..20)]), (20, true));
    assert_eq!(read_log(&[("A", 50..70), ("A", 0..20)]), (40, true));
    assert_eq!(read_log(&[("A", 0..20), ("B", 20..30), ("A", 1..20)]), (20, false));
}

#[test]
fn a_bag_is_read_up_to_the_first_message_after_a_reset() {
    let first_pass = (100..160).flat_map(|second| [("/fast", second), ("/fast", second)]).chain([("/slow", 160)]);
    let second_pass = [("/slow", 100)].into_iter().chain((101..130).map(|second| ("/fast", second)));
    let recording =
        load(&write_arrivals(first_pass.chain(second_pass).map(|(topic, second)| (topic, second * SECOND))));
    for reading in [Reading::default(), Reading { settled: true, ahead: true, ..Reading::default() }] {
        let found = try_read(&recording, &query([stream("/slow", &[])]), reading).unwrap();
        assert_eq!((&found.streams[0].stamps[..], found.ending.complete), (&[160 * SECOND][..], false));
        assert!(found.ending.damage[0].what.contains("message 121 of /fast"));
    }
    assert!(!recording.inspect(drop).unwrap().ending.complete);
}

#[test]
fn a_bag_that_was_written_one_topic_at_a_time_is_sorted() {
    let messages = ["/a", "/b"].into_iter().flat_map(|topic| (1..60).map(move |second| (topic, second * SECOND)));
    let found = read(&load(&write_arrivals(messages)), &query([stream("/a", &[]), stream("/b", &[])]));
    assert_eq!((found.streams[1].stamps.len(), found.ending.complete), (59, true));
}
