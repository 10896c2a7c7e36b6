//! A rule as one verdict for each instant, although its parts may be judged at different times.

use upheld_signal::{Kind, Time};
use upheld_spec::Program;
use upheld_spec::program::{
    Condition, ConditionId, ConditionNode, Constant, Extent, Part, Value, ValueId, ValueNode, Window,
};

#[derive(Clone, Copy)]
pub struct Outline {
    /// Every part that is judged at this instant holds, which is so where none is.
    pub whole: ConditionId,
    /// The same, and some part is judged. Where this is true, the rule is upheld.
    pub judged: ConditionId,
}

/// Adds to `program`, for each of its rules, a condition that is false where the rule is violated.
pub fn rule_conditions(program: &mut Program) -> Vec<ConditionId> {
    outlines(program).into_iter().map(|outline| outline.whole).collect()
}

pub fn outlines(program: &mut Program) -> Vec<Outline> {
    let rules = program.rules.clone();
    let mut builder = Builder(program);
    rules.iter().map(|rule| builder.outline(&rule.parts)).collect()
}

struct Builder<'a>(&'a mut Program);

impl Builder<'_> {
    fn outline(&mut self, parts: &[Part]) -> Outline {
        let (mut conjuncts, mut extents) = (Vec::new(), Vec::new());
        for part in parts {
            let extent = self.extent(part.extent);
            let outside = extent.map(|extent| self.add(Condition::Not(extent)));
            conjuncts.push(outside.map_or(part.condition, |outside| self.add(Condition::Or(outside, part.condition))));
            extents.push(extent);
        }
        let whole = self.join(conjuncts, Condition::And);
        let somewhere = extents.into_iter().collect::<Option<_>>().map(|extents| self.join(extents, Condition::Or));
        Outline { whole, judged: somewhere.map_or(whole, |somewhere| self.add(Condition::And(whole, somewhere))) }
    }

    /// True where a part is judged and false elsewhere, or `None` if that is everywhere.
    fn extent(&mut self, extent: Extent) -> Option<ConditionId> {
        let (begun, over) = match extent {
            Extent::Throughout(Window::UNBOUNDED) => return None,
            Extent::Throughout(Window { from, to: None }) => return Some(self.older_than(from)),
            Extent::Throughout(Window { from, to: Some(to) }) => (self.older_than(from), self.older_than(to + 1)),
            Extent::First(when) => {
                let before = self.add(Condition::Previous(when));
                [when, before].map(|of| self.add(Condition::Backfill { of, known: of })).into()
            }
        };
        let going_on = self.add(Condition::Not(over));
        Some(self.add(Condition::And(begun, going_on)))
    }

    /// The run is at least this old.
    fn older_than(&mut self, age: Time) -> ConditionId {
        let value = Value::Constant(Constant::Bool(true));
        let node = ValueNode { value, label: String::new(), kind: Kind::Bool, is_array: false, is_constant: true };
        self.0.values.push(node);
        let ever = self.add(Condition::Holds { value: ValueId(self.0.values.len() - 1), nan: false, margin: None });
        self.add(Condition::Once(ever, Window::new(age, age)))
    }

    fn join(&mut self, all: Vec<ConditionId>, join: fn(ConditionId, ConditionId) -> Condition) -> ConditionId {
        all.into_iter().reduce(|a, b| self.add(join(a, b))).expect("a rule has parts")
    }

    fn add(&mut self, condition: Condition) -> ConditionId {
        let looks_ahead = condition.operands().into_iter().any(|operand| self.0[operand].looks_ahead);
        let node = ConditionNode {
            condition,
            label: String::new(),
            steps: None,
            looks_ahead,
            is_guard: false,
            timeline: None,
        };
        self.0.conditions.push(node);
        ConditionId(self.0.conditions.len() - 1)
    }
}
