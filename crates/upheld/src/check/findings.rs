//! A rule's result in words.

use upheld_report::{Finding, Status, number, status};
use upheld_signal::{RuleResult, Severity, Timebase, Verdict, Violation};

/// A `warn` that could not be evaluated fails nothing.
pub fn get_rule_status(rule: &RuleResult) -> Status {
    if rule.error.is_some() && rule.severity == Severity::Rule {
        Status::Error
    } else {
        status(rule.severity, rule.verdict)
    }
}

pub(super) fn get_verdict_name(rule: &RuleResult) -> &'static str {
    if rule.error.is_some() { Status::Error.name() } else { rule.verdict.name() }
}

/// One rule's result on one run.
pub fn finding(rule: &RuleResult, timebase: Timebase) -> Finding {
    if let Some(error) = &rule.error {
        let suffix = if rule.severity == Severity::Warn { " (a warning)" } else { "" };
        let headline = format!("not judged: {error}{suffix}");
        return Finding { headline, ..Finding::new(&rule.name, get_rule_status(rule), "") };
    }
    let margin = rule.robustness.map(|margin| format!("margin {}", number(margin)));
    let notes = rule.notes.iter().cloned();
    let rest = match rule.verdict {
        Verdict::Violated => [extent(rule, timebase)].into_iter().chain(margin).collect::<Vec<_>>().join(", "),
        Verdict::Inconclusive if rule.notes.is_empty() => String::new(),
        Verdict::Inconclusive => format!(": {}", rule.notes.join("; ")),
        Verdict::Upheld => {
            let caveats = rule.caveats.iter().filter(|caveat| !rule.notes.contains(caveat)).cloned();
            notes.chain(caveats).chain(margin).map(|note| format!(", {note}")).collect()
        }
    };
    let mut finding = Finding::of_rule(&rule.name, rule.severity, rule.verdict, &rest);
    finding.has_caveat = rule.is_weak_pass();
    if let Some(first) = rule.violations.first() {
        let which = if rule.violation_count > 1 { "first at" } else { "at" };
        let (moment, causes) = (timebase.moment(first.begin), causes(first));
        finding.details.push(format!("{which} {moment}{}{causes}", if causes.is_empty() { "" } else { ": " }));
    }
    if rule.offenders.len() > 1 {
        let (named, more) = rule.offenders.split_at(rule.offenders.len().min(5));
        let more = if more.is_empty() { String::new() } else { format!("; and {} more", more.len()) };
        finding.details.push(format!("by {}{more}", named.join("; ")));
    }
    if rule.verdict == Verdict::Violated {
        finding.details.extend(rule.notes.iter().cloned());
    }
    if rule.verdict != Verdict::Upheld && !rule.doc.is_empty() {
        finding.details.push(rule.doc.clone());
    }
    finding
}

fn extent(rule: &RuleResult, timebase: Timebase) -> String {
    match (rule.violation_count, timebase.duration(rule.violated_for)) {
        (..=1, _) if rule.violated_for == 0 => "once".to_owned(),
        (..=1, length) => format!("once, for {length}"),
        (times, _) if rule.violated_for == 0 => format!("{times} times"),
        (times, length) => format!("{times} times, {length} in all"),
    }
}

/// Such as `clearance was 0.43, and speed stayed at 0.22 or more`.
pub(super) fn causes(violation: &Violation) -> String {
    let causes = match &violation.causes[..] {
        [first @ .., last] if !first.is_empty() => format!("{}, and {last}", first.join(", ")),
        single => single.concat(),
    };
    match &violation.subject {
        subject if subject.is_empty() => causes,
        subject if causes.is_empty() => format!("for {subject}"),
        subject => format!("for {subject}, {causes}"),
    }
}
