//! The pairs of events in one run.

use upheld_mine::events::{LatencyCollector, PairCandidateFinder, Pairing};
use upheld_mine::{Plan, Search};

use super::peek;
use crate::{Reader, Result};

/// Reads the run's first events, and then all of those that seem to pair.
pub(super) fn pairings(reader: &Reader, plan: &Plan, search: &Search) -> Result<Vec<Pairing>> {
    let catalogue = reader.catalogue(true)?;
    let Some(mut finder) = PairCandidateFinder::new(&catalogue, search) else { return Ok(Vec::new()) };
    peek(reader, &finder.query().clone(), &mut finder, PairCandidateFinder::push, PairCandidateFinder::restart)?;
    let likely = finder.find_pairings();
    if likely.is_empty() {
        return Ok(likely);
    }
    let (collector, program) = LatencyCollector::new(likely, plan, &catalogue)?;
    let (mut monitor, mut collector, ending) =
        reader.monitor(&program, || collector.clone(), |collector, monitor, _| collector.observe(monitor))?;
    monitor.finish(ending.complete);
    collector.observe(&monitor);
    Ok(collector.finish())
}
