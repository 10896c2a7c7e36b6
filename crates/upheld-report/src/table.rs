//! Tables, which HTML can sort.

use serde::Serialize;

use crate::{Status, number};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn row(mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        self.push(cells);
        self
    }

    /// A row is cut or padded to fit the columns.
    pub fn push(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        let cells = cells.into_iter().map(Into::into).chain(std::iter::repeat(Cell::default()));
        self.rows.push(cells.take(self.columns.len()).collect());
    }

    pub(crate) fn is_numeric(&self, column: usize) -> bool {
        let mut filled = self.rows.iter().map(|row| &row[column]).filter(|cell| !cell.text.is_empty()).peekable();
        filled.peek().is_some() && filled.all(|cell| cell.order.is_some() && cell.status.is_none())
    }
}

/// Made from text or a number with `into`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Cell {
    pub text: String,
    /// What the cell sorts by, after its status and before its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The anchor of a section, or empty.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub link: String,
}

impl Cell {
    /// A number in your own words, such as `212 ms`.
    pub fn quantity(text: impl Into<String>, order: f64) -> Self {
        Self { text: text.into(), order: Some(order), ..Self::default() }
    }

    pub fn verdict(self, status: impl Into<Status>) -> Self {
        Self { status: Some(status.into()), ..self }
    }

    pub fn link(self, anchor: impl Into<String>) -> Self {
        Self { link: anchor.into(), ..self }
    }

    /// The text, after the status's mark.
    pub(crate) fn marked(&self) -> String {
        self.status.map_or_else(|| self.text.clone(), |status| format!("{} {}", status.mark(), self.text))
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Self::quantity(number(value), value)
    }
}

impl From<u64> for Cell {
    fn from(value: u64) -> Self {
        Self::quantity(value.to_string(), value as f64)
    }
}

impl From<usize> for Cell {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}
