//! The runs of one table: an episode is the rows that share a value of the run column.

use std::ops::Range;

use foldhash::HashMap;
use upheld_signal::{FieldQuery, Query, Step, Stream, StreamQuery};

use crate::sink::{Scope, Sink, Stage};
use crate::survey::Survey;
use crate::table::visit_labels;
use crate::{Error, Recording, Result};

/// The run column of LeRobot's data sets, which needs no `--run-column`.
pub(crate) const DEFAULT_RUN_COLUMN: &str = "episode_index";
const MAX_EPISODES: usize = 1_000_000;

/// Which rows of a table with a run column are read.
#[derive(Clone, Debug, Default)]
pub(crate) enum RowScope {
    /// All rows, which must have the same value.
    #[default]
    SingleRun,
    /// The same for a table that is still being written, which cannot be split.
    LiveRun,
    AllRuns,
    Episode(Episode),
}

#[derive(Clone, Debug)]
pub(crate) struct Episode {
    pub value: String,
    /// From its first row through its last. The rows of other episodes may lie between them.
    pub rows: Range<usize>,
}

impl Recording {
    /// Each value of a table's run column with the run of its rows, in file order. Empty without such a column.
    pub fn split_episodes(&self) -> Result<Vec<(String, Self)>> {
        let (Some(column), RowScope::SingleRun) = (self.format.get_run_column(), &self.rows) else {
            return Ok(Vec::new());
        };
        let fields = vec![FieldQuery::Text(vec![Step::Field(column.to_owned())])];
        let streams = vec![StreamQuery { topic: String::new(), selector: Vec::new(), fields }];
        let mut lister = EpisodeLister { column, episodes: Vec::new(), indices: HashMap::default(), row_count: 0 };
        let scope = Scope { rows: RowScope::AllRuns, limit: None };
        let survey = Sink::scan(&*self.format, &Query { streams, ..Query::default() }, scope, false, &mut lister)?;
        let runs = lister.episodes.into_iter().map(|mut episode| {
            // Any episode may have had rows in what is lost, so each is read as far as the damage.
            if !survey.damage.is_empty() {
                episode.rows.end = usize::MAX;
            }
            (episode.value.clone(), Self { rows: RowScope::Episode(episode), ..self.clone() })
        });
        Ok(runs.collect())
    }

    pub(crate) fn select_episode(&self, value: &str) -> Result<Self> {
        let column = self.format.get_run_column().ok_or_else(|| {
            Error::refused(format!("`#{value}` selects a value of a run column, and there is none: give --run-column"))
        })?;
        let found = self.split_episodes()?.into_iter().find(|(other, _)| other == value);
        found.map(|(_, run)| run).ok_or_else(|| Error::refused(format!("column `{column}` has no value `{value}`")))
    }
}

struct EpisodeLister<'a> {
    column: &'a str,
    episodes: Vec<Episode>,
    indices: HashMap<String, usize>,
    row_count: usize,
}

impl Stage for EpisodeLister<'_> {
    fn block(&mut self, streams: Vec<Stream>, _: &Survey) -> Result<()> {
        let mut unlabeled_row = None;
        visit_labels(&streams[0].columns[0], streams[0].stamps.len(), |value| {
            let row = self.row_count;
            self.row_count += 1;
            if value.is_empty() {
                unlabeled_row.get_or_insert(row);
            } else if let Some(&index) = self.indices.get(value) {
                self.episodes[index].rows.end = row + 1;
            } else {
                self.indices.insert(value.to_owned(), self.episodes.len());
                self.episodes.push(Episode { value: value.to_owned(), rows: row..row + 1 });
            }
        });
        let column = self.column;
        match unlabeled_row {
            Some(row) => Err(Error::refused(format!("row {row} has no value in the run column `{column}`"))),
            None if self.episodes.len() > MAX_EPISODES => {
                Err(Error::refused(format!("the run column `{column}` has over {MAX_EPISODES} values")))
            }
            None => Ok(()),
        }
    }

    fn progress(&mut self, _share: f64) -> Result<()> {
        Ok(())
    }
}
