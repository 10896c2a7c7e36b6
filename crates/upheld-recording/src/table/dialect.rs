//! Finding a CSV file's separator, header and decimal mark from its first lines.

use std::collections::BTreeMap;

use upheld_signal::composed;

use super::header::{SecondRow, classify_second_row, find_name_row, qualify_names};
use super::number::{Decimal, Number, may_group_thousands};
use super::record::Record;
use super::stamp::{self, TimeName};
use super::text::{excerpt, first_line};
use crate::{Error, Options, Result};

const SAMPLED_ROWS: usize = 200;
const MOST_COLUMNS: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(super) struct Dialect {
    pub separator: u8,
    pub decimal: Decimal,
    pub width: usize,
    /// The cells that a row must have: those up to the last with a name.
    pub named: usize,
    /// Each name, and its place in a row.
    pub columns: Vec<(String, usize)>,
    /// The name and the unit of each column that a row of units describes.
    pub units: Vec<(String, String)>,
    /// The bytes before the first row.
    pub skip: usize,
    pub first_line: u64,
    /// Rows begin with `@T`.
    pub stepped: bool,
}

/// A record of the sample, and the byte and the line that follow it.
struct Sampled<'a> {
    record: Record<'a>,
    text: &'a str,
    next: (usize, u64),
}

impl Sampled<'_> {
    fn is_remark(&self) -> bool {
        self.text.starts_with(['#', '`']) && !self.text.starts_with("#N/A") || self.text.starts_with("sep=")
    }

    fn names_the_time(&self) -> bool {
        self.record.cells.iter().any(|cell| TimeName::of(cell).is_some())
    }

    fn has_values(&self) -> bool {
        self.record.cells.iter().any(|cell| is_value(cell))
    }

    /// `time,0,1` names its columns, though some of the names are numbers.
    fn is_data(&self) -> bool {
        self.has_values() && (is_value(&self.record.cells[0]) || !self.names_the_time())
    }
}

impl Dialect {
    /// Gives `None` if the lines so far have no row after the header, and more may come.
    pub fn detect(text: &str, ended: bool, options: &Options) -> Result<Option<Self>> {
        let separator = separator(text);
        let sample = sample(text, separator);
        let rows: Vec<_> = sample.iter().filter(|row| !row.is_remark()).collect();
        let (names, (mut skip, mut first_line)): (Vec<String>, _) = match &options.columns {
            Some(names) => {
                let repeats =
                    |row: &Sampled| row.record.cells.iter().zip(names).all(|(a, b)| a.eq_ignore_ascii_case(b));
                let header = rows.first().filter(|row| !row.has_values() && (row.names_the_time() || repeats(row)));
                let hint =
                    sample.first().filter(|row| row.text.starts_with("sep=") || row.is_remark() && !row.has_values());
                (
                    names.iter().map(|name| name.trim().to_owned()).collect(),
                    header.copied().or(hint).map_or((0, 1), |row| row.next),
                )
            }
            None if rows.is_empty() && !ended => return Ok(None),
            None if !options.places.is_empty() && !rows.is_empty() => {
                let width = usual_width(rows.iter().copied()).0;
                header(&sample, &rows, separator).unwrap_or_else(|_| (vec!["-".to_owned(); width], (0, 1)))
            }
            None => header(&sample, &rows, separator)?,
        };
        if names.len() > MOST_COLUMNS {
            return Err(Error::refused(format!("a table may have at most {MOST_COLUMNS} columns")));
        }
        let body: Vec<_> = rows.into_iter().filter(|row| row.next.0 > skip).collect();
        let (mut rows, mut units) = (body.iter().map(|row| &row.record).collect::<Vec<_>>(), Vec::new());
        match if skip > 0 { classify_second_row(&rows) } else { SecondRow::Data } {
            SecondRow::Data => {}
            SecondRow::Units(cells) => {
                let stated = names.iter().zip(cells).filter(|(_, unit)| !unit.is_empty());
                units.extend(stated.map(|(name, unit)| (composed(name).into(), unit.to_owned())));
                (skip, first_line) = body[0].next;
                rows.remove(0);
            }
            SecondRow::Labels => {
                return Err(Error::refused(format!(
                    "line {}: the header has several rows, and {} is not a row of known units: delete that line",
                    body[0].next.1 - 1,
                    excerpt(body[0].text)
                )));
            }
        }
        let stepped = rows.first().is_some_and(|row| row.step.is_some());
        let decimal = decimal(&rows, separator);
        let (width, named) = (names.len(), names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
        let stem = |name: &str| name.find(|letter: char| letter.is_ascii_digit()).map(|end| name[..end].to_owned());
        let is_alike = |a: &String, b: &String| a == b || stem(a).is_some_and(|own| stem(b) == Some(own));
        let is_named = |(wanted, _): &(String, usize)| names.iter().any(|name| is_alike(name, wanted));
        let by_header = options.prefer_header && options.places.iter().any(is_named);
        let mut columns = if by_header || options.places.is_empty() {
            names.into_iter().zip(0..).collect()
        } else {
            options.places.clone()
        };
        columns.retain(|(name, place)| !name.is_empty() && *place < width);
        columns.iter_mut().for_each(|(name, _)| *name = composed(&*name).into());
        let dialect = Self { separator, decimal, width, named, columns, units, skip, first_line, stepped };
        Ok((ended || !rows.is_empty()).then_some(dialect))
    }
}

/// The first records that are not blank.
fn sample(text: &str, separator: u8) -> Vec<Sampled<'_>> {
    let (mut sample, mut rest, mut line, mut rows) = (Vec::new(), text, 1, 0);
    while !rest.is_empty() && rows < SAMPLED_ROWS {
        let mut record = Record::default();
        let Ok(after) = record.read(rest, separator) else { break };
        line += record.lines;
        if record.filled() > 0 {
            let row = Sampled { record, text: first_line(rest).0.trim_start(), next: (text.len() - after.len(), line) };
            rows += usize::from(!row.is_remark());
            sample.push(row);
        }
        rest = after;
    }
    sample
}

/// The commonest number of cells, the larger of two, and how many rows have it.
fn usual_width<'a>(rows: impl IntoIterator<Item = &'a Sampled<'a>>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.into_iter().for_each(|row| *counts.entry(row.record.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or((0, 0))
}

/// The one that splits the most rows, and the most evenly.
fn separator(text: &str) -> u8 {
    if let [b's', b'e', b'p', b'=', separator @ (b',' | b';' | b'\t' | b'|')] = first_line(text).0.as_bytes() {
        return *separator;
    }
    let score = |separator: u8| {
        let sample = sample(text, separator);
        let rows = sample.iter().filter(|row| !row.is_remark());
        let split: Vec<_> = rows.clone().filter(|row| row.record.cells.len() > 1).collect();
        // Spaces also stand between words, and between a date and its time.
        let numbers =
            |row: &&&Sampled| row.record.cells.iter().any(|cell| Number::parse(cell, Decimal::Point).is_some());
        let count = if separator == b' ' { split.iter().filter(numbers).count() } else { split.len() };
        (count > 0 && count * 2 >= rows.count()).then(|| (count, usual_width(split).1, separator))
    };
    let best = b"|,;\t".iter().filter_map(|separator| score(*separator)).max_by_key(|(split, even, _)| (*split, *even));
    best.or_else(|| score(b' ')).map_or(b',', |(_, _, separator)| separator)
}

/// The names, and where the rows begin. Titles and notes may stand above the header, and it may begin with `#`.
fn header(sample: &[Sampled], rows: &[&Sampled], separator: u8) -> Result<(Vec<String>, (usize, u64))> {
    let width = usual_width(rows.iter().copied()).0;
    let is_row = |row: &Sampled| row.is_data() && (is_value(&row.record.cells[0]) || row.record.filled() >= width);
    let above = rows.iter().take_while(|row| !is_row(row)).filter(|row| !row.is_data());
    let plain = above.min_by_key(|row| (usize::MAX - row.record.filled(), !row.names_the_time()));
    // A preamble may have numbers of its own, such as a frame rate, above a wider row of names.
    let records: Vec<_> = rows.iter().map(|row| &row.record).collect();
    let wider = find_name_row(&records).map(|index| &rows[index]);
    let plain = wider.filter(|row| plain.is_none_or(|plain| row.record.filled() > plain.record.filled())).or(plain);
    let read_names = |row: &Sampled| {
        let mut names = names(&row.record);
        qualify_names(&mut names, &records[..rows.partition_point(|other| other.next < row.next)]);
        Ok((names, row.next))
    };

    let remarks = sample.iter().take_while(|row| row.is_remark()).filter_map(|row| {
        let mut record = Record::default();
        record.read(row.text.strip_prefix('#')?.trim_start_matches('#'), separator).ok()?;
        let words = record.cells.iter().all(|cell| !is_value(cell) && (width > 1 || !cell.contains([' ', ':'])));
        (words && record.filled() > 0 && (record.cells.len() == width || rows.is_empty())).then_some((record, row.next))
    });
    // Over rows that are all words, a remark is the header only if it reads as a list of names.
    let lists_names = |(remark, _): &(Record, _)| width > 1 && remark.cells.iter().all(|cell| !cell.contains(' '));
    let is_header = |row: &Sampled| {
        let below = || rows.iter().filter(|other| other.next > row.next);
        row.names_the_time() || below().next().is_none_or(|next| next.has_values())
    };
    let (record, next) = match (plain, remarks.last()) {
        (Some(row), None) => return read_names(row),
        (Some(row), Some(remark)) if is_header(row) || !lists_names(&remark) => return read_names(row),
        (_, Some(remark)) => remark,
        (None, None) => {
            let Some(first) = rows.first() else { return Err(Error::refused("the file is empty")) };
            return Err(Error::refused(format!(
                "the table has no header, since it begins with {}: name its {width} columns with --columns, as in --columns {}",
                excerpt(first.text),
                ["time", "x", "y", "..."][..width.clamp(1, 4)].join(","),
            )));
        }
    };
    Ok((names(&record), next))
}

fn names(header: &Record) -> Vec<String> {
    header.cells.iter().map(|name| name.to_string()).collect()
}

pub(super) fn is_value(cell: &str) -> bool {
    Number::parse(cell, Decimal::Either).map_or_else(|| stamp::date(cell).is_some(), |number| number != Number::Missing)
}

fn decimal(rows: &[&Record], separator: u8) -> Decimal {
    let cells = || rows.iter().flat_map(|row| &row.cells).filter(|cell| Number::parse(cell, Decimal::Either).is_some());
    let shows = |mark| cells().any(|cell| cell.contains(mark) && !may_group_thousands(cell, mark));
    // A column of `999` and `1.234` is one of grouped whole numbers, since a fixed format would have written `999.000`.
    let mixes = |place: usize| {
        let column = || rows.iter().filter_map(move |row| row.cells.get(place)).filter(|cell| is_value(cell));
        column().any(|cell| may_group_thousands(cell, '.')) && column().any(|cell| !cell.contains('.'))
    };
    match (shows('.'), shows(',')) {
        (false, true) => Decimal::Comma,
        (false, false) if separator == b';' && (0..rows.first().map_or(0, |row| row.cells.len())).any(mixes) => {
            Decimal::Comma
        }
        (false, false) if separator == b';' && !cells().any(|cell| cell.contains('.')) => Decimal::Either,
        _ => Decimal::Point,
    }
}
