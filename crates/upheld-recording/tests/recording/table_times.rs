//! Times that omit their day or their year, and a spreadsheet's serial dates.

use upheld_recording::{Options, time_unit};
use upheld_signal::{SECOND, Time};

use crate::support::*;

/// The seconds from the first of these time cells to each.
fn read_offsets(cells: &[&str], options: &Options) -> Result<Vec<Time>, String> {
    let rows: String = cells.iter().map(|cell| format!("{cell},1\n")).collect();
    let found = read_column(&format!("time,x\n{rows}"), "x", options).map_err(|error| error.to_string())?;
    assert_eq!(found.ending.warnings, [""; 0]);
    let stamps = &found.streams[0].stamps;
    Ok(stamps.iter().map(|stamp| (stamp - stamps[0] + SECOND / 2) / SECOND).collect())
}

#[test]
fn an_omitted_day_or_year_follows_from_the_previous_row() {
    for (cells, expected) in [
        (&["Dec 31 23:59:58", "Jan 1 00:00:01"][..], &[0, 3][..]),
        (&["Feb 28 23:59:58", "Mar 1 00:00:01"], &[0, 3]),
        (&["Feb 28 23:59:59", "Feb 29 00:00:00", "Mar 1 00:00:00"], &[0, 1, 86_401]),
        (&["22:00:00", "01:00:00"], &[0, 10_800]),
    ] {
        assert_eq!(read_offsets(cells, &Options::default()).as_deref(), Ok(expected), "{cells:?}");
    }
}

#[test]
fn a_time_of_day_that_steps_back_75_minutes_is_not_the_next_day() {
    let error = read_offsets(&["13:15:00", "12:00:00"], &Options::default()).unwrap_err();
    assert!(error.contains("line 3") && error.contains("`date`"), "{error}");
    let log = read(&load(b"time,event\n13:15:00,A\n12:00:00,A\n"), &query([stream("A", &[])]));
    assert_eq!(log.streams[0].stamps, [43_200 * SECOND, 47_700 * SECOND]);
}

#[test]
fn serial_dates_are_not_taken_for_seconds() {
    let in_days = Options { time_unit: time_unit("d").ok(), ..Options::default() };
    for (cells, expected) in [
        (["45322.5", "45322.5000115741", "45322.5000231481"], [0, 1, 2]),
        (["45322.52083", "45322.52153", "45322.52222"], [0, 60, 120]),
        (["45322", "45322.04167", "45322.08333"], [0, 3600, 7200]),
    ] {
        assert!(read_offsets(&cells, &Options::default()).unwrap_err().contains("--time-unit d"));
        assert_eq!(read_offsets(&cells, &in_days).unwrap(), expected);
    }
    for seconds_of_day in [["45322.5", "45322.501", "45324.5"], ["45322.123456", "45322.223461", "45324.123449"]] {
        assert_eq!(read_offsets(&seconds_of_day, &Options::default()).unwrap(), [0, 0, 2]);
    }
}
