//! Headers of several rows, as motion capture systems and data loggers export them.
//!
//! ```text
//! ,,body,body       labels, which qualify names that repeat
//! Frame,Time,X,Y    names
//! ,s,mm,mm          units
//! ```

use super::dialect::is_value;
use super::number::{Decimal, Number};
use super::record::Record;
use super::stamp::TimeName;

/// The first row of numbers must be among this many.
const MAX_HEADER_ROWS: usize = 32;

const UNITS: &str = "s sec seconds ms us µs μs ns min h m mm cm km um µm in ft deg degrees rad rpm rev Hz kHz g kg N kN Nm \
                     Nmm V mV A mA Ah mAh W kW Wh J Pa hPa kPa MPa bar mbar psi C F K degC T mT uT L l dB ohm";

/// The unit that a cell such as `mm`, `[m/s^2]` or `°C` states. `-` and an empty cell state the empty unit.
fn parse_unit(cell: &str) -> Option<&str> {
    let unit = cell.trim_matches(['[', ']', '(', ')', ' ']);
    let mut factors = unit.split(|letter: char| letter.is_numeric() || "/*·.^-%° ".contains(letter));
    let is_unit = !is_value(cell) && factors.all(|factor| factor.is_empty() || UNITS.split(' ').any(|it| it == factor));
    is_unit.then_some(if unit == "-" { "" } else { unit })
}

fn is_word(cell: &str) -> bool {
    Number::parse(cell, Decimal::Either).is_none()
}

fn count_values(row: &Record) -> usize {
    row.cells.iter().filter(|cell| is_value(cell)).count()
}

fn is_unit_row(row: &Record) -> bool {
    row.cells.iter().all(|cell| parse_unit(cell).is_some())
        && row.cells.iter().any(|cell| cell.contains(char::is_alphabetic))
}

/// The index of the row of names directly above the first row of numbers, or above a narrower row or units there.
pub(super) fn find_name_row(rows: &[&Record]) -> Option<usize> {
    let is_numeric = |row: &&Record| {
        let has_no_word = || !row.cells.iter().any(|cell| is_word(cell));
        count_values(row) * 2 > row.filled().max(2) && (is_value(&row.cells[0]) || has_no_word())
    };
    let is_names = |index: &usize| count_values(rows[*index]) == 0 && rows[*index].filled() > 1;
    let last = rows.iter().take(MAX_HEADER_ROWS).position(is_numeric)?.checked_sub(1)?;
    let is_better = |above: &usize| is_unit_row(rows[last]) || rows[*above].filled() > rows[last].filled();
    last.checked_sub(1).filter(is_better).filter(is_names).or(Some(last).filter(is_names))
}

/// What the first row under the names is.
pub(super) enum SecondRow<'a> {
    Data,
    Units(Vec<&'a str>),
    /// It has only words, above columns of numbers.
    Labels,
}

/// `rows` begins under the names.
pub(super) fn classify_second_row<'a>(rows: &[&'a Record]) -> SecondRow<'a> {
    let [first, second, ..] = rows else { return SecondRow::Data };
    let words = || first.cells.iter().zip(&second.cells).filter(|(cell, _)| is_word(cell));
    if count_values(first) > 0 || words().next().is_none() {
        return SecondRow::Data;
    }
    match words().filter(|(_, below)| is_value(below)).count() {
        1.. if is_unit_row(first) => SecondRow::Units(first.cells.iter().filter_map(|cell| parse_unit(cell)).collect()),
        2.. => SecondRow::Labels,
        _ => SecondRow::Data,
    }
}

/// Completes `names` from the rows above them: a repeated `X` becomes `body.Position.X`, and an unnamed time is named.
pub(super) fn qualify_names(names: &mut [String], rows_above: &[&Record]) {
    let mut counts = foldhash::HashMap::<String, usize>::default();
    names.iter().for_each(|name| *counts.entry(name.clone()).or_default() += 1);
    let is_repeated: Vec<_> = names.iter().map(|name| !name.is_empty() && counts[name] > 1).collect();
    let is_time = |cell: &str| TimeName::of(cell).is_some();
    let label_rows = rows_above.iter().rev().take_while(|row| row.cells[0].is_empty() || is_time(&row.cells[0]));
    // Motive captions its rows of labels, and these say nothing about which column is which.
    let is_label_row =
        |row: &&&Record| !row.cells.get(1).is_some_and(|cell| ["Type", "ID", "Parent"].contains(&&**cell));
    for row in label_rows.filter(is_label_row) {
        // A label spans the empty cells after it.
        let mut label = "";
        for (index, name) in names.iter_mut().enumerate() {
            let cell = row.cells.get(index).map_or("", |cell| cell);
            label = if cell.is_empty() { label } else { cell };
            if name.is_empty() && is_time(cell) {
                cell.clone_into(name);
            } else if is_repeated[index] && !label.is_empty() {
                *name = format!("{label}.{name}");
            }
        }
    }
}
