//! The `hold` statement for the streams that stop or begin late in a good run.

use std::collections::{BTreeSet, HashSet};

use upheld_signal::{StreamTiming, Time};
use upheld_spec::quote_topic;
use upheld_spec::syntax::Expr;

use super::assemble::collect_names;
use crate::Expression;
use crate::dataset::Dataset;
use crate::plan::{LET_TOPIC, Role, Signal, SignalKey};

/// Each topic, column or `let` that a signal of `covered` reads by value, and that needs a `hold`.
pub fn list_held_streams<'a>(dataset: &Dataset<'_>, covered: impl Iterator<Item = &'a Signal>) -> Vec<String> {
    let stale_topics = find_stale_topics(dataset);
    let mut streams = BTreeSet::new();
    for signal in covered.filter(|signal| !matches!(signal.role, Role::Arrivals | Role::Rate)) {
        let is_stale =
            dataset.find_signal(&signal.key()).is_some_and(|all| all.runs.iter().any(|run| run.may_be_stale));
        match &*signal.topic {
            topic if !is_stale && !stale_topics.contains(topic) => {}
            topic if topic.is_empty() || topic == LET_TOPIC || matches!(signal.role, Role::Difference { .. }) => {
                streams.extend(list_names(&signal.expression));
            }
            topic => _ = streams.insert(quote_topic(topic)),
        }
    }
    // The timing of a mode that is not mined itself is unknown, and modes are often published only on change.
    let unmined_mode = dataset.settings.per.iter().filter(|mode| dataset.find_signal(&SignalKey::new(mode)).is_none());
    streams.extend(unmined_mode.flat_map(list_names));
    streams.into_iter().collect()
}

fn list_names(expression: &Expression) -> Vec<String> {
    let mut names = HashSet::new();
    collect_names(expression.tree(), &mut names);
    names.into_iter().map(|name| Expr::name(name).to_string()).collect()
}

/// A summary of version 1 has the timing of topics, but not of signals.
fn find_stale_topics<'a>(dataset: &Dataset<'a>) -> HashSet<&'a str> {
    let mut topics = HashSet::new();
    for run in dataset.runs.iter().filter(|run| run.grid.is_none()) {
        for (signal, arrivals) in run.signals.iter().filter(|(signal, _)| signal.role == Role::Arrivals) {
            let longest_gap = arrivals.range.map_or(0, |gaps| gaps.high as Time);
            let timing = StreamTiming {
                sample_count: arrivals.sample_count,
                first: arrivals.first_time,
                last: run.length,
                longest_gap,
            };
            topics.extend(timing.find_staleness((0, run.length), dataset.timebase()).map(|_| signal.topic.as_str()));
        }
    }
    topics
}
