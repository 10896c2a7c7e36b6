//! Time is an integer, and is never read or printed through a float.

use serde::{Deserialize, Serialize};

/// A stamp or a duration: nanoseconds, or rows in a table that has no time.
pub type Time = i64;

pub const SECOND: Time = 1_000_000_000;

/// What one unit of [`Time`] is in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Timebase {
    #[default]
    Nanoseconds,
    Rows,
}

impl Timebase {
    /// Exact decimal seconds, or the row number.
    pub fn exact(self, time: Time) -> String {
        if self == Self::Rows || time % SECOND == 0 {
            return (time / self.unit()).to_string();
        }
        let sign = if time < 0 { "-" } else { "" };
        let text = format!("{sign}{}.{:09}", (time / SECOND).abs(), (time % SECOND).abs());
        text.trim_end_matches('0').to_owned()
    }

    /// Seconds, or rows.
    pub fn as_f64(self, time: Time) -> f64 {
        time as f64 / self.unit() as f64
    }

    /// A duration for people: `212 ms`, `1.4 s` or `3 rows`.
    pub fn duration(self, time: Time) -> String {
        let (unit, name) = match (self, time.unsigned_abs()) {
            (Self::Rows, 1) => (1, "row"),
            (Self::Rows, _) => (1, "rows"),
            (_, 1..1_000) => (1, "ns"),
            (_, 1_000..1_000_000) => (1_000, "µs"),
            (_, 1_000_000..1_000_000_000) => (1_000_000, "ms"),
            _ => (SECOND, "s"),
        };
        let amount = time as f64 / unit as f64;
        let scale = if amount.abs() < 10.0 { 100.0 } else { 10.0 };
        format!("{} {name}", (amount * scale).round() / scale)
    }

    /// A moment for people, counted from the run's start: `12.400 s` or `row 3`.
    pub fn moment(self, time: Time) -> String {
        match self {
            Self::Nanoseconds => format!("{:.3} s", self.as_f64(time)),
            Self::Rows => format!("row {time}"),
        }
    }

    /// One second, or one row.
    pub fn unit(self) -> Time {
        match self {
            Self::Nanoseconds => SECOND,
            Self::Rows => 1,
        }
    }
}

/// Reads a decimal such as `-1.5` or `2e-3` as a count of `unit`s, rounded to the nearest whole [`Time`].
///
/// Gives `None` for anything else, and for a result that does not fit.
pub fn parse_decimal(text: &str, unit: Time) -> Option<Time> {
    let (number, mut exponent) = match text.split_once(['e', 'E']) {
        Some((number, exponent)) => (number, i32::from(exponent.parse::<i16>().ok()?)),
        None => (text, 0),
    };
    let digits = number.strip_prefix(['-', '+']).unwrap_or(number);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    exponent -= i32::try_from(fraction.len()).ok()?;
    let mut mantissa = 0_i128;
    for byte in whole.bytes().chain(fraction.bytes()) {
        let digit = char::from(byte).to_digit(10)?;
        if mantissa < 10_i128.pow(23) {
            mantissa = mantissa * 10 + i128::from(digit);
        } else {
            exponent += 1;
        }
    }
    let scaled = mantissa.checked_mul(unit.into())?;
    let magnitude = match 10_i128.checked_pow(exponent.unsigned_abs()) {
        Some(power) if exponent >= 0 => scaled.checked_mul(power)?,
        Some(power) => scaled.checked_add(power / 2)? / power,
        None if exponent < 0 || scaled == 0 => 0,
        None => return None,
    };
    Time::try_from(if number.starts_with('-') { -magnitude } else { magnitude }).ok()
}

/// A stamp, and a place among the messages of one topic that share it. Ordered by stamp, then by place.
///
/// The last message of a stamp lasts until the next stamp, so places beyond it repeat its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(i128);

impl Instant {
    /// Earlier than any stamp, by so much that shifting it by any [`Time`] changes nothing that matters.
    pub const MIN: Self = Self(-1 << 120);
    /// Later than any stamp, likewise.
    pub const MAX: Self = Self(1 << 120);

    #[inline]
    pub const fn new(stamp: Time, place: u32) -> Self {
        Self((stamp as i128) << 32 | place as i128)
    }

    /// The first instant of `stamp`.
    #[inline]
    pub const fn at(stamp: Time) -> Self {
        Self::new(stamp, 0)
    }

    #[inline]
    pub fn stamp(self) -> Time {
        let high = (self.0 >> 64) as i64;
        if high != i64::from(high as i32) {
            std::hint::cold_path();
            return if self.0 < 0 { Time::MIN } else { Time::MAX };
        }
        (self.0 >> 32) as Time
    }

    /// The time from `earlier`'s stamp to this one's. Both must be real stamps.
    #[inline]
    pub const fn since(self, earlier: Self) -> Time {
        ((self.0 >> 32) as Time).wrapping_sub((earlier.0 >> 32) as Time)
    }

    #[inline]
    pub const fn place(self) -> u32 {
        self.0 as u32
    }

    /// The first instant of the stamp that is `by` later than this one's.
    #[inline]
    pub const fn shifted(self, by: Time) -> Self {
        Self(((self.0 >> 32) + by as i128) << 32)
    }

    /// This instant if it is the first of its stamp, or else the first of the next stamp.
    #[inline]
    pub const fn rounded_up(self) -> Self {
        self.before().shifted(1)
    }

    #[inline]
    pub const fn before(self) -> Self {
        Self(self.0 - 1)
    }

    #[inline]
    pub const fn after(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The instants from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: Instant,
    pub end: Instant,
}

impl Span {
    #[inline]
    pub const fn new(start: Instant, end: Instant) -> Self {
        Self { start, end }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    #[inline]
    pub fn contains(self, instant: Instant) -> bool {
        self.start <= instant && instant < self.end
    }

    /// The part that lies inside `other`, which may be empty.
    #[inline]
    pub fn within(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    #[inline]
    pub fn duration(self) -> Time {
        Instant(self.end.0 - self.start.shifted(0).0).stamp()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_read_and_printed_exactly() {
        for text in ["1464818234.304184201", "-0.5", "0", "12", "-3.000000001"] {
            assert_eq!(Timebase::Nanoseconds.exact(parse_decimal(text, SECOND).unwrap()), text);
        }
        assert_eq!(parse_decimal("2.5e-3", SECOND), Some(2_500_000));
        assert_eq!(parse_decimal("0.30000000000000004441000000000001", SECOND), Some(300_000_000));
        for bad in ["", ".", "-", "1.2.3", "1e", "1e30", "abc", "--1"] {
            assert_eq!(parse_decimal(bad, SECOND), None, "{bad}");
        }
    }

    #[test]
    fn instants_order_by_stamp_then_place() {
        assert!(Instant::new(-1, 7) < Instant::at(0) && Instant::at(0) < Instant::new(0, 1));
        assert_eq!(Instant::new(-3, 2).shifted(1), Instant::at(-2));
        assert_eq!(Instant::new(-3, 2).rounded_up(), Instant::at(-2));
        assert_eq!(Instant::at(-3).rounded_up(), Instant::at(-3));
    }
}
