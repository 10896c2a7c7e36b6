//! Pairing starts with ends by key, in one pass.

use std::collections::{HashMap, VecDeque};

use upheld_signal::{Kind, Time};
use upheld_spec::program::{Carried, Pairing};

use super::events::{Cargo, Load, Source};
use super::flow::{Certainty, Flow, Frontier, Interval, Story};
use super::key::{Key, key_in, texts_in};
use super::open::{KEYLESS, KeyNumber, OpenStarts, Place};
use super::{Builder, Scene};

#[derive(Clone)]
pub struct Pairs {
    /// Of the starts, then of the ends.
    sources: [Source; 2],
    cargoes: [Cargo; 2],
    state: State,
}

#[derive(Clone)]
struct State {
    open: OpenStarts,
    /// The start of the uncut run.
    origin: Time,
    oldest_first: bool,
    within: Option<Time>,
    /// `Maybe` once data is lost, since starts that were lost with it may be waiting.
    memory: Certainty,
    /// The starts that this batch has paired, each with the row and the stamp of its end.
    paired: Vec<(Place, u32, Time)>,
}

/// The starts or the ends of one batch.
struct Side<'a> {
    events: Vec<Event>,
    load: Load<'a>,
    /// Whether `order` is each event's row in its table.
    is_numbered: bool,
}

#[derive(Clone, Copy)]
struct Event {
    stamp: Time,
    order: i64,
    row: u32,
    key: KeyNumber,
}

impl Pairs {
    pub fn new(pairing: &Pairing, carried: &[Carried], build: &mut Builder) -> Self {
        let &Pairing { ref sides, oldest_first, within } = pairing;
        let needs_order = sides.iter().any(|side| side.row.is_none());
        let sources = [0, 1].map(|side| Source::new(&sides[side], needs_order, build));
        let cargoes = [0, 1].map(|side| Cargo::new(carried, Some(side == 1), sides[side].of, build));
        // A condition's first value shows whether it was true before the run, and a message shows nothing.
        let starts_on_condition = build.program[sides[0].of].kind == Kind::Bool;
        let open = if starts_on_condition { OpenStarts::default() } else { OpenStarts::tracking_new_keys() };
        let state = State { open, origin: 0, oldest_first, within, memory: Certainty::Sure, paired: Vec::new() };
        Self { sources, cargoes, state }
    }

    pub fn oldest_open(&self, key: &Key) -> Option<Time> {
        self.state.open.oldest_with(key)
    }

    pub fn advance(&mut self, scene: Scene, out: &mut Flow) {
        let state = &mut self.state;
        state.origin = scene.clock.origin.stamp();
        if scene.clock.lost {
            out.blind.push([state.open.oldest().unwrap_or(scene.clock.from.stamp()), Time::MAX]);
            (state.open, state.memory) = (OpenStarts::default(), Certainty::Maybe);
        }
        let [starts, ends] = [0, 1].map(|side| state.read(&self.sources[side], &self.cargoes[side], scene));
        state.open.expect(
            starts.events.iter().map(|start| (start.stamp, start.key, starts.load.fill(start.row, Box::default()))),
        );
        if (starts.is_numbered && ends.is_numbered) || self.sources[0].of == self.sources[1].of {
            state.in_order(&starts, &ends, out);
        } else {
            state.by_stamp(&starts, &ends, out);
        }
        state.hand_on(&ends, out);
        state.expire(scene.clock.watermark(), out);
        if let Some(complete) = scene.clock.ending {
            out.blind.extend(scene.loss());
            let proof = if complete && state.within.is_none() { Certainty::Sure } else { Certainty::Unjudged };
            while let Some(start) = state.open.take_oldest() {
                let unended = state.unended(start, scene.now());
                let open = Interval { story: Story::Plain, is_cut: [unended.is_cut[0], true], ..unended.clone() };
                out.asides.push(unended.at_most(proof));
                out.members.push(open.at_most(Certainty::Maybe));
            }
        }
        state.open.tidy();
        out.frontier = Frontier::at(scene.now());
        out.frontier.begin = state.open.oldest().unwrap_or(scene.clock.watermark());
    }
}

impl State {
    /// Looks all keys up first. In a loop of their own the lookups overlap, and between the pairings they would not.
    fn read<'a>(&mut self, source: &'a Source, cargo: &Cargo, scene: Scene<'a>) -> Side<'a> {
        let (arrivals, mut room) = (source.read(scene), Vec::new());
        if arrivals.is_first_assumed {
            self.open.mark_first_assumed();
        }
        let texts = texts_in(&arrivals.keys, arrivals.times.len());
        let keys: Vec<_> = (arrivals.rows.iter())
            .map(|&row| match texts.and_then(|texts| texts.short(row as usize)) {
                Some(short) => self.open.number(&Key::Short(short)),
                None => key_in(&arrivals.keys, row as usize, &mut room).map_or(KEYLESS, |key| self.open.number(&key)),
            })
            .collect();
        let order = |row: u32| arrivals.row_numbers.map_or(row.into(), |numbers| numbers[row as usize]);
        let event = |(&row, key)| Event { stamp: arrivals.stamp(row), order: order(row), row, key };
        let events = arrivals.rows.iter().zip(keys).map(event).collect();
        Side { events, load: cargo.read(scene), is_numbered: arrivals.row_numbers.is_some() }
    }

    /// Takes the events by stamp, and those of one stamp in their order.
    #[inline(never)]
    fn in_order(&mut self, starts: &Side, ends: &Side, out: &mut Flow) {
        let mut waiting = &starts.events[..];
        for end in &ends.events {
            let rank = |event: &Event| i128::from(event.stamp) << 64 | i128::from(event.order);
            while let [start, later @ ..] = waiting
                && rank(start) < rank(end)
            {
                self.start(start, out);
                waiting = later;
            }
            self.end_or_report(ends, end, out);
        }
        waiting.iter().for_each(|start| self.start(start, out));
    }

    /// Messages of different topics that share a stamp have no order. An end there goes to an earlier start if one
    /// waits, and otherwise to a start of its own stamp.
    fn by_stamp(&mut self, starts: &Side, ends: &Side, out: &mut Flow) {
        let mut waiting = starts.events.iter().peekable();
        for group in ends.events.chunk_by(|a, b| a.stamp == b.stamp) {
            while let Some(start) = waiting.next_if(|start| start.stamp < group[0].stamp) {
                self.start(start, out);
            }
            let mut spare: HashMap<KeyNumber, VecDeque<&Event>> = HashMap::new();
            for end in group {
                if !self.end(end, out) {
                    spare.entry(end.key).or_default().push_back(end);
                }
            }
            while let Some(start) = waiting.next_if(|start| start.stamp == group[0].stamp) {
                self.start(start, out);
                let end = spare.get_mut(&start.key).and_then(VecDeque::pop_front);
                end.into_iter().for_each(|end| self.end_or_report(ends, end, out));
            }
            let mut left: Vec<_> = spare.into_values().flatten().collect();
            left.sort_unstable_by_key(|end| end.row);
            left.into_iter().for_each(|end| self.end_or_report(ends, end, out));
        }
        waiting.for_each(|start| self.start(start, out));
    }

    #[inline(always)]
    fn start(&mut self, event: &Event, out: &mut Flow) {
        self.expire(event.stamp, out);
        if !self.oldest_first {
            self.abandon(event, out);
        }
        self.open.register_key(event.key);
        self.open.open_next(event.key);
        if event.key == KEYLESS {
            self.abandon(event, out);
        }
    }

    /// Gives up the oldest start with the event's key.
    #[inline(always)]
    fn abandon(&mut self, event: &Event, out: &mut Flow) {
        if let Some(start) = self.open.take(event.key) {
            out.asides.push(self.unended(start, event.stamp));
        }
    }

    /// Says whether a start was waiting.
    #[inline(always)]
    fn end(&mut self, event: &Event, out: &mut Flow) -> bool {
        self.expire(event.stamp, out);
        self.open.take(event.key).map(|start| self.paired.push((start, event.row, event.stamp))).is_some()
    }

    #[inline(always)]
    fn end_or_report(&mut self, side: &Side, event: &Event, out: &mut Flow) {
        if !self.end(event, out) {
            let (key, cells) = (self.open.key(event.key).cloned(), side.load.fill(event.row, Box::default()));
            let stray = Interval::new(event.stamp, event.stamp, key, cells);
            let is_in_time = self.within.is_none_or(|within| event.stamp.saturating_sub(self.origin) <= within);
            if self.open.register_key(event.key) && event.key != KEYLESS && is_in_time {
                let leading =
                    Interval { begin: self.origin, is_cut: [true, false], story: Story::Leading, ..stray.clone() };
                out.members.push(leading.at_most(Certainty::Maybe));
            }
            out.asides.push(Interval { story: Story::Unstarted, ..stray }.at_most(self.memory));
        }
    }

    #[inline(never)]
    fn hand_on(&mut self, ends: &Side, out: &mut Flow) {
        let certainty = self.certainty();
        out.members.extend(self.paired.iter().map(|&(start, row, end)| {
            let pair = self.open.interval(start, end);
            let pair = Interval { cells: ends.load.fill(row, pair.cells), ..pair }.at_most(certainty);
            if pair.is_cut[0] {
                out.asides.push(Interval { begin: end, is_cut: [false; 2], story: Story::Unstarted, ..pair.clone() });
            }
            pair
        }));
        self.paired.clear();
    }

    /// Of a pair, or of a start that is given up.
    fn certainty(&self) -> Certainty {
        if self.oldest_first { self.memory } else { Certainty::Sure }
    }

    fn unended(&mut self, start: Place, end: Time) -> Interval {
        Interval { story: Story::Unended, ..self.open.interval(start, end) }
    }

    /// Gives up the starts that no end from `now` on is in time for.
    #[inline(always)]
    fn expire(&mut self, now: Time, out: &mut Flow) {
        if let Some(within) = self.within {
            self.give_up(within, now, out);
        }
    }

    fn give_up(&mut self, within: Time, now: Time, out: &mut Flow) {
        while let Some(due) = self.open.oldest().map(|begin| begin.saturating_add(within))
            && due < now
            && let Some(start) = self.open.take_oldest()
        {
            out.asides.push(self.unended(start, due).at_most(self.certainty()));
        }
    }
}
