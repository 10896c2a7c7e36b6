//! How to read runs, where the files do not say.

use std::path::PathBuf;
use std::str::FromStr;

use upheld_signal::{SECOND, Time, Timebase, parse_decimal};

use crate::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// Cuts every run. A run's own `@from..to` comes first.
    pub cut: Cut,
    pub time_column: Option<String>,
    /// Nanoseconds in one unit of a table's time column. See [`time_unit`].
    pub time_unit: Option<Time>,
    /// The columns of a table that has no header.
    pub columns: Option<Vec<String>>,
    pub event_column: Option<String>,
    /// A table is one run for each value of this column. The default is `episode_index`, if the table has it.
    pub run_column: Option<String>,
    /// A regular expression whose named groups are the columns of a text log.
    pub pattern: Option<String>,
    /// A table counts rows, whatever its columns are called.
    pub count_rows: bool,
    /// Names for the columns of a CSV file by their place from 0, instead of its header's. It need not have a header.
    pub places: Vec<(String, usize)>,
    /// `places` is ignored if a header has any of its names, or one that differs only in its number.
    pub prefer_header: bool,
    /// An `@T` row gives a sample at every step that it covers, and not just at the first few and the last.
    pub every_step: bool,
    /// Without `time_unit`, a table's times are whole numbers with no unit, and become stamps as they are.
    pub bare_times: bool,
    /// Folders of `.msg` and `.idl` files.
    pub msg_paths: Vec<PathBuf>,
}

/// The nanoseconds in a unit such as `ms`.
pub fn time_unit(name: &str) -> Result<Time> {
    match name {
        "ns" => Ok(1),
        "us" | "µs" | "μs" => Ok(1_000),
        "ms" => Ok(1_000_000),
        "s" => Ok(SECOND),
        "min" => Ok(60 * SECOND),
        "h" => Ok(3600 * SECOND),
        "d" => Ok(86_400 * SECOND),
        _ => Err(Error::refused(format!("`{name}` is not a unit of time: use s, ms, us or ns"))),
    }
}

/// The part of a run to keep, counted from its start. Both ends are included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cut {
    pub from: Option<Offset>,
    pub to: Option<Offset>,
}

impl Cut {
    /// Reads the values of `--from` and `--to`.
    pub fn parse(from: Option<&str>, to: Option<&str>) -> Result<Self> {
        Ok(Self { from: from.map(str::parse).transpose()?, to: to.map(str::parse).transpose()? })
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self { from: self.from.or(other.from), to: self.to.or(other.to) }
    }

    /// Both ends in the run's own unit.
    pub(crate) fn resolve(self, timebase: Timebase) -> Result<(Time, Time)> {
        let resolve = |end: Option<Offset>, open| end.map_or(Ok(open), |end| end.resolve(timebase));
        let (from, to) = (resolve(self.from, 0)?, resolve(self.to, Time::MAX)?);
        if from > to {
            let (from, to) = (timebase.duration(from), timebase.duration(to));
            return Err(Error::refused(format!("the cut ends at {to}, before it begins at {from}")));
        }
        Ok((from, to))
    }
}

/// A distance from a run's start: `5s`, or `5` rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    Nanoseconds(Time),
    Rows(Time),
}

impl Offset {
    fn resolve(self, timebase: Timebase) -> Result<Time> {
        match (self, timebase) {
            (Self::Nanoseconds(time), Timebase::Nanoseconds) | (Self::Rows(time), Timebase::Rows) => Ok(time),
            (Self::Nanoseconds(0) | Self::Rows(0), _) => Ok(0),
            (Self::Rows(count), _) => Err(Error::refused(format!("the cut at {count} needs a unit, as in {count}s"))),
            (Self::Nanoseconds(_), _) => Err(Error::refused("this run has no time: cut it at a bare row number")),
        }
    }
}

impl FromStr for Offset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let offset = match unit {
            "" | "rows" => number.trim().parse().ok().map(Self::Rows),
            _ => time_unit(unit).ok().and_then(|unit| parse_decimal(number.trim(), unit)).map(Self::Nanoseconds),
        };
        let expected = || Error::refused(format!("`{text}` is not a time from the run's start, such as 5s or 300ms"));
        offset.filter(|_| !text.starts_with('-')).ok_or_else(expected)
    }
}
