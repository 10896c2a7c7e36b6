//! What mining keeps of a run. Its size is bounded by the number of signals, whatever the run's length.

mod arrivals;
mod cells;
mod envelope;
mod grid;
mod modes;
mod moments;
mod scalar;
mod statistics;
mod summarizer;

use serde::{Deserialize, Serialize};
use upheld_signal::Time;

use crate::events::Pairing;
use crate::options::Settings;
use crate::plan::{Definition, LET_TOPIC, Signal};
use crate::{Error, Result, Search};
pub use cells::{CellStatistics, Partition, Subswarm};
pub use grid::{Grid, GridSeries};
pub use modes::MAX_MODES;
pub use moments::Moments;
pub use statistics::{MAX_DISTINCT_VALUES, SignalStatistics, ValueType};
pub use summarizer::{BoundPlan, Summarizer};

/// How every summary file starts.
const MAGIC: &str = r#"{"format":"upheld-summary","version":"#;
/// Version 1 has no grid, start time or constant durations, and loads through defaults and aliases.
const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The run's name.
    pub source: String,
    /// Its first timestamp.
    #[serde(default)]
    pub start: Time,
    /// From its first timestamp to its last.
    pub length: Time,
    pub complete: bool,
    /// The user chose a time range of the recording, so `length` says nothing about the robot.
    #[serde(default)]
    pub is_cut: bool,
    pub(crate) settings: Settings,
    /// The names of all its topics and columns, mined or not.
    pub(crate) topics: Vec<String>,
    pub(crate) definitions: Vec<Definition>,
    /// The signals with enough samples to support a pattern.
    pub(crate) signals: Vec<(Signal, SignalStatistics)>,
    /// The topic and path of each field that is not in `signals`.
    #[serde(default)]
    pub(crate) skipped_paths: Vec<(String, String)>,
    /// `None` in a summary of version 1.
    #[serde(default)]
    pub(crate) grid: Option<Grid>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pairings: Vec<Pairing>,
}

impl Summary {
    /// How many bytes [`Summary::has_magic`] needs.
    pub const MAGIC_LENGTH: usize = MAGIC.len();

    /// Whether a file that starts with `prefix` is a summary.
    pub fn has_magic(prefix: &[u8]) -> bool {
        prefix.starts_with(MAGIC.as_bytes())
    }

    pub fn signal_count(&self) -> usize {
        self.signals.len()
    }

    /// A table's columns have the empty topic, and `topics` lists them in place of topics.
    pub(crate) fn is_table(&self) -> bool {
        let skipped_topics = self.skipped_paths.iter().map(|(topic, _)| topic);
        self.signals.iter().map(|(signal, _)| &signal.topic).chain(skipped_topics).any(String::is_empty)
    }

    /// A table whose rows are also the messages of named events.
    pub(crate) fn is_event_table(&self) -> bool {
        self.is_table() && self.signals.iter().any(|(signal, _)| !["", LET_TOPIC].contains(&signal.topic.as_str()))
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        (self.length, &self.signals, &self.pairings) == (other.length, &other.signals, &other.pairings)
    }

    /// Removes the topics and fields that `search` excludes.
    ///
    /// # Errors
    ///
    /// If `search` has an option that had to be given when the run was summarized.
    pub fn apply_search(&mut self, search: &Search) -> Result<()> {
        let requested = search.to_settings(self.settings.timebase)?;
        let stored = &self.settings;
        let differs = (search.with.is_some() && requested.preamble != stored.preamble)
            || (requested.per.is_some() && requested.per != stored.per)
            || (requested.epsilon.is_some() && requested.epsilon != stored.epsilon)
            || (requested.pool.is_some() && requested.pool != stored.pool);
        if differs || search.eigenvalues {
            return Err(Error::AlreadySummarized);
        }
        let is_excluded = |(signal, _): &mut (Signal, _)| !signal.source_paths.iter().all(|path| search.includes(path));
        let excluded = self.signals.extract_if(.., is_excluded);
        self.skipped_paths.extend(excluded.flat_map(|(signal, _)| signal.list_value_paths()));
        self.pairings.retain(|pairing| pairing.topics.iter().all(|topic| search.includes(topic)));
        Ok(())
    }

    /// One line of JSON.
    pub fn to_json(&self) -> String {
        format!("{MAGIC}{VERSION},\"run\":{}}}\n", serde_json::to_string(self).expect("every key is text"))
    }

    /// # Errors
    ///
    /// If the text is damaged, or has a later format version.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct File<T> {
            version: u32,
            run: T,
        }
        match serde_json::from_str::<File<serde::de::IgnoredAny>>(text).map_err(Error::DamagedSummary)?.version {
            ..=VERSION => Ok(serde_json::from_str::<File<Self>>(text).map_err(Error::DamagedSummary)?.run),
            version => Err(Error::UnsupportedVersion(version)),
        }
    }
}
