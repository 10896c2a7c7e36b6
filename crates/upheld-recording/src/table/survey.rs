//! What the cells of a text table look like.

use std::collections::BTreeSet;

use foldhash::HashMap;
use upheld_signal::{Kind, Type};

use super::keyed::Columns;
use super::nested;
use super::number::{Decimal, Number};
use super::schema::MOST_EVENTS;

const CELLS_JUDGED: u32 = 200;

#[derive(Default)]
pub(super) struct Survey {
    pub columns: Vec<(String, Looks)>,
    places: HashMap<String, usize>,
    pub events: BTreeSet<String>,
    /// In lines that name their columns, the name of the event's, and its number once it has come.
    pub event_name: Option<String>,
    event_column: Option<usize>,
}

impl Columns for Survey {
    fn number(&mut self, name: &str) -> Option<usize> {
        self.places.get(name).copied().or_else(|| {
            let number = self.columns.len();
            self.places.insert(name.to_owned(), number);
            self.columns.push((name.to_owned(), Looks::default()));
            let is_event =
                |event: &String| event == name || (self.event_column.is_none() && event.eq_ignore_ascii_case(name));
            if self.event_name.as_ref().is_some_and(is_event) {
                self.event_column = Some(number);
            }
            Some(number)
        })
    }

    #[inline]
    fn wants(&self, column: usize) -> bool {
        !self.columns[column].1.is_settled() || self.event_column == Some(column)
    }

    fn cell(&mut self, column: usize, cell: &str, _verbatim: bool) {
        self.columns[column].1.see(cell, Decimal::Point);
        if self.event_column == Some(column) {
            self.event(cell);
        }
    }
}

impl Survey {
    pub fn event(&mut self, name: &str) {
        if !name.is_empty() && self.events.len() < MOST_EVENTS && !self.events.contains(name) {
            self.events.insert(name.to_owned());
        }
    }

    pub fn layouts(&self) -> Vec<(String, Type)> {
        self.columns.iter().map(|(name, looks)| (name.clone(), looks.layout())).collect()
    }
}

/// The first cells of one column, by kind. The commonest kind wins, so one typo does not turn numbers into text.
#[derive(Clone, Default)]
pub(super) struct Looks {
    truths: u32,
    integers: u32,
    floats: u32,
    texts: u32,
    lists: u32,
    /// The type of the longest list, since an empty one says nothing of its items.
    list: Option<(usize, Type)>,
}

impl Looks {
    pub fn count(&self) -> u32 {
        self.truths + self.integers + self.floats + self.texts + self.lists
    }

    #[inline]
    pub fn is_settled(&self) -> bool {
        self.count() >= CELLS_JUDGED && self.list.as_ref().is_none_or(|(length, _)| *length > "[]".len())
    }

    pub fn see(&mut self, cell: &str, decimal: Decimal) {
        if self.is_settled() {
            return;
        }
        match Number::parse(cell, decimal) {
            Some(Number::Missing) => {}
            Some(Number::Bool(_)) => self.truths += 1,
            Some(Number::Int(_) | Number::UInt(_)) => self.integers += 1,
            Some(Number::Float(_)) => self.floats += 1,
            None => match nested::layout(cell, 0) {
                // Accountants write -5 as (5).
                Some(layout @ Type::Array { .. }) if cell.starts_with('[') || cell.contains(',') => {
                    self.lists = (self.lists + 1).min(CELLS_JUDGED);
                    if self.list.as_ref().is_none_or(|(length, _)| *length < cell.len()) {
                        self.list = Some((cell.len(), layout));
                    }
                }
                // A number that cannot be read must be refused, and not shown as text.
                _ if cell.bytes().all(|byte| b"0123456789,.-".contains(&byte)) && cell.contains(',') => {
                    self.floats += 1
                }
                _ => self.texts += 1,
            },
        }
    }

    fn layout(&self) -> Type {
        let numbers = self.integers + self.floats;
        match &self.list {
            Some((_, layout)) if self.lists >= self.texts.max(numbers) => layout.clone(),
            _ if self.texts > numbers + self.truths => Type::Cell(Kind::Text),
            _ if self.truths > 0 && numbers == 0 => Type::Cell(Kind::Bool),
            _ if self.integers > 0 && self.floats == 0 => Type::Cell(Kind::Int),
            _ => Type::Cell(Kind::Float64),
        }
    }
}
