//! An expression's rows as NumPy arrays.

use std::ops::ControlFlow;

use numpy::{Complex64, IntoPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use upheld::signal::{Instant, Kind, Time, Timebase, Values};
use upheld::{Expression, Rows};

use crate::checking::Rules;
use crate::errors::{raised, raised_in, warn};
use crate::runs::{Reading, Source};

const ROOM: usize = 1 << 22;

#[derive(Default)]
struct Collected {
    timebase: Timebase,
    kind: &'static str,
    stamps: Vec<Time>,
    values: Values,
    /// Of intervals: each field's name, whether it is text, and its values as `eval` prints them.
    fields: Vec<(String, bool, Vec<String>)>,
}

impl Collected {
    fn take(&mut self, timebase: Timebase, rows: Rows) {
        self.timebase = timebase;
        match rows {
            Rows::Samples(node, samples) => {
                self.kind = if matches!(node.kind, Kind::Stamp | Kind::Duration) { "time" } else { "value" };
                self.stamps.extend(samples.times.iter().map(|at| at.stamp()));
                self.values.extend_from(samples.values, 0..samples.times.len());
            }
            Rows::Intervals(fields, members) => {
                self.kind = "time";
                self.stamps.extend(members.iter().map(|member| member.begin));
                let lengths = Values::Int(members.iter().map(|member| member.end - member.begin).collect());
                self.values.extend_from(&lengths, 0..members.len());
                let new = fields.iter().skip(self.fields.len());
                self.fields.extend(new.map(|&(name, kind)| (name.to_owned(), kind == Kind::Text, Vec::new())));
                for member in members {
                    self.fields.iter_mut().zip(member.fields()).for_each(|((.., texts), text)| texts.push(text));
                }
            }
            Rows::Truths(changes) => self.changes("truth", changes),
            Rows::Margins(changes) => self.changes("value", changes),
        }
    }

    fn changes<T: Copy + Into<f64>>(&mut self, kind: &'static str, changes: &[(Instant, Option<T>)]) {
        self.kind = kind;
        if let Values::Float(numbers) = &mut self.values {
            // Pages that are never touched cost nothing, and growing step by step would touch each several times.
            if numbers.is_empty() && changes.len() > 1000 {
                numbers.reserve(ROOM);
                self.stamps.reserve(ROOM);
            }
            self.stamps.extend(changes.iter().map(|(at, _)| at.stamp()));
            numbers.extend(changes.iter().map(|(_, known)| known.map_or(f64::NAN, T::into)));
        }
    }
}

/// The arrays are handed over, and not copied. Arrays of arrays are their items, ends and widths.
fn handed_over(py: Python<'_>, values: Values) -> PyResult<Bound<'_, PyAny>> {
    match values {
        Values::Bool(items) => items.into_pyarray(py).into_bound_py_any(py),
        Values::Int(items) => items.into_pyarray(py).into_bound_py_any(py),
        Values::UInt(items) => items.into_pyarray(py).into_bound_py_any(py),
        Values::Bytes(items) => handed_over(py, Values::Int(items.into_iter().map(i64::from).collect())),
        Values::Float(items) => items.into_boxed_slice().into_pyarray(py).into_bound_py_any(py),
        Values::Complex(items) => {
            let numbers: Vec<_> = items.into_iter().map(|[real, imaginary]| Complex64::new(real, imaginary)).collect();
            numbers.into_pyarray(py).into_bound_py_any(py)
        }
        Values::Text(texts) => texts.iter().collect::<Vec<_>>().into_bound_py_any(py),
        Values::Array(arrays) => (handed_over(py, arrays.items)?, arrays.ends, arrays.widths).into_bound_py_any(py),
    }
}

#[pyfunction]
pub fn eval<'py>(
    py: Python<'py>,
    expression: &str,
    source: Source,
    rules: Option<&Rules>,
    reading: &Reading,
    robustness: bool,
) -> PyResult<Bound<'py, PyDict>> {
    let rules = rules.map(|rules| rules.0.clone());
    let run = reading.single(source, rules.as_ref().is_some_and(|rules| rules.count_rows))?;
    let expression = Expression::parse(expression, rules).map_err(raised)?.robustness(robustness);
    let mut all = Collected::default();
    let take = |timebase, rows: Rows| {
        all.take(timebase, rows);
        ControlFlow::Continue(())
    };
    let ending = reading.work(py, |job| job.eval(&expression, &run, take))?;
    let ending = ending.map_err(|error| raised_in(&run.name, &error))?;
    warn(py, &run.name, &ending.damage)?;
    warn(py, &run.name, &ending.warnings)?;
    let result = PyDict::new(py);
    result.set_item("kind", all.kind)?;
    result.set_item("unit", all.timebase.unit())?;
    result.set_item("complete", ending.complete)?;
    all.stamps.shrink_to_fit();
    result.set_item("stamps", all.stamps.into_pyarray(py))?;
    result.set_item("values", handed_over(py, all.values)?)?;
    result.set_item("fields", all.fields)?;
    Ok(result)
}
