//! Live verdicts, against the naive evaluator and against `check`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io::{self, Read};
use std::time::Duration;

use fastrand::Rng;
use upheld::recording::{LiveTable, Options, Recording};
use upheld::signal::{RuleResult, Time, Timebase};
use upheld::watch::{Decision, Pace, SampleWatch, Session, Settings, TableSession, Watch};
use upheld::{Extras, Job, Rules, Run, Verdict};
use upheld_reference::{Evaluator, Formula, Generator, Trace};

type Row = (Time, [Option<f64>; 3]);

struct Case {
    rng: Rng,
    formula: Formula,
    trace: Trace,
    rows: Vec<Row>,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut generator = Generator { rng: Rng::with_seed(seed), timebase: Timebase::Nanoseconds, has_steps: false };
        let (formula, mut trace) = (generator.formula(3), generator.trace(30));
        let mut rows = BTreeMap::from([((trace.ticks.end - 1, 0), [None; 3])]);
        for (signal, samples) in trace.signals.iter().enumerate() {
            for (place, &(stamp, value)) in samples.chunk_by(|a, b| a.0 == b.0).flat_map(|same| same.iter().enumerate())
            {
                rows.entry((stamp, place)).or_default()[signal] = Some(value);
            }
        }
        let rows: Vec<Row> = rows.into_iter().map(|((stamp, _), values)| (stamp, values)).collect();
        (trace.ticks.start, trace.is_complete) = (rows[0].0, true);
        Self { rng: generator.rng, formula, trace, rows }
    }

    fn rules(&self, shape: &str) -> Rules {
        Rules::parse("case", &shape.replace('@', &format!("({})", self.formula.text(Timebase::Nanoseconds)))).unwrap()
    }

    /// Each stamp, with the truths that its instants are known to have.
    fn truths(&self, trace: &Trace) -> BTreeSet<(Time, bool)> {
        let truths = Evaluator::new(trace, Timebase::Nanoseconds, None).truth(&self.formula);
        trace.instants().iter().zip(truths).filter_map(|(at, truth)| Some((at.stamp(), truth?))).collect()
    }

    /// Delays every stamp by up to `most`.
    fn shuffle(&mut self, most: Time) {
        let delays: BTreeMap<_, _> = self.rows.iter().map(|row| (row.0, self.rng.i64(0..=most))).collect();
        self.rows.sort_by_key(|row| row.0 + delays[&row.0]);
    }

    fn csv(&self) -> String {
        let mut text = "time_ns,x0,x1,x2\n".to_owned();
        for (stamp, values) in &self.rows {
            writeln!(
                text,
                "{stamp},{}",
                values.map(|value| value.map_or(String::new(), |it| format!("{it:?}"))).join(",")
            )
            .unwrap();
        }
        text
    }

    fn check(&self, rules: &Rules) -> Vec<RuleResult> {
        let run =
            Run::new("case", Recording::from_bytes("case.csv", self.csv().as_bytes(), &Options::default()).unwrap());
        Job::default().check(rules, &[run], Extras::default()).runs.remove(0).judged.unwrap().rules
    }

    fn watch(&mut self, rules: &Rules, lateness: Time, pace: Pace) -> (Vec<Decision>, Vec<RuleResult>) {
        let source = Trickle(io::Cursor::new(self.csv()), self.rng.fork());
        let settings = Settings { lateness, pace, silence: None, ..Settings::default() };
        let mut session = Box::new(TableSession::open(rules, source, &Options::default(), &settings).unwrap());
        let mut decisions = Vec::new();
        while session.poll(Duration::from_secs(1), &mut |decision| decisions.push(decision)).unwrap().is_some() {}
        let results = session.finish(true, &mut |decision| decisions.push(decision)).rules;
        (decisions, results)
    }
}

/// Gives its bytes a few at a time.
struct Trickle(io::Cursor<String>, Rng);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.1.usize(1..80).min(buffer.len());
        self.0.read(&mut buffer[..count])
    }
}

/// What the decisions say in the end, once the inconclusive ones have taken theirs back.
fn said<'a>(decisions: impl IntoIterator<Item = &'a Decision>) -> BTreeSet<(Time, bool)> {
    let mut said = BTreeSet::new();
    for &Decision { verdict, from, through, .. } in decisions {
        match verdict {
            Verdict::Inconclusive => said.retain(|(stamp, _)| !(from..=through).contains(stamp)),
            _ => said.extend((from..=through).map(|stamp| (stamp, verdict == Verdict::Upheld))),
        }
    }
    said
}

#[test]
fn each_verdict_comes_at_the_first_stamp_that_decides_it_whatever_the_disorder() {
    for seed in 0..300 {
        let mut case = Case::new(seed);
        let (rules, lateness) = (case.rules("rule r: always @"), seed as Time % 5);
        let stamps: BTreeSet<_> = case.rows.iter().map(|row| row.0).collect();
        case.shuffle(lateness);
        let (decisions, _) = case.watch(&rules, lateness, Pace::Stamps);
        for &now in stamps.iter().rev().skip(1) {
            let so_far = decisions.iter().filter(|decision| decision.decided_at <= now);
            assert_eq!(said(so_far), case.truths(&case.trace.before(now + 1)), "seed {seed} at {now}");
        }
        assert_eq!(said(&decisions), case.truths(&case.trace), "seed {seed}");
    }
}

#[test]
fn watch_equals_check_when_the_disorder_is_allowed() {
    let shapes =
        "rule a: always @\nrule b: eventually @\nrule c: always[3ns, 9ns] @ and initially @\nrule d: never[9ns, inf] @";
    let verdicts = |results: Vec<RuleResult>| {
        let times = |result: &RuleResult| result.violations.iter().map(|it| (it.begin, it.end)).collect::<Vec<_>>();
        results
            .into_iter()
            .map(|result| (times(&result), result.verdict, result.violation_count, result.notes))
            .collect::<Vec<_>>()
    };
    for seed in 0..300 {
        let mut case = Case::new(seed);
        let (rules, pace) = (case.rules(shapes), [Pace::Stamps, Pace::Blocks, Pace::Every(4)][seed as usize % 3]);
        case.shuffle(6);
        let (decisions, results) = case.watch(&rules, 6, pace);
        for (rule, result) in results.iter().enumerate().filter(|_| pace != Pace::Every(4)) {
            let violated = said(decisions.iter().filter(|it| it.rule == rule && it.verdict == Verdict::Violated));
            assert_eq!(
                violated.first().map(|(stamp, _)| stamp - case.trace.ticks.start),
                result.violations.first().map(|it| it.begin),
                "seed {seed}"
            );
        }
        assert_eq!(verdicts(results), verdicts(case.check(&rules)), "seed {seed}");
    }
}

#[test]
fn a_writer_that_stalls_changes_no_result() {
    let mut taken_back = 0;
    for seed in 0..300 {
        let mut case = Case::new(seed);
        let (rules, lateness) = (case.rules("rule r: always @"), seed as Time % 3);
        case.shuffle(lateness);
        let source = Trickle(io::Cursor::new(case.csv()), case.rng.fork());
        let table = LiveTable::open(source, &Options::default()).unwrap();
        let program = rules.bind(table.catalogue(), false).unwrap();
        let pace = if seed % 2 == 0 { Pace::Stamps } else { Pace::Blocks };
        let (mut watch, mut decisions) =
            (Watch::new(&program, &Settings { lateness, pace, ..Settings::default() }), vec![]);
        for arrived in table.read(&program.query).unwrap() {
            for quiet in [60, 600, 700].into_iter().take(case.rng.usize(..4)) {
                watch.wait(Duration::from_millis(quiet), &mut |decision| decisions.push(decision));
            }
            watch.push(&arrived.unwrap(), &mut |decision| decisions.push(decision)).unwrap();
        }
        let (own, checked) = (watch.finish(true, &mut |decision| decisions.push(decision)), case.check(&rules));
        assert_eq!(
            (own[0].verdict, own[0].violation_count),
            (checked[0].verdict, checked[0].violation_count),
            "{seed}"
        );
        // The guesses reach far beyond the trace.
        decisions.iter_mut().for_each(|decision| decision.through = decision.through.min(case.trace.ticks.end));
        let (standing, truths) = (said(&decisions), case.truths(&case.trace));
        assert!(standing.is_subset(&truths), "seed {seed}");
        // A line takes back whole stamps, and so perhaps what was known earlier of a message that shares one.
        let is_shared = |stamp| case.rows.iter().filter(|row| row.0 == stamp).count() > 1;
        assert!(truths.difference(&standing).all(|&(stamp, _)| is_shared(stamp)), "seed {seed}");
        taken_back += decisions.iter().filter(|decision| decision.verdict == Verdict::Inconclusive).count();
    }
    assert!(taken_back > 300, "{taken_back}");
}

#[test]
fn a_late_message_leaves_no_wrong_verdict_standing() {
    let (mut kept, mut taken_back) = (0, 0);
    for seed in 0..500 {
        let mut case = Case::new(seed);
        let (rules, row) = (case.rules("rule r: always @"), case.rng.usize(..case.rows.len()));
        let truths = case.truths(&case.trace);
        let (late, rest): (Vec<_>, Vec<_>) = case.rows.iter().partition(|other| other.0 == case.rows[row].0);
        let place = rest.len().min(row + case.rng.usize(1..6));
        case.rows = [&rest[..place], &late, &rest[place..]].concat();
        let (decisions, results) = case.watch(&rules, 0, Pace::Stamps);
        let standing = said(&decisions);
        assert!(standing.is_subset(&truths), "seed {seed}: {:?}", standing.difference(&truths));
        let verdict = results[0].verdict;
        assert!(verdict == Verdict::Inconclusive || verdict == case.check(&rules)[0].verdict, "seed {seed}");
        (kept, taken_back) = (kept + standing.len(), taken_back + truths.len() - standing.len());
    }
    assert!(kept > taken_back && taken_back > 1000, "{kept} and {taken_back}");
}

#[test]
fn a_periodic_report_says_what_is_known_of_its_own_instant() {
    for seed in 0..200 {
        let mut case = Case::new(seed);
        let (decisions, _) = case.watch(&case.rules("rule r: always @"), 0, Pace::Every(3));
        let reported: Vec<_> = decisions.iter().map(|it| (it.from, it.verdict)).collect();
        let known = case.trace.ticks.clone().step_by(3).map(|now| {
            let truths = Evaluator::new(&case.trace.before(now + 1), Timebase::Nanoseconds, None).truth(&case.formula);
            (
                now,
                truths[truths.len() - 1]
                    .map_or(Verdict::Inconclusive, |holds| if holds { Verdict::Upheld } else { Verdict::Violated }),
            )
        });
        assert_eq!(reported, known.collect::<Vec<_>>(), "seed {seed}");
    }
}

#[test]
fn single_samples_give_the_verdicts_of_the_naive_evaluator() {
    for seed in 0..200 {
        let mut case = Case::new(seed);
        case.rows.dedup_by_key(|row| row.0);
        case.trace.signals.iter_mut().for_each(|samples| samples.dedup_by_key(|sample| sample.0));
        let mut watch =
            SampleWatch::new(&case.rules("rule r: always @"), &["x0", "x1", "x2"], Timebase::Nanoseconds).unwrap();
        let mut decisions = Vec::new();
        for (stamp, values) in &case.rows {
            decisions.extend(watch.push_some(*stamp, values).unwrap());
        }
        assert!(watch.push(case.rows[0].0, &[0.0; 3]).unwrap_err().to_string().contains("time must rise"));
        decisions.extend(watch.finish().0);
        assert_eq!(said(&decisions), case.truths(&case.trace), "seed {seed}");
    }
}
