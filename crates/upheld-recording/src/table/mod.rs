//! Tables: CSV and TSV, JSON Lines, nfer's events, text logs, Parquet and NumPy arrays.
//!
//! ```text
//! text ──► delimited or keyed ──► cells ──┐
//! parquet or numpy ─────────────► typed ──┴──► plan ──► streams
//! ```
//!
//! Rows pass through in blocks, and only the columns that are read are decoded, each in a loop of its own.

mod calendar;
mod cell_reader;
mod cells;
mod decoder;
mod delimited;
mod dialect;
mod header;
mod keyed;
mod live;
mod nested;
mod number;
mod numpy;
mod parquet;
mod plan;
mod recent;
mod record;
mod row_filter;
mod schema;
mod shapes;
mod stamp;
mod survey;
mod text;
mod textual;
mod typed;

pub use live::{Arrived, LiveRows, LiveTable};
pub(crate) use typed::visit_labels;
pub use typed::{Columnar, Visit};

use upheld_signal::{Catalogue, Kind, Type};

use self::numpy::Numpy;
use self::parquet::Parquet;
use self::textual::TextTable;
use self::typed::TypedTable;
use crate::episode::DEFAULT_RUN_COLUMN;
use crate::format::Format;
use crate::input::Input;
use crate::{Error, Options, Result};

/// Opens whatever is in no other format.
pub(crate) fn open(input: &Input, options: &Options) -> Result<Box<dyn Format>> {
    let head = input.head(8)?;
    if is_text(&head) {
        return Ok(Box::new(TextTable::open(input, options)?));
    }
    let (input, broken) = input.unpacked()?;
    Ok(if head.starts_with(parquet::MAGIC) {
        Box::new(TypedTable::open(Parquet::open(input)?, broken, options)?)
    } else if head.starts_with(numpy::MAGIC) {
        let options = Options { count_rows: options.count_rows || options.time_column.is_none(), ..options.clone() };
        Box::new(TypedTable::open(Numpy::open_array(input)?, broken, &options)?)
    } else {
        Box::new(TypedTable::open(Numpy::open_archive(input, options)?, broken, options)?)
    })
}

pub(crate) fn is_binary_table(head: &[u8]) -> bool {
    head.starts_with(parquet::MAGIC) || head.starts_with(numpy::MAGIC)
}

fn is_text(head: &[u8]) -> bool {
    !is_binary_table(head) && !head.starts_with(b"PK\x03\x04")
}

/// Whether a table may have a run column. Text is not opened for it, since JSON Lines would be read to their end.
pub(crate) fn may_have_run_column(input: &Input, options: &Options) -> Result<bool> {
    let mut declared_names = options.columns.iter().flatten().chain(&options.pattern);
    Ok(options.run_column.is_some()
        || declared_names.any(|name| name.to_ascii_lowercase().contains(DEFAULT_RUN_COLUMN))
        || !is_text(&input.head(8)?)
        || textual::read_head(input)?.lines.to_ascii_lowercase().contains(DEFAULT_RUN_COLUMN))
}

fn list_fields(catalogue: &Catalogue) -> &[upheld_signal::Field] {
    match catalogue.topic("").map(|table| &table.layout) {
        Some(Ok(Type::Record { fields, .. })) => fields,
        _ => &[],
    }
}

pub(crate) fn list_signal_names(catalogue: &Catalogue) -> Vec<String> {
    let columns = list_fields(catalogue).iter().map(|field| &field.name);
    let names = catalogue.topics.iter().map(|topic| &topic.name).chain(columns);
    names.filter(|name| is_signal_name(name) && catalogue.event_column.as_ref() != Some(name)).cloned().collect()
}

fn is_signal_name(name: &str) -> bool {
    !name.is_empty() && stamp::TimeName::of(name).is_none()
}

/// The signals of a file that may be a table. One whose rows are malformed has those of its header.
pub(crate) fn probe_signal_names(input: &Input, options: &Options) -> Result<Vec<String>> {
    // These options give names to any text, so only its cells can show that it is a table.
    let names_any_text = options.columns.is_some() || !options.places.is_empty();
    let is_text_field = |field: &upheld_signal::Field| field.layout == Type::Cell(Kind::Text);
    match open(input, options) {
        Ok(table) if names_any_text && list_fields(table.catalogue()).iter().all(is_text_field) => {
            Err(not_a_recording())
        }
        Ok(table) => Ok(list_signal_names(table.catalogue())),
        Err(error) if names_any_text || options.pattern.is_some() => Err(error),
        Err(error) => {
            let names = textual::read_header_names(input, options).map_err(|_| error)?;
            Ok(names.into_iter().filter(|name| is_signal_name(name)).collect())
        }
    }
}

fn not_a_recording() -> Error {
    Error::refused(
        "this is not a recording: expected MCAP, a ROS bag, ULog, DataFlash, CSV, TSV, JSON Lines, Parquet or NumPy, \
         or a text log with --pattern",
    )
}

/// Splits lines of text into cells.
trait Splitter: Send {
    /// Replaces `cells` with the first whole rows of `text`. Unless the text has `ended`, more may follow.
    fn split(&mut self, text: &str, ended: bool, cells: &mut cells::Cells) -> Result<Split>;

    /// The columns that were asked for, and that no row has had.
    fn unseen(&self) -> Vec<String> {
        Vec::new()
    }

    fn warning(&self) -> Option<String> {
        None
    }
}

struct Split {
    consumed: usize,
    /// The cells lie in the text itself, all of which is consumed. The caller must move it into them.
    in_place: bool,
    /// Why the last line is not a whole row.
    cut_off: Option<String>,
}
