//! What each side gains in a batch, from what its operands have gained.

use upheld_signal::{Instant, Span};

use super::lens::{Direction, Lens};
use super::spans::{Joiner, Sink, hull};
use super::{Conditions, Node, Op, Reach, SideId, SpanSet, remapped};
use crate::engine::Clock;

/// Up to this many fresh spans are taken one by one, since they may lie far apart. More are taken in one sweep.
const FEW: usize = 6;

/// Runs `$body` for regions that cover the fresh spans `$a` and `$b`, with a sink that ends up in `$out`.
macro_rules! sweep {
    ($a:expr, $b:expr, $out:expr, $room:expr, |$region:pat_param, $sink:ident| $body:expr) => {{
        let (a, b): (&[Span], &[Span]) = ($a, $b);
        if a.len() + b.len() <= FEW {
            let (b, $sink) = (if a == b { &[] } else { b }, &mut *$out);
            for index in 0..a.len() + b.len() {
                let $region = if index < a.len() { a[index] } else { b[index - a.len()] };
                $body;
            }
        } else {
            let $region = hull(a, b);
            in_bulk($out, $room, |$sink| $body);
        }
    }};
}

impl Conditions {
    #[inline(always)]
    pub(super) fn grow(&mut self, side: SideId) {
        let Self { nodes, sets, clocks, tables, repeats, room, .. } = self;
        let (sets, rest) = sets.split_at_mut(side.0);
        let (out, Node { op, domain, birth }) = (&mut rest[0], &mut nodes[side.0]);
        let clock = &clocks[*domain];
        out.begin();
        match *op {
            Op::Never | Op::Atom | Op::Given => {}
            Op::Elapsed => out.put(clock.batch()),
            Op::Union(a, b) => match (sets[a.0].fresh(), sets[b.0].fresh()) {
                (a, b) if a.len() + b.len() <= FEW => unite(a, b, out),
                (a, b) => in_bulk(out, room, |sink| unite(a, b, sink)),
            },
            Op::Intersection(a, b) => {
                let (a, b) = (&sets[a.0], &sets[b.0]);
                sweep!(a.fresh(), b.fresh(), out, room, |region, sink| intersect(
                    a.overlapping(region),
                    b.overlapping(region),
                    sink
                ));
            }
            Op::Some(of, lens) => each(sets[of.0].fresh(), out, room, |span| lens.touching(span)),
            Op::Every(of, lens) => {
                let of = &sets[of.0];
                sweep!(of.fresh(), &[], out, room, |region, sink| fill(of.overlapping(region), lens, clock, sink));
                if clock.from == clock.origin || clock.ending.is_some() {
                    fill_edges(of, lens, clock, out);
                }
            }
            Op::Reach(reach) => reach.advance(&sets[reach.path.0], &sets[reach.goal.0], clock, out, room),
            Op::Remap(of, mapping) => {
                let (of, map) = (&sets[of.0], |boundary| remapped(mapping, *domain, boundary, clocks, tables, repeats));
                // The operand's last instant or step lasts into this batch.
                if let Some(source) = mapping.carries_over(*domain)
                    && let Some(last) = of.containing(clocks[source].from.before())
                {
                    out.put(Span::new(clock.from, map(last.end)));
                }
                each(of.fresh(), out, room, |span| Span::new(map(span.start), map(span.end)));
            }
            Op::Unborn { .. } if birth.is_some() => {}
            Op::Unborn { holds, known } => {
                *birth = self::birth(&sets[known.0], clock);
                let watermark = Instant::at(clocks[0].watermark());
                let end = if *domain == 0 { watermark } else { tables[*domain - 1].step_from(watermark, &clocks[0]) };
                let (mut from, until) = (clock.from, birth.unwrap_or(end).min(end));
                for span in sets[holds.0].overlapping(Span::new(from, until)) {
                    out.put(Span::new(std::mem::replace(&mut from, span.end), span.start));
                }
                out.put(Span::new(from, until));
            }
        }
        out.commit();
    }
}

/// Where backfilling stops, if that is in this batch.
pub fn birth(known: &SpanSet, clock: &Clock) -> Option<Instant> {
    if clock.lost { Some(clock.from) } else { known.fresh().first().map(|span| span.start) }
}

#[inline(never)]
fn in_bulk(out: &mut SpanSet, room: &mut Vec<Span>, produce: impl FnOnce(&mut Joiner)) {
    let mut joiner = Joiner::new(room);
    produce(&mut joiner);
    out.absorb(joiner.finish());
}

/// Adds the image of each span. The images keep the spans' order.
#[inline(always)]
fn each(spans: &[Span], out: &mut SpanSet, room: &mut Vec<Span>, image: impl Fn(Span) -> Span) {
    if spans.len() > FEW {
        return in_bulk(out, room, |sink| spans.iter().for_each(|&span| sink.put(image(span))));
    }
    for &span in spans {
        out.put(image(span));
    }
}

#[inline(always)]
fn unite(a: &[Span], b: &[Span], out: &mut impl Sink) {
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() {
        let a_is_first = a[i].start <= b[j].start;
        out.put(*std::hint::select_unpredictable(a_is_first, &a[i], &b[j]));
        (i, j) = (i + usize::from(a_is_first), j + usize::from(!a_is_first));
    }
    for &span in if i < a.len() { &a[i..] } else { &b[j..] } {
        out.put(span);
    }
}

#[inline(always)]
fn intersect(a: &[Span], b: &[Span], out: &mut impl Sink) {
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() {
        out.put(a[i].within(b[j]));
        (i, j) = (i + usize::from(a[i].end <= b[j].end), j + usize::from(b[j].end <= a[i].end));
    }
}

#[inline(always)]
fn fill(stretches: &[Span], lens: Lens, clock: &Clock, out: &mut impl Sink) {
    stretches.iter().for_each(|&stretch| out.put(filled(stretch, lens, clock)));
}

/// The instants whose window `stretch` fills. Time before the run does not count.
#[inline(always)]
pub fn filled(Span { start, end }: Span, lens: Lens, clock: &Clock) -> Span {
    let goes_back = lens.direction == Direction::Past && start <= clock.origin;
    lens.filled_by(Span::new(if goes_back { Instant::MIN } else { start }, end))
}

/// The windows that are filled only because time outside the run does not count.
fn fill_edges(of: &SpanSet, lens: Lens, clock: &Clock, out: &mut SpanSet) {
    if lens.direction == Direction::Past {
        out.put(lens.filled_by(Span::new(Instant::MIN, clock.origin)));
    } else if lens.is_unbounded() && clock.ending == Some(true) {
        let last = of.containing(clock.until.before()).map_or(clock.until, |span| span.start);
        out.put(Span::new(lens.at_near_end(last), clock.until));
    }
}

impl Reach {
    #[inline(always)]
    fn advance(self, path: &SpanSet, goal: &SpanSet, clock: &Clock, out: &mut SpanSet, room: &mut Vec<Span>) {
        let is_future = self.direction == Direction::Future;
        // Where the first stretch was reached before, by a goal that may since be forgotten, or by the run's start.
        let first = (!is_future).then(|| path.overlapping(hull(path.fresh(), goal.fresh())).first()).flatten();
        if let Some(&first) = first {
            let edge = (self.to_edge && first.start <= clock.origin).then_some(first.start);
            edge.or(out.first_within(first)).into_iter().for_each(|reached| out.put(Span::new(reached, first.end)));
        }
        sweep!(path.fresh(), goal.fresh(), out, room, |region, sink| {
            let stretches = path.overlapping(region);
            let goals = stretches.first().zip(stretches.last());
            let goals = goals.map_or(&[][..], |(first, last)| goal.overlapping(Span::new(first.start, last.end)));
            reach(stretches, goals, is_future, sink)
        });
        if self.to_edge && is_future && clock.ending == Some(true) {
            path.containing(clock.until.before()).into_iter().for_each(|last| out.put(last));
        }
    }
}

/// Each goal lies in one of the stretches, and is reached from all of it on one side.
#[inline(always)]
fn reach(stretches: &[Span], goals: &[Span], is_future: bool, out: &mut impl Sink) {
    let (mut i, mut j) = (0, 0);
    while i < stretches.len() && j < goals.len() {
        let (stretch, goal) = (stretches[i], goals[j]);
        let is_inside = goal.start < stretch.end;
        let reached = if is_future { Span::new(stretch.start, goal.end) } else { Span::new(goal.start, stretch.end) };
        out.put(Span::new(reached.start, std::hint::select_unpredictable(is_inside, reached.end, reached.start)));
        (i, j) = (i + usize::from(!is_inside), j + usize::from(is_inside));
    }
}
