//! Applying one rule to the intervals that it has not seen yet.

use std::ops::{ControlFlow, Range};

use crate::Limit;
use crate::expression::{Expression, Operator, Part, Side};
use crate::interval::{Interval, Value};
use crate::join::Index;
use crate::lower::{Rule, timing};
use crate::minimal::{Candidate, keep_minimal};
use crate::syntax::Relation;

/// Of the intervals that one spec may give on one run.
pub(crate) const MOST_INTERVALS: usize = 10_000_000;

pub(crate) struct Application<'a> {
    pub rule: &'a Rule,
    pub left: &'a [Interval],
    /// The left side again, if the rule has no other.
    pub right: &'a [Interval],
    /// Only minimal results are wanted, so others may be left out.
    pub minimal: bool,
}

impl Application<'_> {
    /// The results from the left intervals at `places`, for a rule that copies or excludes.
    /// `is_itself` tells whether a left interval is the right one, which then does not exclude it.
    pub fn filter(&self, places: Range<usize>, is_itself: impl Fn(usize, usize) -> bool) -> Vec<Candidate> {
        let Some((relation, _)) = self.rule.right else {
            let passes =
                |place: &usize| self.rule.conditions.iter().all(|condition| condition.holds([&self.left[*place]; 2]));
            return places.filter(passes).filter_map(|place| self.candidate(place, place)).collect();
        };
        let index = Index::new(Side::Right, self.right, 0..self.right.len(), self.conditions(relation));
        let stands = |left: &usize| {
            let mut excludes =
                |right| if is_itself(*left, right) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
            index.search(&self.left[*left], i64::MIN, &mut excludes).is_continue()
        };
        places.filter(stands).filter_map(|left| self.candidate(left, usize::MAX)).collect()
    }

    /// Adds the results from every pair of these places. With `crowded`, it also gives the latest match of each right
    /// interval that a result from another is sure to crowd out.
    pub fn join(
        &self,
        relation: Relation,
        places: [Range<usize>; 2],
        crowded: bool,
        found: &mut Vec<Candidate>,
    ) -> Result<(), Limit> {
        let [lefts, rights] = places;
        if lefts.is_empty() || rights.is_empty() {
            return Ok(());
        }
        let index = Index::new(Side::Left, self.left, lefts, self.conditions(relation));
        let mut rights: Vec<_> = rights.collect();
        rights.sort_by_key(|right| self.right[*right].end);
        let [begin, end] = &self.rule.ends;
        let left_begin = Expression::Field(Side::Left, Part::Begin);
        let follows_left =
            *begin == left_begin || matches!(begin, Expression::Binary(Operator::Least, both) if both[0] == left_begin);
        // Then a right interval's result can only grow as its partner begins earlier.
        let latest_is_best = self.minimal && !end.reads(Side::Left) && (follows_left || !begin.reads(Side::Left));
        // Then it also contains any earlier result that begins later.
        let narrows =
            self.minimal && !crowded && *begin == left_begin && *end == Expression::Field(Side::Right, Part::End);
        let (mut earliest, mut room) = (i64::MIN, 1 << 20);
        for right in rights {
            let _ = index.search(&self.right[right], earliest, &mut |left| {
                found.extend(self.candidate(left, right));
                if latest_is_best { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            if narrows {
                earliest =
                    found.last().filter(|last| last.right == right).map_or(earliest, |last| last.begin.max(earliest));
            }
            if self.minimal && !latest_is_best && found.len() > room {
                keep_minimal(found);
                room = room.max(2 * found.len());
            }
            if found.len() > MOST_INTERVALS {
                return Err(too_many());
            }
        }
        Ok(())
    }

    pub fn interval(&self, found: &Candidate) -> Interval {
        let nothing = Interval::default();
        let pair = [&self.left[found.left], self.right.get(found.right).unwrap_or(&nothing)];
        let map = self.rule.map.iter().map(|(key, value)| (*key, value.value(pair)));
        Interval { begin: found.begin, end: found.end, map: map.filter(|(_, value)| *value != Value::Null).collect() }
    }

    fn conditions(&self, relation: Relation) -> Vec<Expression> {
        timing(relation).into_iter().chain(self.rule.conditions.iter().cloned()).collect()
    }

    /// `None` if a computed end is not a number.
    fn candidate(&self, left: usize, right: usize) -> Option<Candidate> {
        let nothing = Interval::default();
        let time = |end: &Expression| match end.value([&self.left[left], self.right.get(right).unwrap_or(&nothing)]) {
            Value::Int(time) => Some(time),
            Value::Real(time) => Some(time as i64),
            _ => None,
        };
        Some(Candidate { begin: time(&self.rule.ends[0])?, end: time(&self.rule.ends[1])?, left, right })
    }
}

pub(crate) fn too_many() -> Limit {
    Limit(format!("it gives over {MOST_INTERVALS} intervals: narrow it with `where`, or leave out --full"))
}
