//! What each corner of the language means, on logs that are small enough to check by eye.

use upheld_monitor::Monitor;
use upheld_signal::Verdict::{self, Inconclusive, Upheld, Violated};
use upheld_signal::{RuleResult, SECOND};
use upheld_spec::program::Tap;

use super::{Event, Log};

const JOB: &str = "interval job = from A to B by id\n";

fn judge(log: &'static str, rule: &str) -> RuleResult {
    Log::of(log).check(&format!("{JOB}rule r: {rule}")).remove(0)
}

#[track_caller]
fn assert_verdicts(log: &'static str, cases: &[(&str, Verdict)]) {
    for &(rule, verdict) in cases {
        let result = judge(log, rule);
        assert_eq!(result.verdict, verdict, "{rule}: {result:?}");
    }
}

#[test]
fn a_witness_names_the_key_and_the_times() {
    let result = judge("0 A 7, 1 A 8, 2 B 8, 5 B 7, 6 B 9, 7 A 1, 8 A 1, 9 B 1", "every job: duration < 3s");
    assert_eq!((result.violation_count, result.violated_for), (1, 5 * SECOND));
    assert_eq!(result.violations[0].subject, "id = \"7\"");
    assert_eq!(result.violations[0].causes, ["job lasted from 0.000 s to 5.000 s", "duration was 5 s"]);
    assert_eq!(
        result.notes,
        [
            "it held for 2 of the 4 in job",
            "the run does not show enough to judge 1 more",
            "1 start of job never ended, at 7.000 s with id = \"1\"",
            "1 end of job never started, at 6.000 s with id = \"9\""
        ]
    );
}

#[test]
fn a_missing_key_on_either_side_of_a_relation_decides_nothing() {
    assert_verdicts(
        "0 C, 1 D 1, 2 C 2, 3 A 4, 4 E, 5 B 4",
        &[
            ("no D after C by id", Inconclusive),
            ("no C before D by id", Inconclusive),
            ("every D after C by id", Inconclusive),
            ("no D before E by id", Inconclusive),
            ("no job contains E by id", Inconclusive),
            ("every D followed_by E by id", Inconclusive),
            ("no D before C by id", Upheld),
            ("every D after E by id", Violated),
        ],
    );
    let log = Log { cuts: vec![2, 3], ..Log::of("0 A 4, 1 E, 2 X, 5 B 4") };
    assert_eq!(log.check(&format!("{JOB}rule r: no job contains E by id"))[0].verdict, Inconclusive);
}

#[test]
fn a_machine_may_not_hear_one_message_of_a_bag_twice() {
    let spec = upheld_spec::parse("spec", "machine m:\n a -> b on A\n b -> bad on A{id == 1}\n error bad").unwrap();
    let errors = upheld_spec::bind(&spec, &Log { is_bag: true, ..Log::default() }.catalogue()).err().unwrap();
    assert!(errors.to_string().contains("two events of this machine"), "{errors}");
}

#[test]
fn a_tap_on_a_rule_lists_its_offenders() {
    let log = Log::of("0 A 7, 1 E, 5 B 7, 6 E");
    assert_eq!(log.list(JOB, "every E during job"), [(6, 6, String::new())]);
    assert_eq!(log.list(JOB, "every job: duration < 3s"), [(0, 5, "7".to_owned())]);
}

#[test]
fn what_is_open_at_the_end_neither_proves_nor_hides_anything() {
    assert_verdicts(
        "0 A 1, 1 B 1, 2 A 2, 8 E, 9 X",
        &[
            ("every E during job", Inconclusive),
            ("no E during job", Inconclusive),
            ("every E during ended(job)", Violated),
            ("every job: duration < 5s", Inconclusive),
            ("every job: duration < 10s", Upheld),
            ("every job: B.id == 1", Upheld),
            ("percentile(job.duration, 99) < 5s", Inconclusive),
            ("percentile(job.duration, 99) < 10s", Upheld),
            ("percentile(job.duration, 99) < 500ms", Violated),
            ("percentile(ended(job).duration, 99) < 5s", Upheld),
            ("no unended(job)", Violated),
            ("no unended(from A to B by id within 5s)", Violated),
            ("no unended(from A to B by id within 8s)", Upheld),
        ],
    );
}

#[test]
fn nothing_is_upheld_on_no_evidence() {
    assert_verdicts(
        "0 B 1, 1 E, 2 C 1",
        &[
            ("percentile(job.duration, 99) < 1s", Inconclusive),
            ("mean(job.duration) < 1s", Inconclusive),
            ("count(job) == 0", Upheld),
            ("no E where id == 3", Inconclusive),
            ("no (while X.id > 0)", Inconclusive),
            ("every E during job by id", Inconclusive),
            ("every (from C to D): duration < 1s", Inconclusive),
        ],
    );
    assert_eq!(judge("0 E", "every job: duration < 1s").notes, ["there was no job"]);
}

#[test]
fn a_stretch_that_the_run_cuts_short_is_judged_only_where_that_cannot_matter() {
    assert_verdicts(
        "0 X 1, 1 X 0, 3 X 1, 7 X 0, 9 X 1, 10 E",
        &[
            ("every (while X.id > 0): duration > 2s", Upheld),
            ("every (while X.id > 0): duration > 5s", Violated),
            ("every E during (X.id > 0)", Upheld),
            ("no E during (X.id > 0)", Violated),
            ("no (X.id > 0) intersect (X.id == 0)", Upheld),
            ("always ((while X.id > 0) <-> X.id > 0)", Upheld),
            ("count(rises(X.id > 0)) == 2", Upheld),
        ],
    );
}

#[test]
fn totals_are_numpys() {
    let log = Log::of("0 A 1, 0 A 2, 0 A 3, 0 A 4, 1 B 1, 2 B 2, 4 B 3, 10 B 4");
    for (total, value) in [
        ("count(job)", "4"),
        ("count(B where id > 1)", "3"),
        ("sum(job.duration)", "17"),
        ("mean(job.duration)", "4.25"),
        ("median(job.duration)", "3"),
        ("percentile(job.duration, 75)", "5.5"),
        ("max(job.duration) - min(job.duration)", "9"),
        ("max((job with late = B.id * 2).late)", "8"),
    ] {
        assert_eq!(log.list(JOB, total)[0].2, value, "{total}");
    }
}

#[test]
fn a_percentile_of_more_values_than_are_kept_is_still_decided_rightly() {
    let events = (0..400_001).map(|id| Event { second: 0, name: "E", id: Some(id * 7 % 400_001 + 1_000_000) });
    let log = Log { events: events.collect(), ..Log::default() };
    let rules = ["< 1200010", "< 1199990", "< 1200000.01", "<= 1200000"].iter().enumerate();
    let rules = rules.map(|(number, bound)| format!("rule r{number}: median(e.id) {bound}\n"));
    let verdicts = log.check(&format!("interval e = E\n{}", rules.collect::<String>()));
    assert_eq!([verdicts[0].verdict, verdicts[1].verdict], [Upheld, Violated]);
    assert!(verdicts[2..].iter().all(|result| result.verdict != Violated));
}

#[test]
fn events_of_one_stamp_pair_as_written_in_a_table_and_by_need_in_a_bag() {
    let table = Log::of("0 A 1, 2 A 1, 2 B 1, 3 B 2, 3 B 3, 3 A 3, 3 A 2");
    let listed = |begin, end, id: &str| (begin, end, id.to_owned());
    assert_eq!(table.list(JOB, "job"), [listed(2, 2, "1")]);
    let bag = Log { is_bag: true, ..table };
    assert_eq!(bag.list(JOB, "job"), [listed(0, 2, "1"), listed(3, 3, "2"), listed(3, 3, "3")]);
    assert_eq!(bag.list("", "from A to A"), [listed(0, 2, ""), listed(2, 3, ""), listed(3, 3, "")]);
}

#[test]
fn a_column_in_a_let_is_read_in_the_events_own_row() {
    let log = Log::of("1 A 5, 1 E 6, 1 E 7");
    assert_eq!(log.check("let is_six = id == 6\nrule r: count(E where is_six) == 1")[0].verdict, Upheld);
}

#[test]
fn an_open_start_holds_back_only_its_own_key() {
    let log = Log::of("0 A 1, 1 E 1, 2 E 2, 3 X");
    let spec = upheld_spec::parse("spec", &format!("{JOB}rule r: every E during job by id")).unwrap();
    let program = upheld_spec::bind(&spec, &log.catalogue()).unwrap();
    let mut monitor = Monitor::new(&program);
    monitor.push(&log.batches(&program.query)[0]);
    assert_eq!(monitor.verdict(0), Some(Violated));
    assert_eq!(monitor.finish(true)[0].violation_count, 1);
}

#[test]
fn a_violation_is_known_as_soon_as_it_is_proved() {
    let log = Log { cuts: (0..9).collect(), ..Log::of("0 X 0, 1 A 1, 2 X 1, 3 E, 5 A 1, 6 B 1, 8 X 0") };
    for (rule, decided_in) in
        [("every E during job", 5), ("no E during (X.id > 0)", 3), ("no unended(from A to B by id within 1500ms)", 2)]
    {
        let spec = upheld_spec::parse("spec", &format!("{JOB}rule r: {rule}")).unwrap();
        let mut program = upheld_spec::bind(&spec, &log.catalogue()).unwrap();
        let tap = program.tap(Tap::Verdicts(program.rules[0].parts[0].condition));
        let mut monitor = Monitor::new(&program);
        let first = log.batches(&program.query).iter().position(|batch| {
            monitor.push(batch);
            assert_eq!(monitor.decided(tap).fails.is_empty(), monitor.verdict(0).is_none());
            monitor.verdict(0) == Some(Violated)
        });
        assert_eq!(first, Some(decided_in), "{rule}");
    }
}

const RETRIES: &str = "
machine call by id:
    var tries = 0
    idle -> waiting on A set tries = 1
    waiting -> waiting on A where tries < 2 set tries = tries + 1
    waiting -> flooded on A
    waiting -> late after 3s
    waiting -> done on B
    error flooded, late
    final done
    leave waiting
";

#[test]
fn a_machine_runs_for_each_key_with_guards_and_timeouts() {
    let log = Log::of("0 A 1, 0 A 2, 1 A 2, 2 A 2, 3 B 1, 4 A 3, 5 A 4, 7 A 4, 8 B 3, 9 X");
    for cuts in [Vec::new(), (0..9).collect()] {
        let result = Log { cuts, ..log.clone() }.check(RETRIES).remove(0);
        assert_eq!(
            Vec::from_iter(result.violations.iter().map(|violation| &violation.causes[0])),
            [
                "call went from waiting to flooded on A, at 2.000 s",
                "call went from waiting to late after 3 s, at 7.000 s",
                "call entered waiting at 7.000 s and never left it"
            ]
        );
    }
    assert_eq!(Vec::from_iter(log.list(RETRIES, "call.waiting where id == \"1\"")), [(0, 3, "1".to_owned())]);
    let verdict = |log: Log| log.check(RETRIES)[0].verdict;
    assert_eq!(verdict(Log::of("0 A 1, 3 B 1")), Upheld);
    assert_eq!(verdict(Log::of("0 A 1, 1 A, 3 B 1")), Inconclusive);
    assert_eq!(verdict(Log { is_cut_off: true, ..Log::of("0 A 1, 2 X") }), Inconclusive);
    assert_eq!(verdict(Log { lost: Some(1), ..Log::of("0 A 1, 1 B 1, 9 X") }), Inconclusive);
}

#[test]
fn a_machine_takes_the_events_of_one_stamp_in_the_order_that_it_states() {
    let machine = "machine m:\n out -> busy on A\n busy -> out on B\n out -> bad on E\n error bad\n";
    let log = Log::of("1 E, 1 A, 1 B, 1 E");
    assert_eq!(log.check(machine)[0].violation_count, 2);
    assert_eq!(log.check(&format!("{machine} order A, E, B"))[0].verdict, Upheld);
}

#[test]
fn mistakes_are_refused_with_a_way_out() {
    for (text, expected) in [
        ("rule r: job", "put `always (...)` around"),
        ("rule r: every job", "`every` needs something to say of each"),
        ("rule r: always job.duration < 1s", "judge each with `every job"),
        ("rule r: always count(job) < 3", "a total is one number for the whole run"),
        ("rule r: always no job", "it stands at the top of a rule"),
        ("rule r: max(job.duraton) < 1s", "did you mean `duration`?"),
        ("rule r: max(job) < 1s", "pick a field"),
        ("rule r: percentile(job.duration, 101) < 1s", "from 0 to 100"),
        ("rule r: no job during E within 1s", "`within` goes with"),
        ("rule r: no (from job to E)", "followed_by"),
        ("rule r: no (from A to B by idd)", "did you mean `id`?"),
        ("rule r: no (job union E) where A.id > 0", "has only its keys"),
        ("interval x = x during job\ninterval y = z\ninterval z = y\nrule r: no y", "in terms of itself"),
        ("let p = q.x\nlet q = p.x where id > 0\nrule r: max(p) < 1", "in terms of itself"),
        ("machine m:\n a -> b on A\n bb -> c on B\n error c", "no transition leaves this state"),
        ("machine m:\n a -> b on A\n b -> a on B\n error c", "no transition enters this state"),
        ("machine m:\n a -> b on A set n = 1\n error b", "there is no `var n`"),
        ("machine m:\n a -> b\n error b", "expected `on` or `after`"),
    ] {
        let program = upheld_spec::parse("spec", &format!("{JOB}{text}"))
            .and_then(|spec| upheld_spec::bind(&spec, &Log::default().catalogue()));
        let errors = program.map(drop).expect_err(text).to_string();
        assert!(errors.contains(expected), "{errors}");
    }
}

#[test]
fn a_long_chain_of_wheres_is_bound_once() {
    let set = format!("E{}", " where id > 0".repeat(40));
    assert_eq!(Log::of("0 E 0, 1 E 1").check(&format!("rule r: no {set}"))[0].violation_count, 1);
}

#[test]
fn the_words_of_intervals_are_still_names() {
    let text = "rule r: always (from > 1 and no / 2 < every or while in [1] or during - before > with)";
    assert_eq!(upheld_spec::parse("spec", text).map(|spec| spec.rules.len()), Ok(1));
}
