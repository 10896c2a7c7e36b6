//! The engine against nested loops, on random logs and random cuts.

use fastrand::Rng;
use upheld_signal::{Time, Verdict};

use super::{Event, Listed, Log};

const SETS: &str = "
    interval a = from A to B by id
    interval c = from C to D by id oldest first
    interval e = E with id = id
    interval w = while X.id > 0
    hold X
";

type Logic = fn(bool, bool) -> bool;
type Test = fn([Time; 2], [Time; 2]) -> bool;

const RELATIONS: &[(&str, Test)] = &[
    ("before", |a, b| a[1] < b[0]),
    ("after", |a, b| b[1] < a[0]),
    ("meets", |a, b| a[1] == b[0]),
    ("met_by", |a, b| b[1] == a[0]),
    ("overlaps", |a, b| a[0] < b[0] && b[0] < a[1] && a[1] < b[1]),
    ("overlapped_by", |a, b| b[0] < a[0] && a[0] < b[1] && b[1] < a[1]),
    ("starts", |a, b| a[0] == b[0] && a[1] < b[1]),
    ("started_by", |a, b| a[0] == b[0] && b[1] < a[1]),
    ("during", |a, b| b[0] <= a[0] && a[1] <= b[1]),
    ("contains", |a, b| a[0] <= b[0] && b[1] <= a[1]),
    ("finishes", |a, b| a[1] == b[1] && b[0] < a[0]),
    ("finished_by", |a, b| a[1] == b[1] && a[0] < b[0]),
    ("equals", |a, b| a == b),
    ("touches", |a, b| a[0] <= b[1] && b[0] <= a[1]),
    ("followed_by", |a, b| a[1] <= b[0]),
];

fn random_log(chance: &mut Rng) -> Log {
    let mut events = vec![Event { second: 0, name: "X", id: Some(0) }];
    let mut second = 1;
    for _ in 0..chance.usize(5..60) {
        second += chance.i64(0..5) / 2;
        let name = ["A", "A", "B", "B", "C", "D", "D", "E", "X"][chance.usize(..9)];
        if name != "X" || !events.iter().any(|event| (event.name, event.second) == ("X", second)) {
            events.push(Event { second, name, id: Some(chance.i64(0..3)) });
        }
    }
    recut(Log { events, ..Log::default() }, chance)
}

fn recut(log: Log, chance: &mut Rng) -> Log {
    let density = chance.f64();
    Log { cuts: (0..=log.last()).filter(|_| chance.f64() < density).collect(), ..log }
}

/// With an end for every start, so that nothing is open.
fn closed(mut log: Log) -> Log {
    let (second, waiting) = (log.last() + 1, pairs(&log, "C", "D", true, None)[1].clone());
    log.events.extend((0..3).map(|id| Event { second, name: "B", id: Some(id) }));
    log.events.extend(waiting.iter().map(|(.., id)| Event { second, name: "D", id: id.parse().ok() }));
    log.events.push(Event { second, name: "X", id: Some(0) });
    log.events.push(Event { second: second + 5, name: "X", id: Some(0) });
    log
}

/// The intervals, the starts that never ended, and the ends that never started.
fn pairs(log: &Log, from: &str, to: &str, queues: bool, within: Option<Time>) -> [Vec<Listed>; 3] {
    let (mut open, mut found): (Vec<Event>, [Vec<Listed>; 3]) = Default::default();
    let listed = |start: Event, end| (start.second, end, start.id.unwrap().to_string());
    for &event in &log.events {
        let late = open.extract_if(.., |start| within.is_some_and(|within| start.second + within < event.second));
        found[1].extend(late.map(|start| listed(start, start.second + within.unwrap())));
        let waiting = open.iter().position(|start| start.id == event.id);
        if event.name == from {
            found[1].extend(waiting.filter(|_| !queues).map(|at| listed(open.remove(at), event.second)));
            open.push(event);
        } else if event.name == to {
            match waiting {
                Some(at) => found[0].push(listed(open.remove(at), event.second)),
                None => found[2].push(listed(event, event.second)),
            }
        }
    }
    open.retain(|start| within.is_none_or(|within| start.second + within == log.last()));
    found[1].extend(open.into_iter().map(|start| listed(start, log.last())));
    found.iter_mut().for_each(|list| list.sort());
    found
}

fn members(log: &Log, set: &str) -> Vec<Listed> {
    let named = |name| log.events.iter().filter(move |event| event.name == name);
    match set {
        "a" => pairs(log, "A", "B", false, None)[0].clone(),
        "c" => pairs(log, "C", "D", true, None)[0].clone(),
        "e" => named("E").map(|event| (event.second, event.second, event.id.unwrap().to_string())).collect(),
        _ => {
            let mut changes: Vec<_> = named("X").collect();
            changes.dedup_by_key(|event| event.id > Some(0));
            changes[1..].chunks(2).map(|pair| (pair[0].second, pair[1].second, String::new())).collect()
        }
    }
}

struct Relation {
    text: String,
    test: Test,
    is_negated: bool,
    is_keyed: bool,
    within: Option<Time>,
}

impl Relation {
    fn random(chance: &mut Rng, right: &str, may_key: bool) -> Self {
        let (word, test) = RELATIONS[chance.usize(..RELATIONS.len())];
        let (is_negated, is_keyed) = (chance.bool(), may_key && chance.bool());
        let within = (["before", "after", "followed_by"].contains(&word) && chance.bool()).then(|| chance.i64(0..6));
        let (not, by) = (if is_negated { "not " } else { "" }, if is_keyed { " by id" } else { "" });
        let gap = within.map(|within| format!(" within {within}s")).unwrap_or_default();
        Self { text: format!("{not}{word} {right}{by}{gap}"), test, is_negated, is_keyed, within }
    }

    fn apply(&self, left: &[Listed], right: &[Listed], is_one_set: bool) -> Vec<Listed> {
        let mut kept = Vec::new();
        for (i, a) in left.iter().enumerate() {
            let partners = right.iter().enumerate().filter(|&(j, b)| {
                (self.test)([a.0, a.1], [b.0, b.1])
                    && !(is_one_set && i == j)
                    && (!self.is_keyed || a.2 == b.2)
                    && self.within.is_none_or(|within| (b.0 - a.1).max(a.0 - b.1) <= within)
            });
            match partners.map(|(_, b)| b.1).min() {
                Some(end) if self.text.starts_with("followed_by") => kept.push((a.0, end, a.2.clone())),
                partner if partner.is_some() != self.is_negated => kept.push(a.clone()),
                _ => {}
            }
        }
        kept.sort();
        kept
    }
}

fn extents(members: Vec<Listed>) -> Vec<(Time, Time)> {
    members.into_iter().map(|(begin, end, _)| (begin, end)).collect()
}

#[test]
fn pairing_accounts_for_every_start_and_end() {
    let mut chance = Rng::with_seed(1);
    for _ in 0..600 {
        let (log, queues, within) = (random_log(&mut chance), chance.bool(), chance.bool().then(|| chance.i64(0..5)));
        let order = if queues { " oldest first" } else { "" };
        let gap = within.map(|within| format!(" within {within}s")).unwrap_or_default();
        let spec = format!("interval a = from A to B by id{order}{gap}");
        let expected = pairs(&log, "A", "B", queues, within);
        assert_eq!(["a", "unended(a)", "unstarted(a)"].map(|set| log.list(&spec, set)), expected, "{spec} {log:?}");
        let ones: Vec<_> = expected[0].iter().filter(|member| member.2 == "1").cloned().collect();
        for set in ["a where id == \"1\"", "a where id == 1", "a where B.id > 0 and A.id < 2"] {
            assert_eq!(log.list(&spec, set), ones, "{set} {log:?}");
        }
    }
}

#[test]
fn joins_of_joins_are_those_of_nested_loops() {
    let (mut chance, mut found) = (Rng::with_seed(2), 0);
    for _ in 0..5_000 {
        let log = closed(random_log(&mut chance));
        let [x, y, z] = [(); 3].map(|()| ["a", "c", "e", "w"][chance.usize(..4)]);
        let first = Relation::random(&mut chance, y, ![x, y].contains(&"w"));
        let inner = first.apply(&members(&log, x), &members(&log, y), x == y);
        let (inner_text, may_key) = (format!("({x} {})", first.text), ![x, z].contains(&"w"));
        let (text, expected) = match chance.u8(..3) {
            0 => (inner_text, inner),
            1 => {
                let second = Relation::random(&mut chance, z, may_key);
                (format!("{inner_text} {}", second.text), second.apply(&inner, &members(&log, z), false))
            }
            _ => {
                let second = Relation::random(&mut chance, &inner_text, may_key);
                (format!("{z} {}", second.text), second.apply(&members(&log, z), &inner, false))
            }
        };
        found += expected.len();
        let result = &log.check(&format!("{SETS}rule r: no ({text})"))[0];
        assert_eq!(result.violation_count, expected.len() as u64, "{text} {log:?}");
        assert_eq!(result.verdict == Verdict::Upheld, expected.is_empty(), "{text} {log:?} {result:?}");
        assert_eq!(extents(log.list(SETS, &text)), extents(expected), "{text} {log:?}");
    }
    assert!(found > 5_000, "{found}");
}

#[test]
fn unions_intersections_and_differences_cover_the_right_time() {
    let mut chance = Rng::with_seed(3);
    for _ in 0..1_500 {
        let log = closed(random_log(&mut chance));
        let [x, y] = [(); 2].map(|()| ["a", "c", "e", "w"][chance.usize(..4)]);
        let how: [(_, Logic); 3] = [("union", |a, b| a | b), ("intersect", |a, b| a & b), ("minus", |a, b| a & !b)];
        let (word, combine) = how[chance.usize(..3)];
        // Even halves are the stamps, and odd ones the time between two.
        let covers = |set, half| {
            members(&log, set).iter().any(|own| (2 * own.0..=2 * own.1 - Time::from(set == "w")).contains(&half))
        };
        let halves: Vec<_> = (0..=2 * log.last()).filter(|&half| combine(covers(x, half), covers(y, half))).collect();
        let runs = halves.chunk_by(|a, b| a + 1 == *b);
        let expected: Vec<_> = runs.map(|run| (run[0] / 2, (run[run.len() - 1] + 1) / 2)).collect();
        assert_eq!(extents(log.list(SETS, &format!("{x} {word} {y}"))), expected, "{x} {word} {y} {log:?}");
    }
}

fn random_rule(chance: &mut Rng) -> String {
    let sets = [
        "a",
        "c",
        "e",
        "w",
        "(a where duration > 2s)",
        "(w where duration < 3s)",
        "(a union w)",
        "(c minus a)",
        "((a followed_by c) where duration > 4s)",
    ];
    let [x, y] = [(); 2].map(|()| sets[chance.usize(..sets.len())]);
    let may_key = [x, y].iter().all(|set| !set.contains('w') && !set.contains("minus") || set.contains("(a where"));
    match chance.u8(..8) {
        0 => format!("every {x}: duration < 4s"),
        1 => format!("count({x}) <= 3"),
        2 => format!("always (arrives(E) -> {x})"),
        3 => "no unended(a) and no unstarted(c)".to_owned(),
        4 | 5 => format!("no {x} {}", Relation::random(chance, y, may_key).text),
        _ => format!("every {x} {}", Relation::random(chance, y, may_key).text),
    }
}

#[test]
fn no_result_depends_on_the_batches() {
    let mut chance = Rng::with_seed(4);
    for _ in 0..4_000 {
        let log = random_log(&mut chance);
        let lost = (chance.u8(..3) == 0).then(|| chance.i64(1..=log.last()));
        let log = Log { lost, is_cut_off: chance.u8(..4) == 0, is_bag: chance.bool(), ..log };
        let spec = format!("{SETS}rule r: {}", random_rule(&mut chance));
        let [cut, whole] = [log.clone(), Log { cuts: Vec::new(), ..log.clone() }].map(|log| log.check(&spec).remove(0));
        let facts = |result: &upheld_signal::RuleResult| {
            let violations: Vec<_> =
                result.violations.iter().map(|own| (own.begin, own.end, own.subject.clone())).collect();
            (result.verdict, result.violation_count, violations, result.notes.clone())
        };
        assert_eq!(facts(&cut), facts(&whole), "{spec} {log:?}");
    }
}

#[test]
fn a_damaged_run_is_violated_only_if_the_whole_one_is() {
    let (mut chance, mut proved) = (Rng::with_seed(5), 0);
    for _ in 0..6_000 {
        let whole = closed(random_log(&mut chance));
        let (mut damaged, at) = (whole.clone(), chance.i64(1..whole.last()));
        if chance.bool() {
            damaged.lost = Some(at);
        } else {
            damaged.events.retain(|event| event.second <= at);
            damaged.is_cut_off = true;
        }
        let spec = format!("{SETS}rule r: {}", random_rule(&mut chance));
        let verdict = damaged.check(&spec)[0].verdict;
        assert_ne!(verdict, Verdict::Upheld);
        if verdict == Verdict::Violated {
            proved += 1;
            assert_eq!(whole.check(&spec)[0].verdict, verdict, "{spec} {:?} {whole:?}", (damaged.lost, at));
        }
    }
    assert!(proved > 1_000, "{proved}");
}

#[test]
fn an_interval_as_a_condition_agrees_with_during() {
    let mut chance = Rng::with_seed(6);
    for _ in 0..500 {
        let log = random_log(&mut chance);
        let results = log.check(&format!("{SETS}rule a: every E during a\nrule b: always (arrives(E) -> a)"));
        let [mut each, over_time] =
            [0, 1].map(|rule| Vec::from_iter(results[rule].violations.iter().map(|own| own.begin)));
        each.dedup();
        assert_eq!(each, over_time, "{log:?}");
    }
}

#[test]
fn a_log_long_enough_for_keys_and_starts_to_be_renumbered_pairs_as_a_search_does() {
    let mut chance = Rng::with_seed(9);
    let event = |n: i64| {
        let id = if chance.u8(..4) == 0 { chance.i64(0..5) } else { n / 3 + chance.i64(0..2) };
        Event { second: n / 2, name: ["A", "B", "B"][chance.usize(..3)], id: Some(id) }
    };
    let log =
        Log { events: (0..24_000).map(event).collect(), cuts: (1..120).map(|at| at * 100).collect(), ..Log::default() };
    for (how, queues, within) in [("", false, None), ("oldest first", true, None), ("within 150s", false, Some(150))] {
        let spec = format!("interval a = from A to B by id {how}");
        let found = ["ended(a)", "unended(a)", "unstarted(a)"].map(|set| log.list(&spec, set));
        assert!(found == pairs(&log, "A", "B", queues, within), "{how}");
    }
}
