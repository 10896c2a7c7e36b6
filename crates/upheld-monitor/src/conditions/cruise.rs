//! A short cut for small batches, in most of which no signal changes its truth.
//!
//! Most sides then do just what they did in the batch before: nothing, or lengthen their last span by the time that has
//! passed. Once a side is sure to go on so while its operands do, [`Conditions::grow`] need not be asked.

use std::ops::Range;

use upheld_signal::{Instant, Span, Time};

use super::flags::Flags;
use super::grow::filled;
use super::lens::Direction;
use super::{Conditions, Mapping, NEVER, Op, Reach, SideId};

/// What a side did in the last batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Rests,
    /// Its last span grew by the length of the batch.
    Rides,
    Jumps,
}

#[derive(Clone, Default)]
pub struct Cruise {
    motions: Vec<Motion>,
    readers: Vec<Vec<SideId>>,
    /// The sides that are not sure to go on as they did.
    due: Flags,
    /// Of the others, those that ride, and those that are only sure for batches that end before their expiry.
    riding: Flags,
    expiring: Flags,
    expiries: Vec<Time>,
}

impl Cruise {
    pub(super) fn add(&mut self, side: SideId, op: Op) {
        self.motions.push(if op == Op::Never { Motion::Rests } else { Motion::Jumps });
        self.readers.push(Vec::new());
        self.expiries.push(Time::MAX);
        [&mut self.due, &mut self.riding, &mut self.expiring].into_iter().for_each(|flags| flags.make_room(side));
        self.due.set(side, op.is_grown());
        op.operands().into_iter().for_each(|operand| self.readers[operand.0].push(side));
    }
}

impl Op {
    fn is_grown(self) -> bool {
        !matches!(self, Self::Never | Self::Atom | Self::Given)
    }

    fn operands(self) -> [SideId; 2] {
        match self {
            Self::Union(a, b) | Self::Intersection(a, b) | Self::Reach(Reach { path: a, goal: b, .. }) => [a, b],
            Self::Some(of, _) | Self::Every(of, _) | Self::Remap(of, _) => [of, NEVER],
            Self::Never | Self::Atom | Self::Given | Self::Elapsed | Self::Unborn { .. } => [NEVER; 2],
        }
    }
}

impl Conditions {
    /// Advances the sides in a range that are not atoms.
    pub fn advance(&mut self, domain: usize, Range { mut start, end }: Range<usize>) {
        let (clock, cruise) = (&self.clocks[domain], &mut self.cruise);
        let (passed, until) = (clock.passed(), clock.until.stamp());
        if clock.ending.is_some() {
            (start..end).for_each(|side| cruise.due.set(SideId(side), self.nodes[side].op.is_grown()));
        }
        if passed <= 0 {
            cruise.riding.within(start..end).for_each(|side| cruise.due.set(side, true));
        }
        for side in cruise.expiring.within(start..end).filter(|side| until >= cruise.expiries[side.0]) {
            cruise.due.set(side, true);
        }
        loop {
            let due = self.cruise.due.within(start..end).next();
            for side in self.cruise.riding.within(start..due.map_or(end, |due| due.0)) {
                self.sets[side.0].lengthen(passed);
            }
            let Some(side) = due else { return };
            self.advance_in_full(side, until);
            start = side.0 + 1;
        }
    }

    #[inline(never)]
    fn advance_in_full(&mut self, side: SideId, until: Time) {
        self.grow(side);
        self.note_motion(side);
        // On a noisy signal most sides jump, and stay due.
        if self.cruise.motions[side.0] == Motion::Jumps {
            return;
        }
        let steady_for = self.steady_for(side);
        let cruise = &mut self.cruise;
        cruise.expiries[side.0] = steady_for.map_or(Time::MAX, |time| until.saturating_add(time).saturating_add(1));
        cruise.due.set(side, steady_for.is_none());
        cruise.riding.set(side, cruise.motions[side.0] == Motion::Rides);
        cruise.expiring.set(side, steady_for.is_some_and(|time| time < Time::MAX));
    }

    /// Lets the side of an atom ride on if it rode in the last batch, and says whether it did.
    #[inline(always)]
    pub(super) fn ride_on(&mut self, side: SideId, passed: Time) -> bool {
        let rides = self.cruise.motions[side.0] == Motion::Rides;
        if rides {
            self.sets[side.0].lengthen(passed);
        }
        rides
    }

    #[inline(always)]
    pub(super) fn note_motion(&mut self, side: SideId) {
        let passed = self.clocks[self.nodes[side.0].domain].passed();
        let motion = match (self[side].fresh(), self[side].last()) {
            ([], _) => Motion::Rests,
            (&[Span { start, end }], last)
                if end == last.end && start > last.start && start.place() == 0 && start.shifted(passed) == end =>
            {
                Motion::Rides
            }
            _ => Motion::Jumps,
        };
        let Cruise { motions, readers, due, .. } = &mut self.cruise;
        if std::mem::replace(&mut motions[side.0], motion) != motion {
            readers[side.0].iter().for_each(|&reader| due.set(reader, true));
        }
    }

    /// How long a side will go on as it has just moved, if its operands do.
    fn steady_for(&self, side: SideId) -> Option<Time> {
        use Motion::{Jumps, Rests, Rides};
        let (node, motion) = (&self.nodes[side.0], self.cruise.motions[side.0]);
        let moving = node.op.operands().map(|operand| self.cruise.motions[operand.0]);
        let (last, forever) = (|side: SideId| self[side].last(), |is_so: bool| is_so.then_some(Time::MAX));
        let rides_into = |of: SideId, at: Instant| self.cruise.motions[of.0] == Rests || last(of).end >= at;
        match (&node.op, moving, motion) {
            (_, [Jumps, _] | [_, Jumps], _) => None,
            (Op::Elapsed, _, _) => forever(motion == Rides),
            (Op::Remap(_, Mapping::Successor(_) | Mapping::ToSteps | Mapping::ToTime(_)), _, _) => None,
            (Op::Unborn { .. }, _, _) => forever(node.birth.is_some() && motion == Rests),
            (_, [Rests, Rests], _) => forever(motion == Rests),
            (&Op::Union(a, b), _, Rides) => forever(rides_into(a, last(side).start) && rides_into(b, last(side).start)),
            (&Op::Intersection(a, b), _, _) => {
                let a_decides = moving[1] == Rests || (moving[0] == Rides && last(a).end <= last(b).end);
                if a_decides { self.passing(last(a).end, b, motion) } else { self.passing(last(b).end, a, motion) }
            }
            (&Op::Every(of, lens), _, Rests) => {
                let Span { start, end } = filled(last(of), lens, &self.clocks[node.domain]);
                (end <= start).then(|| Span::new(end, start).duration())
            }
            (Op::Reach(reach), [_, goal], Rests) => forever(reach.direction == Direction::Past || goal == Rests),
            (Op::Some(..) | Op::Every(..) | Op::Remap(..) | Op::Reach(_), _, Rides) => forever(true),
            _ => None,
        }
    }

    /// How long a span's `end` can ride on inside a span of `other` if their intersection rides, or in a gap if it rests.
    fn passing(&self, end: Instant, other: SideId, motion: Motion) -> Option<Time> {
        let edge = match (self[other].after(end.before()), motion) {
            ([], Motion::Rests) => Instant::MAX,
            ([next, ..], Motion::Rests) if next.start >= end => next.start,
            ([own], Motion::Rides) if own.start < end && self.cruise.motions[other.0] == Motion::Rides => Instant::MAX,
            ([own, ..], Motion::Rides) if own.start < end => own.end,
            _ => return None,
        };
        Some(Span::new(end, edge).duration())
    }
}
