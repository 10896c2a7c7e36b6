//! The indexed joins against a nested loop that follows nfer's definitions word for word.

use fastrand::Rng;
use upheld_nfer::{Datum, Reading, Selection, Spec};
use upheld_recording::{Options, Recording};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    begin: i64,
    end: i64,
    key: Option<i64>,
}

type Test = fn(Interval, Interval) -> bool;
type Ends = fn(Interval, Interval) -> (i64, i64);

const RELATIONS: [(&str, Test, Ends); 12] = [
    ("also", |_, _| true, |l, r| (l.begin, r.end)),
    ("before", |l, r| l.end < r.begin, |l, r| (l.begin, r.end)),
    ("meet", |l, r| l.end == r.begin, |l, r| (l.begin, r.end)),
    ("during", |l, r| l.begin >= r.begin && l.end <= r.end, |_, r| (r.begin, r.end)),
    ("coincide", |l, r| l.begin == r.begin && l.end == r.end, |l, r| (l.begin, r.end)),
    ("start", |l, r| l.begin == r.begin, |l, r| (l.begin, l.end.max(r.end))),
    ("finish", |l, r| l.end == r.end, |l, r| (l.begin.min(r.begin), r.end)),
    ("overlap", |l, r| l.begin < r.end && r.begin < l.end, |l, r| (l.begin.min(r.begin), l.end.max(r.end))),
    ("slice", |l, r| l.begin < r.end && r.begin < l.end, |l, r| (l.begin.max(r.begin), l.end.min(r.end))),
    ("unless after", |l, r| l.begin > r.end, |l, _| (l.begin, l.end)),
    ("unless follow", |l, r| l.begin == r.end, |l, _| (l.begin, l.end)),
    ("unless contain", |l, r| r.begin >= l.begin && r.end <= l.end, |l, _| (l.begin, l.end)),
];

const CONDITIONS: [(&str, Test); 10] = [
    ("true", |_, _| true),
    ("l.k = r.k", |l, r| l.key.is_some() && l.key == r.key),
    ("r.k = l.k + 1.0", |l, r| l.key.is_some() && l.key.map(|key| key + 1) == r.key),
    ("l.k != r.k", |l, r| l.key.zip(r.key).is_some_and(|(a, b)| a != b)),
    ("r.begin - l.end < 4", |l, r| r.begin - l.end < 4),
    ("3 <= r.end - (1 + l.begin)", |l, r| 3 <= r.end - (1 + l.begin)),
    ("l.end + 2 >= r.end", |l, r| l.end + 2 >= r.end),
    ("l.begin - r.begin > -2.5", |l, r| l.begin - r.begin >= -2),
    ("(l.k < r.k | l.end = r.end)", |l, r| l.key.zip(r.key).is_some_and(|(a, b)| a < b) || l.end == r.end),
    ("r.k > 0", |_, r| r.key > Some(0)),
];

const COMPUTED_ENDS: [(&str, Ends); 3] = [
    ("begin l.begin end r.end", |l, r| (l.begin, r.end)),
    ("begin l.end end r.begin", |l, r| (l.end, r.begin)),
    ("begin r.begin - 1 end r.end + 1", |_, r| (r.begin - 1, r.end + 1)),
];

/// The intervals called `X`.
fn run(spec: &str, events: &str, selection: Selection) -> Vec<Interval> {
    let spec = Spec::parse("x.nfer", spec).unwrap();
    let options = Options { bare_times: true, ..Options::default() };
    let recording = Recording::from_bytes("x.events", events.as_bytes(), &options).unwrap();
    let reading = Reading::new(&spec, recording.catalogue());
    let read = recording.fold(&reading.query, || reading.begin(), |run, batch| reading.push(run, batch), |_| {});
    let mut run = read.unwrap().0;
    reading.finish(&mut run, &[], selection).unwrap();
    let key = |value: &Datum<&str>| if let Datum::Int(key) = value { Some(*key) } else { None };
    let found = run.intervals().filter(|found| found.name == "X");
    found
        .map(|found| Interval {
            begin: found.begin,
            end: found.end,
            key: found.map.first().and_then(|(_, value)| key(value)),
        })
        .collect()
}

fn minimal_spans(intervals: &[Interval]) -> Vec<(i64, i64)> {
    let spans: Vec<_> = intervals.iter().map(|found| (found.begin, found.end)).collect();
    let is_minimal = |a: &(i64, i64)| !spans.iter().any(|b| b != a && b.0 >= a.0 && b.1 <= a.1);
    let mut minimal: Vec<_> = spans.iter().copied().filter(is_minimal).collect();
    minimal.sort_unstable();
    minimal.dedup();
    minimal
}

/// Intervals of any shape, and the rules and events that give them. Each has its own rule, so minimality keeps all.
fn side(name: &str, random: &mut Rng, spec: &mut String, events: &mut String) -> Vec<Interval> {
    let interval = |number| {
        let (begin, key) = (random.i64(0..12), random.bool().then(|| random.i64(0..3)).or(random.bool().then_some(1)));
        let end = begin + random.i64(-1..8);
        *spec += &format!("{name} :- e:{name}{number} map {{ k -> e.k }} begin e.begin end {end}\n");
        *events += &format!("{name}{number}|{begin}{}\n", key.map(|key| format!("|k|{key}")).unwrap_or_default());
        Interval { begin, end, key }
    };
    (0..9).map(interval).collect()
}

#[test]
fn every_relation_agrees_with_a_nested_loop() {
    let (mut random, mut results) = (Rng::with_seed(6), 0);
    for case in 0..3000 {
        let (mut spec, mut events) = (String::new(), String::new());
        let lefts = side("L", &mut random, &mut spec, &mut events);
        let rights = side("R", &mut random, &mut spec, &mut events);
        let (relation, holds, ends) = RELATIONS[case % RELATIONS.len()];
        let excludes = relation.starts_with("unless");
        let [(first, a), (second, b)] = [(); 2].map(|()| random.choice(CONDITIONS).unwrap());
        let computes = relation == "also" || (!excludes && random.u8(..4) == 0);
        let (computed, ends) = if computes { random.choice(COMPUTED_ENDS).unwrap() } else { ("", ends) };
        spec += &format!("X :- l:L {relation} r:R where {first} & {second} map {{ k -> l.k }} {computed}");

        let matches = |l: Interval| rights.iter().filter(move |r| holds(l, **r) && a(l, **r) && b(l, **r));
        let result = |l: Interval, r: Interval| Interval { begin: ends(l, r).0, end: ends(l, r).1, key: l.key };
        let mut expected: Vec<_> = match excludes {
            true => lefts.iter().copied().filter(|l| matches(*l).next().is_none()).collect(),
            false => lefts.iter().flat_map(|l| matches(*l).map(|r| result(*l, *r))).collect(),
        };
        let mut full = run(&spec, &events, Selection::Full);
        full.sort_unstable();
        expected.sort_unstable();
        assert_eq!(full, expected, "{spec}\n{events}");
        results += full.len();

        let minimal = run(&spec, &events, Selection::Minimal);
        assert!(minimal.iter().all(|found| expected.contains(found)), "{spec}\n{events}");
        let spans: Vec<_> = minimal.iter().map(|found| (found.begin, found.end)).collect();
        if excludes {
            // The left side is made minimal before anything is excluded.
            assert!(spans.iter().all(|span| minimal_spans(&lefts).contains(span)), "{spec}\n{events}");
        } else {
            assert_eq!(spans, minimal_spans(&expected), "{spec}\n{events}");
        }
    }
    assert!(results > 5000, "only {results} results were compared");
}

#[test]
fn the_order_of_lines_with_distinct_stamps_changes_nothing() {
    let spec = "P :- A before B where A.k = B.k map { k -> A.k }\nX :- P unless contain C map { k -> P.k }";
    let mut random = Rng::with_seed(7);
    let line = |time| format!("{}|{time}|k|{}\n", random.choice(["A", "A", "B", "B", "C"]).unwrap(), random.u8(..3));
    let mut lines: Vec<_> = (0..400).map(line).collect();
    for selection in [Selection::Minimal, Selection::Full] {
        let before = run(spec, &lines.concat(), selection);
        random.shuffle(&mut lines);
        assert!(before.len() > 10);
        assert_eq!(run(spec, &lines.concat(), selection), before);
    }
}

#[test]
fn faults_in_a_spec_are_named() {
    for (spec, message) in [
        ("", "expected a rule"),
        ("X :- A before B before C", "do not chain"),
        ("X :- A before A where A.x = 1", "has `A` twice"),
        ("X :- Ask before B where Akk.x = 1", "did you mean `Ask`"),
        ("X :- A where A.b = true", "is written `A.b`"),
        ("X :- A where A.x + 1", "expected a condition"),
        ("X :- A also B", "needs a `where`"),
        ("X :- A unless after X", "its own results"),
        ("module a { import b; X :- A }", "no such module"),
        ("module a { import b; X :- A } module b { import a; Y :- A }", "imported already"),
        (&format!("X :- A where {}", "(".repeat(100_000)), "at most 400 parts"),
    ] {
        let error = Spec::parse("x.nfer", spec).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
