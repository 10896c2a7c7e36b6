//! Conditions to sides.

use upheld_signal::Time;
use upheld_spec::Program;
use upheld_spec::program::{Condition, ConditionId, Steps, Window};

use super::atoms::Test;
use super::lens::{Direction, Lens};
use super::steps::{StepTable, TimelineId};
use super::{Atom, Mapping, NEVER, Op, Reach, SideId, Sides};
use crate::engine::{Clock, Engine, Task};

impl Engine {
    /// The side on which a condition is known to be `truth`.
    pub fn side(&mut self, program: &Program, id: ConditionId, truth: bool) -> SideId {
        let mut pending = vec![(id, truth)];
        // Operands first, without recursion, since `let`s can chain without limit.
        while let Some(&(id, truth)) = pending.last() {
            let missing = operand_sides(program, id, truth).into_iter();
            let count = pending.len();
            pending.extend(missing.filter(|&(operand, truth)| self.lowered[operand.0][usize::from(truth)].is_none()));
            if pending.len() == count {
                if self.lowered[id.0][usize::from(truth)].is_none() {
                    self.lowered[id.0][usize::from(truth)] = Some(self.lower(program, id, truth));
                }
                pending.pop();
            }
        }
        self.lowered[id.0][usize::from(truth)].unwrap_or(NEVER)
    }

    fn lower(&mut self, program: &Program, id: ConditionId, truth: bool) -> SideId {
        let node = &program[id];
        let lowered = operand_sides(program, id, truth).into_iter();
        let sides: Vec<_> =
            lowered.filter_map(|(operand, truth)| self.lowered[operand.0][usize::from(truth)]).collect();
        let domain = self.domain(program, node.steps);
        let mut on = Builder { engine: self, domain };
        match node.condition {
            Condition::Has(_) if !truth => NEVER,
            Condition::Holds { value, nan, .. } => {
                self.atom(program, id, Test::holds(program, value, nan, None), truth)
            }
            Condition::Has(value) => self.atom(program, id, Test::has(program, value), truth),
            Condition::Arrives(value) => {
                self.atom(program, id, Test::Arrives(value, TimelineId::of(program, id)), truth)
            }
            Condition::Younger { of, limit, inclusive, nan } => {
                self.atom(program, id, Test::younger(program, of, limit, inclusive, nan), truth)
            }
            Condition::During(set) if truth => self.during(program, set).holds,
            Condition::During(set) => self.during(program, set).fails,
            Condition::Not(_) => sides[0],
            Condition::And(..) => on.join(!truth, sides[0], sides[1]),
            Condition::Or(..) => on.join(truth, sides[0], sides[1]),
            Condition::Eventually(_, window) => on.look(truth, sides[0], Lens::new(Direction::Future, window)),
            Condition::Once(_, window) => on.look(truth, sides[0], Lens::new(Direction::Past, window)),
            Condition::Until(.., window) => on.until(truth, sides[0], sides[1], Lens::new(Direction::Future, window)),
            Condition::Since(.., window) => on.until(truth, sides[0], sides[1], Lens::new(Direction::Past, window)),
            Condition::Previous(_) => on.remap(sides[0], Mapping::Successor(TimelineId::of(program, id))),
            Condition::Backfill { .. } if let Some((of, test, initial)) = filled_atom(program, id) => {
                let sides = self.add_atom(program, test);
                let [filled, unfilled] = if initial { [sides[1], sides[0]] } else { sides };
                // A witness looks for the moment at which the comparison was otherwise.
                self.lowered[of.0][usize::from(!initial)].get_or_insert(unfilled);
                self.lowered[id.0] = [Some(filled), Some(unfilled)];
                if truth { unfilled } else { filled }
            }
            Condition::Backfill { .. } if truth => sides[0],
            Condition::Backfill { .. } => {
                let unborn = on.node(Op::Unborn { holds: sides[1], known: sides[2] });
                on.join(true, sides[0], unborn)
            }
            Condition::Sample(..) => on.remap(sides[0], Mapping::ToSteps),
            Condition::Hold(of) => {
                let source = on.engine.domain(program, program[of].steps);
                on.remap(sides[0], Mapping::ToTime(source))
            }
        }
    }

    pub(super) fn domain(&mut self, program: &Program, steps: Option<Steps>) -> usize {
        let Some(steps) = steps else { return 0 };
        if let Some(known) = self.conditions.tables.iter().position(|table| table.steps == steps) {
            return known + 1;
        }
        if let Steps::On(value) = steps {
            self.want_value(program, value);
        }
        self.conditions.tables.push(StepTable::new(steps));
        self.conditions.clocks.push(Clock::default());
        self.plan(Task::Steps(self.conditions.tables.len(), steps));
        self.conditions.tables.len()
    }

    fn atom(&mut self, program: &Program, id: ConditionId, test: Test, truth: bool) -> SideId {
        let sides = self.add_atom(program, test);
        self.lowered[id.0][usize::from(!truth)].get_or_insert(sides[usize::from(!truth)]);
        sides[usize::from(truth)]
    }

    /// An atom writes both its sides in one pass. The one that fails comes first.
    fn add_atom(&mut self, program: &Program, test: Test) -> [SideId; 2] {
        for value in test.values() {
            self.want_value(program, value);
        }
        test.held().into_iter().for_each(|value| self.signals.keep_held(value));
        let [fails, holds] = [(); 2].map(|()| self.conditions.add(Op::Atom, 0));
        self.plan(Task::Atoms(vec![Atom::new(test, Sides { holds, fails })]));
        [fails, holds]
    }
}

/// A comparison that is backfilled, or whose negation is, only needs a truth to begin with.
fn filled_atom(program: &Program, id: ConditionId) -> Option<(ConditionId, Test, bool)> {
    let Condition::Backfill { of, known } = program[id].condition else { return None };
    let (of, initial) = if let Condition::Not(inner) = program[of].condition { (inner, true) } else { (of, false) };
    let Condition::Holds { value, nan, .. } = program[of].condition else { return None };
    (program[known].condition == Condition::Has(value))
        .then(|| (of, Test::holds(program, value, nan, Some(initial)), initial))
}

/// The sides that one side of `condition` is made from.
fn operand_sides(program: &Program, id: ConditionId, truth: bool) -> Vec<(ConditionId, bool)> {
    let condition = &program[id].condition;
    match *condition {
        _ if filled_atom(program, id).is_some() => Vec::new(),
        Condition::Not(of) => vec![(of, !truth)],
        Condition::Backfill { of, .. } if truth => vec![(of, true)],
        Condition::Backfill { of, known } => vec![(of, false), (of, true), (known, true)],
        _ => condition.operands().into_iter().map(|operand| (operand, truth)).collect(),
    }
}

struct Builder<'a> {
    engine: &'a mut Engine,
    domain: usize,
}

impl Builder<'_> {
    fn node(&mut self, op: Op) -> SideId {
        if let Some(&known) = self.engine.conditions.interned.get(&(op, self.domain)) {
            return known;
        }
        let side = self.engine.conditions.add(op, self.domain);
        self.engine.conditions.interned.insert((op, self.domain), side);
        match self.engine.schedule.last_mut() {
            Some(Task::Sides(domain, sides)) if *domain == self.domain => sides.end = side.0 + 1,
            _ => self.engine.schedule.push(Task::Sides(self.domain, side.0..side.0 + 1)),
        }
        side
    }

    /// The union if `either`, and otherwise the intersection.
    fn join(&mut self, either: bool, a: SideId, b: SideId) -> SideId {
        let (a, b) = (a.min(b), a.max(b));
        match either {
            _ if a == b => a,
            true if a == NEVER => b,
            false if a == NEVER => NEVER,
            true => self.node(Op::Union(a, b)),
            false => self.node(Op::Intersection(a, b)),
        }
    }

    /// Some instant in sight is in `of` if `some`, and otherwise every one is.
    fn look(&mut self, some: bool, of: SideId, lens: Lens) -> SideId {
        let seen = self.node(if some { Op::Some(of, lens) } else { Op::Every(of, lens) });
        if lens.direction == Direction::Past && (some || lens.near > 0) { self.so_far(seen) } else { seen }
    }

    /// What looks back can be worked out for times yet to come, but those are unknown until the run gets there.
    fn so_far(&mut self, of: SideId) -> SideId {
        let elapsed = self.node(Op::Elapsed);
        self.join(false, of, elapsed)
    }

    fn remap(&mut self, of: SideId, mapping: Mapping) -> SideId {
        if of == NEVER { NEVER } else { self.node(Op::Remap(of, mapping)) }
    }

    /// `p until[a, b] q` is `eventually[a, b] q`, and p until a, and from there `p until q` with no window.
    fn until(&mut self, truth: bool, p: SideId, q: SideId, lens: Lens) -> SideId {
        let both = self.join(truth, p, q);
        let (path, goal) = if truth { (both, q) } else { (q, both) };
        let Lens { direction, near, far } = lens;
        let to_edge = !truth && (direction == Direction::Past || lens.is_unbounded());
        let range = if direction == Direction::Future { far } else { Time::MAX };
        let mut whole = self.node(Op::Reach(Reach { path, goal, direction, to_edge, range }));
        if near > 0 {
            let mut later = self.remap(whole, Mapping::NearEnd(lens));
            if direction == Direction::Past {
                later = self.so_far(later);
            }
            let meanwhile = self.look(!truth, p, Lens::new(direction, Window::new(0, near - 1)));
            whole = self.join(!truth, later, meanwhile);
        }
        if near == 0 && lens.is_unbounded() {
            return whole;
        }
        let in_time = self.look(truth, q, lens);
        self.join(!truth, whole, in_time)
    }
}
