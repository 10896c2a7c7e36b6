//! The program under construction. Equal nodes are made once, and derived operators are spelt out in the basic ones.

mod edges;
mod timelines;

use std::collections::{BTreeSet, HashMap};

use upheld_signal::{FieldQuery, Kind, Step, StreamQuery};

use crate::program::{
    AmongRows, Arithmetic, Condition, ConditionId, ConditionNode, Constant, Op, Program, Steps, Value, ValueId,
    ValueNode, Window,
};

/// What an array of the run counts as, since its length is not known before it is read.
const ITEMS_OF_A_FIELD: usize = 100;

#[derive(Default)]
pub struct Graph {
    pub program: Program,
    values: HashMap<(Value, Kind), ValueId>,
    /// The columns of a stream whose paths start with one name, so that a wide table binds in linear time.
    columns_by_name: HashMap<(usize, String), Vec<usize>>,
    /// About how many items a sample of each array has.
    items: HashMap<ValueId, usize>,
    /// Keyed by operator and timeline.
    conditions: HashMap<(Condition, Option<usize>), ConditionId>,
    guards: HashMap<ConditionId, Option<ConditionId>>,
    /// The results of [`Self::fill_initial`].
    filled: HashMap<(ConditionId, bool), ConditionId>,
    /// The operand of each `rises`.
    edges: HashMap<ConditionId, ConditionId>,
    /// The argument of each [`Self::add_truth_value`].
    truth_sources: HashMap<ValueId, ConditionId>,
    timelines: HashMap<BTreeSet<usize>, usize>,
}

impl Graph {
    pub fn value(&mut self, value: Value, kind: Kind, is_array: bool) -> ValueId {
        let widest = value.operands().iter().map(|&operand| self.items(operand)).max();
        let (program, items) = (&mut self.program, &mut self.items);
        *self.values.entry((value, kind)).or_insert_with_key(|(value, _)| {
            let is_constant = matches!(value, Value::Constant(_) | Value::Map(..))
                && value.operands().iter().all(|&operand| program[operand].is_constant);
            program.values.push(ValueNode { value: value.clone(), label: String::new(), kind, is_array, is_constant });
            let (id, mut size) = (ValueId(program.values.len() - 1), widest.unwrap_or(ITEMS_OF_A_FIELD));
            if let Value::Map(Op::Stack, rows) = value {
                size = size.saturating_mul(rows.len());
                program.listed_items = program.listed_items.saturating_add(if is_constant { 0 } else { size });
            }
            items.extend(is_array.then_some((id, size)));
            id
        })
    }

    pub fn items(&self, of: ValueId) -> usize {
        self.items.get(&of).copied().unwrap_or(1)
    }

    pub fn constant(&mut self, constant: Constant, kind: Kind) -> ValueId {
        self.value(Value::Constant(constant), kind, false)
    }

    /// An operation that goes item by item, so that it gives an array if any operand is one.
    pub fn map(&mut self, op: Op, operands: impl Into<Vec<ValueId>>, kind: Kind) -> ValueId {
        let operands = operands.into();
        let is_array = operands.iter().any(|&operand| self.program[operand].is_array);
        self.value(Value::Map(op, operands), kind, is_array)
    }

    /// Arithmetic on plain numbers.
    pub fn combine(&mut self, operator: Arithmetic, a: ValueId, b: ValueId) -> ValueId {
        self.map(Op::Arithmetic(operator), [a, b], Kind::Float64)
    }

    /// An event that is read both as a topic and `in_row_order` has a stream for each.
    pub fn stream(&mut self, topic: &str, selector: &[Step], in_row_order: bool) -> usize {
        let (program, in_row_order) = (&mut self.program, in_row_order && !topic.is_empty());
        let known = program.query.streams.iter().enumerate().position(|(at, stream)| {
            stream.topic == topic && stream.selector == selector && program.among_rows.contains_key(&at) == in_row_order
        });
        known.unwrap_or_else(|| {
            let streams = &mut self.program.query.streams;
            streams.push(StreamQuery { topic: topic.to_owned(), selector: selector.to_vec(), fields: Vec::new() });
            let stream = streams.len() - 1;
            if in_row_order {
                let table = self.stream("", &[], false);
                let [own_rows, table_rows] = [stream, table].map(|stream| self.field(stream, FieldQuery::RowNumber));
                self.program.among_rows.insert(stream, AmongRows { table, own_rows, table_rows });
            }
            stream
        })
    }

    fn field(&mut self, stream: usize, field: FieldQuery) -> usize {
        let name = match &field {
            FieldQuery::Path(steps) if let Some(Step::Field(name)) = steps.first() => name.clone(),
            _ => String::new(),
        };
        let columns = self.columns_by_name.entry((stream, name)).or_default();
        let fields = &mut self.program.query.streams[stream].fields;
        columns.iter().copied().find(|&column| fields[column] == field).unwrap_or_else(|| {
            fields.push(field);
            *columns.push_mut(fields.len() - 1)
        })
    }

    pub fn column(&mut self, stream: usize, field: FieldQuery) -> Value {
        Value::Column { stream, column: self.field(stream, field) }
    }

    pub fn condition(&mut self, condition: Condition) -> ConditionId {
        self.intern_condition(condition, None)
    }

    /// Adds a rewritten form of `original`, which keeps its label.
    fn add_rewritten(&mut self, original: ConditionId, condition: Condition, timeline: Option<usize>) -> ConditionId {
        let id = self.intern_condition(condition, timeline);
        if self.program[id].label.is_empty() {
            self.program.conditions[id.0].label = self.program[original].label.clone();
        }
        id
    }

    fn intern_condition(&mut self, condition: Condition, timeline: Option<usize>) -> ConditionId {
        let program = &mut self.program;
        *self.conditions.entry((condition, timeline)).or_insert_with_key(|(condition, _)| {
            let operands = condition.operands();
            let steps = match *condition {
                Condition::Sample(_, steps) => Some(steps),
                Condition::Hold(_) => None,
                _ => operands.first().and_then(|&first| program[first].steps),
            };
            let looks_ahead =
                matches!(condition, Condition::Eventually(..) | Condition::Until(..) | Condition::During(_))
                    || operands.iter().any(|&operand| program[operand].looks_ahead);
            let is_guard = matches!(condition, Condition::Has(_))
                || (!operands.is_empty() && operands.iter().all(|&operand| program[operand].is_guard));
            let label = String::new();
            program.conditions.push(ConditionNode {
                condition: condition.clone(),
                label,
                steps,
                looks_ahead,
                is_guard,
                timeline,
            });
            ConditionId(program.conditions.len() - 1)
        })
    }

    pub fn truth(&mut self, truth: bool) -> ConditionId {
        let value = self.constant(Constant::Bool(truth), Kind::Bool);
        self.condition(Condition::Holds { value, nan: false, margin: None })
    }

    pub fn not(&mut self, of: ConditionId) -> ConditionId {
        match self.program[of].condition {
            Condition::Not(inner) => inner,
            _ => self.condition(Condition::Not(of)),
        }
    }

    pub fn and(&mut self, a: ConditionId, b: ConditionId) -> ConditionId {
        if a == b { a } else { self.condition(Condition::And(a, b)) }
    }

    pub fn or(&mut self, a: ConditionId, b: ConditionId) -> ConditionId {
        if a == b { a } else { self.condition(Condition::Or(a, b)) }
    }

    /// A balanced conjunction, or `None` of nothing.
    pub fn all(&mut self, conditions: &[ConditionId]) -> Option<ConditionId> {
        if conditions.len() < 2 {
            return conditions.first().copied();
        }
        let (left, right) = conditions.split_at(conditions.len() / 2);
        let (left, right) = (self.all(left)?, self.all(right)?);
        Some(self.and(left, right))
    }

    /// Moves a condition onto `steps`, or with `None` onto the run's time.
    pub fn on(&mut self, of: ConditionId, steps: Option<Steps>) -> ConditionId {
        match steps {
            _ if self.program[of].steps == steps => of,
            Some(steps) => self.condition(Condition::Sample(of, steps)),
            None => self.condition(Condition::Hold(of)),
        }
    }

    pub fn always(&mut self, of: ConditionId, window: Window) -> ConditionId {
        let broken = self.not(of);
        let ever_broken = self.condition(Condition::Eventually(broken, window));
        self.not(ever_broken)
    }

    pub fn once(&mut self, of: ConditionId, window: Window) -> ConditionId {
        let filled = self.backfilled(of);
        let once = self.condition(Condition::Once(filled, window));
        let Some(known) = self.known(of) else { return once };
        let not_yet = self.not(known);
        self.or(once, not_yet)
    }

    pub fn since(&mut self, holding: ConditionId, event: ConditionId, window: Window) -> ConditionId {
        let broken = self.not(holding);
        let broken = self.backfilled(broken);
        let (unbroken, filled) = (self.not(broken), self.backfilled(event));
        let since = self.condition(Condition::Since(unbroken, filled, window));
        let both = self.and(holding, event);
        self.once_known(since, both)
    }

    /// Whether `event` has happened since the step before.
    pub fn between_steps(&mut self, event: ConditionId, steps: Steps) -> ConditionId {
        let happened = match steps {
            Steps::Every(period) => self.condition(Condition::Once(event, Window::new(0, period - 1))),
            Steps::On(value) => {
                let step = self.condition(Condition::Arrives(value));
                let no_step = self.not(step);
                let between = self.and(event, no_step);
                let waiting = self.condition(Condition::Since(no_step, between, Window::UNBOUNDED));
                let waited = self.condition(Condition::Previous(waiting));
                let waited = self.backfilled(waited);
                self.or(event, waited)
            }
        };
        self.on(happened, Some(steps))
    }

    /// A condition that does not look ahead as a value, with a sample at each change.
    pub fn add_truth_value(&mut self, condition: ConditionId) -> ValueId {
        let masked = self.once_known(condition, condition);
        let masked = self.assign_timeline(masked);
        let value = self.value(Value::Truth(masked), Kind::Bool, false);
        self.truth_sources.insert(value, condition);
        value
    }

    /// `of`, but unknown until all that `source` reads is known.
    pub fn once_known(&mut self, of: ConditionId, source: ConditionId) -> ConditionId {
        let Some(known) = self.known(source) else { return of };
        let (masked, not_yet) = (self.and(of, known), self.not(known));
        self.or(masked, not_yet)
    }

    fn backfilled(&mut self, of: ConditionId) -> ConditionId {
        self.fill_initial(of, false)
    }

    /// `id`, but `fill` wherever it is unknown only because something that it reads has had no value yet.
    ///
    /// A condition that looks ahead is also unknown while it waits for later data, and may still take either value.
    /// So the fill is pushed down to its operands that do not look ahead, which is exact in Kleene logic.
    fn fill_initial(&mut self, id: ConditionId, fill: bool) -> ConditionId {
        let Some(known) = self.known(id) else { return id };
        if let Some(&filled) = self.filled.get(&(id, fill)) {
            return filled;
        }
        let filled = if self.program[id].looks_ahead {
            self.fill_operands(id, fill)
        } else if fill {
            let negation = self.not(id);
            let negation = self.backfilled(negation);
            self.not(negation)
        } else {
            self.condition(Condition::Backfill { of: id, known })
        };
        self.guards.insert(filled, None);
        self.filled.insert((id, fill), filled);
        filled
    }

    fn fill_operands(&mut self, id: ConditionId, fill: bool) -> ConditionId {
        let condition = self.program[id].condition.clone();
        let operand_fill = fill != matches!(condition, Condition::Not(_));
        let rewritten = condition.map_operands(|operand| self.fill_initial(operand, operand_fill));
        let filled = self.add_rewritten(id, rewritten, None);
        let (Condition::Previous(operand) | Condition::Hold(operand)) = condition else { return filled };
        // These two are also unknown until their operand has had an instant.
        let ever = self.ever(self.program[operand].steps);
        let started = self.condition(condition.map_operands(|_| ever));
        let started = self.backfilled(started);
        if fill {
            let not_started = self.not(started);
            self.or(filled, not_started)
        } else {
            self.and(filled, started)
        }
    }

    /// True once all that `of` reads is known, and unknown before. `None` if that is from the start.
    fn known(&mut self, of: ConditionId) -> Option<ConditionId> {
        if let Some(&known) = self.guards.get(&of) {
            return known;
        }
        let condition = self.program[of].condition.clone();
        let known = match condition {
            _ if self.program[of].is_guard && !matches!(condition, Condition::Not(_)) => Some(of),
            Condition::Holds { value, .. } | Condition::Younger { limit: value, .. } => {
                (!self.program[value].is_constant).then(|| self.condition(Condition::Has(value)))
            }
            Condition::Backfill { .. } => None,
            Condition::Previous(inner) => {
                let known = self.known_or_ever(inner);
                Some(self.condition(Condition::Previous(known)))
            }
            Condition::Hold(inner) => {
                let known = self.known_or_ever(inner);
                Some(self.on(known, None))
            }
            Condition::Sample(inner, steps) => self.known(inner).map(|known| self.on(known, Some(steps))),
            _ => {
                let guards: Vec<_> =
                    condition.operands().into_iter().filter_map(|operand| self.known(operand)).collect();
                self.all(&guards)
            }
        };
        self.guards.insert(of, known);
        known
    }

    fn known_or_ever(&mut self, of: ConditionId) -> ConditionId {
        self.known(of).unwrap_or_else(|| self.ever(self.program[of].steps))
    }

    /// The guard that is true from the start.
    pub fn ever(&mut self, steps: Option<Steps>) -> ConditionId {
        let constant = self.constant(Constant::Bool(true), Kind::Bool);
        let known = self.condition(Condition::Has(constant));
        self.on(known, steps)
    }
}
