//! Which rows of a table belong to the run that is read.

use upheld_signal::Time;

use super::plan::{Block, NO_EVENT};
use super::recent::Recent;
use crate::episode::RowScope;
use crate::reset::ResetLimit;
use crate::{Error, Result};

pub(super) struct RowFilter {
    /// The run column, as an index into the plan's columns, and its name.
    run_column: Option<(usize, String)>,
    /// The value that the run's rows have. A single run takes it from its first row.
    value: Option<String>,
    scope: RowScope,
    /// The rows that may belong to the run.
    pub range: std::ops::Range<usize>,
    /// With the plan's number for its event, if it is about one.
    limit: Option<(ResetLimit, Option<u32>)>,
    recent: Recent,
    /// For each row of the block, 0 if it belongs to another run.
    is_selected: Vec<u32>,
    /// Set once time has started again.
    pub cut_off: Option<String>,
}

impl RowFilter {
    pub fn new(run_column: Option<(usize, String)>, rows: RowScope, limit: Option<(ResetLimit, Option<u32>)>) -> Self {
        let (value, range) = match rows.clone() {
            RowScope::Episode(episode) => (Some(episode.value), episode.rows),
            RowScope::SingleRun | RowScope::LiveRun | RowScope::AllRuns => (None, 0..usize::MAX),
        };
        let (recent, is_selected) = (Recent::default(), Vec::new());
        Self { run_column, value, scope: rows, range, limit, recent, is_selected, cut_off: None }
    }

    /// The run's rows in `block`. `events` is empty if the table has no event column.
    pub fn select_rows(&mut self, block: &impl Block, stamps: &[Time], events: &[u32]) -> Result<Vec<u32>> {
        self.is_selected.clear();
        if let Some((column, name)) = &self.run_column {
            let is_selected = |cell: &str| match cell {
                "" => NO_EVENT,
                _ => u32::from(self.value.get_or_insert_with(|| cell.to_owned()).as_str() == cell),
            };
            block.events(*column, &mut self.recent, is_selected, &mut self.is_selected);
            if matches!(self.scope, RowScope::SingleRun | RowScope::LiveRun) && self.is_selected.contains(&0) {
                let value = self.value.as_deref().unwrap_or_default();
                let help = match self.scope {
                    RowScope::LiveRun => "a live table is one run, so use `check`".to_owned(),
                    _ => format!("name one of them, by appending `#{value}` to its path"),
                };
                return Err(Error::refused(format!("the table holds a run for each value of `{name}`: {help}")));
            }
        }
        let mut rows: Vec<u32> =
            (0..block.len() as u32).filter(|row| self.is_selected.get(*row as usize) != Some(&0)).collect();
        if let Some((limit, event)) = &mut self.limit {
            let is_reached =
                |row: &u32| limit.is_reached(events.get(*row as usize) == event.as_ref(), stamps[*row as usize]);
            if let Some(index) = rows.iter().position(is_reached) {
                self.cut_off = Some(limit.describe(Some(block.describe_row(rows[index] as usize))));
                rows.truncate(index);
            }
        }
        Ok(rows)
    }

    /// Whether no row from `next_row` on belongs to the run.
    pub fn has_ended(&self, next_row: usize) -> bool {
        self.cut_off.is_some() || next_row >= self.range.end
    }
}
