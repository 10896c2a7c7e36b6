//! Reading one column of text cells as stamps, numbers or texts.

use std::ops::Range;

use upheld_signal::{Column, Texts, Time, Values};

use super::calendar::Calendar;
use super::cells::{Cells, unmarked};
use super::number::{self, Decimal, Number};
use super::plan::{Block, Want};
use super::recent::Recent;
use super::stamp::Unit;
use super::text::excerpt;
use super::{nested, stamp};
use crate::columns::Push;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct CellReader {
    /// The block that is being read.
    pub cells: Cells,
    /// The name and the place in a row of each column that the plan reads.
    pub columns: Vec<(String, usize)>,
    /// The place of a column called `date`.
    pub date: Option<usize>,
    pub calendar: std::cell::RefCell<Calendar>,
    /// For each column, whether it has held a whole number that no float can, and whether it has held a float.
    numbers_seen: std::cell::RefCell<Vec<[bool; 2]>>,
    pub decimal: Decimal,
}

impl CellReader {
    fn fault(&self, row: usize, column: usize, what: String) -> Error {
        let line = self.cells.line(row);
        Error::refused(format!("line {line}, column `{}`: {what}", self.columns[column].0))
    }

    #[cold]
    fn odd_stamp(&self, row: usize, place: usize, unit: Unit) -> Result<Time, String> {
        let get_cell = |index| unmarked(self.cells.get(row, index)).trim();
        let resolved = self.calendar.borrow_mut().resolve(get_cell(place), self.date.map(get_cell));
        resolved.unwrap_or_else(|| stamp::parse(get_cell(place), unit, self.decimal))
    }

    /// Reads plain numbers of one type for as long as they last, and tells how many that was.
    fn read_plain_numbers(&self, place: usize, rows: &[u32], out: &mut Values) -> usize {
        fn fill<T: Clone + Default>(out: &mut Vec<T>, rows: &[u32], parse: impl Fn(usize) -> Option<T>) -> usize {
            out.resize(rows.len(), T::default());
            let mut pairs = out.iter_mut().zip(rows);
            let failed = pairs.position(|(value, row)| parse(*row as usize).map(|found| *value = found).is_none());
            out.truncate(failed.unwrap_or(rows.len()));
            out.len()
        }
        let cell = self.cells.bytes(place);
        let mut integers = if let Values::Int(spare) = out { std::mem::take(spare) } else { Vec::new() };
        let whole = match rows.len() == self.cells.rows && self.read_single_digits(place, &mut integers) {
            true => self.cells.rows,
            false => fill(&mut integers, rows, |row| number::small_integer(cell(row))),
        };
        if whole < rows.len() {
            let mut floats = if let Values::Float(spare) = out { std::mem::take(spare) } else { Vec::new() };
            if fill(&mut floats, rows, |row| number::float(cell(row), self.decimal)) > whole {
                *out = Values::Float(floats);
                return out.len();
            }
        }
        *out = Values::Int(integers);
        whole
    }

    /// A column with any float is read as floats, which would make neighbouring whole numbers past 2^53 equal.
    fn refuse_rounding(&self, column: usize, rows: &[u32], values: &Values) -> Result<()> {
        const EXACT: u64 = 1 << 53;
        let has_huge = match values {
            Values::Int(integers) => {
                integers.iter().fold(0, |bits, integer| bits | integer.cast_unsigned().wrapping_add(EXACT)) >= 2 * EXACT
            }
            Values::Float(floats) => floats.iter().fold(false, |found, float| found | (float.abs() >= EXACT as f64)),
            other => matches!(other, Values::UInt(_)),
        };
        let would_round = |row: &u32| {
            let whole = unmarked(self.cells.get(*row as usize, self.columns[column].1)).trim().parse::<i128>();
            whole.is_ok_and(|whole| whole.unsigned_abs() <= u64::MAX.into() && whole as f64 as i128 != whole)
        };
        let mut seen = self.numbers_seen.borrow_mut();
        seen.resize(self.columns.len(), [false; 2]);
        let [has_exact, has_float] = &mut seen[column];
        *has_exact = *has_exact || (has_huge && rows.iter().any(would_round));
        *has_float |= matches!(values, Values::Float(floats) if !floats.is_empty());
        if !(*has_exact && *has_float) {
            return Ok(());
        }
        Err(Error::refused(format!(
            "column `{}` mixes whole numbers past 2^53 with NaN or fractions, so it cannot be compared exactly: \
             leave its missing cells empty, or write all its numbers with a decimal point",
            self.columns[column].0
        )))
    }

    /// Tells whether every cell of the column is one digit, as flags are. The loop has no branch on the data.
    fn read_single_digits(&self, place: usize, out: &mut Vec<i64>) -> bool {
        let (text, span, mut odd) = (self.cells.text.as_bytes(), self.cells.spans(place), false);
        if self.cells.rows == 0 || !matches!(self.cells.bytes(place)(0), [b'0'..=b'9']) {
            return false;
        }
        let first = span(0);
        out.clear();
        if self.cells.pitch > 0 {
            out.extend(text.chunks_exact(self.cells.pitch).map(|row| i64::from(row[first.end - 1] - b'0')));
            return true;
        }
        out.extend((0..self.cells.rows).map(span).map(|Range { start, end }| {
            let digit = text[start].wrapping_sub(b'0');
            odd |= (digit > 9) | (end - start != 1);
            i64::from(digit)
        }));
        !odd
    }

    fn read_plain_texts(&self, place: usize, rows: &[u32], out: &mut Values) -> usize {
        let (text, span) = (self.cells.text.as_bytes(), self.cells.spans(place));
        let rows = if self.cells.mangled { &[] } else { rows };
        let piece = |row: &u32| {
            let Range { start, end } = span(*row as usize);
            start as u32 + u32::from(text[start] == b' ')..end as u32
        };
        // Names and keys have nothing to trim.
        let has_words =
            rows.first().is_some_and(|row| self.cells.bytes(place)(*row as usize).iter().all(u8::is_ascii_graphic));
        let words = has_words.then(|| Texts::of_words(text, &rows.iter().map(piece).collect::<Vec<_>>())).flatten();
        let cells = rows.iter().map(|row| self.cells.get(*row as usize, place)).take_while(|cell| !cell.is_empty());
        *out = Values::Text(words.unwrap_or_else(|| cells.map(unmarked).collect()));
        out.len()
    }

    /// Pushes the cell's value, and tells whether it had one.
    fn read_cell(&self, cell: &str, want: &Want, out: &mut Values) -> Result<bool, String> {
        let text = unmarked(cell);
        if cell.is_empty() {
            return Ok(false);
        } else if self.cells.mangled && cell.contains(char::REPLACEMENT_CHARACTER) {
            return Err(format!("{} is not valid UTF-8: save the file as UTF-8", excerpt(text)));
        } else if want.matrix {
            nested::read_matrix(text.trim(), want.as_text, out)?;
        } else if !want.path.is_empty() {
            return nested::read(text.trim(), &want.path, want.as_text, out);
        } else if want.as_text {
            out.push_text(text);
        } else {
            match Number::parse(text.trim(), self.decimal) {
                Some(Number::Missing) => return Ok(false),
                Some(number) => number.push_to(out),
                None if text.contains(',') || number::with_point(text, self.decimal).is_none() => {
                    return Err(format!("{} is not a plain number: write it with no thousands mark", excerpt(text)));
                }
                None => return Err(format!("{} is not a number", excerpt(text))),
            }
        }
        Ok(true)
    }
}

impl Block for CellReader {
    fn len(&self) -> usize {
        self.cells.rows
    }

    fn describe_row(&self, row: usize) -> String {
        format!("line {}", self.cells.line(row))
    }

    fn steps(&self) -> &[Time] {
        &self.cells.steps
    }

    fn stamps(&self, column: usize, unit: Unit, out: &mut Vec<Time>) -> Result<()> {
        let (place, quick) = (self.columns[column].1, unit.factor().filter(|_| self.decimal != Decimal::Comma));
        let (text, span, cell) = (self.cells.text.as_bytes(), self.cells.spans(place), self.cells.bytes(place));
        let stamp_of = |row| match quick.and_then(|unit| stamp::plain(cell(row), unit)) {
            Some(stamp) => Ok(stamp),
            None => self.odd_stamp(row, place, unit).map_err(|what| self.fault(row, column, what)),
        };
        out.resize(self.cells.rows, 0);
        let mut rows = out.iter_mut().enumerate();
        if let Some(unit) = quick.filter(|_| self.cells.rows > 0 && number::digits(cell(0)).is_some()) {
            let other: &dyn Fn(usize) -> Result<Time> = &stamp_of;
            for (row, stamp) in &mut rows {
                let Range { start, end } = span(row);
                let whole = number::last_digits(&text[..end], end - start - usize::from(text[start] == b' '));
                *stamp = whole.and_then(|whole| whole.checked_mul(unit)).map_or_else(|| other(row), Ok)?;
            }
        }
        for (row, stamp) in rows {
            *stamp = stamp_of(row)?;
        }
        Ok(())
    }

    fn events(&self, column: usize, recent: &mut Recent, mut number: impl FnMut(&str) -> u32, out: &mut Vec<u32>) {
        let place = self.columns[column].1;
        let (text, span) = (self.cells.text.as_bytes(), self.cells.spans(place));
        let look_up: &mut dyn FnMut(usize) -> u32 = &mut |row| number(unmarked(self.cells.get(row, place)));
        out.resize(self.cells.rows, 0);
        for (row, event) in out.iter_mut().enumerate() {
            let Range { start, end } = span(row);
            *event = recent.number(&text[start..], end - start, || look_up(row));
        }
    }

    fn read(&self, want: &Want, rows: &[u32], out: &mut Column) -> Result<()> {
        let place = self.columns[want.column].1;
        let done = match (want.path.is_empty() && !want.matrix, want.as_text) {
            (true, true) => self.read_plain_texts(place, rows, &mut out.values),
            (true, false) => self.read_plain_numbers(place, rows, &mut out.values),
            (false, _) => 0,
        };
        if done < rows.len() {
            let mut filled: Vec<u32> = (0..done as u32).collect();
            for (message, row) in rows.iter().enumerate().skip(done) {
                let found = self.read_cell(self.cells.get(*row as usize, place), want, &mut out.values);
                if found.map_err(|what| self.fault(*row as usize, want.column, what))? {
                    filled.push(message as u32);
                }
            }
            out.rows = (filled.len() < rows.len()).then_some(filled);
        }
        self.refuse_rounding(want.column, rows, &out.values)
    }
}
