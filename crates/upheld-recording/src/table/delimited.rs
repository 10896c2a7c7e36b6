//! Splitting CSV and TSV into cells.
//!
//! A block with no quotes, remarks or uneven rows is split 64 bytes at a time. Any other is split a record at a time.
//! The `csv` crate copies every cell, and knows neither remarks nor rows that are cut off.

use multiversion::multiversion;
use upheld_signal::Time;
use wide::u8x16;

use super::cells::{Cells, VERBATIM};
use super::dialect::Dialect;
use super::record::Record;
use super::text::{excerpt, first_line};
use super::{Split, Splitter};
use crate::{Error, Result};

/// An `@T` row is repeated at this many of its steps and at its last. Its values hold over the others.
const REPEATS: Time = 64;
const MOST_CELLS: usize = 1 << 20;

pub(super) struct Delimited {
    separator: u8,
    width: usize,
    /// The cells up to the last that has a name.
    named: usize,
    /// In an event log, each kind of event may have its own number of cells.
    short_rows_allowed: bool,
    short_rows_seen: bool,
    /// Rows of bare separators are steps too, unless they trail the table.
    counts_rows: bool,
    blank_rows: usize,
    next_step: Option<Time>,
    pub every_step: bool,
    line: u64,
}

impl Delimited {
    pub fn new(dialect: &Dialect, has_events: bool, counts_rows: bool) -> Self {
        Self {
            separator: dialect.separator,
            width: dialect.width,
            named: dialect.named,
            every_step: false,
            short_rows_allowed: has_events,
            short_rows_seen: false,
            counts_rows,
            blank_rows: 0,
            next_step: dialect.stepped.then_some(0),
            line: dialect.first_line,
        }
    }

    /// Whether a remark has words and then a number, in as many cells as a row. The letters of numbers and dates are no words.
    fn may_be_a_row(&self, remark: &str) -> bool {
        let cells: Vec<_> = remark.split(char::from(self.separator)).collect();
        cells.len() == self.width
            && self.separator != b' '
            && cells[0].contains(|letter: char| letter.is_alphabetic() && !"eETZ".contains(letter))
            && cells[1..].iter().any(|cell| cell.trim().parse::<f64>().is_ok())
    }

    fn split_plain(&mut self, text: &str, cells: &mut Cells) -> Option<()> {
        let first = memchr::memchr(b'\n', text.as_bytes())? + 1;
        cells.pitch = if repeats_but_for_digits(text.as_bytes(), first) { first } else { 0 };
        (cells.stride, cells.rows) = match cells.pitch {
            0 => self.find_rows(text, &mut cells.starts)?,
            pitch => {
                let (stride, _) = self.find_rows(&text[..pitch], &mut cells.starts)?;
                repeat_starts(&mut cells.starts, stride, pitch, text.len() / pitch);
                (stride, text.len() / pitch)
            }
        };
        cells.lines.clear();
        cells.first_line = self.line;
        self.line += cells.rows as u64;
        Some(())
    }

    /// Gives the entries of `starts` for each row, and the number of rows.
    fn find_rows(&self, text: &str, starts: &mut Vec<u32>) -> Option<(usize, usize)> {
        let (bytes, count) = (text.as_bytes(), |byte| memchr::memchr_iter(byte, text.as_bytes()).count());
        // The LF of a CRLF ends one more cell, which is empty.
        let crlf = usize::from(text.ends_with("\r\n"));
        let (stride, rows) = (self.width + crlf, count(b'\n'));
        if memchr::memchr2(b'"', b"\r\""[crlf], bytes).is_some() || (crlf == 1 && count(b'\r') != rows) {
            return None;
        }
        let found = find_delimiters(bytes, self.separator, starts);
        if found != rows * stride {
            return None;
        }
        let mut start = 0;
        for row in starts[1..=found].chunks_exact(stride) {
            let end = row[stride - 1] as usize;
            let is_doubtful = bytes[start] < b'-' || bytes[start] == b'`' || bytes[start] == self.separator;
            if bytes[end - 1] != b'\n'
                || (crlf == 1 && bytes[end - 2] != b'\r')
                || (is_doubtful && self.is_blank_or_remark(&text[start..end]))
            {
                return None;
            }
            start = end;
        }
        (start == text.len()).then_some((stride, rows))
    }

    #[inline(never)]
    fn is_blank_or_remark(&self, line: &str) -> bool {
        let line = line.trim_start_matches(|letter: char| letter <= ' ' || letter == self.separator as char);
        line.is_empty() || line.starts_with(['#', '`'])
    }

    fn split_records(&mut self, text: &str, ended: bool, cells: &mut Cells) -> Result<Split> {
        cells.begin(self.width);
        let (mut record, mut rest, mut cut_off) = (Record::default(), text, None);
        while !rest.is_empty() && cells.starts.len() <= MOST_CELLS {
            let after = match record.read(rest, self.separator) {
                Ok(after) => after,
                Err(_) if !ended => break,
                Err(_) if first_line(rest).1.is_some() => return Err(self.fault("a quote is opened and never closed")),
                Err(_) => {
                    (rest, cut_off) = ("", Some(format!("line {} ends inside a quote", self.line)));
                    break;
                }
            };
            let (count, first) = (record.cells.len(), &record.cells[0]);
            let is_remark = first.starts_with("# ") || (first.starts_with(['#', '`']) && count != self.width);
            if first.is_empty() && record.filled() == 0 {
                self.blank_rows += usize::from(self.counts_rows && (count > 1 || rest.starts_with('"')));
            } else if is_remark && !rest.starts_with('"') {
                if self.may_be_a_row(first_line(rest).0) {
                    return Err(self.fault("this may be a remark or a row; quote its first cell, or delete the line"));
                }
            } else if count < self.named && !record.has_end && !self.short_rows_seen {
                cut_off = Some(format!("line {} ends after {count} of {} cells", self.line, self.named));
            } else if !record.has_end && rest.ends_with('\0') {
                cut_off = Some(format!("line {} ends in zero bytes, as after a power cut", self.line));
            } else if self.blank_rows > 0 {
                self.blank_rows -= 1;
                self.push(&Record::default(), cells);
                continue;
            } else {
                self.check_width(&record, rest)?;
                if !self.push_steps(&record, cells)? {
                    continue;
                }
            }
            (rest, self.line) = (after, self.line + record.lines);
        }
        Ok(Split { consumed: text.len() - rest.len(), in_place: false, cut_off })
    }

    fn check_width(&mut self, record: &Record, text: &str) -> Result<()> {
        let count = record.cells.len();
        self.short_rows_seen |= count < self.named;
        let spills = record.cells.iter().skip(self.width).any(|cell| !cell.is_empty());
        if spills || (count < self.named && !self.short_rows_allowed) {
            let hint = if spills { ": a cell that holds the separator needs quotes" } else { "" };
            let line = excerpt(first_line(text).0);
            return Err(self.fault(&format!("expected {} cells, but {line} has {count}{hint}", self.named)));
        }
        Ok(())
    }

    /// Tells whether the record is done with, or has more steps for the next block.
    fn push_steps(&mut self, record: &Record, cells: &mut Cells) -> Result<bool> {
        let Some(from) = self.next_step else {
            if record.step.is_some() {
                return Err(self.fault("only a table whose first row begins with `@` may have `@T` rows"));
            }
            self.push(record, cells);
            return Ok(true);
        };
        let through = record.step.unwrap_or(from);
        if through < from || through >= Time::MAX / 2 {
            return Err(self.fault(&format!("`@{through}` is out of order, since the next step is {from}")));
        }
        let last = if self.every_step { through.min(from + REPEATS) } else { through };
        for step in (from..last.min(from + REPEATS)).chain([last]) {
            self.push(record, cells);
            cells.steps.push(step);
        }
        self.next_step = Some(last + 1);
        Ok(last == through)
    }

    fn push(&self, record: &Record, cells: &mut Cells) {
        let mut padded_cells = record.padded_cells.iter().peekable();
        for index in 0..self.width {
            match padded_cells.next_if(|(padded_index, _)| *padded_index == index) {
                Some((_, text)) => cells.push(&format!("{VERBATIM}{text}")),
                None => cells.push(record.cells.get(index).map_or("", |cell| cell)),
            }
        }
        cells.end_row(self.line);
    }

    fn fault(&self, what: &str) -> Error {
        Error::refused(format!("line {}: {what}", self.line))
    }
}

impl Splitter for Delimited {
    fn split(&mut self, text: &str, ended: bool, cells: &mut Cells) -> Result<Split> {
        let may_be_plain = self.next_step.is_none() && self.blank_rows == 0 && self.separator != b' ';
        if may_be_plain && self.split_plain(text, cells).is_some() {
            return Ok(Split { consumed: text.len(), in_place: true, cut_off: None });
        }
        self.split_records(text, ended, cells)
    }
}

/// Whether the text is rows of `length` bytes that differ only in their digits, as flags and fixed formats do.
fn repeats_but_for_digits(text: &[u8], length: usize) -> bool {
    let alike = |a: &u8, b: &u8| (a == b) | (a.is_ascii_digit() & b.is_ascii_digit());
    let mut pieces = text.chunks(1024).zip(text[length..].chunks(1024));
    text.len().is_multiple_of(length)
        && pieces.all(|(a, b)| a.iter().zip(b).fold(true, |all, (a, b)| all & alike(a, b)))
}

/// Gives more rows the starts of the first, each `pitch` bytes further on.
fn repeat_starts(starts: &mut Vec<u32>, stride: usize, pitch: usize, rows: usize) {
    starts.resize(starts.len().max(rows * stride + 1), 0);
    let mut done = 1;
    while done < rows {
        let (known, rest) = starts[1..=rows * stride].split_at_mut(done * stride);
        rest.iter_mut().zip(known).for_each(|(start, known)| *start = *known + (done * pitch) as u32);
        done *= 2;
    }
}

/// Writes 0 and then the place after each separator, CR and LF, and gives their count.
#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn find_delimiters(text: &[u8], separator: u8, starts: &mut Vec<u32>) -> usize {
    starts.resize(starts.len().max(1), 0);
    starts[0] = 0;
    let (whole, rest) = text.as_chunks::<64>();
    let mut padded = [0; 64];
    padded[..rest.len()].copy_from_slice(rest);
    let mut found = 0;
    for (index, chunk) in whole.iter().chain([&padded]).enumerate() {
        let mut all = 0_u64;
        for (lane, bytes) in chunk.as_chunks::<16>().0.iter().enumerate() {
            let is = |byte| u8x16::from_array(*bytes).simd_eq(u8x16::splat(byte));
            all |= u64::from((is(b'\n') | is(b'\r') | is(separator)).to_bitmask()) << (16 * lane);
        }
        let (base, count) = (index as u32 * 64 + 1, all.count_ones() as usize);
        if starts.len() < found + 65 {
            starts.resize(found + 1024, 0);
        }
        // Writing in eights, past the last if need be, spares a branch that would often be mispredicted.
        for eight in starts[found + 1..found + 65].as_chunks_mut::<8>().0.iter_mut().take(count.div_ceil(8)) {
            for start in eight {
                *start = base + all.trailing_zeros();
                all &= all.wrapping_sub(1);
            }
        }
        found += count;
    }
    found
}
