//! A rule bound to several runs side by side, and the monitor at work on their steps.

use upheld_automata::Numbering;
use upheld_automata::check::{Bits, Conditions, Letter};
use upheld_monitor::Monitor;
use upheld_signal::{Batch, Column, Field, FieldQuery, RuleResult, Step, Stream, Time, Values};
use upheld_spec::Program;
use upheld_spec::program::{ConditionId, Tap, TapId, Value, ValueNode};

use super::Property;
use crate::{Result, Symbol};

/// How much of an array a witness shows.
const MAX_SHOWN_BYTES: usize = 60;

/// A field of one run, without the run's name in front.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Source {
    pub selector: Vec<Step>,
    pub field: FieldQuery,
}

/// Its methods take `columns`, which has for each source the values of every letter.
pub(crate) struct Bound {
    pub program: Program,
    pub sources: Vec<Source>,
    /// For each column of each stream of the program, its run and its source.
    origins: Vec<Vec<(usize, usize)>>,
    runs: usize,
}

impl Bound {
    pub fn new(property: &Property, fields: &[Field]) -> Result<Self> {
        let (program, runs) = (property.program(Some(fields))?, property.runs());
        let (mut sources, mut origins) = (Vec::new(), Vec::new());
        for stream in &program.query.streams {
            let locate = |field: &FieldQuery| {
                let mut source = Source { selector: stream.selector.clone(), field: field.clone() };
                let (FieldQuery::Path(path) | FieldQuery::Text(path)) = &mut source.field else { return None };
                let head = if source.selector.is_empty() { path } else { &mut source.selector };
                let is_named = |run: &&str| matches!(head.first(), Some(Step::Field(name)) if name == run);
                let run =
                    if runs == [""] && stream.selector.is_empty() { 0 } else { runs.iter().position(is_named)? };
                head.drain(..usize::from(runs != [""]));
                let known = sources.iter().position(|known| *known == source);
                sources.extend(known.is_none().then_some(source));
                Some((run, known.unwrap_or(sources.len() - 1)))
            };
            let located = stream.fields.iter().map(locate).collect::<Option<Vec<_>>>();
            let is_plain = |found: &Vec<_>| stream.selector.is_empty() || !found.is_empty();
            let refusal =
                || property.error("runs are compared step by step, so a rule cannot read times or pick rows by key");
            origins.push(located.filter(is_plain).ok_or_else(refusal)?);
        }
        Ok(Self { program, sources, origins, runs: runs.len() })
    }

    /// `steps` has a letter for each run, and then the same for the next step.
    fn batch(&self, columns: &[Values], steps: &[Letter], start: Time) -> Batch {
        let until = start + (steps.len() / self.runs) as Time;
        let column = |&(run, source): &(usize, usize)| {
            let mut values = Values::default();
            values.gather_from(&columns[source], steps.chunks(self.runs).map(|letters| letters[run] as usize));
            Column { values, rows: None }
        };
        let stream = |origins: &Vec<_>| Stream {
            stamps: (start..until).collect(),
            columns: origins.iter().map(column).collect(),
        };
        Batch { start: 0, until, lost: false, streams: self.origins.iter().map(stream).collect() }
    }

    /// A letter as a step whose output is the values that the rule reads, each as `eval` prints it.
    pub fn describe(&self, columns: &[Values], letter: Letter) -> crate::Step {
        let field = |node: &ValueNode| {
            let Value::Column { stream, column } = node.value else { return None };
            let printed = node.print(self.program.timebase, &columns[self.origins[stream][column].1], letter as usize);
            let is_long = node.is_array && printed.len() > MAX_SHOWN_BYTES;
            let printed = if is_long {
                format!("{}…", &printed[..printed.floor_char_boundary(MAX_SHOWN_BYTES)])
            } else {
                printed
            };
            let name = node.label.split_once('.').map_or(node.label.as_str(), |(_, name)| name);
            let plain =
                serde_json::from_str(&printed).ok().filter(|value: &Symbol| value.is_number() || value.is_boolean());
            Some((name.to_owned(), plain.unwrap_or(printed.into())))
        };
        crate::Step {
            input: Symbol::Null,
            output: Symbol::Object(self.program.values.iter().filter_map(field).collect()),
        }
    }

    /// The monitor's verdict on some runs of equal length.
    pub fn replay(&self, columns: &[Values], steps: &[Letter], complete: bool) -> RuleResult {
        let mut monitor = Monitor::new(&self.program);
        monitor.push(&self.batch(columns, steps, 0));
        monitor.finish(complete).remove(0)
    }

    /// Computes `atoms` as bits. If `windows` has any, a letter stands for one of them: some steps, oldest first.
    pub fn bits<'a>(
        &'a self,
        atoms: &[ConditionId],
        columns: &'a [Values],
        windows: &'a [Vec<Letter>],
    ) -> impl Conditions + use<'a> {
        let mut program = Program { rules: Vec::new(), ..self.program.clone() };
        let taps = atoms.iter().map(|&atom| program.tap(Tap::Verdicts(atom))).collect();
        Evaluator { bound: self, columns, windows, monitor: Monitor::new(&program), taps, rows: 0 }
    }
}

struct Evaluator<'a> {
    bound: &'a Bound,
    columns: &'a [Values],
    windows: &'a [Vec<Letter>],
    monitor: Monitor,
    taps: Vec<TapId>,
    /// The steps are unrelated, but the monitor takes them as one long run. This is its length so far.
    rows: Time,
}

impl Conditions for Evaluator<'_> {
    fn evaluate(&mut self, steps: &[Letter]) -> Vec<Bits> {
        let (runs, depth) = (self.bound.runs, self.windows.first().map_or(1, Vec::len));
        let mut rows = Vec::with_capacity(steps.len() * depth);
        for (letters, age) in steps.chunks(runs).flat_map(|letters| (0..depth).map(move |age| (letters, age))) {
            rows.extend(
                letters.iter().map(|&letter| self.windows.get(letter as usize).map_or(letter, |window| window[age])),
            );
        }
        let mut bits = vec![0; rows.len() / runs];
        if !bits.is_empty() {
            let batch = self.bound.batch(self.columns, &rows, self.rows);
            self.monitor.push(&batch);
            for (index, &tap) in self.taps.iter().enumerate() {
                for span in self.monitor.decided(tap).holds {
                    let [from, to] = [span.start, span.end]
                        .map(|at| (at.rounded_up().stamp().clamp(self.rows, batch.until) - self.rows) as usize);
                    bits[from..to].iter_mut().for_each(|bits| *bits |= 1 << index);
                }
            }
            self.rows = batch.until;
        }
        bits.into_iter().skip(depth - 1).step_by(depth).collect()
    }
}

/// Keeps each different row of `columns` once, and gives the letter that each of the `rows` now has.
pub(crate) fn distinct_rows(columns: &mut [Values], rows: usize) -> Vec<Letter> {
    let (mut keys, mut firsts) = (Numbering::default(), Vec::new());
    let letter = |row| {
        let mut key = Vec::new();
        columns.iter().for_each(|values| write_key(values, row, &mut key));
        let letter = keys.number(key);
        firsts.extend((letter as usize == firsts.len()).then_some(row));
        letter
    };
    let letters = (0..rows).map(letter).collect();
    for values in columns {
        let whole = std::mem::replace(values, values.empty_like());
        values.gather_from(&whole, firsts.iter().copied());
    }
    letters
}

fn write_key(values: &Values, row: usize, key: &mut Vec<u8>) {
    match values {
        Values::Text(texts) => key.extend(texts.get(row).bytes().chain([0xff])),
        Values::Complex(numbers) => key.extend(numbers[row].iter().flat_map(|part| part.to_le_bytes())),
        Values::Array(arrays) => {
            key.extend(
                [arrays.range(row).len(), arrays.widths.get(row).copied().unwrap_or(0)]
                    .iter()
                    .flat_map(|size| size.to_le_bytes()),
            );
            arrays.range(row).for_each(|item| write_key(&arrays.items, item, key));
        }
        _ => key.extend(values.integer(row).map_or(values.float(row).to_bits(), |whole| whole as u64).to_le_bytes()),
    }
}
