//! A check as a report: what broke comes first, and then the evidence for it.

use std::cmp::Reverse;

use upheld_report::{
    Block, Cell, Document, Finding, Findings, Section, Status, Table, count, format_caveat_count, number,
};
use upheld_signal::{RuleResult, Verdict, format_percent};

use super::findings::{causes, finding, get_rule_status};
use super::{AcrossRuns, Check, Judged, RunCheck};
use crate::Error;

/// How many runs that fail or have caveats a terminal describes. The table of runs lists every one.
const DESCRIBED_RUNS: usize = 10;
/// How many rules' sections are open at first.
const OPEN_RULES: usize = 5;
/// The most cells in the table of run against rule.
const MATRIX_CELLS: usize = 12_000;

impl Check {
    /// With `everything`, the short views describe every run, and not only the first that fail.
    pub fn document(&self, everything: bool) -> Document {
        let status = self.verdict().map_or(Status::Error, Status::from);
        let across = self.across_runs.iter().map(|rule| across_finding(rule).status);
        let mut document = match &self.runs[..] {
            [run] => {
                let own = run.judged.iter().flat_map(|judged| &judged.rules).map(get_rule_status);
                let own = own.chain(run.judged.iter().filter_map(describe_damage).map(|finding| finding.status));
                let summary = run.judged.as_ref().map_or_else(not_judged, |_| Status::tally(own.chain(across)));
                let mut document = Document::new(&run.name).summary(summary);
                document.sections.push(overview(0, run, Section::new(""), false));
                document.sections.extend(self.across_section().into_iter().chain(evidence(0, run, "", OPEN_RULES)));
                document
            }
            runs => {
                let mut summary =
                    format!("{}: {}", count(runs.len(), "run"), Status::tally(runs.iter().map(run_status)));
                let weak_runs = runs.iter().filter(|run| run_status(run) == Status::Upheld && !is_clean(run));
                summary += &format_caveat_count(weak_runs.count());
                if !self.across_runs.is_empty() {
                    summary += &format!("; across runs: {}", Status::tally(across));
                }
                Document { sections: self.many_runs(everything), ..Document::new(&self.spec).summary(summary) }
            }
        };
        if !self.skipped.is_empty() {
            let mut table = Table::new(["file", "reason"]);
            self.skipped.iter().for_each(|file| table.push([file.source.as_str(), file.reason.as_str()]));
            document.sections.push(Section { html_only: !everything, ..Section::new("Skipped files").with(table) });
            document.summary += &format!("; {} skipped", count(self.skipped.len(), "file"));
        }
        document.status = Some(status);
        document
    }

    fn many_runs(&self, everything: bool) -> Vec<Section> {
        let mut runs: Vec<_> = self.runs.iter().enumerate().collect();
        runs.sort_by_key(|(_, run)| Reverse((run.judged.is_err(), run_status(run), count_weak_passes(run) > 0)));
        let mut sections = vec![matrix(&runs)];
        sections.extend(self.across_section());
        let unread = runs.iter().filter(|(_, run)| run.judged.is_err()).count();
        for (place, &(index, run)) in runs.iter().enumerate() {
            let mut head = Section::new(&run.name).verdict(run_status(run)).anchor(format!("run{index}"));
            head.html_only = !everything && (is_clean(run) || place >= unread + DESCRIBED_RUNS);
            sections.push(overview(index, run, head.folded(is_clean(run) || place != unread), true));
            sections.extend(evidence(index, run, &format!(" in {}", run.name), usize::from(place == unread) * 2));
        }
        let mut list = Table::new(["run", "verdict", "rules"]);
        for (_, run) in runs.iter().filter(|(_, run)| everything || runs.len() <= 30 || !is_clean(run)) {
            let tally = |judged: &Judged| {
                Status::tally(judged.rules.iter().map(get_rule_status)) + &format_caveat_count(count_weak_passes(run))
            };
            let rules = run.judged.as_ref().map_or_else(not_judged, tally);
            list.push([run.name.as_str().into(), verdict_cell(run_status(run)), rules.into()]);
        }
        sections.extend((!list.rows.is_empty()).then(|| Section::text_only("").with(list)));
        sections
    }

    fn across_section(&self) -> Option<Section> {
        let findings = Findings::new(self.across_runs.iter().map(across_finding));
        let mut section = Section::new("Across runs").with(findings);
        section.blocks.extend(self.across_runs.iter().filter_map(|rule| rule.witness.clone()).map(Block::from));
        (!self.across_runs.is_empty()).then_some(section)
    }
}

fn run_status(run: &RunCheck) -> Status {
    let rules = run.judged.iter().flat_map(|judged| &judged.rules).map(get_rule_status);
    rules.fold(run.verdict().map_or(Status::Error, Status::from), Status::max)
}

fn count_weak_passes(run: &RunCheck) -> usize {
    run.judged.iter().flat_map(|judged| &judged.rules).filter(|rule| rule.is_weak_pass()).count()
}

/// Whether every rule is upheld with no caveat.
fn is_clean(run: &RunCheck) -> bool {
    run_status(run) == Status::Upheld && count_weak_passes(run) == 0
}

fn not_judged(error: &Error) -> String {
    format!("not judged: {}", error.to_string().trim_start_matches("error: ").lines().next().unwrap_or_default())
}

fn verdict_cell(status: Status) -> Cell {
    Cell::from(status.name()).verdict(status)
}

/// The anchor of a rule's section, if it has one.
fn rule_link(run: usize, judged: &Judged, rule: usize) -> String {
    if judged.pictures.rules.contains_key(&rule) { format!("run{run}-rule{rule}") } else { String::new() }
}

fn across_finding(rule: &AcrossRuns) -> Finding {
    match &rule.error {
        Some(error) => Finding::new(&rule.name, Status::Error, "").detail(error),
        None => Finding::of_rule(&rule.name, rule.severity, rule.verdict, &rule.note),
    }
}

/// A finding for a damaged run that no rule fails, so that a spec of only `warn`s does not show it as passed.
fn describe_damage(judged: &Judged) -> Option<Finding> {
    let is_unreported =
        !judged.ending.complete && judged.rules.iter().all(|rule| get_rule_status(rule) <= Status::Warned);
    is_unreported.then(|| Finding::new("run", Status::Inconclusive, ": it is damaged or cut off"))
}

fn run_findings(index: usize, run: &RunCheck) -> Findings {
    let findings = match &run.judged {
        Ok(judged) => {
            let linked = |(at, rule)| finding(rule, judged.timebase).link(rule_link(index, judged, at));
            // An `expire` can lack a name that no rule lacks.
            let is_reported = judged.rules.iter().any(|rule| get_rule_status(rule) == Status::Error);
            let unreported = judged.missing_names.iter().filter(|_| !is_reported);
            let errors =
                unreported.map(|error| Finding::new("spec", Status::Error, &format!(": {}", not_judged(error))));
            Findings::new(judged.rules.iter().enumerate().map(linked).chain(errors).chain(describe_damage(judged)))
        }
        Err(error) => Findings::new([
            Finding::new("every rule", Status::Error, ": the run was not judged").detail(error.to_string())
        ]),
    };
    findings.suite(&run.name)
}

/// A run's verdicts and its damage, and the timeline of its rules.
fn overview(index: usize, run: &RunCheck, section: Section, is_one_of_many: bool) -> Section {
    let mut section = section.clock(index.to_string()).with(run_findings(index, run).faults_only(is_one_of_many));
    let Ok(judged) = &run.judged else {
        // The command says why on standard error.
        return Section { html_only: true, ..section };
    };
    for damage in judged.ending.damage.iter().take(5) {
        section = section.text(format!("The run is damaged: {damage}"));
    }
    if let Some(mut timeline) = judged.pictures.timeline.clone() {
        let mut lanes: Vec<_> = timeline.lanes.into_iter().enumerate().collect();
        lanes.sort_by_key(|(rule, _)| Reverse(get_rule_status(&judged.rules[*rule])));
        lanes.retain(|(rule, _)| !is_one_of_many || judged.pictures.rules.contains_key(rule));
        timeline.lanes = lanes.into_iter().map(|(rule, lane)| lane.link(rule_link(index, judged, rule))).collect();
        section.push(timeline);
    }
    section
}

/// A section for each rule that was drawn, the most urgent first.
fn evidence(index: usize, run: &RunCheck, suffix: &str, open: usize) -> Vec<Section> {
    let Ok(judged) = &run.judged else { return Vec::new() };
    let mut drawn: Vec<_> = judged.pictures.rules.iter().collect();
    drawn.sort_by_key(|(at, _)| Reverse(get_rule_status(&judged.rules[**at])));
    let section = |(place, (&at, pictures)): (usize, (&usize, &Vec<Block>))| {
        let rule = &judged.rules[at];
        let mut section = Section::detail(format!("{}{suffix}", rule.name))
            .verdict(get_rule_status(rule))
            .anchor(rule_link(index, judged, at))
            .clock(index.to_string())
            .folded(place >= open || (rule.verdict == Verdict::Upheld && place > 0));
        section.blocks.extend((!rule.doc.is_empty()).then(|| Block::Text(rule.doc.clone())));
        section = section.code(&rule.formula).facts(facts(rule, judged));
        section.blocks.extend(pictures.iter().cloned().chain(violations(rule, judged).map(Block::from)));
        section
    };
    drawn.into_iter().enumerate().map(section).collect()
}

fn facts(rule: &RuleResult, judged: &Judged) -> Vec<(String, String)> {
    let length = |time| judged.timebase.duration(time);
    let mut facts = vec![("verdict".to_owned(), finding(rule, judged.timebase).headline)];
    let ranges = rule.observed.iter().take(6);
    facts.extend(ranges.map(|seen| (seen.signal.clone(), format!("{} to {}", number(seen.min), number(seen.max)))));
    facts.extend(rule.judged.map(|share| ("judged".to_owned(), format!("{} of the run", format_percent(share)))));
    facts.extend(rule.longest_hold.iter().map(|(_, held)| ("longest held sample".to_owned(), length(*held))));
    facts
}

fn violations(rule: &RuleResult, judged: &Judged) -> Option<Table> {
    const LISTED: usize = 20;
    let timebase = judged.timebase;
    let first = if rule.violation_count > LISTED as u64 {
        format!("first {LISTED} violations")
    } else {
        "violation".to_owned()
    };
    let mut table = Table::new([&first, "length", "values"]);
    for violation in rule.violations.iter().take(LISTED) {
        let (begin, length) = (violation.begin, violation.end - violation.begin);
        let times = [(timebase.moment(begin), begin), (timebase.duration(length), length)];
        table.push(
            times.map(|(text, time)| Cell::quantity(text, time as f64)).into_iter().chain([causes(violation).into()]),
        );
    }
    (!table.rows.is_empty()).then_some(table)
}

/// Run against rule. The rules that fail in most runs come first, and so stay if there are too many.
fn matrix(runs: &[(usize, &RunCheck)]) -> Section {
    let judged: Vec<_> = runs.iter().filter_map(|(_, run)| run.judged.as_ref().ok()).collect();
    let rules = judged.first().map_or(&[][..], |judged| &judged.rules);
    let mut columns: Vec<_> = (0..rules.len()).collect();
    columns.sort_by_cached_key(|&at| judged.iter().filter(|run| run.rules[at].verdict == Verdict::Upheld).count());
    columns.truncate((MATRIX_CELLS / runs.len().max(1)).max(10));
    let mut table = Table::new(["run", "verdict"].into_iter().chain(columns.iter().map(|&at| rules[at].name.as_str())));
    for &(index, run) in runs {
        let cell = |judged: &Judged, at: usize| {
            let rule = &judged.rules[at];
            let text = if rule.violation_count > 0 {
                format!("{}×", rule.violation_count)
            } else if rule.is_weak_pass() {
                "caveat".to_owned()
            } else {
                String::new()
            };
            Cell::quantity(text, rule.violation_count as f64)
                .verdict(get_rule_status(rule))
                .link(rule_link(index, judged, at))
        };
        let cells = run.judged.iter().flat_map(|judged| columns.iter().map(move |&at| cell(judged, at)));
        let name = Cell::from(run.name.as_str()).link(format!("run{index}"));
        table.push([name, verdict_cell(run_status(run))].into_iter().chain(cells));
    }
    let title = match columns.len() {
        shown if shown < rules.len() => format!("Runs, against the {shown} of {} rules that fail most", rules.len()),
        _ => "Runs".to_owned(),
    };
    Section::detail(title).with(table)
}
