//! Conditions to curves.

use upheld_spec::Program;
use upheld_spec::program::{Condition, ConditionId, Window};

use super::pieces::{Bounds, Zip};
use super::temporal::{Reach, Slide};
use super::{Curve, CurveId, Margins, Op};
use crate::conditions::lens::{Direction, Lens};
use crate::conditions::{Mapping, TimelineId};
use crate::engine::Engine;

impl Engine {
    /// Starts working out a condition's margin.
    pub fn want_margin(&mut self, program: &Program, root: ConditionId) -> CurveId {
        // Operands come before what reads them.
        for id in program.conditions_under(root) {
            if !self.margins.lowered.contains_key(&id) {
                let curve = self.lower_margin(program, id);
                self.margins.lowered.insert(id, curve);
            }
        }
        self.margins.lowered[&root]
    }

    fn lower_margin(&mut self, program: &Program, id: ConditionId) -> CurveId {
        let condition = &program[id].condition;
        let of: Vec<_> = condition.operands().iter().map(|operand| self.margins.lowered[operand]).collect();
        let domain = self.domain(program, program[id].steps);
        let op = match *condition {
            Condition::Holds { margin: Some(margin), nan, .. } => {
                self.want_value(program, margin);
                Op::Signal { margin, nan, held: Bounds::UNKNOWN }
            }
            Condition::Holds { .. } | Condition::Has(_) | Condition::Arrives(_) | Condition::Younger { .. } => {
                Op::Truth(self.sides(program, id))
            }
            Condition::During(_) => Op::Constant(Bounds::UNKNOWN),
            Condition::Not(_) => Op::Not(of[0]),
            Condition::And(..) => Op::And([of[0], of[1]], Zip::default()),
            Condition::Or(..) => Op::Or([of[0], of[1]], Zip::default()),
            Condition::Eventually(_, window) => self.margins.slide(of[0], Lens::new(Direction::Future, window), domain),
            Condition::Once(_, window) => self.margins.slide(of[0], Lens::new(Direction::Past, window), domain),
            Condition::Until(.., window) => {
                self.margins.until(of[0], of[1], Lens::new(Direction::Future, window), domain)
            }
            Condition::Since(.., window) => {
                self.margins.until(of[0], of[1], Lens::new(Direction::Past, window), domain)
            }
            Condition::Previous(_) => Op::Remap(of[0], Mapping::Successor(TimelineId::of(program, id)), None),
            Condition::Sample(..) => Op::Remap(of[0], Mapping::ToSteps, None),
            Condition::Hold(steps) => {
                Op::Remap(of[0], Mapping::ToTime(self.domain(program, program[steps].steps)), None)
            }
            Condition::Backfill { known, .. } => {
                Op::Backfill { of: of[0], known: self.side(program, known, true), birth: None }
            }
        };
        self.margins.add(op, domain)
    }
}

impl Margins {
    fn add(&mut self, op: Op, domain: usize) -> CurveId {
        self.curves.push(Curve::new(op, domain));
        CurveId(self.curves.len() - 1)
    }

    fn slide(&mut self, of: CurveId, lens: Lens, domain: usize) -> Op {
        let slide = Op::Slide(of, Slide::new(lens));
        if lens.direction == Direction::Future || lens.near == 0 {
            return slide;
        }
        // It could be worked out for times yet to come, but those are unknown until the run gets there.
        Op::And([slide, Op::Constant(Bounds::of(true))].map(|op| self.add(op, domain)), Zip::default())
    }

    /// `p until[a, b] q` is `eventually[a, b] q`, and p until a, and from there `p until q` with no window.
    fn until(&mut self, p: CurveId, q: CurveId, lens: Lens, domain: usize) -> Op {
        let mut whole = Op::Reach([p, q], Reach::new(lens));
        if lens.near == 0 && lens.is_unbounded() {
            return whole;
        }
        let in_time = self.slide(q, lens, domain);
        let mut add = |op| self.add(op, domain);
        if lens.near > 0 {
            let (unbounded, broken) = (add(whole), add(Op::Not(p)));
            let later = add(Op::Remap(unbounded, Mapping::NearEnd(lens), None));
            let breaks = add(Op::Slide(broken, Slide::new(Lens::new(lens.direction, Window::new(0, lens.near - 1)))));
            whole = Op::And([later, add(Op::Not(breaks))], Zip::default());
        }
        Op::And([add(whole), add(in_time)], Zip::default())
    }
}
