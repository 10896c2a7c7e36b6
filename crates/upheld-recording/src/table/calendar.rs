//! Times that omit their day or their year, and dates that a spreadsheet saved as numbers.

use upheld_signal::{SECOND, Time, Timebase};

use super::stamp::{date as parse_date, parse_yearless_date};
use super::text::excerpt;
use crate::clock::DAY;

const HOUR: Time = 3600 * SECOND;
/// [`parse_yearless_date`] assumes 1972, which is a leap year.
const YEAR: Time = 366 * DAY;
const LEAP_DAY: Time = (2 * 365 + 31 + 28) * DAY;

/// Infers the omitted day or year of each row from the row before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Calendar {
    /// The previous row's time as it was parsed, and as it was resolved.
    previous: Option<(Time, Time)>,
    has_leap_day: bool,
    /// Time is expected to step back, as in an event log or between the runs of one table.
    allows_step_back: bool,
}

impl Calendar {
    pub fn new(allows_step_back: bool) -> Self {
        Self { allows_step_back, ..Self::default() }
    }

    /// `None` unless `cell` is a time of day or a date with no year. `day` is the cell of a column called `date`.
    pub fn resolve(&mut self, cell: &str, day: Option<&str>) -> Option<Result<Time, String>> {
        let is_time_of_day = cell.bytes().take(3).any(|byte| byte == b':');
        let time = if is_time_of_day { parse_date(cell)? } else { parse_yearless_date(cell)? };
        self.has_leap_day |= (LEAP_DAY..LEAP_DAY + DAY).contains(&time);
        let dated = day.filter(|_| is_time_of_day).and_then(|day| parse_date(&format!("{day} {cell}")));
        let stamp = match (dated, self.previous) {
            (Some(stamp), _) => stamp,
            (None, None) => time,
            (None, Some((previous_time, previous_stamp))) if is_time_of_day => {
                let step = unwrap_step(time - previous_time, DAY, HOUR);
                if step < -HOUR && !self.allows_step_back {
                    return Some(Err(format!(
                        "{} is {} before the previous row, or on the next day: sort the rows, add a column `date`, \
                         or give --run-column if time starts again",
                        excerpt(cell),
                        Timebase::Nanoseconds.duration(-step)
                    )));
                }
                previous_stamp.saturating_add(step)
            }
            (None, Some((previous_time, previous_stamp))) => {
                let step = unwrap_step(time - previous_time, YEAR, 31 * DAY);
                let year_index = |time: Time| (time - LEAP_DAY).div_euclid(YEAR);
                let leap_days = year_index(previous_time + step) - year_index(previous_time);
                previous_stamp.saturating_add(step - if self.has_leap_day { 0 } else { leap_days * DAY })
            }
        };
        self.previous = Some((time, stamp));
        Some(Ok(stamp))
    }
}

/// A step back of over half of `period` has wrapped around, and so has a row that is up to `max_delay` late.
fn unwrap_step(step: Time, period: Time, max_delay: Time) -> Time {
    match step {
        _ if step < -period / 2 => step + period,
        _ if step >= period - max_delay => step - period,
        _ => step,
    }
}

/// How many of a table's first stamps [`are_serial_dates`] should see.
pub(super) const SERIAL_DATE_SAMPLE_SIZE: usize = 200;

/// Whether stamps that were parsed as seconds look like a spreadsheet's days since 1900.
///
/// The serial dates of 1990 to 2070 are also seconds of a day, so the fractions decide.
pub(super) fn are_serial_dates(stamps: &[Time]) -> bool {
    let [first, .., last] = *stamps else { return false };
    if first == last || !stamps.iter().all(|stamp| (32_874 * SECOND..62_094 * SECOND).contains(stamp)) {
        return false;
    }
    // Whether every stamp, read as days, is within `tolerance` of a multiple of `period`.
    let are_multiples = |period: Time, tolerance: Time| {
        stamps.iter().all(|stamp| (stamp % SECOND * (DAY / SECOND) + tolerance) % period <= 2 * tolerance)
    };
    let has_decimals = |count: u32| stamps.iter().any(|stamp| stamp % 10_i64.pow(10 - count) != 0);
    let mean_step = (last - first).abs() / (stamps.len() as Time - 1);
    let are_whole_seconds = has_decimals(6) && are_multiples(SECOND, SECOND / 500);
    // Excel's general format keeps five decimals, which is 0.864 s.
    let are_whole_minutes = has_decimals(5) && are_multiples(60 * SECOND, SECOND / 2);
    (has_decimals(5) && mean_step < SECOND / 1100) || are_whole_seconds || are_whole_minutes
}
