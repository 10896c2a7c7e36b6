//! The members of one set that have a partner in another, or have none.
//!
//! Both sides are taken in the order of their ends. Each newcomer looks for partners on the other side's shelf, and
//! stays on its own while one may still come. A search passes over no more than the intervals that overlap its zone.

use upheld_signal::{Instant, Span, Time};
use upheld_spec::program::{Join, Relation, SetId};

use super::flow::{Certainty, Flow, Frontier, Interval, Sorter, Story};
use super::formula::Formula;
use super::key::{Key, key_in};
use super::relation::View;
use super::review::Review;
use super::shelf::{Entry, Shelf};
use super::{Builder, Node, Scene};
use crate::conditions::{Sink, SpanSet};

#[derive(Clone)]
pub struct Joiner {
    inputs: [Input; 2],
    is_negated: bool,
    /// The result spans both partners.
    extends: bool,
    /// The left side has no key of its own, so the result has that of the relation.
    takes_key: bool,
    shelves: [Shelf; 2],
    /// The right side has had a member whose key is missing.
    has_keyless: bool,
    /// Where the right side may have members that nobody knows of.
    blind: SpanSet,
}

#[derive(Clone)]
struct Input {
    set: SetId,
    view: View,
    keys: Vec<Formula>,
    /// Where the first partner is the one that counts.
    sorter: Option<Sorter>,
    review: Option<Review>,
    count: u64,
}

/// What a batch brings of one side, last first. Each entry has the frontier of itself and all that follows it.
#[derive(Clone)]
struct Queue {
    entries: Vec<(Entry, Frontier)>,
    beyond: Frontier,
}

impl Joiner {
    pub fn new(join: &Join, build: &mut Builder) -> Self {
        let view = View::new(join.relation, join.within);
        let extends = join.relation == Relation::Then && !join.is_negated;
        let inputs = [(0, view), (1, view.inverse())].map(|(side, view)| Input {
            set: join.sides[side],
            view,
            keys: join.keys[side].iter().map(|&key| build.formula(key)).collect(),
            sorter: (extends && side == 1).then(Sorter::default),
            review: Review::new(build.program, view, join.sides[1 - side], &join.keys[1 - side]),
            count: 0,
        });
        for review in inputs.iter().flat_map(|input| &input.review) {
            build.engine.want_set(build.program, review.pairing);
        }
        let takes_key = build.program[join.sides[0]].keys.is_empty();
        Self {
            inputs,
            is_negated: join.is_negated,
            extends,
            takes_key,
            shelves: Default::default(),
            has_keyless: false,
            blind: SpanSet::unbounded(),
        }
    }

    pub fn advance(&mut self, scene: Scene, nodes: &[Option<Node>], flows: &[Flow], out: &mut Flow) {
        let [left, right] = self.inputs.each_ref().map(|input| &flows[input.set.0]);
        self.blind.begin();
        right.blind.iter().for_each(|&stamps| self.blind.put(span(stamps)));
        self.blind.commit();
        let views = self.inputs.each_ref().map(|input| input.view);
        // Most often nothing on the left is there to meet the right side, which is then not even copied.
        let is_awaited = !left.members.is_empty() || !self.shelves[0].is_empty();
        let mut lefts = self.inputs[0].read(scene, left, |_| true);
        let mut rights =
            self.inputs[1].read(scene, right, |end| is_awaited || !views[1].is_settled(end, left.frontier));
        loop {
            let is_left_next = match (lefts.entries.last(), rights.entries.last()) {
                (Some((a, _)), Some((b, _))) => a.interval.end <= b.interval.end,
                (a, _) => a.is_some(),
            };
            let Some((entry, _)) = if is_left_next { &mut lefts } else { &mut rights }.entries.pop() else { break };
            if is_left_next {
                self.take_left(entry, rights.frontier(), out);
            } else {
                let is_last = scene.clock.ending.is_some() && entry.interval.end == scene.now();
                self.take_right(entry, lefts.frontier(), is_last, out);
            }
        }
        if let Some(interval) = right.ongoing.clone().filter(|_| views[0].survives_growth() && !self.is_keyed()) {
            self.offer(&Entry { interval, key: None, number: 0, partner: None }, false, out);
        }
        while let Some(entry) = self.shelves[0].take_first_if(|end| views[0].is_settled(end, rights.beyond)) {
            self.conclude(entry, out);
        }
        while self.shelves[1].take_first_if(|end| views[1].is_settled(end, lefts.beyond)).is_some() {}
        let [done, _] = [0, 1].map(|side| {
            let review = self.inputs[side].review.as_mut()?;
            let Some(Node::Pairs(pairs)) = &nodes[review.pairing.0] else { return None };
            let (flow, until) = (&flows[review.pairing.0], scene.clock.watermark());
            Some(review.settled(&mut self.shelves[side], views[side], pairs, flow, until))
        });
        done.into_iter().flatten().for_each(|entry| self.conclude(entry, out));
        out.follow(left);
        out.frontier = self.shelves[0].holding(lefts.beyond);
    }

    fn shelve(&mut self, side: usize, entry: Entry) {
        self.inputs[side].review.iter_mut().for_each(|review| review.recent.push((entry.interval.end, entry.number)));
        self.shelves[side].put(entry);
    }

    fn is_keyed(&self) -> bool {
        !self.inputs[0].keys.is_empty()
    }

    /// No interval is its own partner.
    fn are_two(&self, a: &Entry, b: &Entry) -> bool {
        self.inputs[0].set != self.inputs[1].set || a.number != b.number
    }

    fn take_left(&mut self, mut entry: Entry, rights: Frontier, out: &mut Flow) {
        if self.is_keyed() && entry.key.is_none() {
            return self.conclude(Entry { partner: Some(Certainty::Maybe), ..entry }, out);
        }
        let view = self.inputs[0].view;
        let (shelf, zone) = (&self.shelves[1], view.zone(&entry.interval));
        let keyless = self.has_keyless.then(|| shelf.find(Some(&Key::missing()), &zone));
        for partner in shelf.find(entry.key.as_ref(), &zone).chain(keyless.into_iter().flatten()) {
            if self.are_two(&entry, partner) && meet(&mut entry, &partner.interval, self.extends) {
                return self.conclude(entry, out);
            }
        }
        if view.is_settled(entry.interval.end, rights) { self.conclude(entry, out) } else { self.shelve(0, entry) }
    }

    fn take_right(&mut self, mut entry: Entry, lefts: Frontier, is_last: bool, out: &mut Flow) {
        // One whose key is missing may be anybody's partner.
        let is_keyless = self.is_keyed() && entry.key.is_none();
        if is_keyless {
            entry.interval = entry.interval.at_most(Certainty::Maybe);
        }
        self.offer(&entry, is_last && !is_keyless, out);
        if is_keyless {
            (entry.key, self.has_keyless) = (Some(Key::missing()), true);
        }
        let [own, view] = self.inputs.each_ref().map(|input| input.view);
        let is_spare = || {
            let later = Interval { begin: entry.interval.end.saturating_add(1), ..entry.interval.clone() };
            let mut earlier = self.shelves[1].find(entry.key.as_ref(), &own.zone(&later));
            earlier.any(|other| other.interval.certainty >= entry.interval.certainty)
        };
        if view.is_settled(entry.interval.end, lefts) || own.needs_only_first() && is_spare() {
            return;
        }
        // A review waits for the open starts of one key alone.
        if is_keyless { self.shelves[1].put(entry) } else { self.shelve(1, entry) }
    }

    /// Shows a member of the right side to those of the left that wait. If it `is_last`, no surer one can follow.
    fn offer(&mut self, partner: &Entry, is_last: bool, out: &mut Flow) {
        let found = self.shelves[0].find(partner.key.as_ref(), &self.inputs[1].view.zone(&partner.interval));
        let found = found.filter(|entry| self.are_two(entry, partner));
        let tickets: Vec<_> = found.map(|entry| (entry.interval.end, entry.number)).collect();
        for ticket in tickets {
            let is_final = self.extends || is_last || partner.interval.certainty == Certainty::Sure;
            if !is_final {
                self.shelves[0].get_mut(ticket).map(|entry| meet(entry, &partner.interval, false));
            } else if let Some(mut entry) = self.shelves[0].take(ticket) {
                meet(&mut entry, &partner.interval, self.extends);
                self.conclude(entry, out);
            }
        }
    }

    fn conclude(&self, Entry { mut interval, key, partner, .. }: Entry, out: &mut Flow) {
        let view = self.inputs[0].view;
        let is_blind_in = |stamps| self.blind.first_within(span(stamps)).is_some();
        let presence = match partner {
            // An earlier partner may have been missed.
            Some(_) if self.extends && is_blind_in([interval.begin, interval.end]) => Some(Certainty::Maybe),
            Some(Certainty::Sure) => partner,
            None if !is_blind_in(view.reach(&interval)) => None,
            _ => Some(Certainty::Maybe),
        };
        let certainty = match (presence, self.is_negated) {
            (None, false) | (Some(Certainty::Sure), true) => return,
            (None, true) if view.looks_past_cut(&interval) => Certainty::Unjudged,
            (Some(_), true) if interval.is_cut[1] => Certainty::Unjudged,
            _ => presence.unwrap_or(Certainty::Sure),
        };
        if self.takes_key {
            interval.key = key;
        }
        out.members.push(interval.at_most(certainty));
    }
}

/// Notes a partner, and says whether that settles the entry.
fn meet(entry: &mut Entry, partner: &Interval, extends: bool) -> bool {
    entry.partner = entry.partner.max(Some(partner.certainty));
    if extends {
        (entry.interval.end, entry.interval.is_cut[1]) = (partner.end, partner.is_cut[1]);
    }
    extends || partner.certainty == Certainty::Sure
}

fn span([first, last]: [Time; 2]) -> Span {
    Span::new(Instant::at(first), Instant::at(last).shifted(1))
}

impl Input {
    fn read(&mut self, scene: Scene, flow: &Flow, matters: impl Fn(Time) -> bool) -> Queue {
        let (mut numbered, mut beyond) = (Vec::new(), flow.frontier);
        if let Some(sorter) = &mut self.sorter {
            sorter.advance(flow, &mut numbered);
            beyond = sorter.frontier(flow);
        } else {
            let members = (self.count + 1..)
                .zip(&flow.members)
                .filter(|(_, member)| member.story != Story::Leading && matters(member.end));
            numbered.extend(members.map(|(number, member)| (number, member.clone())));
            self.count += flow.members.len() as u64;
            numbered.sort_by_key(|(_, member)| (member.end, member.certainty != Certainty::Sure));
        }
        let (numbers, members): (Vec<_>, Vec<_>) = numbered.into_iter().unzip();
        let parts: Vec<_> = self.keys.iter().map(|key| key.of_members(scene.program, self.set, &members)).collect();
        let is_damaged = scene.clock.has_lost || scene.clock.ending == Some(false);
        let (mut room, mut frontier) = (Vec::new(), beyond);
        let entries = members.into_iter().zip(numbers).enumerate().rev().map(|(row, (mut interval, number))| {
            if is_damaged && interval.is_cut != [false; 2] && !self.view.inverse().survives_growth() {
                interval = interval.at_most(Certainty::Maybe);
            }
            let key = (!parts.is_empty()).then(|| key_in(&parts, row, &mut room)).flatten();
            frontier = frontier.admitting(interval.begin, interval.end);
            (Entry { interval, key, number, partner: None }, frontier)
        });
        Queue { entries: entries.collect(), beyond }
    }
}

impl Queue {
    fn frontier(&self) -> Frontier {
        self.entries.last().map_or(self.beyond, |&(_, frontier)| frontier)
    }
}
