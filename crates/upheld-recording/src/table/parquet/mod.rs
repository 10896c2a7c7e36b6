//! Parquet. Every leaf of the schema is a column with a dotted name, and a leaf inside a list gives arrays.

mod durations;
mod lists;
mod meaning;
mod pages;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use upheld_signal::{Column, Kind, Type, Values};

use self::durations::durations;
use self::lists::name_and_lists;
use self::meaning::{Meaning, int96_stamp, meaning};
use self::pages::{Pages, column_reader};
use super::typed::{Columnar, Visit};
use crate::columns::{Push, array_of};
use crate::input::Input;
use crate::{Error, Result};

pub(super) const MAGIC: &[u8] = b"PAR1";
const BLOCK_VALUES: usize = 1 << 16;
const BLOCK_ROWS: usize = 8192;

struct Leaf {
    name: String,
    index: usize,
    meaning: Meaning,
    /// The definition level of a value that is not null.
    present: i16,
    /// For each list that the leaf lies in, the definition level at which the list has an item.
    lists: Vec<i16>,
}

pub(super) struct Parquet {
    input: Input,
    footer: ParquetMetaData,
    leaves: Vec<Leaf>,
    warnings: Vec<String>,
}

/// The library panics on some corrupt files. That becomes an error, and prints nothing.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    let result = result.unwrap_or_else(|_| Err(ParquetError::General("its content contradicts itself".into())));
    result.map_err(|error| Error::refused(format!("the Parquet file is cut off, corrupt or not supported: {error}")))
}

impl Parquet {
    pub fn open(input: Input) -> Result<Self> {
        let file = input.file()?;
        let footer = guarded(|| ParquetMetaDataReader::new().parse_and_finish(&file))?;
        let (schema, durations) = (footer.file_metadata().schema_descr(), durations(footer.file_metadata()));
        let (mut leaves, mut warnings) = (Vec::new(), Vec::new());
        for (index, column) in schema.columns().iter().enumerate() {
            let (name, lists) = name_and_lists(schema.root_schema(), column.path().parts());
            let meaning = match (meaning(column), durations.get(&name)) {
                (Some(Meaning::Plain(Kind::Int)), Some(&tick)) => Some(Meaning::Ticks(Kind::Duration, tick)),
                (meaning, _) => meaning,
            };
            match meaning.filter(|_| lists.len() <= 2) {
                Some(meaning) => leaves.push(Leaf { name, index, meaning, present: column.max_def_level(), lists }),
                None => warnings.push(format!("`{name}` is left out, since its type cannot be read")),
            }
        }
        if leaves.is_empty() {
            return Err(Error::refused("the Parquet file has no column that can be read"));
        }
        Ok(Self { input, footer, leaves, warnings })
    }

    /// A matrix takes its shape from the first row.
    fn shape(&self, leaf: &Leaf) -> Option<Vec<usize>> {
        let (file, group) = (Arc::new(Pages(self.input.file().ok()?)), self.footer.row_groups().first()?);
        let mut first = guarded(|| leaf.read(&mut column_reader(&file, group, leaf.index)?, 1)).ok()?;
        let width = *first.values.arrays().widths.first()?;
        Some(vec![first.values.arrays().items.len().checked_div(width)?, width])
    }
}

/// For each value or null of some rows, how deeply it is defined, and at which depth it repeats.
#[derive(Default)]
struct Levels {
    defined: Vec<i16>,
    repeated: Vec<i16>,
}

impl Levels {
    /// Gives the values that are not null.
    fn read<T: DataType>(&mut self, from: &mut ColumnReaderImpl<T>, rows: usize) -> Result<Vec<T::T>, ParquetError> {
        let mut values = Vec::new();
        let (found, ..) = from.read_records(rows, Some(&mut self.defined), Some(&mut self.repeated), &mut values)?;
        if found == rows { Ok(values) } else { Err(ParquetError::EOF("a column has too few rows".into())) }
    }
}

impl Leaf {
    fn read(&self, reader: &mut ColumnReader, rows: usize) -> Result<Column, ParquetError> {
        use ColumnReader as Of;
        let (meaning, mut levels) = (self.meaning, Levels::default());
        let values = match reader {
            Of::BoolColumnReader(from) => Values::Bool(levels.read(from, rows)?),
            Of::Int32ColumnReader(from) => {
                let kept = if matches!(meaning, Meaning::Unsigned) { u32::MAX.into() } else { !0 };
                meaning.of_wholes(levels.read(from, rows)?.iter().map(|whole| i64::from(*whole) & kept).collect())
            }
            Of::Int64ColumnReader(from) => meaning.of_wholes(levels.read(from, rows)?),
            Of::Int96ColumnReader(from) => Values::Int(levels.read(from, rows)?.iter().map(int96_stamp).collect()),
            Of::FloatColumnReader(from) => Values::Float(levels.read(from, rows)?.into_iter().map(f64::from).collect()),
            Of::DoubleColumnReader(from) => Values::Float(levels.read(from, rows)?),
            Of::ByteArrayColumnReader(from) => meaning.of_bytes(levels.read(from, rows)?.iter().map(|it| it.data())),
            Of::FixedLenByteArrayColumnReader(from) => {
                meaning.of_bytes(levels.read(from, rows)?.iter().map(|it| it.data()))
            }
        };
        if let Some(&has_item) = self.lists.last() {
            return self.arrays(&levels, has_item, &values, rows);
        }
        let present = levels.defined.iter().zip(0..).filter(|(level, _)| **level == self.present);
        Ok(Column { rows: (values.len() < rows).then(|| present.map(|(_, row)| row).collect()), values })
    }

    fn arrays(&self, levels: &Levels, has_item: i16, values: &Values, rows: usize) -> Result<Column, ParquetError> {
        let (mut out, mut filled) = (array_of(values.empty_like()), Vec::new());
        let (arrays, mut start, mut taken) = (out.arrays(), 0, 0);
        for (repeated, row) in levels.repeated.chunk_by(|_, next| *next > 0).zip(0..) {
            let (defined, before) = (&levels.defined[start..start + repeated.len()], arrays.items.len());
            start += repeated.len();
            if defined[0] < self.lists[0] - 1 {
                continue;
            }
            for alike in defined.chunk_by(i16::eq).filter(|alike| alike[0] >= has_item) {
                if alike[0] == self.present {
                    arrays.items.extend_from(values, taken..taken + alike.len());
                    taken += alike.len();
                } else if self.meaning.kind() == Kind::Text {
                    alike.iter().for_each(|_| arrays.items.push_text(""));
                } else {
                    alike.iter().for_each(|_| arrays.items.push_float(f64::NAN));
                }
            }
            if self.lists.len() == 2 {
                let lengths = || repeated.chunk_by(|_, next| *next > 1).map(<[i16]>::len);
                let width = (arrays.items.len() - before) / lengths().count();
                if arrays.items.len() > before && lengths().any(|length| length != width) {
                    return Err(ParquetError::General(format!("the lists inside `{}` differ in length", self.name)));
                }
                arrays.widths.push(width);
            }
            arrays.close();
            filled.push(row);
        }
        if filled.last().is_some_and(|last| *last as usize >= rows) {
            return Err(ParquetError::General(format!("`{}` has too many rows", self.name)));
        }
        Ok(Column { values: out, rows: (filled.len() < rows).then_some(filled) })
    }
}

fn skip_rows(reader: &mut ColumnReader, row_count: usize) -> Result<(), ParquetError> {
    let skipped = match reader {
        ColumnReader::BoolColumnReader(reader) => reader.skip_records(row_count),
        ColumnReader::Int32ColumnReader(reader) => reader.skip_records(row_count),
        ColumnReader::Int64ColumnReader(reader) => reader.skip_records(row_count),
        ColumnReader::Int96ColumnReader(reader) => reader.skip_records(row_count),
        ColumnReader::FloatColumnReader(reader) => reader.skip_records(row_count),
        ColumnReader::DoubleColumnReader(reader) => reader.skip_records(row_count),
        ColumnReader::ByteArrayColumnReader(reader) => reader.skip_records(row_count),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => reader.skip_records(row_count),
    }?;
    if skipped == row_count { Ok(()) } else { Err(ParquetError::EOF("a column has too few rows".into())) }
}

impl Columnar for Parquet {
    fn name(&self) -> &'static str {
        "Parquet"
    }

    fn columns(&self) -> Vec<(String, Type)> {
        let layout = |leaf: &Leaf| {
            let scalar = Type::Scalar(leaf.meaning.kind());
            match leaf.lists.len() {
                0 => scalar,
                1 => Type::Array { item: Box::new(scalar), shape: Vec::new() },
                _ => Type::Array { item: Box::new(scalar), shape: self.shape(leaf).unwrap_or(vec![0, 0]) },
            }
        };
        self.leaves.iter().map(|leaf| (leaf.name.clone(), layout(leaf))).collect()
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn blocks(&self, names: &[String], visit: &mut Visit) -> Result<Option<String>> {
        self.visit_blocks_in(0..usize::MAX, names, visit)
    }

    fn visit_blocks_in(
        &self,
        range: std::ops::Range<usize>,
        names: &[String],
        visit: &mut Visit,
    ) -> Result<Option<String>> {
        let mut leaves: Vec<_> =
            names.iter().filter_map(|name| self.leaves.iter().find(|leaf| leaf.name == *name)).collect();
        // Even if nothing is read, the rows that the footer promises must be there.
        leaves.extend(self.leaves.first().filter(|_| names.is_empty()));
        let (file, mut done) = (Arc::new(Pages(self.input.file()?)), 0);
        let total = self.footer.file_metadata().num_rows();
        for group in self.footer.row_groups() {
            let mut left = group.num_rows().max(0) as usize;
            let skipped = range.start.saturating_sub(done).min(left);
            if skipped > 0 {
                (left, done) = (left - skipped, done + skipped);
                visit(&[], skipped, (done as f64 / total.max(1) as f64).min(1.0))?;
                if left == 0 {
                    continue;
                }
            }
            let mut readers = guarded(|| {
                leaves.iter().map(|leaf| column_reader(&file, group, leaf.index)).collect::<Result<Vec<_>, _>>()
            })?;
            if skipped > 0 {
                guarded(|| readers.iter_mut().try_for_each(|reader| skip_rows(reader, skipped)))?;
            }
            let row_count = (left + skipped).max(1);
            let values = leaves.iter().map(|leaf| group.column(leaf.index).num_values() as usize / row_count);
            let block = (BLOCK_VALUES / values.max().unwrap_or(1).max(1)).clamp(1, BLOCK_ROWS);
            while left > 0 {
                // The reading ends with the block that reaches the end of `range`.
                let rows = left.min(block).min(range.end.saturating_sub(done).max(1));
                let read = leaves.iter().zip(&mut readers).map(|(leaf, reader)| leaf.read(reader, rows));
                let columns: Vec<_> = guarded(|| read.collect())?;
                (left, done) = (left - rows, done + rows);
                visit(&columns, rows, (done as f64 / total.max(1) as f64).min(1.0))?;
            }
        }
        Ok(((done as i64) < total).then(|| format!("the file has only {done} of the {total} rows that it counts")))
    }
}
