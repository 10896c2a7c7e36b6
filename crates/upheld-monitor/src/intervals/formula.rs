//! Formulas, worked out for many intervals or events at once, with the operations of signals.

use std::borrow::Cow;
use std::sync::Arc;

use upheld_signal::{Batch, Time, Values};
use upheld_spec::Program;
use upheld_spec::program::{Attribute, Op, SetId, Value, ValueId};

use super::flow::Interval;
use super::key::key_part;
use crate::engine::Engine;
use crate::values::{apply, row_of};

/// One value that an interval carries.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Cell {
    #[default]
    Missing,
    Int(i64),
    UInt(u64),
    Float(f64),
    Text(Arc<str>),
}

/// A column with a value for each row, or one for all, and perhaps with gaps.
#[derive(Clone, Default)]
pub struct Field<'a> {
    pub values: Cow<'a, Values>,
    /// Empty if no row is missing. A missing row holds any value.
    pub missing: Vec<bool>,
}

impl<'a> Field<'a> {
    pub fn borrowed(values: &'a Values) -> Self {
        Self { values: Cow::Borrowed(values), missing: Vec::new() }
    }

    pub fn of_times(times: impl Iterator<Item = Time>) -> Self {
        Self { values: Cow::Owned(Values::Int(times.collect())), missing: Vec::new() }
    }

    pub fn of_cells<'c>(cells: impl Iterator<Item = &'c Cell> + Clone) -> Self {
        let has = |test: fn(&Cell) -> bool| cells.clone().any(test);
        let values = if has(|cell| matches!(cell, Cell::Text(_))) {
            Values::Text(cells.clone().map(|cell| if let Cell::Text(text) = cell { &**text } else { "" }).collect())
        } else if has(|cell| matches!(cell, Cell::Float(_))) {
            Values::Float(cells.clone().map(Cell::float).collect())
        } else if let Some(integers) = cells.clone().map(|cell| cell.integer().try_into().ok()).collect() {
            Values::Int(integers)
        } else if let Some(integers) = cells.clone().map(|cell| cell.integer().try_into().ok()).collect() {
            Values::UInt(integers)
        } else {
            Values::Float(cells.clone().map(Cell::float).collect())
        };
        let is_missing = |cell: &Cell| matches!(cell, Cell::Missing);
        let missing = if has(is_missing) { cells.map(is_missing).collect() } else { Vec::new() };
        Self { values: Cow::Owned(values), missing }
    }

    /// Where a row's value is, unless it is missing.
    #[inline]
    pub fn place(&self, row: usize) -> Option<usize> {
        (self.missing.get(row) != Some(&true)).then(|| row_of(&self.values, row))
    }

    #[inline]
    pub fn truth(&self, row: usize) -> Option<bool> {
        self.place(row).map(|at| self.values.float(at).abs() > 0.0)
    }

    pub fn cell(&self, row: usize) -> Cell {
        let Some(at) = self.place(row) else { return Cell::Missing };
        match &*self.values {
            Values::Text(texts) => Cell::Text(texts.get(at).into()),
            Values::Int(integers) => Cell::Int(integers[at]),
            Values::UInt(integers) => Cell::UInt(integers[at]),
            Values::Bytes(bytes) => Cell::Int(bytes[at].into()),
            Values::Bool(truths) => Cell::Int(truths[at].into()),
            other => Cell::Float(other.float(at)),
        }
    }
}

impl Cell {
    fn integer(&self) -> i128 {
        match *self {
            Self::Int(integer) => integer.into(),
            Self::UInt(integer) => integer.into(),
            _ => 0,
        }
    }

    pub fn float(&self) -> f64 {
        if let Self::Float(float) = *self { float } else { self.integer() as f64 }
    }
}

#[derive(Clone)]
enum Step {
    Constant(Values),
    Leaf(ValueId),
    /// Its operands are earlier steps.
    Map(Op, Vec<usize>),
}

#[derive(Clone)]
pub struct Formula {
    /// The last gives the result.
    steps: Vec<Step>,
}

impl Formula {
    pub fn new(program: &Program, root: ValueId, engine: &mut Engine) -> Self {
        let ids: Vec<_> = program.formula(root).into_iter().collect();
        let steps = ids.iter().map(|&id| match &program[id].value {
            _ if program[id].is_constant => {
                engine.want_value(program, id);
                Step::Constant(engine.signals.series(id, &Batch::default()).held.clone())
            }
            Value::Map(op, operands) if program.is_step(id) => {
                Step::Map(op.clone(), operands.iter().map(|operand| ids.partition_point(|id| id < operand)).collect())
            }
            _ => Step::Leaf(id),
        });
        Self { steps: steps.collect() }
    }

    pub fn leaves(&self) -> impl Iterator<Item = ValueId> {
        self.steps.iter().filter_map(|step| if let Step::Leaf(id) = step { Some(*id) } else { None })
    }

    /// A result is missing where it depends on a missing leaf.
    pub fn evaluate<'a>(&'a self, count: usize, mut leaf: impl FnMut(ValueId) -> Field<'a>) -> Field<'a> {
        let mut fields: Vec<Field> = Vec::new();
        for step in self.steps.iter().filter(|_| count > 0) {
            let field = match step {
                Step::Constant(values) => Field::borrowed(values),
                Step::Leaf(id) => leaf(*id),
                Step::Map(op, operands) => {
                    let mut values = Values::default();
                    apply(op, &operands.iter().map(|&at| &*fields[at].values).collect::<Vec<_>>(), count, &mut values);
                    let operands = || operands.iter().map(|&at| &fields[at]);
                    let decisive = matches!(op, Op::And | Op::Or).then_some(*op == Op::Or);
                    let is_missing = |row| {
                        operands().any(|field| field.place(row).is_none())
                            && !operands().any(|field| decisive.is_some() && field.truth(row) == decisive)
                    };
                    let rows = if operands().all(|field| field.missing.is_empty()) { 0 } else { count };
                    Field { values: Cow::Owned(values), missing: (0..rows).map(is_missing).collect() }
                }
            };
            fields.push(field);
        }
        fields.pop().unwrap_or_default()
    }

    /// Its value for some members of `set`.
    pub fn of_members<'a>(&'a self, program: &Program, set: SetId, members: &[Interval]) -> Field<'a> {
        self.evaluate(members.len(), |leaf| leaf_of(program, set, leaf, members))
    }
}

pub fn leaf_of(program: &Program, set: SetId, leaf: ValueId, members: &[Interval]) -> Field<'static> {
    let all = members.iter();
    match program[leaf].value {
        Value::Attribute(Attribute::Begin) => Field::of_times(all.map(|member| member.begin)),
        Value::Attribute(Attribute::End) => Field::of_times(all.map(|member| member.end)),
        Value::Attribute(Attribute::Duration) => {
            Field::of_times(all.map(|member| member.end.saturating_sub(member.begin)))
        }
        Value::Attribute(Attribute::Key(part)) => {
            let parts: Vec<_> = all.map(|member| key_part(member.key.as_ref(), part, program[leaf].kind)).collect();
            Field::of_cells(parts.iter())
        }
        _ => {
            let place = program[program.origin(set)].carried.iter().position(|carried| carried.leaf == leaf);
            Field::of_cells(all.map(|member| place.and_then(|at| member.cells.get(at)).unwrap_or(&Cell::Missing)))
        }
    }
}
