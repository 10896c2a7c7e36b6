//! Seeded properties that relate a rule's results on different specs and on parts of one run.
//!
//! The runs are event tables whose topics have different rates, start late and repeat timestamps.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;
use upheld::recording::{Cut, Offset, Options, Recording};
use upheld::signal::{RuleResult, Time, Timebase, Violation};
use upheld::{Extras, Job, Rules, Run, Verdict};
use upheld_reference::Generator;

const DEFINITIONS: &str = "optional A, B, C
let x0 = A.value
let x1 = B.value
let x2 = C.value
interval job = from A to B by value
";

/// Rules that the generator has no syntax for.
const FIXED_FORMULAS: &[&str] = &[
    "always (A -> always[2ns, 2ns] B)",
    "always (A -> eventually[0ns, 1ns] rises(x1 > 0))",
    "always (A and value > 0 -> eventually[0ns, 0ns] B)",
    "always count(rises(x0 > 0), 6ns) < 2",
    "always gap(B) < 4ns",
    "always derivative(x0) <= 0",
    "always (C -> job)",
    "every job: duration < 3ns",
    "every C during job",
    "every C during ended(job)",
    "every A followed_by C within 2ns",
    "no C during (while x0 > 0)",
    "no C during (job union (while x1 > 0))",
    "no unended(from A to B within 2ns)",
    "no unstarted(job)",
    "every (while x0 > 0): duration < 4ns",
    "every (from rises(x0 > 0) to rises(x1 > 0)): duration < 3ns",
];

/// Set `UPHELD_CASES` to search for longer.
fn get_seeds() -> Range<u64> {
    0..std::env::var("UPHELD_CASES").map_or(250, |count| count.parse().unwrap())
}

struct Case {
    rng: Rng,
    /// `rule r0`, `rule r1` and so on.
    rules: Vec<String>,
    csv: String,
    duration: Time,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut generator = Generator { rng: Rng::with_seed(seed), timebase: Timebase::Nanoseconds, has_steps: false };
        let trace = generator.trace(if seed.is_multiple_of(4) { 90 } else { 30 });
        let mut rules = Vec::new();
        for header in ["", "", "", "", " on B", " sampled 2ns"] {
            generator.has_steps = !header.is_empty();
            let depth = generator.rng.u32(0..4);
            let formula = generator.formula(depth).text(Timebase::Nanoseconds);
            rules.push(format!("rule r{}{header}: always ({formula})\n", rules.len()));
        }
        for formula in generator.rng.choose_multiple(FIXED_FORMULAS, 5) {
            rules.push(format!("rule r{}: {formula}\n", rules.len()));
        }
        let mut rows = vec![(trace.ticks.start - 4, "TICK", 0.0), (trace.ticks.end, "TICK", 0.0)];
        for (topic, samples) in ["A", "B", "C"].into_iter().zip(&trace.signals) {
            rows.extend(samples.iter().map(|&(timestamp, value)| (timestamp, topic, value)));
        }
        generator.rng.shuffle(&mut rows);
        rows.sort_by_key(|row| row.0);
        let mut csv = "time_ns,event,value\n".to_owned();
        for (timestamp, topic, value) in &rows {
            writeln!(csv, "{},{topic},{value:?}", timestamp + 100).unwrap();
        }
        Self { rng: generator.rng, rules, csv, duration: trace.ticks.end - rows[0].0 }
    }
}

fn check_rules(rules: &[String], csv: &str, cut: Cut) -> Vec<RuleResult> {
    let rules = Rules::parse("case", &format!("{DEFINITIONS}{}", rules.concat())).unwrap();
    let recording = Recording::from_bytes("case.csv", csv.as_bytes(), &Options { cut, ..Options::default() }).unwrap();
    let mut check = Job::default().check(&rules, &[Run::new("case", recording)], Extras::default());
    check.runs.remove(0).judged.unwrap_or_else(|error| panic!("{error}\n{csv}")).rules
}

/// Whether a violation of `result` includes the time `offset` from its run's start.
fn is_violated_at(result: &RuleResult, offset: Time) -> bool {
    // A violation that ends in the timestamp after its first is reported with no length.
    let get_last = |violation: &Violation| violation.end.max(violation.begin + 1);
    result.violations.iter().any(|violation| (violation.begin..=get_last(violation)).contains(&offset))
}

#[test]
fn result_is_independent_of_other_rules() {
    for seed in get_seeds() {
        let mut case = Case::new(seed);
        let cut = Cut { from: case.rng.bool().then(|| Offset::Nanoseconds(case.rng.i64(0..20))), to: None };
        let last_line_start = case.csv.trim_end().rfind('\n').unwrap() + 1;
        let csv = if cut.from.is_none() && case.rng.bool() { &case.csv[..=last_line_start] } else { &case.csv };
        let summarize = |result: &RuleResult| {
            let spans: Vec<_> = result.violations.iter().map(|violation| (violation.begin, violation.end)).collect();
            (result.verdict, result.violation_count, result.violated_for, result.judged, spans)
        };
        for (rule, among_others) in case.rules.chunks(1).zip(check_rules(&case.rules, csv, cut)) {
            let alone = check_rules(rule, csv, cut).remove(0);
            assert_eq!(summarize(&alone), summarize(&among_others), "seed {seed}, {cut:?}: {}{csv}", rule[0]);
        }
    }
}

#[test]
fn violation_in_truncated_prefix_is_one_in_entire_run() {
    let mut violation_count = 0;
    for seed in get_seeds() {
        let mut case = Case::new(seed);
        let expected = check_rules(&case.rules, &case.csv, Cut::default());
        let line_starts: Vec<_> = case.csv.match_indices('\n').map(|(index, _)| index + 1).skip(3).collect();
        for length in case.rng.choose_multiple(line_starts, 4).into_iter().filter(|&start| start < case.csv.len()) {
            // The prefix ends inside a timestamp's digits.
            let prefix = &case.csv[..length + 1];
            for (actual, expected) in check_rules(&case.rules, prefix, Cut::default()).iter().zip(&expected) {
                let context = format!("seed {seed}: {}\n{prefix}\n{}", actual.formula, case.csv);
                assert_ne!(actual.verdict, Verdict::Upheld, "{context}");
                for violation in &actual.violations {
                    assert!(is_violated_at(expected, violation.begin), "{violation:?}, {context}");
                    violation_count += 1;
                }
            }
        }
    }
    assert!(violation_count > 1000, "{violation_count}");
}

#[test]
fn cut_has_exactly_the_violations_inside_it() {
    let mut violation_count = 0;
    for seed in get_seeds() {
        let mut case = Case::new(seed);
        let from = case.rng.i64(1..case.duration);
        let cut = Cut { from: Some(Offset::Nanoseconds(from)), to: None };
        for (rule, expected) in case.rules.chunks(1).zip(check_rules(&case.rules, &case.csv, Cut::default())) {
            // Alone, the rule gets no more history than it needs.
            let actual = check_rules(rule, &case.csv, cut).remove(0);
            let context = format!("seed {seed}, from {from}: {}{}", rule[0], case.csv);
            let list_after = |result: &RuleResult, start: Time| -> Vec<_> {
                let later = result.violations.iter().filter(|violation| violation.begin > start);
                later.map(|violation| (violation.begin - start, violation.end - start)).collect()
            };
            assert_eq!(list_after(&actual, 0), list_after(&expected, from), "{context}");
            // A missing end belongs to its start, which may lie before the cut.
            let is_missing_end = expected.formula.contains("unended");
            let spans_start = |violation: &Violation| {
                violation.begin == from || (violation.begin < from && from < violation.end && !is_missing_end)
            };
            if expected.violations.iter().any(spans_start) {
                assert!(is_violated_at(&actual, 0), "{context}");
            }
            assert!(!is_violated_at(&actual, 0) || is_violated_at(&expected, from), "{context}");
            violation_count += actual.violation_count;
        }
    }
    assert!(violation_count > 1000, "{violation_count}");
}
