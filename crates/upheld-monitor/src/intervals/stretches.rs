//! Intervals from something that holds, fails or is unknown over time.

use upheld_signal::Time;
use upheld_spec::program::{Carried, ValueId};

use super::events::Cargo;
use super::flow::{Certainty, Flow, Frontier, Interval};
use super::formula::Cell;
use super::{Builder, Need, Scene};

/// `None` where it fails, and `Unjudged` where nothing is known.
pub type Level = Option<Certainty>;

const UNKNOWN: Level = Some(Certainty::Unjudged);

#[derive(Clone)]
pub struct Stretches {
    level: Level,
    /// Since when. What is unknown is handed on in pieces, and counts from the last.
    since: Time,
    was_cut: bool,
    cells: Box<[Cell]>,
}

impl Stretches {
    pub fn new(level: Level) -> Self {
        Self { level, since: Time::MIN, was_cut: false, cells: Box::default() }
    }

    /// Says whether a stretch has begun.
    pub fn change(&mut self, at: Time, level: Level, out: &mut Flow) -> bool {
        if level == self.level {
            return false;
        }
        self.hand_on_unknown(at, out);
        if let Some(mut stretch) = self.current(at) {
            stretch.is_cut[1] = level.is_some();
            out.members.push(Interval { cells: std::mem::take(&mut self.cells), ..stretch });
        }
        (self.was_cut, self.level, self.since) = (self.level.is_some(), level, at);
        level > UNKNOWN
    }

    fn current(&self, end: Time) -> Option<Interval> {
        let certainty = self.level.filter(|_| self.level > UNKNOWN)?;
        Some(Interval {
            certainty,
            is_cut: [self.was_cut, false],
            ..Interval::new(self.since, end, None, Box::default())
        })
    }

    fn hand_on_unknown(&mut self, until: Time, out: &mut Flow) {
        if self.level == UNKNOWN && self.since < until {
            out.blind.push([std::mem::replace(&mut self.since, until), until - 1]);
        }
    }

    /// Nothing more changes before `until`.
    pub fn pause(&mut self, until: Time, out: &mut Flow) {
        self.hand_on_unknown(until, out);
        let current = self.current(until.saturating_sub(1).max(self.since));
        out.frontier =
            Frontier { begin: current.as_ref().map_or(until, |own| own.begin), end: until.saturating_sub(1) };
        let is_known = |own: &Interval| own.certainty == Certainty::Sure && own.begin < until;
        out.ongoing = current.filter(is_known).map(|own| Interval { is_cut: [own.is_cut[0], true], ..own });
    }
}

/// The stretches in which a condition holds.
#[derive(Clone)]
pub struct While {
    truth: ValueId,
    cargoes: [Cargo; 2],
    stretches: Stretches,
}

impl While {
    pub fn new(truth: ValueId, carried: &[Carried], build: &mut Builder) -> Self {
        build.engine.want_value(build.program, truth);
        build.needs.push(Need { signal: truth, events: None });
        let cargoes = [false, true].map(|at_end| Cargo::new(carried, Some(at_end), truth, build));
        Self { truth, cargoes, stretches: Stretches::new(UNKNOWN) }
    }

    pub fn advance(&mut self, scene: Scene, out: &mut Flow) {
        let (series, stretches) = (scene.signals.series(self.truth, scene.batch), &mut self.stretches);
        stretches.since = stretches.since.max(scene.clock.origin.stamp());
        if scene.clock.lost {
            // It held at the last stamp before the loss, and is not known to have held at the first one in it.
            stretches.change(scene.clock.from.stamp().saturating_sub(1).max(stretches.since), UNKNOWN, out);
        }
        let [at_begin, at_end] = self.cargoes.each_ref().map(|cargo| cargo.read(scene));
        for (at, row) in series.times.iter().zip(0..) {
            let truth = series.values.float(row as usize);
            let level = if truth.is_nan() { UNKNOWN } else { (truth != 0.0).then_some(Certainty::Sure) };
            if level.is_none() {
                stretches.cells = at_end.fill(row, std::mem::take(&mut stretches.cells));
            }
            if stretches.change(at.stamp(), level, out) {
                stretches.cells = at_begin.fill(row, Box::default());
            }
        }
        if scene.clock.ending.is_some() {
            stretches.change(scene.now(), UNKNOWN, out);
            return out.blind.extend(scene.loss());
        }
        stretches.pause(scene.clock.until.stamp(), out);
    }
}
