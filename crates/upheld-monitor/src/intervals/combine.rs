//! The union, intersection and difference of the time that two sets take up.

use upheld_signal::Instant;
use upheld_spec::Program;
use upheld_spec::program::{Combination, SetId};

use super::Scene;
use super::flow::{Certainty, Flow, Shape};
use super::stretches::{Level, Stretches};
use crate::conditions::{Sink, SpanSet};

const LEVELS: [Certainty; 3] = [Certainty::Unjudged, Certainty::Maybe, Certainty::Sure];

#[derive(Clone)]
pub struct Combiner {
    how: Combination,
    sides: [(SetId, Shape); 2],
    /// For each side and level, the time that is taken up at least that surely.
    covers: [[SpanSet; 3]; 2],
    done: Instant,
    stretches: Stretches,
}

impl Combiner {
    pub fn new(how: Combination, sides: [SetId; 2], program: &Program) -> Self {
        let sides = sides.map(|side| (side, Shape { has_slivers: true, ..Shape::of(program, side) }));
        let covers = [(); 2].map(|()| LEVELS.map(|_| SpanSet::unbounded()));
        Self { how, sides, covers, done: Instant::MIN, stretches: Stretches::new(None) }
    }

    pub fn advance(&mut self, scene: Scene, flows: &[Flow], out: &mut Flow) {
        let mut settled = Instant::MAX;
        for (&(side, shape), covers) in self.sides.iter().zip(&mut self.covers) {
            let mut spans: Vec<_> = flows[side.0].spans(shape).collect();
            spans.sort_by_key(|(span, _)| span.start);
            for (cover, level) in covers.iter_mut().zip(LEVELS) {
                cover.begin();
                spans.iter().filter(|(_, own)| *own >= level).for_each(|&(span, _)| cover.put(span));
                cover.commit();
            }
            // A sliver may yet come just before a side's frontier.
            settled = settled.min(flows[side.0].settled().before());
        }
        let is_over = scene.clock.ending.is_some();
        let settled = settled.min(if is_over { scene.clock.until } else { scene.clock.until.shifted(-1) });
        while self.done < settled {
            let at = self.done;
            let level = self.level(self.covers.each_ref().map(|covers| {
                covers.iter().zip(LEVELS).rfind(|(cover, _)| cover.containing(at).is_some()).map(|(_, level)| level)
            }));
            self.stretches.change(at.stamp(), level, out);
            let next = self.covers.iter().flatten().filter_map(|cover| cover.after(at).first());
            self.done =
                next.map(|span| if span.start > at { span.start } else { span.end }).fold(settled, Instant::min);
        }
        self.covers.iter_mut().flatten().for_each(|cover| cover.forget(self.done));
        if is_over {
            self.stretches.change(scene.now(), None, out);
            return out.blind.extend(scene.loss());
        }
        self.stretches.pause(self.done.stamp(), out);
    }

    fn level(&self, [a, b]: [Level; 2]) -> Level {
        match (self.how, b) {
            (Combination::Union, _) => a.max(b),
            (Combination::Intersection, _) => a.min(b),
            (Combination::Difference, None) => a,
            (Combination::Difference, Some(Certainty::Sure)) => None,
            (Combination::Difference, _) => a.min(b),
        }
    }
}
