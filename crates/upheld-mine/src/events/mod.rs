//! Which events pair with which, by which key, and within what time.
//!
//! A [`PairCandidateFinder`] finds the likely pairs in a run's first events. A [`LatencyCollector`] then has the monitor
//! pair them over the whole run, so that mining sees exactly the intervals that checking will.

mod candidates;

use serde::{Deserialize, Serialize};
use upheld_monitor::Monitor;
use upheld_signal::{Catalogue, Time};
use upheld_spec::program::TapId;
use upheld_spec::syntax::{Expr, Intervals};
use upheld_spec::{Binder, Program, parse_expression};

use crate::{Expression, MIN_SUPPORT, Plan, Result};
pub use candidates::PairCandidateFinder;

/// The least fraction of both its events that a pairing must account for.
const MIN_PAIRED_FRACTION: f64 = 0.8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pairing {
    /// The topics of the starts and of the ends.
    pub topics: [String; 2],
    pub key: Option<Expression>,
    pub count: u64,
    pub longest: Time,
    /// Starts that were abandoned, or that were open at the end for longer than any interval lasted.
    pub unended: u64,
    pub unstarted: u64,
}

impl Pairing {
    /// `from START to END by key within timeout`
    pub fn build_set(&self, timeout: Option<Expr>) -> Expr {
        let sides = self.topics.each_ref().map(|topic| Expr::name(topic));
        let keys = self.key.iter().map(|key| [key.to_tree(), key.to_tree()]).collect();
        Intervals::Pairs { sides, keys, oldest_first: false, within: timeout }.into()
    }

    pub fn is_same_set(&self, other: &Self) -> bool {
        (&self.topics, &self.key) == (&other.topics, &other.key)
    }
}

#[derive(Clone)]
pub struct LatencyCollector(Vec<TappedPairing>);

#[derive(Clone)]
struct TappedPairing {
    pairing: Pairing,
    /// On its intervals, its starts that never ended, and its ends that never started.
    taps: [TapId; 3],
    /// How long each start had been open at the end of the run.
    open_durations: Vec<Time>,
}

impl LatencyCollector {
    /// Also returns the program whose monitor it observes.
    ///
    /// # Errors
    ///
    /// If a pairing does not bind to the run.
    pub fn new(pairings: Vec<Pairing>, plan: &Plan, catalogue: &Catalogue) -> Result<(Self, Program)> {
        let spec = plan.build_spec()?;
        let mut binder = Binder::new(&spec, catalogue);
        let tapped = pairings.into_iter().map(|pairing| {
            let set = pairing.build_set(None);
            let sets = [set.clone(), set.clone().apply("unended"), set.apply("unstarted")];
            // Sets are named by their source text, which only a parsed tree has.
            let [paired, unended, unstarted] = sets.map(|set| binder.tap(&parse_expression(&set.to_string())?));
            Ok(TappedPairing { pairing, taps: [paired?, unended?, unstarted?], open_durations: Vec::new() })
        });
        Ok((Self(tapped.collect::<Result<_>>()?), binder.finish()))
    }

    /// Call it after each batch, and once more when the monitor has finished.
    pub fn observe(&mut self, monitor: &Monitor) {
        for TappedPairing { pairing, taps: [paired, unended, unstarted], open_durations } in &mut self.0 {
            for member in monitor.intervals(*paired) {
                let duration = member.end.saturating_sub(member.begin);
                if member.is_sure {
                    pairing.count += 1;
                    pairing.longest = pairing.longest.max(duration);
                } else {
                    open_durations.push(duration);
                }
            }
            pairing.unended += monitor.intervals(*unended).count() as u64;
            pairing.unstarted += monitor.intervals(*unstarted).filter(|end| end.is_sure).count() as u64;
        }
    }

    /// The pairings that have enough support over the whole run.
    pub fn finish(self) -> Vec<Pairing> {
        let pairings = self.0.into_iter().map(|TappedPairing { pairing, open_durations, .. }| {
            let pending_count = open_durations.iter().filter(|&&duration| duration <= pairing.longest).count();
            Pairing { unended: pairing.unended.saturating_sub(pending_count as u64), ..pairing }
        });
        pairings
            .filter(|pairing| is_supported(pairing.count, pairing.count + pairing.unended.max(pairing.unstarted)))
            .collect()
    }
}

fn is_supported(pair_count: u64, event_count: u64) -> bool {
    pair_count >= MIN_SUPPORT && pair_count as f64 >= MIN_PAIRED_FRACTION * event_count as f64
}
