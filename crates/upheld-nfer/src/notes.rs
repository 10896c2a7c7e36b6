//! Telling users of the pairs that nfer's meaning skips, and of the native rule that would find them.

use std::ops::ControlFlow;

use crate::apply::Application;
use crate::expression::{Expression, Part, Side};
use crate::interval::Words;
use crate::join::{Index, bucket, equality};
use crate::lower::{Rule, timing};
use crate::minimal::{Candidate, keep_minimal};
use crate::syntax::Relation;

/// The left halves of the equalities that pair a rule's sides by their data.
pub(crate) fn keys(rule: &Rule) -> Vec<Expression> {
    let halves = rule.conditions.iter().filter_map(|condition| equality(condition, Side::Left)).map(|(left, _)| left);
    halves.filter(|half| half.fields().iter().any(|(_, part)| matches!(part, Part::Key(_)))).collect()
}

/// `candidates` are the rule's, before minimality. The sides are named as the user wrote them, if they are not brackets.
pub(crate) fn skipped(application: &Application, candidates: &[Candidate], words: &Words) -> Option<String> {
    let rule = application.rule;
    let mut causes = Vec::new();
    let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    if let ties @ 1.. = ties(application) {
        causes.push(format!("`before` is strict, and skipped {} with equal times", count(ties, "pair")));
    }
    if let (crowded @ 1.., true) = (crowded_out(application, candidates), rule.right.is_some()) {
        causes
            .push(format!("minimality dropped {} for a shorter or equal one with another key", count(crowded, "pair")));
    }
    if let (merged @ 1.., None) = (merged(application, candidates), rule.right) {
        causes.push(format!("minimality dropped {} with the same times as another", count(merged, "interval")));
    }
    let remedy = match native(rule, words) {
        Some(native) => format!("The native rule pairs them all:\n    {native}"),
        None if rule.right.is_some_and(|(relation, _)| relation == Relation::Before) => {
            "A native `interval NAME = from A to B by KEY` pairs them all.".to_owned()
        }
        None => "--full keeps them.".to_owned(),
    };
    (!causes.is_empty()).then(|| format!("in {}, {}. {remedy}", words.text(rule.written.0), causes.join(", and ")))
}

/// The right intervals that begin just as a left one ends.
fn ties(application: &Application) -> usize {
    let Application { rule, left, right, .. } = application;
    if rule.right.is_none_or(|(relation, name)| relation != Relation::Before || name == rule.left) {
        return 0;
    }
    let index = Index::new(Side::Left, left, 0..left.len(), [timing(Relation::Meet), rule.conditions.clone()].concat());
    right.iter().filter(|right| index.search(right, i64::MIN, &mut |_| ControlFlow::Break(())).is_break()).count()
}

/// The results that are minimal among those of their own key, but not among all.
fn crowded_out(application: &Application, candidates: &[Candidate]) -> usize {
    let keys = keys(application.rule);
    if keys.is_empty()
        || !application.minimal
        || application.rule.right.is_some_and(|(relation, _)| relation.excludes())
    {
        return 0;
    }
    let mut keyed: Vec<_> =
        candidates.iter().map(|found| (bucket(&keys, &application.left[found.left]), *found)).collect();
    keyed.sort_unstable_by_key(|(key, _)| *key);
    let minimal = |group: &[(Option<u64>, Candidate)]| {
        let mut group = group.iter().map(|(_, found)| *found).collect();
        keep_minimal(&mut group);
        group.len()
    };
    keyed.chunk_by(|a, b| a.0 == b.0).map(minimal).sum::<usize>() - minimal(&keyed)
}

fn merged(application: &Application, candidates: &[Candidate]) -> usize {
    let mut spans: Vec<_> =
        candidates.iter().filter(|_| application.minimal).map(|found| (found.begin, found.end)).collect();
    spans.sort_unstable();
    spans.array_windows().filter(|[a, b]| a == b).count()
}

fn native(rule: &Rule, words: &Words) -> Option<String> {
    let (Relation::Before, right) = rule.right? else { return None };
    // Only the names and keys that are made up for brackets have a space.
    let written = |word| Some(words.text(word)).filter(|text| !text.contains(' ')).map(upheld_spec::quote_name);
    let key = |halves| match halves {
        (Expression::Field(_, Part::Key(left)), Expression::Field(_, Part::Key(right))) if left == right => {
            written(left)
        }
        _ => None,
    };
    let keys: Option<Vec<_>> =
        rule.conditions.iter().filter_map(|condition| equality(condition, Side::Left)).map(key).collect();
    let by = Some(keys?.join(", ")).map(|keys| if keys.is_empty() { keys } else { format!(" by {keys}") })?;
    let name = written(rule.head).unwrap_or_else(|| "pair".into());
    Some(format!("interval {name} = from {} to {}{by}", written(rule.left)?, written(right)?))
}
