//! Which column is the time, and what its cells mean.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use upheld_signal::{SECOND, Time, parse_decimal};

use super::number::{Decimal, digits, with_point};
use super::text::excerpt;
use crate::time_unit;

/// The names of a time column, the surest first, and the unit of each when it stands alone.
const NAMES: [(&str, Option<Time>); 5] =
    [("%time", Some(1)), ("__time", Some(SECOND)), ("time", Some(SECOND)), ("timestamp", None), ("t", Some(SECOND))];

/// What the numbers of a time column count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    Nanoseconds(Time),
    /// Whole numbers that are kept as they are.
    Bare,
    Unknown,
}

impl Unit {
    pub fn factor(self) -> Option<Time> {
        match self {
            Self::Nanoseconds(factor) => Some(factor),
            Self::Bare => Some(1),
            Self::Unknown => None,
        }
    }
}

/// A header that names the time.
#[derive(Clone, Copy)]
pub(super) struct TimeName {
    /// The lowest wins.
    pub rank: usize,
    pub unit: Option<Time>,
}

impl TimeName {
    pub fn of(header: &str) -> Option<Self> {
        let lower = header.to_lowercase();
        NAMES.iter().enumerate().find_map(|(place, (name, alone))| {
            let rest = lower.strip_prefix(name)?;
            let unit = match spelt_unit(rest.trim_matches(is_decoration)) {
                _ if rest.is_empty() => *alone,
                // `times`, `ts`, `th` and `t_min` are other words.
                Some(unit) if rest.starts_with(is_decoration) && (unit <= SECOND || !rest.starts_with('_')) => {
                    Some(unit)
                }
                Some(unit) if unit < SECOND && *name != "t" => Some(unit),
                // `T [°C]` is a temperature, but `time [UTC]` is still the time.
                None if *name != "t" && split_unit(header).is_some_and(|(bare, _)| bare.len() == name.len()) => None,
                _ => return None,
            };
            Some(Self { rank: place * 2 + usize::from(lower != header), unit })
        })
    }
}

/// The unit of the column that `--time-column` names, if its header tells.
pub(super) fn unit_in(header: &str) -> Option<Time> {
    let last_word = || header.trim_end_matches(is_decoration).rsplit(is_decoration).next();
    TimeName::of(header).map_or_else(|| spelt_unit(&last_word()?.to_lowercase()), |name| name.unit)
}

/// `speed [m/s]` or `speed (m/s)` as `speed` and `m/s`.
pub(super) fn split_unit(header: &str) -> Option<(&str, &str)> {
    let (name, unit) = header.strip_suffix([']', ')', '）'])?.rsplit_once(['[', '(', '（'])?;
    unit.parse::<usize>().is_err().then_some((name.trim(), unit.trim()))
}

fn is_decoration(letter: char) -> bool {
    " _-./[]()（）".contains(letter)
}

pub(super) fn spelt_unit(word: &str) -> Option<Time> {
    let short = match word {
        "sec" | "secs" | "second" | "seconds" => "s",
        "msec" | "millis" | "milliseconds" => "ms",
        "usec" | "micros" | "microseconds" => "us",
        "nsec" | "nanos" | "nanoseconds" => "ns",
        "minutes" => "min",
        "hours" => "h",
        "day" | "days" => "d",
        // `time_d` is more often a derivative or a desired value.
        "d" => return None,
        word => word,
    };
    time_unit(short).ok()
}

/// Plain digits with any fraction, which nearly every time cell is. Anything else is for [`parse`].
#[inline(always)]
pub(super) fn plain(cell: &[u8], unit: Time) -> Option<Time> {
    const POWERS: [Time; 10] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, SECOND];
    if let Some(whole) = digits(cell) {
        return whole.checked_mul(unit);
    }
    if cell.len() == 19
        && let Some((high, low)) = digits(&cell[..11]).zip(digits(&cell[11..]))
    {
        return high.checked_mul(POWERS[8])?.checked_add(low)?.checked_mul(unit);
    }
    let point = cell.iter().position(|byte| *byte == b'.')?;
    let (whole, fraction) = (&cell[..point], &cell[point + 1..]);
    let step = POWERS[POWERS.iter().rposition(|power| *power == unit)?.checked_sub(fraction.len())?];
    digits(whole)?.checked_mul(unit)?.checked_add(digits(fraction)? * step)
}

/// A number of `unit`s, a date or a time of day. The error says what is wrong with the cell.
pub(super) fn parse(cell: &str, unit: Unit, decimal: Decimal) -> Result<Time, String> {
    let number = with_point(cell, decimal).filter(|text| text.parse::<f64>().is_ok_and(f64::is_finite));
    let shown = || excerpt(cell);
    match (number, unit.factor()) {
        (Some(number), _) if unit == Unit::Bare && number.parse::<f64>().is_ok_and(|time| time.fract() != 0.0) => {
            Err(format!("{} is not a whole number: give --time-unit, and times are counted in nanoseconds", shown()))
        }
        (Some(_), None) => Err(format!("the unit of {} is not known: give --time-unit s, ms, us or ns", shown())),
        (Some(number), Some(unit)) => parse_decimal(&number, unit).ok_or_else(|| {
            format!("{} is over 292 years: if its unit is smaller, give --time-unit ms, us or ns", shown())
        }),
        _ if cell.is_empty() => Err("this row has no time".to_owned()),
        _ => date(cell).ok_or_else(|| {
            format!("{} is not a time: expected a number, 12:30:05.25 or 2024-01-31T12:30:05.25Z", shown())
        }),
    }
}

/// A syslog date, which has no year, in the leap year 1972.
pub(super) fn parse_yearless_date(cell: &str) -> Option<Time> {
    let cell = Some(cell.strip_suffix(" UTC").unwrap_or(cell)).filter(|cell| cell.starts_with(char::is_alphabetic))?;
    let civil = DateTime::strptime("%Y %b %d %H:%M:%S%.f", format!("1972 {cell}")).ok()?;
    TimeZone::UTC.to_timestamp(civil).ok()?.as_nanosecond().try_into().ok()
}

/// A date with no offset is taken as UTC. Forms in which the day and the month can be confused are not read.
pub(super) fn date(cell: &str) -> Option<Time> {
    const SPELLINGS: [&str; 6] = [
        "%Y/%m/%d %H:%M:%S%.f",
        "%Y/%m/%d/%H:%M:%S%.f",
        "%d.%m.%Y %H:%M:%S%.f",
        "%d %b %Y %H:%M:%S%.f",
        "%b %d %Y %H:%M:%S%.f",
        "%a %b %d %H:%M:%S%.f %Y",
    ];
    // The library would take `12-15` for noon at an offset of 15 hours.
    let is_dashed = |(_, time): (&str, &str)| matches!(time.as_bytes(), [_, b'0'..=b'9', b'-', ..]);
    if !cell.contains([':', '-']) || cell.split_once(['T', 't', ' ']).is_some_and(is_dashed) {
        return None;
    }
    let cell = cell.strip_suffix(" UTC").unwrap_or(cell);
    let civil = || {
        // It would also drop a named zone that has no offset, such as `[Europe/Paris]`.
        (cell.parse::<DateTime>().ok().filter(|_| !cell.contains('[')))
            .or_else(|| SPELLINGS.iter().find_map(|spelling| DateTime::strptime(spelling, cell).ok()))
            .or_else(|| Some(Date::constant(1970, 1, 1).to_datetime(civil::Time::strptime("%H:%M:%S%.f", cell).ok()?)))
    };
    let instant = (cell.parse::<Timestamp>().ok())
        .or_else(|| Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", cell).ok())
        .or_else(|| TimeZone::UTC.to_timestamp(civil()?).ok());
    instant.map_or_else(|| parse_yearless_date(cell), |instant| instant.as_nanosecond().try_into().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_give_their_units() {
        let unit = |header| TimeName::of(header).map(|name| name.unit);
        for header in ["time_ms", "t [ms]", "Time (ms)", "TimeMS", "timestamp_ms", "time/ms"] {
            assert_eq!(unit(header), Some(Some(1_000_000)), "{header}");
        }
        assert_eq!((unit("%time"), unit("T"), unit("timestamp")), (Some(Some(1)), Some(Some(SECOND)), Some(None)));
        assert_eq!(unit("time [ticks]"), Some(None));
        for header in ["times", "ts", "th", "t_min", "T [°C]", "timeout", "time_left", "t0", "t[0]", "time_left (s)"] {
            assert_eq!(unit(header), None, "{header}");
        }
    }

    #[test]
    fn the_quick_reading_is_exact() {
        for cell in ["0", "1464818234.3041842", "1.000000001", "1700000000000000001", "12.5"] {
            let unit = if cell.contains('.') { SECOND } else { 1 };
            assert_eq!(plain(cell.as_bytes(), unit), parse_decimal(cell, unit), "{cell}");
        }
    }

    #[test]
    fn spellings_of_one_instant_agree() {
        for cell in [
            "2024-01-31T12:30:05.25Z",
            "2024-01-31 12:30:05,250",
            "2024-01-31T18:00:05.25+05:30",
            "2024-01-31 13:30:05.25 +0100",
            "2024-01-31T13:30:05.25+01:00[Europe/Paris]",
            "2024/01/31 12:30:05.25",
            "31.01.2024 12:30:05.25",
            "31 Jan 2024 12:30:05.25",
        ] {
            assert_eq!(date(cell), Some(1_706_704_205_250_000_000), "{cell}");
        }
        assert_eq!(date("01:00:00.5"), Some(3_600_500_000_000));
        for doubtful in ["01/02/2024 12:30:05", "2024-01-31 12-15", "2024-01-31T12:30:05[Europe/Paris]"] {
            assert_eq!(date(doubtful), None, "{doubtful}");
        }
    }
}
