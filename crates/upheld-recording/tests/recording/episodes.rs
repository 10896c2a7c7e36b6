//! Tables that hold one run for each value of a column.

use upheld_recording::{Options, Recording};

use crate::support::*;

fn read_episodes(table: &str, topic: &str, options: &Options) -> Vec<String> {
    let episodes = Recording::from_bytes("table.csv", table.as_bytes(), options).unwrap().split_episodes().unwrap();
    let describe = |(value, run): &(String, Recording)| {
        let found = read(run, &query([stream(topic, &["x"])]));
        format!("{value}: {}{}", found.text(0, 0), if found.ending.complete { "" } else { " damaged" })
    };
    episodes.iter().map(describe).collect()
}

#[test]
fn each_value_of_the_run_column_is_a_run() {
    let by_robot = Options { run_column: Some("robot".into()), ..Options::default() };
    for (table, topic, options, expected) in [
        ("t_ns,Episode_Index,x\n0,7,1\n1,7,2\n0,8,3\n", "", &Options::default(), ["7: 0=1 1=2", "8: 0=3"]),
        ("t_ns,robot,x\n0,a,1\n0,b,2\n1,a,3\n1,b,4\n", "", &by_robot, ["a: 0=1 1=3", "b: 0=2 1=4"]),
        ("robot,x\na,1\nb,2\na,3\nb,4\n", "", &by_robot, ["a: 0=1 1=3", "b: 0=2 1=4"]),
        ("t_ns,robot,event,x\n0,a,GO,1\n0,b,NO,2\n1,a,NO,3\n1,b,GO,4\n", "GO", &by_robot, ["a: 0=1", "b: 1=4"]),
        ("{\"robot\":\"a\",\"x\":1}\n{\"robot\":\"b\",\"x\":2}\n", "", &by_robot, ["a: 0=1", "b: 0=2"]),
        ("t_ns,robot,x\n0,a,1\n0,b,2\n1,", "", &by_robot, ["a: 0=1 damaged", "b: 0=2 damaged"]),
    ] {
        assert_eq!(read_episodes(table, topic, options), expected);
    }
}

#[test]
fn episodes_that_span_many_blocks_have_all_their_rows() {
    let rows: String = (0..90_000).map(|row| format!("{},{},{row}\n", row % 30_000, row / 30_000)).collect();
    let episodes = load(format!("t_ns,episode_index,x\n{rows}").as_bytes()).split_episodes().unwrap();
    assert_eq!(episodes.len(), 3);
    for ((_, run), index) in episodes.iter().zip(0..) {
        let found = read(run, &query([stream("", &["x"])]));
        let expected = (0..30_000).map(|row| (row, (index * 30_000 + row).to_string()));
        assert!(found.samples(0, 0).into_iter().eq(expected) && found.ending.complete);
    }
}

#[test]
fn several_episodes_are_never_read_as_one_run() {
    let table = "time,episode_index,x\n0,0,1\n1,1,2\n";
    assert!(read_column(table, "x", &Options::default()).unwrap_err().to_string().contains("`#0`"));
    let ending = load(table.as_bytes()).inspect(drop).unwrap().ending;
    assert!(ending.complete && ending.warnings[0].contains("holds 2 runs"));
    let error = load(b"time,episode_index\n0,0\n1,\n").split_episodes().err().unwrap();
    assert!(error.to_string().contains("row 1 has no value"));
}
