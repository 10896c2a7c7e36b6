//! The summaries of all runs in chronological order, indexed by signal.

mod classes;
mod pooling;
mod resample;
mod training;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use upheld_signal::{SECOND, Time, Timebase, natural_order};
use upheld_spec::syntax::{Expr, Form};

use crate::events::Pairing;
use crate::families::{ModeRanges, WindowRanges};
use crate::names::{NameWords, join_names};
use crate::numbers::compute_scatter;
use crate::options::Settings;
use crate::plan::{Feature, Role, Signal, SignalKey};
use crate::relations::TermTable;
use crate::summary::SignalStatistics;
use crate::{Error, Result, Summary};
pub use classes::SignalClass;
pub use pooling::{SignalIndex, index_signals};
pub use resample::{DenseSeries, RunGrid};
pub use training::TrainingSignal;

/// A timestamp after this, in 2001, is a date. An earlier one counts from a boot or from the run's own start.
const MIN_CALENDAR_TIME: Time = 1_000_000_000 * SECOND;

/// Which rules a signal gets for itself.
#[derive(Clone, Copy, PartialEq)]
pub enum RuleScope {
    All,
    /// It is one member's signal in a fleet whose members differ, so its rules are repeated for each.
    Basic,
    /// The rules are on its pooled signal, or on its members.
    None,
}

/// A signal that every run has.
pub struct SignalAcrossRuns<'a> {
    pub signal: Cow<'a, Signal>,
    pub runs: Vec<Cow<'a, SignalStatistics>>,
    pub scope: RuleScope,
    pub words: NameWords,
    // These depend on no training set, so all folds of validation share them.
    pub window_ranges: OnceCell<Vec<WindowRanges>>,
    pub mode_ranges: OnceCell<Vec<ModeRanges>>,
    dense_series: OnceCell<Vec<DenseSeries>>,
}

pub struct Dataset<'a> {
    pub runs: Vec<&'a Summary>,
    pub settings: &'a Settings,
    pub signals: Vec<SignalAcrossRuns<'a>>,
    /// The events that pair in every run.
    pub pairings: Vec<(Signal, Vec<&'a Pairing>)>,
    /// Each run on the coarsest of their grids. Empty if a run supports no sampled rules.
    pub grids: Vec<RunGrid<'a>>,
    pub median_length: Time,
    /// A length that a new run is very likely to have. A rule that starts later would be inconclusive.
    pub guaranteed_length: Time,
    pub term_table: OnceCell<TermTable>,
    pub mode_signals: OnceCell<Vec<usize>>,
    by_key: HashMap<SignalKey, usize>,
    by_feature: HashMap<FeatureKey, usize>,
}

/// A fleet's pattern, a structure's field or `let`, and one of its features.
type FeatureKey = (Option<String>, String, Feature);

fn make_feature_key(signal: &Signal, feature: Feature) -> FeatureKey {
    let structure = if let Role::Feature { structure, .. } = &signal.role { structure } else { &signal.expression };
    let source = signal.source_paths.first().map_or(structure.text(), String::as_str);
    (signal.variable.as_ref().map(|_| signal.topic.clone()), source.to_owned(), feature)
}

impl<'a> Dataset<'a> {
    pub fn new(summaries: &'a [Summary]) -> Result<Self> {
        let runs = sort_chronologically(summaries);
        let first = *runs.first().ok_or(Error::NoRuns)?;
        if let Some(other) = runs.iter().find(|run| run.settings != first.settings) {
            let has_same_timebase = other.settings.timebase == first.settings.timebase;
            let error = if has_same_timebase { Error::DifferentSettings } else { Error::DifferentTimebases };
            return Err(error(first.source.clone(), other.source.clone()));
        }
        let mut signals = collect_common_signals(&runs);
        let by_key: HashMap<_, _> = signals.iter().enumerate().map(|(index, own)| (own.signal.key(), index)).collect();
        pooling::choose_scopes(&mut signals, &by_key);
        let features = signals
            .iter()
            .enumerate()
            .filter_map(|(index, own)| Some((make_feature_key(&own.signal, own.signal.feature()?), index)));
        let step = runs.iter().filter_map(|run| run.grid.as_ref()).map(|grid| grid.step).max().unwrap_or(1);
        let mut lengths: Vec<_> = runs.iter().map(|run| run.length).collect();
        lengths.sort_unstable();
        Ok(Self {
            settings: &first.settings,
            grids: runs
                .iter()
                .map(|run| RunGrid::new(run, step).filter(|_| supports_sampled_rules(run)))
                .collect::<Option<_>>()
                .unwrap_or_default(),
            pairings: collect_common_pairings(&runs),
            median_length: lengths[lengths.len() / 2],
            guaranteed_length: estimate_guaranteed_length(&lengths),
            term_table: OnceCell::new(),
            mode_signals: OnceCell::new(),
            by_feature: features.collect(),
            by_key,
            runs,
            signals,
        })
    }

    pub fn timebase(&self) -> Timebase {
        self.settings.timebase
    }

    pub fn grid_step(&self) -> Option<Time> {
        self.grids.first().map(|grid| grid.step)
    }

    pub fn find_signal(&self, key: &SignalKey) -> Option<&SignalAcrossRuns<'a>> {
        self.by_key.get(key).map(|&index| &self.signals[index])
    }

    /// A feature of the structure that `signal` is, or is a feature of.
    pub fn find_feature(&self, signal: &Signal, feature: Feature) -> Option<&SignalAcrossRuns<'a>> {
        self.by_feature.get(&make_feature_key(signal, feature)).map(|&index| &self.signals[index])
    }

    /// The latest time from which a rule may apply, so that every run spends some time under it.
    pub fn get_latest_start(&self) -> Time {
        self.guaranteed_length / 5 * 4
    }

    /// A signal's series in each run, cached. It is NaN throughout a run in which the signal has none.
    pub fn get_dense_series(&self, signal_index: usize) -> &[DenseSeries] {
        let signal = &self.signals[signal_index];
        signal
            .dense_series
            .get_or_init(|| self.grids.iter().zip(&signal.runs).map(|(grid, run)| grid.resample_signal(run)).collect())
    }
}

/// The cells of an event table are not measurements. In a sampled rule on rows a window counts steps, so it cannot skip
/// the rows in which an aggregate sees the data before a cut.
fn supports_sampled_rules(run: &Summary) -> bool {
    !run.is_event_table() && !(run.is_cut && run.settings.timebase == Timebase::Rows)
}

/// By their dates if they have any, and else by their file names.
fn sort_chronologically(summaries: &[Summary]) -> Vec<&Summary> {
    let get_date = |run: &Summary| run.start.max(MIN_CALENDAR_TIME);
    let get_file_name =
        |run: &Summary| Path::new(&run.source).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut runs: Vec<_> = summaries.iter().map(|run| (get_file_name(run), run)).collect();
    runs.sort_by(|(a_name, a), (b_name, b)| {
        let by_name = || natural_order(a_name, b_name).then_with(|| natural_order(&a.source, &b.source));
        get_date(a).cmp(&get_date(b)).then_with(by_name).then(a.length.cmp(&b.length))
    });
    runs.into_iter().map(|(_, run)| run).collect()
}

fn collect_common_signals<'a>(runs: &[&'a Summary]) -> Vec<SignalAcrossRuns<'a>> {
    // A `let` may differ between runs, as when one pools floats and another integers.
    let definitions: HashMap<_, _> = runs[0].definitions.iter().map(|item| (&item.name, item)).collect();
    let all_definitions = runs.iter().flat_map(|run| &run.definitions);
    let conflicts = all_definitions.filter(|item| definitions.get(&item.name).is_some_and(|known| known != item));
    let conflicts: HashSet<_> = conflicts.map(|item| item.name.text()).collect();
    let is_conflict = |expr: &Expr| matches!(expr.form, Form::Name(_)) && conflicts.contains(expr.to_string().as_str());

    let mut indices: Vec<_> = runs.iter().map(|run| index_signals(run)).collect();
    let mut signals = Vec::new();
    for signal in pooling::list_signals(runs[0]) {
        let key = signal.key();
        let statistics: Option<Vec<_>> = indices.iter_mut().map(|index| index.remove(&key)).collect();
        if let Some(runs) = statistics.filter(|_| conflicts.is_empty() || !signal.expression.tree().any(&is_conflict)) {
            signals.push(SignalAcrossRuns {
                words: signal.split_name(),
                signal,
                runs,
                scope: RuleScope::All,
                window_ranges: OnceCell::new(),
                mode_ranges: OnceCell::new(),
                dense_series: OnceCell::new(),
            });
        }
    }
    signals
}

fn collect_common_pairings<'a>(runs: &[&'a Summary]) -> Vec<(Signal, Vec<&'a Pairing>)> {
    let collect_runs = |first: &Pairing| {
        let [start, end] = &first.topics;
        let signal =
            Signal::new(start, join_names(&join_names(start, "to"), end), first.build_set(None), Role::Arrivals);
        let pairings = runs.iter().map(|run| run.pairings.iter().find(|pairing| pairing.is_same_set(first)));
        Some((Signal { source_paths: first.topics.to_vec(), ..signal }, pairings.collect::<Option<_>>()?))
    };
    runs[0].pairings.iter().filter_map(collect_runs).collect()
}

/// Three deviations below the mean of a log-normal fit. `lengths` are in ascending order.
fn estimate_guaranteed_length(lengths: &[Time]) -> Time {
    let (mean, scatter) = compute_scatter(lengths.iter().map(|&length| (length.max(1) as f64).ln()));
    let deviation = (scatter / lengths.len() as f64).sqrt();
    lengths[0].min((mean - 3.0 * deviation).exp().round() as Time)
}
