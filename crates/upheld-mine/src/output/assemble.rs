//! Proposes the rules from all runs, and arranges them by topic.

use std::collections::{HashMap, HashSet};

use upheld_spec::quote_name;
use upheld_spec::syntax::{Expr, Form};

use super::rules::{Clause, build_clauses, build_rule};
use super::{Group, Mined, SubswarmMap, coverage, header, holds};
use crate::calibration::Calibration;
use crate::dataset::Dataset;
use crate::families::{group_into_rules, propose_rules};
use crate::names::join_names;
use crate::plan::{RUN_TOPIC, Signal, SignalKey};
use crate::templates::{CalibrationGroup, Candidate, Statistic};
use crate::{Error, Result};

pub fn assemble_spec(dataset: &Dataset<'_>, calibration: &Calibration) -> Result<Mined> {
    let all_runs = Vec::from_iter(0..dataset.runs.len());
    let proposal = propose_rules(dataset, &all_runs, &calibration.restrictions);
    let clauses = build_clauses(&proposal, calibration);
    if clauses.iter().all(|clause| clause.candidate.signal.topic == RUN_TOPIC) {
        return Err(match dataset.runs.iter().find(|run| run.signals.is_empty()) {
            Some(run) => Error::TooFewSamples(run.source.clone()),
            None if dataset.signals.is_empty() => Error::NoCommonSignal,
            None => Error::NoPattern,
        });
    }
    let mut groups = build_groups(dataset, &clauses, proposal.is_at_limit);
    add_lets(&mut groups, dataset, &clauses);
    let covered = clauses
        .iter()
        .flat_map(|clause| list_signals(dataset, clause.candidate))
        .chain(proposal.implied_signals.iter().copied());
    let mut mined = Mined {
        runs: dataset.runs.len(),
        length: dataset.runs.iter().fold(0, |sum, run| run.length.saturating_add(sum)),
        timebase: dataset.timebase(),
        grid_step: dataset.grid_step(),
        false_alarms: calibration.false_alarm_rate,
        k: calibration.multipliers.get(&CalibrationGroup::Dynamic).copied(),
        validation: calibration.validation,
        drifting: proposal.drifting_signals.iter().map(|signal| signal.expression.to_string()).collect(),
        uncovered: coverage::list_uncovered(dataset, covered.clone()),
        held: holds::list_held_streams(dataset, covered),
        notes: Vec::new(),
        outliers: calibration.outliers.iter().map(|&run| dataset.runs[run].source.clone()).collect(),
        preamble: dataset.settings.preamble.clone(),
        groups,
    };
    mined.notes = header::list_notes(&mined, &proposal);
    Ok(mined)
}

fn list_signals<'a>(dataset: &'a Dataset<'_>, candidate: &'a Candidate<'a>) -> Vec<&'a Signal> {
    match candidate.as_bound().map(|bound| &bound.statistic) {
        Some(Statistic::Residual(residual)) => residual.list_signals().collect(),
        Some(Statistic::LevelInMode { mode, .. } | Statistic::SettledLevelInMode { mode, .. }) => [candidate.signal]
            .into_iter()
            .chain(dataset.find_signal(&SignalKey::new(mode)).map(|mode| &*mode.signal))
            .collect(),
        _ => vec![candidate.signal],
    }
}

fn build_groups(dataset: &Dataset<'_>, clauses: &[Clause<'_>], is_at_limit: bool) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut group_by_topic = HashMap::new();
    let mut names = HashSet::new();
    for indices in group_into_rules(&clauses.iter().map(|clause| clause.candidate).collect::<Vec<_>>(), is_at_limit) {
        let candidate = clauses[indices[0]].candidate;
        let topic = &candidate.signal.topic;
        let index = *group_by_topic.entry(topic).or_insert_with(|| {
            groups.push(Group { topic: topic.clone(), ..Group::default() });
            groups.len() - 1
        });
        let mut rule = build_rule(dataset, &indices.iter().map(|&index| &clauses[index]).collect::<Vec<_>>());
        let stem = if quote_name(&rule.name) == rule.name { rule.name } else { join_names("signal", &rule.name) };
        let mut candidates = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        rule.name = candidates.find(|name| names.insert(name.clone())).unwrap_or_default();
        groups[index].rules.push(rule);
        add_subswarm(&mut groups[index].subswarms, candidate);
    }
    groups
}

fn add_subswarm(maps: &mut Vec<SubswarmMap>, candidate: &Candidate<'_>) {
    let Some(Statistic::Spread { number, cells, size, width, .. }) = candidate.as_bound().map(|bound| &bound.statistic)
    else {
        return;
    };
    let structure = candidate.signal.expression.to_string();
    let mut map = maps.pop_if(|map| map.structure == structure).unwrap_or_else(|| SubswarmMap {
        structure,
        width: *width,
        cells: vec![f64::NAN; *size],
    });
    cells.iter().for_each(|&cell| map.cells[cell] = (number - 1) as f64);
    maps.push(map);
}

pub fn collect_names<'a>(expr: &'a Expr, names: &mut HashSet<&'a str>) {
    if let Form::Name(name) = &expr.form {
        names.insert(name);
    }
    expr.children().into_iter().for_each(|child| collect_names(child, names));
}

/// Adds the `let`s that a rule uses, directly or through a later `let`.
fn add_lets(groups: &mut [Group], dataset: &Dataset<'_>, clauses: &[Clause<'_>]) {
    let mut used_names = HashSet::new();
    clauses.iter().for_each(|clause| collect_names(&clause.formula, &mut used_names));
    for item in dataset.runs[0].definitions.iter().rev() {
        if matches!(&item.name.tree().form, Form::Name(name) if used_names.contains(name.as_str())) {
            collect_names(item.expression.tree(), &mut used_names);
            let index = groups.iter().position(|group| group.topic == item.topic).unwrap_or(0);
            groups[index].lets.insert(0, (item.name.to_string(), item.expression.to_string()));
        }
    }
}
