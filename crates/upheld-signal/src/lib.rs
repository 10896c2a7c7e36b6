//! The words that every other crate shares: time, typed columns, batches, the catalogue of a run, and verdicts.
//!
//! A source describes a run with a [`Catalogue`]. A bound spec answers with a [`Query`], and the source then yields
//! [`Batch`]es that hold only what was asked for. The monitor turns those into [`RuleResult`]s.

mod batch;
mod catalogue;
mod file;
mod names;
mod query;
mod short;
mod staleness;
mod texts;
mod time;
mod values;
mod verdict;

pub use batch::{Batch, Column, Stream};
pub use catalogue::{Catalogue, Field, Kind, Topic, Type, Unlisted};
pub use file::{create_atomically, write_atomically};
pub use names::{composed, count_edits, natural_order, nearest_names};
pub use query::{Clock, FieldQuery, Literal, Query, Step, StreamQuery};
pub use short::Short;
pub use staleness::{Staleness, StreamTiming, Timeouts};
pub use texts::Texts;
pub use time::{Instant, SECOND, Span, Time, Timebase, parse_decimal};
pub use values::{Arrays, Values};
pub use verdict::{Observed, RuleResult, Severity, Verdict, Violation, format_percent};
