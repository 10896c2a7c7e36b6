//! Intervals, and what one set hands on to the next.

use std::collections::BTreeMap;

use upheld_signal::{Instant, Span, Time};
use upheld_spec::Program;
use upheld_spec::program::{Set, SetId};

use super::formula::Cell;
use super::key::Key;

/// Whether an interval is a member of its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// That depends on time outside the run. No rule judges it, and nothing is proved by its absence.
    Unjudged,
    /// It is one if what is still open ends with the run, or if a missing value is the right one.
    Maybe,
    Sure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Story {
    Plain,
    Unended,
    Unstarted,
    /// From the run's start to an end that is the first event of its key, and whose start may precede the run.
    ///
    /// It is found only at its end, and so lies behind the frontier. Only tests and maxima read it.
    Leading,
    /// A `rises` or `falls` that is assumed at its operand's first value.
    InitialEdge,
    /// In this state.
    Stay(u32),
    /// By this transition.
    Fault(u32),
    /// Perhaps by this transition, whose guard reads a missing value.
    UnknownGuard(u32),
    /// In this state, at the end.
    Stuck(u32),
    /// An event that a machine could not place.
    Keyless,
}

/// Both ends are included.
#[derive(Clone, Debug)]
pub struct Interval {
    pub begin: Time,
    pub end: Time,
    pub key: Option<Key>,
    /// One for each signal that its origin carries.
    pub cells: Box<[Cell]>,
    pub certainty: Certainty,
    /// Whether it may have begun earlier, and whether it may go on.
    pub is_cut: [bool; 2],
    pub story: Story,
}

impl Interval {
    #[inline]
    pub fn new(begin: Time, end: Time, key: Option<Key>, cells: Box<[Cell]>) -> Self {
        Self { begin, end, key, cells, certainty: Certainty::Sure, is_cut: [false; 2], story: Story::Plain }
    }

    #[inline]
    pub fn at_most(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.min(certainty), ..self }
    }

    /// Whether it counts in a cut from `start`. A missing end belongs to its start, as a missed response does.
    #[inline]
    pub fn is_in_cut(&self, start: Time) -> bool {
        (if self.story == Story::Unended { self.begin } else { self.end }) >= start
    }

    /// The order in which intervals are listed.
    pub fn rank(&self) -> (Time, Time, Option<&Key>) {
        (self.begin, self.end, self.key.as_ref())
    }
}

/// No member that is yet to come begins before `begin`, or ends before `end`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frontier {
    pub begin: Time,
    pub end: Time,
}

impl Frontier {
    pub fn at(time: Time) -> Self {
        Self { begin: time, end: time }
    }

    pub fn admitting(self, begin: Time, end: Time) -> Self {
        Self { begin: self.begin.min(begin), end: self.end.min(end) }
    }
}

/// One set in the current batch.
#[derive(Clone, Default)]
pub struct Flow {
    pub(super) members: Vec<Interval>,
    /// What it found besides members: the strays of a pairing, the stays of a machine, or the totals of a run.
    pub(super) asides: Vec<Interval>,
    /// First and last stamps between which it may have members that nobody knows of.
    pub(super) blind: Vec<[Time; 2]>,
    /// A sure member that has not ended yet, as far as it has come.
    pub(super) ongoing: Option<Interval>,
    pub(super) frontier: Frontier,
    /// The start of the cut. Earlier members are passed to other sets, and never counted or reported.
    pub(super) start: Time,
    /// How many members of each certainty it has had.
    pub(super) counts: [u64; 3],
    /// All the members are sure and count, and none is cut. It spares each reader a pass over them.
    pub(super) is_plain: bool,
}

impl Flow {
    pub(super) fn clear(&mut self) {
        self.members.clear();
        self.asides.clear();
        self.blind.clear();
        self.ongoing = None;
    }

    pub(super) fn count(&mut self, start: Time) {
        let mut sure = self.members.len() as u64;
        (self.start, self.is_plain) = (start, true);
        let is_plain = |member: &Interval| {
            member.certainty == Certainty::Sure && member.is_cut == [false; 2] && member.begin >= start
        };
        for member in self.members.iter().filter(|member| !is_plain(member)) {
            self.is_plain = false;
            self.counts[member.certainty as usize] += u64::from(member.is_in_cut(start));
            sure -= 1;
        }
        self.counts[Certainty::Sure as usize] += sure;
    }

    /// Removes the members that are still open. If `is_damaged`, their ends may be among the missing messages.
    pub(super) fn retain_ended(&mut self, is_damaged: bool) {
        self.members.retain(|member| member.story != Story::Leading && (is_damaged || !member.is_cut[1]));
        for member in self.members.iter_mut().filter(|member| member.is_cut[1]) {
            member.certainty = member.certainty.min(Certainty::Maybe);
        }
    }

    /// Takes on what is unknown of `source`, and what is yet to come.
    pub(super) fn follow(&mut self, source: &Self) {
        self.blind.extend_from_slice(&source.blind);
        self.frontier = source.frontier;
    }

    pub(super) fn select(&mut self, source: &Self, from_asides: bool, keep: impl Fn(&Interval) -> bool) {
        let all = if from_asides { &source.asides } else { &source.members };
        self.members.extend(all.iter().filter(|interval| keep(interval)).cloned());
        self.follow(source);
    }

    /// The time that the members and the blind stretches take up, each with its certainty.
    pub fn spans(&self, shape: Shape) -> impl Iterator<Item = (Span, Certainty)> {
        let members = self.members.iter().filter(|member| member.story != Story::Leading);
        let members = members.chain(&self.ongoing).flat_map(move |member| {
            let is_open = shape.ends_open && !member.is_cut[1] && member.begin < member.end;
            let end = if is_open { Instant::at(member.end) } else { Instant::at(member.end).after() };
            let start = Instant::at(member.begin);
            // A sliver of the unknown beside a cut end lets what is made from it know that it is cut too.
            let slivers =
                [Span::new(start.before(), start), Span::new(end, end.after())].into_iter().zip(member.is_cut);
            let slivers = slivers.filter(move |&(_, is_cut)| is_cut && shape.has_slivers);
            slivers.map(|(span, _)| (span, Certainty::Unjudged)).chain([(Span::new(start, end), member.certainty)])
        });
        let blind = self.blind.iter().map(|&[first, last]| Span::new(Instant::at(first), Instant::at(last).shifted(1)));
        members.chain(blind.map(|span| (span, Certainty::Unjudged)))
    }

    /// No span that is yet to come starts before this.
    pub fn settled(&self) -> Instant {
        Instant::at(self.frontier.begin)
    }
}

/// How a set takes up time.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Its members end at the stamp at which something is no longer so, and do not take up that stamp.
    pub ends_open: bool,
    pub has_slivers: bool,
}

impl Shape {
    pub fn of(program: &Program, set: SetId) -> Self {
        let mut pending = vec![set];
        let mut seen = std::collections::BTreeSet::new();
        while let Some(origin) = pending.pop().map(|set| program.origin(set)) {
            match program[origin].set {
                Set::Combined(_, sides) => pending.extend(sides.into_iter().filter(|&side| seen.insert(side))),
                Set::While(_) | Set::Stays(..) => {}
                _ => return Self { ends_open: false, has_slivers: false },
            }
        }
        Self { ends_open: true, has_slivers: false }
    }
}

/// Hands on the members of a set in the order of their ends, each with a number of its own.
#[derive(Clone, Default)]
pub struct Sorter {
    waiting: BTreeMap<(Time, Time, Option<Key>, u64), Interval>,
    count: u64,
}

impl Sorter {
    pub fn advance(&mut self, flow: &Flow, out: &mut Vec<(u64, Interval)>) {
        let is_ready = |end: Time| end < flow.frontier.end;
        out.clear();
        while let Some(entry) = self.waiting.first_entry().filter(|entry| is_ready(entry.key().0)) {
            out.push((entry.key().3, entry.remove()));
        }
        for member in flow.members.iter().cloned() {
            self.count += 1;
            if member.story == Story::Leading {
                continue;
            }
            if is_ready(member.end) {
                out.push((self.count, member));
            } else {
                self.waiting.insert((member.end, member.begin, member.key.clone(), self.count), member);
            }
        }
        out.sort_by(|(_, a), (_, b)| (a.end, a.rank()).cmp(&(b.end, b.rank())));
    }

    /// The frontier of what it is yet to hand on.
    pub fn frontier(&self, flow: &Flow) -> Frontier {
        self.waiting.values().fold(flow.frontier, |frontier, member| frontier.admitting(member.begin, member.end))
    }
}
