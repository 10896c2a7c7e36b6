//! Split bags with the names that recorders give by default.

use std::fs;
use std::path::Path;

use upheld_recording::find_runs;
use upheld_signal::{SECOND, Time};

use crate::support::*;

/// Each part has ten seconds of messages, from its given second. The content tells the format, whatever the name.
fn write_parts(directory: &Path, parts: &[(&str, Time)]) {
    for &(name, start) in parts {
        let stamps = (0..100).map(|index| ("/n", start * SECOND + index * SECOND / 10));
        fs::write(directory.join(name), write_arrivals(stamps)).unwrap();
    }
}

/// For each run, its number of messages and whether it is complete.
fn summarize_runs(directory: &Path) -> Vec<(usize, bool)> {
    let runs = find_runs(directory).unwrap();
    let reads = runs.iter().map(|run| read(&run.open(&Default::default()).unwrap(), &query([stream("/n", &[])])));
    reads.map(|found| (found.streams[0].stamps.len(), found.ending.complete)).collect()
}

#[test]
fn parts_with_timestamps_in_their_names_are_one_run() {
    let ros1 = ["2027-01-15-08-00-00_0.bag", "2027-01-15-08-00-10_1.bag", "2027-01-15-08-00-20_2.bag.active"];
    let ros2 = ["0_a_2027_01_15-08_00_00.mcap", "1_a_2027_01_15-08_00_10.mcap", "2_a_2027_01_15-08_00_20.mcap"];
    let later = ["0_a_2027_01_15-09_00_00.mcap", "1_a_2027_01_15-09_00_10.mcap"];
    for (parts, expected) in [
        (vec![(ros1[0], 10), (ros1[1], 20), (ros1[2], 30)], vec![(300, true)]),
        (vec![(ros1[0], 10), (ros1[2], 30)], vec![(200, false)]),
        (vec![(ros1[0], 10), (ros1[1], 5000)], vec![(100, true); 2]),
        (vec![(ros2[0], 10), (ros2[1], 20), (ros2[2], 30)], vec![(300, true)]),
        (vec![(ros2[0], 10), (ros2[2], 30)], vec![(200, false)]),
        (vec![(ros2[0], 10), (ros2[1], 20), (later[0], 3610), (later[1], 3620)], vec![(200, true); 2]),
        (vec![(ros2[0], 10), ("1_b_2027_01_15-08_00_10.mcap", 20)], vec![(100, true); 2]),
    ] {
        let directory = tempfile::tempdir().unwrap();
        write_parts(directory.path(), &parts);
        assert_eq!(summarize_runs(directory.path()), expected, "{parts:?}");
    }
}

#[test]
fn a_part_that_the_metadata_lacks_is_read() {
    let directory = tempfile::tempdir().unwrap();
    write_parts(directory.path(), &[("0_a_2027_01_15-08_00_00.mcap", 10), ("1_a_2027_01_15-08_00_10.mcap", 20)]);
    let metadata = "rosbag2_bagfile_information:\n  relative_file_paths:\n    - 0_a_2027_01_15-08_00_00.mcap\n";
    fs::write(directory.path().join("metadata.yaml"), metadata).unwrap();
    assert_eq!(summarize_runs(directory.path()), [(200, true)]);
}

#[test]
fn the_gap_between_two_snapshots_is_lost() {
    let directory = tempfile::tempdir().unwrap();
    write_parts(directory.path(), &[("0_a_2027_01_15-08_00_00.mcap", 10), ("1_a_2027_01_15-08_00_10.mcap", 60)]);
    let found = read(&open(directory.path()), &query([stream("/n", &[])]));
    assert_eq!((found.lost, found.ending.complete), (vec![(199 * SECOND / 10 + 1, 60 * SECOND - 1)], false));
}
