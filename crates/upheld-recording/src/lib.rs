//! Reads robot recordings as ordered batches, and writes MCAP.
//!
//! [`find_runs`] turns arguments into [`Run`]s, and [`Run::open`] gives a [`Recording`]: a catalogue, and any number of
//! readings of it. A reading passes through these modules:
//!
//! ```text
//! format ──► sink ──► select ──► clock ──► order ──► batches
//! file order  counts   keys       stamps    sorting, cuts, lost spans
//! ```

mod bag;
mod clock;
mod columns;
mod discovery;
mod episode;
mod error;
mod flight;
mod format;
mod input;
mod inspection;
mod live_messages;
mod message;
mod options;
mod order;
mod packed;
mod paths;
mod recording;
mod relay;
mod reset;
mod run;
mod select;
mod sink;
mod split;
mod survey;
mod table;
mod unpack;
mod writer;

pub use discovery::{Discovery, OtherFile, discover_runs, find_runs};
pub use error::{Error, Result};
pub use inspection::{Inspection, TopicInspection};
pub use live_messages::{LiveMessages, MessageDecoder};
pub use message::Value;
pub use options::{Cut, Offset, Options, time_unit};
pub use order::{append_rows, gather_rows};
pub use recording::{Damage, Ending, Event, Lookback, Reading, Recording};
pub use run::{Content, Run};
pub use select::Selection;
pub use split::join_split_parts;
pub use survey::Tally;
pub use table::{Arrived, Columnar, LiveRows, LiveTable, Visit};
pub use writer::{Compression, McapWriter, TopicId};
