//! Each relation as the ranges in which a partner's two ends must lie.

use upheld_signal::Time;
use upheld_spec::program::Relation;

use super::flow::{Frontier, Interval};

/// A relation as one of its two sides sees it.
#[derive(Clone, Copy)]
pub struct View {
    relation: Relation,
    /// For `Before` and `After`, the least and the greatest gap.
    gap: [Time; 2],
}

/// Least and greatest, both included.
pub struct Zone {
    pub begins: [Time; 2],
    pub ends: [Time; 2],
}

impl View {
    pub fn new(relation: Relation, within: Option<Time>) -> Self {
        let is_then = relation == Relation::Then;
        let gap = [Time::from(!is_then), within.unwrap_or(Time::MAX)];
        Self { relation: if is_then { Relation::Before } else { relation }, gap }
    }

    /// As the other side sees it.
    pub fn inverse(self) -> Self {
        use Relation::*;
        let pairs = [
            (Before, After),
            (Meets, MetBy),
            (Overlaps, OverlappedBy),
            (Starts, StartedBy),
            (During, Contains),
            (Finishes, FinishedBy),
        ];
        let mut both_ways = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        Self { relation: both_ways.find(|&(a, _)| a == self.relation).map_or(self.relation, |(_, b)| b), ..self }
    }

    pub fn zone(self, own: &Interval) -> Zone {
        const ANY: [Time; 2] = [Time::MIN, Time::MAX];
        let (begin, end, [near, far]) = (own.begin, own.end, self.gap);
        let (up_to, from) = (|last| [Time::MIN, last], |first| [first, Time::MAX]);
        let (less, more) = (|time: Time| time.saturating_sub(1), |time: Time| time.saturating_add(1));
        let (begins, ends) = match self.relation {
            Relation::Before | Relation::Then => ([end.saturating_add(near), self.horizon(own.end)], ANY),
            Relation::After if far == Time::MAX => (ANY, up_to(begin.saturating_sub(near))),
            Relation::After => (ANY, [begin.saturating_sub(far), begin.saturating_sub(near)]),
            Relation::Meets => ([end; 2], ANY),
            Relation::MetBy => (ANY, [begin; 2]),
            Relation::Overlaps => ([more(begin), less(end)], from(more(end))),
            Relation::OverlappedBy => (up_to(less(begin)), [more(begin), less(end)]),
            Relation::Starts => ([begin; 2], from(more(end))),
            Relation::StartedBy => ([begin; 2], up_to(less(end))),
            Relation::During => (up_to(begin), from(end)),
            Relation::Contains => (from(begin), up_to(end)),
            Relation::Finishes => (up_to(less(begin)), [end; 2]),
            Relation::FinishedBy => (from(more(begin)), [end; 2]),
            Relation::Equals => ([begin; 2], [end; 2]),
            Relation::Touches => (up_to(end), from(begin)),
        };
        Zone { begins: [begins[0], begins[1].min(ends[1])], ends: [ends[0].max(begins[0]), ends[1]] }
    }

    /// The last stamp that matters to an interval with this end.
    fn horizon(self, end: Time) -> Time {
        match (self.relation, self.gap[1]) {
            (Relation::Before, Time::MAX) => Time::MAX,
            (Relation::Before, far) => end.saturating_add(far),
            _ => end,
        }
    }

    /// Whether a partner can end after the interval itself.
    fn may_end_later(self) -> bool {
        use Relation::*;
        matches!(self.relation, Before | Meets | Overlaps | Starts | During | Touches)
    }

    /// Whether an interval is kept waiting by partners that are open, and would otherwise be settled soon.
    pub fn waits_for_open_ones(self) -> bool {
        self.may_end_later() && self.relation != Relation::Before
    }

    /// Whether all the partners of an interval with this end have come.
    pub fn is_settled(self, end: Time, partners: Frontier) -> bool {
        let reached = if self.may_end_later() { partners.begin } else { partners.end };
        reached > self.horizon(end) || reached == Time::MAX
    }

    /// The first and last stamps at which something unknown could give `own` a partner.
    pub fn reach(self, own: &Interval) -> [Time; 2] {
        match self.relation {
            Relation::Before => [own.end, self.horizon(own.end)],
            Relation::After => [self.zone(own).ends[0], own.begin],
            _ => [own.begin, own.end],
        }
    }

    /// Whether a partner stays one however much it grows.
    pub fn survives_growth(self) -> bool {
        matches!(self.relation, Relation::During | Relation::Touches)
    }

    /// Whether time outside the run could give `own` a partner.
    pub fn looks_past_cut(self, own: &Interval) -> bool {
        let [early, late] = own.is_cut;
        match self.relation {
            Relation::During => false,
            Relation::Before | Relation::Meets => late,
            Relation::After | Relation::MetBy => early,
            _ => early || late,
        }
    }

    /// Whether the earliest partner serves for all who could have a later one.
    pub fn needs_only_first(self) -> bool {
        self.relation == Relation::After && self.gap[1] == Time::MAX
    }
}
