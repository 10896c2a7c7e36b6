//! A spec bound to one run's catalogue: what the monitor and the reference evaluator both execute.
//!
//! A *value* is a series of samples, each held until the next. A *condition* is true, false or unknown at every
//! instant. A node only refers to nodes that were made before it.

mod dependencies;
mod intervals;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use upheld_signal::{Kind, Query, Severity, Time, Timebase, Values};

pub use crate::syntax::{Arithmetic, Comparison};
pub use dependencies::Node;
pub use intervals::*;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub timebase: Timebase,
    pub query: Query,
    pub values: Vec<ValueNode>,
    pub conditions: Vec<ConditionNode>,
    pub sets: Vec<SetNode>,
    pub rules: Vec<Rule>,
    pub taps: Vec<Tap>,
    pub listings: Vec<Listing>,
    /// The topics that a run may lack.
    pub optional: Vec<String>,
    /// For how long each field's samples stay current. Of a field that is not listed, it is inferred from the run.
    pub freshness: BTreeMap<ValueId, Freshness>,
    /// Whether comparisons carry their margins, so that each rule's robustness is worked out.
    pub has_margins: bool,
    /// About how many items the spec's lists hold at each instant, which the number of nodes does not show.
    pub listed_items: usize,
    /// The streams of events whose messages come at the instants of their rows in the table.
    pub among_rows: BTreeMap<usize, AmongRows>,
    /// Sets of streams, indexed by [`ConditionNode::timeline`].
    pub timelines: Vec<BTreeSet<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// Declared with `hold`: a sample stays current until the next.
    Held,
    /// The same with no declaration, for an event, a parameter or a log line.
    Event,
    /// Declared with `expire`: a sample stays current for this long.
    Expires(Time),
}

/// The stream of all a table's rows, and the columns of row numbers in an event's stream and in that one.
#[derive(Clone, Copy, Debug)]
pub struct AmongRows {
    pub table: usize,
    pub own_rows: usize,
    pub table_rows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConditionId(pub usize);

/// An index into [`Program::taps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TapId(pub usize);

#[derive(Clone, Debug)]
pub struct ValueNode {
    pub value: Value,
    /// What a person would call it. Empty for the nodes that nobody wrote.
    pub label: String,
    pub kind: Kind,
    pub is_array: bool,
    /// It reads nothing from the run.
    pub is_constant: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Constant(Constant),
    /// Never has a sample, like a field of an optional topic that the run lacks.
    Absent,
    /// Never has a sample, so that its age is the time since the run's start.
    RunStart,
    Column {
        stream: usize,
        column: usize,
    },
    /// The stamp of each message.
    Arrivals {
        stream: usize,
    },
    /// The stamp of each sample.
    Stamps(ValueId),
    /// The stamp of each sample that is true.
    StampsOfTrue(ValueId),
    /// Has a sample wherever an operand has one, once all have values.
    Map(Op, Vec<ValueId>),
    Previous(ValueId),
    /// The same, with a constant that stands before the run's first sample.
    PreviousOr([ValueId; 2]),
    /// Has a sample wherever one enters or leaves the window.
    Window {
        of: ValueId,
        aggregate: Aggregate,
        width: Time,
    },
    Filter(Filter, ValueId),
    /// Each sample, this much later.
    Delay(ValueId, Time),
    /// The greatest sample since the run's start, or with `false` the least. NaN is skipped.
    Extreme(bool, ValueId),
    /// A condition that does not look ahead, with a sample at each change.
    Truth(ConditionId),
    Attribute(Attribute),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Bool(bool),
    Int(i128),
    Float(Bits),
    Text(String),
}

/// A float that can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits(u64);

impl Bits {
    pub fn new(float: f64) -> Self {
        Self(float.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// A function of one instant. Those down to `Choose` also work on arrays, item by item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Arithmetic(Arithmetic),
    /// `nan` is the answer when either side is NaN.
    Compare {
        comparison: Comparison,
        nan: bool,
    },
    Math(Math),
    Min,
    Max,
    Hypot,
    Atan2,
    /// The second operand's bit of the first.
    Bit,
    BitAnd,
    BitOr,
    BitXor,
    Not,
    And,
    Or,
    IsFinite,
    IsNan,
    Contains,
    StartsWith,
    EndsWith,
    /// The number that a text spells, or NaN.
    Number,
    /// A test, then its two outcomes.
    Choose,
    /// The items of an array for which a second array is true.
    Keep,
    /// An array from numbers, or a matrix from arrays.
    Stack,
    /// The array, then one operand for each `Axis::At` and two for each `Axis::Slice`.
    Index(Vec<Axis>),
    /// An index into `upheld_features::FUNCTIONS`.
    Call(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    At,
    Slice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    Abs,
    Sign,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Exp,
    Ln,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    /// An angle, brought into [-π, π).
    Wrap,
    Real,
    Imaginary,
    Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aggregate {
    Min,
    Max,
    Sum,
    Mean,
    Rms,
    Std,
    Median,
    Count,
    Rate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// First order, with this time constant.
    LowPass(Time),
    Derivative,
    Integral,
    /// Removes the jumps of an angle. A full turn is this many units.
    Unwrap(Bits),
}

#[derive(Clone, Debug)]
pub struct ConditionNode {
    pub condition: Condition,
    /// As for a value.
    pub label: String,
    /// The steps that it lives on, or `None` for the run's own time.
    pub steps: Option<Steps>,
    pub looks_ahead: bool,
    /// It only says whether values are known, and explains no verdict.
    pub is_guard: bool,
    /// For `Arrives` and `Previous`, which streams' duplicate timestamps are separate instants: an index into
    /// [`Program::timelines`], or `None` for all streams.
    pub timeline: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// The value is not zero. `nan` is the answer for NaN, and a missing `margin` is infinite.
    Holds {
        value: ValueId,
        nan: bool,
        margin: Option<ValueId>,
    },
    Arrives(ValueId),
    /// True while the value is known, and otherwise unknown.
    Has(ValueId),
    /// The time since the last sample of `of` is less than `limit`, or equal to it if `inclusive`.
    Younger {
        of: ValueId,
        limit: ValueId,
        inclusive: bool,
        nan: bool,
    },
    Not(ConditionId),
    And(ConditionId, ConditionId),
    Or(ConditionId, ConditionId),
    Eventually(ConditionId, Window),
    Once(ConditionId, Window),
    Until(ConditionId, ConditionId, Window),
    Since(ConditionId, ConditionId, Window),
    /// One instant, row or step earlier. Unknown at the first.
    Previous(ConditionId),
    /// `of`, but false instead of unknown until `known` is first true or data is first lost.
    /// This is how past operators ignore the time before their fields had values.
    Backfill {
        of: ConditionId,
        known: ConditionId,
    },
    /// From time to steps: the condition at each step.
    Sample(ConditionId, Steps),
    /// From steps to time: each step's truth, held until the next.
    Hold(ConditionId),
    /// Some member of the set spans this stamp.
    During(SetId),
}

/// Both ends are included. `to` is `None` in an unbounded window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub from: Time,
    pub to: Option<Time>,
}

impl Window {
    pub const UNBOUNDED: Self = Self { from: 0, to: None };
    /// The most steps that a window may span.
    pub const MAX_STEPS: Time = 1 << 32;

    pub fn new(from: Time, to: Time) -> Self {
        Self { from, to: Some(to) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Steps {
    /// The samples of a value.
    On(ValueId),
    /// A period, from the run's start.
    Every(Time),
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub severity: Severity,
    pub doc: String,
    pub formula: String,
    /// The rule is the conjunction of these.
    pub parts: Vec<Part>,
    /// Why it cannot be evaluated on this run. It is then unknown at every instant.
    pub error: Option<String>,
}

impl Rule {
    pub(crate) fn new(rule: &crate::syntax::Rule, parts: Vec<Part>) -> Self {
        let (name, formula) = (rule.name.text.clone(), rule.formula.place.one_line());
        Self { name, severity: rule.severity, doc: rule.doc.clone(), formula, parts, error: None }
    }
}

#[derive(Clone, Debug)]
pub struct Part {
    /// The member of a `for`, or empty.
    pub subject: String,
    pub condition: ConditionId,
    pub extent: Extent,
    pub triggers: Vec<Trigger>,
    /// `condition`, assuming that each `rises` or `falls` of a trigger fired at its operand's first value.
    /// If only this fails, the part is inconclusive.
    pub with_initial_edges: Option<ConditionId>,
    /// In a rule about intervals, the set that must be empty. Its members are the violations.
    pub offenders: Option<SetId>,
}

/// When a part's condition must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Throughout a window from the run's start. Only an unbounded one skips unknown instants.
    Throughout(Window),
    /// At the first instant at which this other condition is true.
    First(ConditionId),
}

/// The two sides of an implication under an outermost `always`.
#[derive(Clone, Copy, Debug)]
pub struct Trigger {
    pub fired: ConditionId,
    pub response: ConditionId,
}

/// Something that the monitor hands out as it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tap {
    Value(ValueId),
    /// Its changes in order, each once all before it is settled.
    Condition(ConditionId),
    /// Its truth as soon as it is decided, in any order.
    Verdicts(ConditionId),
    Margin(ConditionId),
    /// An index into [`Program::listings`].
    Intervals(usize),
}

impl Index<ValueId> for Program {
    type Output = ValueNode;
    fn index(&self, id: ValueId) -> &ValueNode {
        &self.values[id.0]
    }
}

impl Index<ConditionId> for Program {
    type Output = ConditionNode;
    fn index(&self, id: ConditionId) -> &ConditionNode {
        &self.conditions[id.0]
    }
}

impl Value {
    pub fn operands(&self) -> &[ValueId] {
        match self {
            Self::Map(_, operands) => operands,
            Self::PreviousOr(operands) => operands,
            Self::Stamps(of)
            | Self::StampsOfTrue(of)
            | Self::Previous(of)
            | Self::Window { of, .. }
            | Self::Filter(_, of)
            | Self::Delay(of, _)
            | Self::Extreme(_, of) => std::slice::from_ref(of),
            Self::Attribute(_) | Self::RunStart => &[],
            Self::Constant(_) | Self::Absent | Self::Column { .. } | Self::Arrivals { .. } | Self::Truth(_) => &[],
        }
    }
}

impl Condition {
    pub fn operands(&self) -> Vec<ConditionId> {
        match *self {
            Self::Holds { .. } | Self::Arrives(_) | Self::Has(_) | Self::Younger { .. } | Self::During(_) => Vec::new(),
            Self::Not(of)
            | Self::Eventually(of, _)
            | Self::Once(of, _)
            | Self::Previous(of)
            | Self::Sample(of, _)
            | Self::Hold(of) => vec![of],
            Self::And(a, b) | Self::Or(a, b) | Self::Until(a, b, _) | Self::Since(a, b, _) => vec![a, b],
            Self::Backfill { of, known } => vec![of, known],
        }
    }

    /// The same operator, with each operand replaced by its image under `map`.
    pub fn map_operands(&self, mut map: impl FnMut(ConditionId) -> ConditionId) -> Self {
        match *self {
            Self::Holds { .. } | Self::Arrives(_) | Self::Has(_) | Self::Younger { .. } | Self::During(_) => {
                self.clone()
            }
            Self::Not(operand) => Self::Not(map(operand)),
            Self::Eventually(operand, window) => Self::Eventually(map(operand), window),
            Self::Once(operand, window) => Self::Once(map(operand), window),
            Self::Previous(operand) => Self::Previous(map(operand)),
            Self::Sample(operand, steps) => Self::Sample(map(operand), steps),
            Self::Hold(operand) => Self::Hold(map(operand)),
            Self::And(a, b) => Self::And(map(a), map(b)),
            Self::Or(a, b) => Self::Or(map(a), map(b)),
            Self::Until(a, b, window) => Self::Until(map(a), map(b), window),
            Self::Since(a, b, window) => Self::Since(map(a), map(b), window),
            Self::Backfill { of, known } => Self::Backfill { of: map(of), known: map(known) },
        }
    }
}

impl ValueNode {
    /// One of its samples as `eval` prints it: exactly, with times in seconds and arrays in brackets.
    pub fn print(&self, timebase: Timebase, values: &Values, row: usize) -> String {
        let is_time = matches!(self.kind, Kind::Stamp | Kind::Duration);
        match values {
            Values::Int(times) if is_time => timebase.exact(times[row]),
            Values::Float(floats) if is_time => format!("{:?}", floats[row] / timebase.unit() as f64),
            Values::Float(floats) if self.kind == Kind::Bool && !floats[row].is_nan() => {
                (floats[row] != 0.0).to_string()
            }
            Values::Float(floats) => format!("{:?}", floats[row]),
            Values::Bool(truths) => truths[row].to_string(),
            Values::Int(integers) => integers[row].to_string(),
            Values::UInt(integers) => integers[row].to_string(),
            Values::Bytes(bytes) => bytes[row].to_string(),
            Values::Complex(numbers) => format!("{:?}{:+?}j", numbers[row][0], numbers[row][1]),
            Values::Text(texts) => texts.get(row).to_owned(),
            Values::Array(arrays) => {
                let items: Vec<_> = arrays.range(row).map(|item| self.print(timebase, &arrays.items, item)).collect();
                let bracket = |items: &[String]| format!("[{}]", items.join(", "));
                match arrays.widths.get(row) {
                    Some(&width) => bracket(&items.chunks(width.max(1)).map(bracket).collect::<Vec<_>>()),
                    None => bracket(&items),
                }
            }
        }
    }
}

impl Program {
    /// The same program, which judges only the rules at these places.
    pub fn with_rules(&self, places: impl Iterator<Item = usize>) -> Self {
        Self { rules: places.map(|place| self.rules[place].clone()).collect(), ..self.clone() }
    }

    /// `root` and every condition under it, operands first.
    pub fn conditions_under(&self, root: ConditionId) -> BTreeSet<ConditionId> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self[id].condition.operands());
            }
        }
        found
    }

    /// The fields whose values `root` reads. Those that it only counts or times are never unknown, and are left out.
    pub fn fields_under(&self, root: ConditionId) -> BTreeSet<ValueId> {
        self.fields_of(self.values_read_by(root))
    }

    fn values_read_by(&self, root: ConditionId) -> impl Iterator<Item = ValueId> {
        self.conditions_under(root).into_iter().filter_map(|id| match self[id].condition {
            Condition::Holds { value, .. } | Condition::Younger { limit: value, .. } => Some(value),
            _ => None,
        })
    }

    /// The same for values.
    pub fn fields_of(&self, values: impl IntoIterator<Item = ValueId>) -> BTreeSet<ValueId> {
        let (mut seen, mut fields) = (BTreeSet::new(), BTreeSet::new());
        let mut pending = Vec::from_iter(values);
        while let Some(id) = pending.pop() {
            match &self[id].value {
                _ if !seen.insert(id) => {}
                Value::Column { .. } | Value::Arrivals { .. } => drop(fields.insert(id)),
                Value::Window { aggregate: Aggregate::Count | Aggregate::Rate, .. } => {}
                Value::Truth(condition) => pending.extend(self.values_read_by(*condition)),
                other => pending.extend(other.operands()),
            }
        }
        fields
    }

    /// Whether a field belongs to a topic that a run may lack.
    pub fn is_optional(&self, field: ValueId) -> bool {
        matches!(self[field].value, Value::Column { stream, .. } if self.optional.contains(&self.query.streams[stream].topic))
    }

    /// One of `present` that differs from the missing `name` only in letter case, which `optional` does not excuse
    /// unless it lists both.
    pub fn find_case_variant<'a>(
        &self,
        name: &str,
        mut present: impl Iterator<Item = &'a String>,
    ) -> Option<&'a String> {
        present.find(|other| other.eq_ignore_ascii_case(name) && !self.optional.contains(other))
    }

    /// The comparisons that make up a truth value, each as its relation and its two sides.
    pub fn comparisons(&self, truth: ValueId) -> Vec<(Comparison, ValueId, ValueId)> {
        match &self[truth].value {
            Value::Map(Op::Compare { comparison, .. }, sides) => vec![(*comparison, sides[0], sides[1])],
            Value::Map(Op::And | Op::Or, parts) => parts.iter().flat_map(|&part| self.comparisons(part)).collect(),
            _ => Vec::new(),
        }
    }

    /// Hands out `tap` too.
    pub fn tap(&mut self, tap: Tap) -> TapId {
        self.taps.push(tap);
        TapId(self.taps.len() - 1)
    }
}
