//! Which kinds of exact pattern fail too often in left-out runs to be `rule`s.

use std::collections::{BTreeMap, BTreeSet};

use crate::families::PatternFailure;
use crate::templates::PatternKind;

#[derive(Debug, Default)]
pub struct DemotedPatterns {
    /// Each kind is demoted in the one topic where it failed, or with `None` in all topics.
    topic_by_kind: BTreeMap<PatternKind, Option<String>>,
    /// State changed in so many topics that a kind with no failure had none by chance.
    has_volatile_state: bool,
}

const MIN_VOLATILE_TOPICS: usize = 3;

impl DemotedPatterns {
    /// Trusts the kinds with the fewest failures, while they flag at most `max_rate` of the runs. Also returns the
    /// fraction that they flag.
    pub fn select<'a>(
        failures: impl Iterator<Item = &'a PatternFailure>,
        run_count: usize,
        max_rate: f64,
    ) -> (Self, f64) {
        let mut by_kind = BTreeMap::<_, BTreeSet<_>>::new();
        failures.for_each(|failure| _ = by_kind.entry(failure.kind).or_default().insert((&failure.topic, failure.run)));
        let mut by_kind = Vec::from_iter(by_kind);
        by_kind.sort_by_key(|(_, failures)| failures.len());
        let mut demoted = Self::default();
        let mut volatile_topics = BTreeSet::<&String>::new();
        let mut flagged_runs = BTreeSet::new();
        for (kind, failures) in by_kind {
            let with_kind: BTreeSet<usize> =
                failures.iter().map(|(_, run)| run).chain(&flagged_runs).copied().collect();
            if with_kind.len() as f64 <= max_rate * run_count as f64 {
                flagged_runs = with_kind;
            } else {
                let topics: BTreeSet<_> = failures.into_iter().map(|(topic, _)| topic).collect();
                volatile_topics.extend(topics.iter().filter(|_| kind.is_about_state()));
                demoted
                    .topic_by_kind
                    .insert(kind, topics.first().filter(|_| topics.len() == 1).map(|topic| (*topic).clone()));
            }
        }
        demoted.has_volatile_state = volatile_topics.len() >= MIN_VOLATILE_TOPICS;
        (demoted, flagged_runs.len() as f64 / run_count as f64)
    }

    pub fn contains(&self, kind: PatternKind, topic: &str) -> bool {
        (self.has_volatile_state && kind.is_about_state())
            || self
                .topic_by_kind
                .get(&kind)
                .is_some_and(|only_topic| only_topic.as_ref().is_none_or(|only_topic| only_topic == topic))
    }
}
