//! The topics and fields that some run has, and no rule reads.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;
use upheld_signal::natural_order;

use crate::dataset::Dataset;
use crate::plan::{Role, Signal};

#[derive(Clone, Debug, Serialize)]
pub struct UncoveredTopic {
    /// Empty for a table's columns.
    pub topic: String,
    /// Empty if no rule reads the topic at all.
    pub fields: Vec<String>,
}

/// `covered` has the signals that the rules read.
pub fn list_uncovered<'a>(dataset: &Dataset<'_>, covered: impl Iterator<Item = &'a Signal>) -> Vec<UncoveredTopic> {
    let mut covered_fields = HashSet::new();
    let mut covered_topics = HashSet::new();
    for signal in covered {
        for path in &signal.source_paths {
            covered_topics
                .extend(path.match_indices(['.', '[', '{']).map(|(end, _)| &path[..end]).chain([path.as_str()]));
            if !matches!(signal.role, Role::Arrivals | Role::Rate) {
                covered_fields.insert(path);
            }
        }
    }
    let mut uncovered = BTreeMap::<String, BTreeSet<String>>::new();
    for run in &dataset.runs {
        let signal_paths = run.signals.iter().flat_map(|(signal, _)| signal.list_value_paths());
        for (topic, path) in
            signal_paths.chain(run.skipped_paths.iter().cloned()).filter(|(_, path)| !covered_fields.contains(path))
        {
            let field =
                path.strip_prefix(&topic).map_or(path.as_str(), |field| field.trim_start_matches('.')).to_owned();
            let is_topic_covered = topic.is_empty() || topic.contains('*') || covered_topics.contains(topic.as_str());
            uncovered.entry(topic).or_default().extend(is_topic_covered.then_some(field));
        }
        let is_table = run.is_table();
        for topic in run.topics.iter().filter(|topic| !is_table && !covered_topics.contains(topic.as_str())) {
            uncovered.entry(topic.clone()).or_default();
        }
    }
    let sort_naturally = |(topic, fields): (String, BTreeSet<String>)| {
        let mut fields = Vec::from_iter(fields);
        fields.sort_by(|a, b| natural_order(a, b));
        UncoveredTopic { topic, fields }
    };
    uncovered.into_iter().map(sort_naturally).collect()
}
