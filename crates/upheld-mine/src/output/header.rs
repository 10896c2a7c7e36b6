//! The comments at the top of a mined spec: what validation measured, and what the spec does not check.

use std::fmt;

use upheld_signal::{Severity, Time};

use super::{LINE_WIDTH, Mined, format_topic};
use crate::FlaggedRuns;
use crate::calibration::MIN_CALIBRATION_RUNS;
use crate::families::{MAX_RULES, Proposal};
use crate::numbers::format_approximate;
use crate::plan::RUN_TOPIC;

/// Runs whose lengths differ by more than this factor lose window rules.
const MAX_LENGTH_RATIO: Time = 8;

fn format_percentage(fraction: f64) -> String {
    format!("{}%", format_approximate(fraction * 100.0, 0.0))
}

fn format_flagged(FlaggedRuns { flagged, runs }: FlaggedRuns, adjective: &str) -> String {
    format!("{flagged} of {runs} {adjective} runs ({:.0}%)", 100.0 * flagged as f64 / runs as f64)
}

pub fn list_notes(mined: &Mined, proposal: &Proposal<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(validation) = mined.validation {
        let forward = validation
            .forward
            .map(|forward| format!(" Rules from the earlier runs flagged {}.", format_flagged(forward, "later")));
        notes.push(format!(
            "The false-alarm budget is {}. Cross-validation flagged {}.{}",
            format_percentage(mined.false_alarms),
            format_flagged(validation.left_out, "left-out"),
            forward.unwrap_or_default()
        ));
        if mined
            .groups
            .iter()
            .filter(|group| group.topic != RUN_TOPIC)
            .flat_map(|group| &group.rules)
            .any(|rule| rule.severity == Severity::Warn)
        {
            notes.push("A `warn` rests on few runs, or is of a kind that left-out runs violated too often.".to_owned());
        }
    } else {
        notes.push(format!("Bounds cannot be calibrated on fewer than {MIN_CALIBRATION_RUNS} runs, so they are wide, and the false-alarm rate is unknown."));
    }
    if !mined.drifting.is_empty() {
        notes.push(format!(
            "These signals drift from run to run, so their levels have wide bounds or none: {}.",
            mined.drifting.join(", ")
        ));
    }
    if proposal.dataset.runs.iter().any(|run| run.grid.is_none()) {
        notes.push(
            "Summaries of version 1 lack the data for relations, window statistics, frozen-sensor rules and bounds in modes that `--per` \
             does not name. Summarize the runs again to get them."
                .to_owned(),
        );
    }
    let lengths = || proposal.dataset.runs.iter().map(|run| run.length);
    if let Some((shortest, longest)) = lengths().min().zip(lengths().max())
        && longest / MAX_LENGTH_RATIO > shortest
    {
        let [shortest, longest] = [shortest, longest].map(|length| mined.timebase.duration(length));
        notes.push(format!(
            "The runs last from {shortest} to {longest}. A window must fit the shortest, on the grid of the longest, so relations and \
             window rules may be missing. Cut the long runs into parts, or leave out the short ones."
        ));
    }
    if proposal.is_at_limit {
        notes.push(format!(
            "A spec has at most {MAX_RULES} rules, so each topic's ranges are one rule, and only the best-sampled signals have more. \
             `--topic` gives a few topics all their rules."
        ));
    }
    notes
}

/// Writes `text` as comment lines, broken between words.
fn write_comment(out: &mut fmt::Formatter<'_>, indent: &str, text: &str) -> fmt::Result {
    let mut line = format!("#{indent}");
    for word in text.split(|c: char| c == ' ' || c.is_control()) {
        if line.len() + word.len() >= LINE_WIDTH {
            writeln!(out, "{line}")?;
            line = format!("#{indent}{indent}");
        }
        line = line + " " + word;
    }
    writeln!(out, "{line}")
}

pub fn write_header(out: &mut fmt::Formatter<'_>, mined: &Mined) -> fmt::Result {
    let plural = if mined.runs == 1 { "" } else { "s" };
    let length = mined.timebase.duration(mined.length);
    writeln!(
        out,
        "# Mined by upheld from {} good run{plural}, {length} in all. Each rule holds in every one.",
        mined.runs
    )?;
    mined.notes.iter().try_for_each(|note| write_comment(out, "", note))?;
    let (whole, partial): (Vec<_>, Vec<_>) = mined.uncovered.iter().partition(|uncovered| uncovered.fields.is_empty());
    if !whole.is_empty() {
        let topics: Vec<_> = whole.iter().map(|uncovered| format_topic(&uncovered.topic)).collect();
        write_comment(out, "", &format!("No rule covers these topics: {}.", topics.join(", ")))?;
    }
    if !partial.is_empty() {
        writeln!(out, "# No rule covers these fields:")?;
    }
    partial.iter().try_for_each(|uncovered| {
        write_comment(out, "  ", &format!("{}: {}", format_topic(&uncovered.topic), uncovered.fields.join(", ")))
    })
}
