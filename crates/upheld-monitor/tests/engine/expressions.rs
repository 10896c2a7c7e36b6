//! Random expressions over fields of every type: none may panic, and none may depend on the cut into batches.

use fastrand::Rng;
use upheld_monitor::Monitor;
use upheld_signal::{
    Arrays, Batch, Catalogue, Column, Field, FieldQuery, Kind, Query, Step, Stream, Time, Topic, Type, Values,
};
use upheld_spec::program::{Tap, TapId};
use upheld_spec::{Binder, Program, parse, parse_expression};

const TICKS: Time = 24;
const KINDS: [(&str, Kind); 7] = [
    ("f", Kind::Float64),
    ("i", Kind::Int),
    ("u", Kind::Int),
    ("b", Kind::Bool),
    ("t", Kind::Text),
    ("s", Kind::Stamp),
    ("c", Kind::Complex),
];
const LEAVES: &[&str] = &["0", "1", "-1", "2", "0.5", "inf", "3ns", "\"a\"", "true", "[1, 2]", "/p", "it"];
const FORMS: &[&str] = &[
    "(_ + _)",
    "(_ - _)",
    "(_ * _)",
    "(_ / _)",
    "(_ % _)",
    "(_ ^ _)",
    "(-_)",
    "(_ < _)",
    "(_ == _)",
    "(_ != _)",
    "(_ between _ and _)",
    "(_ in _)",
    "(_ in [_, _])",
    "(not _)",
    "(_ and _)",
    "(_ -> _)",
    "(if _ then _ else _)",
    "(_ where _)",
    "(_ where it > 0)",
    "[_, _]",
    "(_)[_]",
    "(_)[_:_]",
    "(_)[_, _]",
    "(_)[:, _]",
    "(_)[1:]",
    "abs(_)",
    "sqrt(_)",
    "round(_)",
    "imag(_)",
    "min(_, _)",
    "hypot(_, _)",
    "bit(_, _)",
    "bit_xor(_, _)",
    "is_finite(_)",
    "contains(_, _)",
    "previous(_)",
    "previous(_, 0)",
    "highest(_)",
    "gap(_)",
    "(age(_) < _)",
    "std(_, 4ns)",
    "rms(_, 4ns)",
    "count(_, 4ns)",
    "low_pass(_, 4ns)",
    "derivative(_)",
    "derivative(_, 3ns)",
    "delay(_, 3ns)",
    "unwrap(_)",
    "integral(_)",
    "rises(_)",
    "count(rises(_), 5ns)",
    "gap(rises(_))",
    "(age(falls(_)) < 3ns)",
    "number(_)",
    "(once[0, 3ns] _)",
    "count(_ > 0)",
];

/// Each kind as one value, such as `f`, as an array `fa`, and as a matrix `fm`.
fn catalogue() -> Catalogue {
    let shapes = |&(name, kind): &(&str, Kind)| {
        let array = |shape| Type::Array { item: Box::new(Type::Scalar(kind)), shape };
        let layouts = [("", Type::Scalar(kind)), ("a", array(vec![])), ("m", array(vec![2, 2]))];
        layouts.map(|(suffix, layout)| Field { name: format!("{name}{suffix}"), layout, unit: None })
    };
    let layout = Type::Record { type_name: String::new(), fields: KINDS.iter().flat_map(shapes).collect(), kind: None };
    let topic = |name: &str| Topic { name: name.to_owned(), type_name: String::new(), layout: Ok(layout.clone()) };
    Catalogue { topics: vec![topic("/p"), topic("/q")], ..Catalogue::default() }
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 || rng.u8(..5) == 0 {
        let kind = KINDS[rng.usize(..KINDS.len()).min(rng.usize(..KINDS.len() + 2))].0;
        let field = format!("/{}.{kind}{}", ["p", "q"][rng.usize(..2)], ["", "", "a", "m"][rng.usize(..4)]);
        return if rng.u8(..4) == 0 { LEAVES[rng.usize(..LEAVES.len())].to_owned() } else { field };
    }
    let function = &upheld_features::FUNCTIONS[rng.usize(..upheld_features::FUNCTIONS.len())];
    let call = format!("{}({})", function.name, vec!["_"; function.required].join(", "));
    let form = if rng.u8(..4) == 0 { &call } else { FORMS[rng.usize(..FORMS.len())] };
    let is_hole = |at: usize| !form[at + 1..].starts_with(char::is_alphabetic);
    form.char_indices()
        .map(|(at, c)| if c == '_' && is_hole(at) { expression(rng, depth - 1) } else { c.to_string() })
        .collect()
}

/// Integers past 2^53 are rounded in a column that also holds a float, so with them only the number of samples is equal.
fn has_huge(seed: u64) -> bool {
    seed.is_multiple_of(4)
}

fn cell(field: &str, has_huge: bool, rng: &mut Rng) -> Values {
    let count = match &field[1..] {
        "a" => rng.usize(..4),
        "m" => 4,
        _ => 1,
    };
    let picks = (0..count).map(|_| rng.usize(..if has_huge || field.starts_with('f') { 6 } else { 4 }));
    let items = match &field[..1] {
        "f" => Values::Float(picks.map(|pick| [0.0, 1.0, -2.5, 2.0, f64::NAN, f64::INFINITY][pick]).collect()),
        "i" | "s" => Values::Int(picks.map(|pick| [0, 1, -1, 2, i64::MIN, i64::MAX][pick]).collect()),
        "u" => Values::UInt(picks.map(|pick| [0, 1, 1, 2, 1 << 63, u64::MAX][pick]).collect()),
        "b" => Values::Bool(picks.map(|pick| pick < 3).collect()),
        "t" => Values::Text(picks.map(|pick| ["", "a", "é", "ab", "a", "b"][pick]).collect()),
        _ => Values::Complex(picks.map(|pick| [pick as f64, (pick % 2) as f64]).collect()),
    };
    if field.len() == 1 {
        return items;
    }
    Values::Array(Box::new(Arrays { items, ends: vec![count], widths: if count == 4 { vec![2] } else { vec![] } }))
}

/// The same messages for a seed, however they are cut.
fn batch(query: &Query, seed: u64, ticks: std::ops::Range<Time>) -> Batch {
    let streams = query.streams.iter().zip(1..).map(|(stream, number)| {
        let rng_at = |stamp: Time| Rng::with_seed(seed * 1000 + number * 100 + stamp as u64);
        let stamps: Vec<_> = ticks.clone().filter(|&stamp| rng_at(stamp).bool()).collect();
        let column = |field: &FieldQuery| {
            let FieldQuery::Path(steps) = field else { panic!() };
            let (Step::Field(name), mut values) = (&steps[0], Values::default()) else { panic!() };
            let name = if steps.len() > 1 { &name[..1] } else { name };
            stamps.iter().for_each(|&stamp| values.extend_from(&cell(name, has_huge(seed), &mut rng_at(stamp)), 0..1));
            // Small whole numbers come as bytes in short batches, and must mean the same.
            if let Values::Array(arrays) = &mut values
                && let Values::Int(integers) = &arrays.items
                && let Ok(bytes) = integers.iter().map(|&integer| u8::try_from(integer)).collect()
            {
                arrays.items = Values::Bytes(bytes);
            }
            Column { values, rows: None }
        };
        Stream { columns: stream.fields.iter().map(column).collect(), stamps }
    });
    Batch { start: 2, until: ticks.end, lost: false, streams: streams.collect() }
}

/// Each sample as text, whatever type its column happens to have.
fn samples(program: &Program, seed: u64, size: usize) -> Vec<String> {
    fn show(values: &Values, row: usize) -> String {
        match values {
            Values::Array(arrays) => arrays.range(row).map(|item| show(&arrays.items, item) + " ").collect(),
            Values::Text(texts) => texts.get(row).to_owned(),
            Values::Complex(numbers) if numbers[row][1] != 0.0 => format!("{:?}", numbers[row]),
            _ => (values.float(row) + 0.0).to_string(),
        }
    }
    let (mut monitor, mut all) = (Monitor::new(program), Vec::new());
    for from in (0..TICKS).step_by(size) {
        let batch = batch(&program.query, seed, from..from + size as Time);
        monitor.push(&batch);
        let samples = monitor.samples(TapId(0), &batch);
        assert_eq!(samples.times.len(), samples.values.len());
        all.extend(
            samples.times.iter().enumerate().map(|(row, at)| format!("{}: {}", at.stamp(), show(samples.values, row))),
        );
    }
    all
}

#[test]
fn values_do_not_depend_on_the_cut() {
    let (spec, catalogue, mut bound) = (parse("", "").unwrap(), catalogue(), 0);
    let seeds = crate::support::seeds(20_000);
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let depth = rng.u32(1..4);
        let text = expression(&mut rng, depth);
        let mut binder = Binder::new(&spec, &catalogue);
        if parse_expression(&text).and_then(|expr| binder.tap_value(&expr)).is_err() {
            continue;
        }
        let program = binder.finish();
        assert!(matches!(program.taps[..], [Tap::Value(_)]));
        let cuts = std::panic::catch_unwind(|| [1, 3, 24].map(|size| samples(&program, seed, size)));
        let cuts = cuts.unwrap_or_else(|_| panic!("{seed}: {text}"));
        for cut in &cuts[1..] {
            assert_eq!(cut.len(), cuts[0].len(), "{seed}: {text}");
            assert!(has_huge(seed) || *cut == cuts[0], "{seed}: {text}\n{:?}\n{cut:?}", cuts[0]);
        }
        bound += 1;
    }
    assert!(bound > seeds.end / 5, "only {bound} expressions were well typed");
}
