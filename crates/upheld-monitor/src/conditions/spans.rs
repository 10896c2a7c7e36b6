//! A set of instants that only grows, and knows which of them are new.

use upheld_signal::{Instant, Span, Time};

#[derive(Clone, Debug, Default)]
pub struct SpanSet {
    /// In order, with a gap between any two. Spans that nobody can need any more are dropped, but never cut.
    all: Vec<Span>,
    /// What this batch added, in order.
    fresh: Vec<Span>,
    /// Spans that belong before the last, and wait for [`Self::commit`].
    late: Vec<Span>,
    /// The end of the last span that was dropped.
    forgotten: Option<Instant>,
    /// Nothing will be added before this.
    pub open: Instant,
}

impl SpanSet {
    /// One that takes spans from any time.
    pub fn unbounded() -> Self {
        Self { open: Instant::MIN, ..Self::default() }
    }

    pub fn fresh(&self) -> &[Span] {
        &self.fresh
    }

    /// The last span, or else an empty one before all time.
    #[inline]
    pub fn last(&self) -> Span {
        self.all.last().copied().unwrap_or(Span::new(Instant::MIN, Instant::MIN))
    }

    /// Begins a batch that lengthens the last span, which is all that the batch before did.
    #[inline(always)]
    pub fn lengthen(&mut self, by: Time) {
        if let (Some(last), [fresh]) = (self.all.last_mut(), &mut self.fresh[..]) {
            *fresh = Span::new(last.end, last.end.shifted(by));
            last.end = fresh.end;
        }
    }

    /// Whether all its instants from `instant` on are still there.
    pub fn remembers(&self, instant: Instant) -> bool {
        self.forgotten.is_none_or(|end| end <= instant)
    }

    pub fn begin(&mut self) {
        self.fresh.clear();
    }

    /// Adds spans that are in order, apart, and after the end of the set.
    pub fn append(&mut self, spans: impl Iterator<Item = Span>) {
        let known = self.all.len();
        self.all.extend(spans);
        self.fresh.extend_from_slice(&self.all[known..]);
    }

    /// Adds spans that are in order and apart.
    pub fn absorb(&mut self, spans: &[Span]) {
        let end = self.all.last().map_or(self.open, |last| last.end.max(self.open));
        let (early, beyond) = spans.split_at(spans.iter().take_while(|span| span.start <= end).count());
        early.iter().for_each(|&span| self.put(span));
        self.all.extend_from_slice(beyond);
        self.fresh.extend_from_slice(beyond);
    }

    #[inline(always)]
    pub fn commit(&mut self) {
        if !self.late.is_empty() {
            self.merge_late();
        }
    }

    fn merge_late(&mut self) {
        self.late.sort_by_key(|span| span.start);
        let (known, mut covered) = (self.fresh.len(), Instant::MIN);
        for late in &self.late {
            covered = covered.max(late.start);
            for old in overlapping(&self.all, Span::new(covered, late.end)) {
                self.fresh.extend(Some(Span::new(covered, old.start)).filter(|gap| !gap.is_empty()));
                covered = old.end;
            }
            self.fresh.extend(Some(Span::new(covered, late.end)).filter(|gap| !gap.is_empty()));
            covered = covered.max(late.end);
        }
        self.late.clear();
        let gaps = &self.fresh[known..];
        let Some((first, last)) = gaps.first().zip(gaps.last()) else { return };
        let touched = self.all.partition_point(|old| old.end < first.start)
            ..self.all.partition_point(|old| old.start <= last.end);
        self.late.extend(self.all[touched.clone()].iter().chain(gaps));
        self.late.sort_by_key(|span| span.start);
        self.late.dedup_by(|next, run| {
            let joins = next.start == run.end;
            run.end = if joins { next.end } else { run.end };
            joins
        });
        self.all.splice(touched, self.late.drain(..));
        self.fresh.sort_by_key(|span| span.start);
    }

    /// The whole spans that share an instant with `region`.
    #[inline(always)]
    pub fn overlapping(&self, region: Span) -> &[Span] {
        overlapping(&self.all, region)
    }

    /// The spans that end after `instant`.
    #[inline]
    pub fn after(&self, instant: Instant) -> &[Span] {
        after(&self.all, instant)
    }

    pub fn containing(&self, instant: Instant) -> Option<Span> {
        self.after(instant).first().copied().filter(|span| span.start <= instant)
    }

    /// The first of its instants in `region`.
    pub fn first_within(&self, region: Span) -> Option<Instant> {
        self.after(region.start)
            .first()
            .map(|span| span.within(region))
            .filter(|part| !part.is_empty())
            .map(|part| part.start)
    }

    /// Drops spans that end before `instant`, once they are enough to be worth moving the rest.
    pub fn forget(&mut self, instant: Instant) {
        let count = self.all.partition_point(|span| span.end < instant);
        if count * 2 >= self.all.len() {
            self.forgotten = self.all.drain(..count).next_back().map(|span| span.end).or(self.forgotten);
        }
    }
}

/// Takes spans, which may be empty or overlap.
pub trait Sink {
    fn put(&mut self, span: Span);
}

/// In any order.
impl Sink for SpanSet {
    #[inline(always)]
    fn put(&mut self, span: Span) {
        let span = Span::new(span.start.max(self.open), span.end);
        if span.is_empty() {
            return;
        }
        match self.all.last_mut() {
            Some(last) if span.start <= last.end => {
                if span.start < last.start {
                    self.late.push(span);
                } else if span.end > last.end {
                    match self.fresh.last_mut() {
                        Some(newest) if newest.end == last.end => newest.end = span.end,
                        _ => self.fresh.push(Span::new(last.end, span.end)),
                    }
                    last.end = span.end;
                }
            }
            _ => {
                self.all.push(span);
                self.fresh.push(span);
            }
        }
    }
}

/// Joins many spans that come in order of their start.
pub struct Joiner<'a> {
    /// The finished spans, after one that stands for nothing.
    room: &'a mut Vec<Span>,
    current: Span,
}

impl<'a> Joiner<'a> {
    pub fn new(room: &'a mut Vec<Span>) -> Self {
        room.clear();
        Self { room, current: Span::new(Instant::MIN.shifted(-1), Instant::MIN.shifted(-1)) }
    }

    pub fn finish(self) -> &'a [Span] {
        self.room.push(self.current);
        &self.room[1..]
    }
}

impl Sink for Joiner<'_> {
    #[inline(always)]
    fn put(&mut self, span: Span) {
        if span.is_empty() {
        } else if span.start > self.current.end {
            self.room.push(std::mem::replace(&mut self.current, span));
        } else {
            self.current.end = self.current.end.max(span.end);
        }
    }
}

/// Live, what is wanted is nearly always at the end, so that is tried first.
#[inline(always)]
fn after(spans: &[Span], instant: Instant) -> &[Span] {
    match spans {
        [.., last] if last.end <= instant => &[],
        [.., before, _] if before.end <= instant => &spans[spans.len() - 1..],
        _ => &spans[spans.partition_point(|span| span.end <= instant)..],
    }
}

#[inline(always)]
fn overlapping(spans: &[Span], region: Span) -> &[Span] {
    let rest = after(spans, region.start);
    match rest.last() {
        _ if region.is_empty() => &[],
        Some(last) if last.start >= region.end => &rest[..rest.partition_point(|span| span.start < region.end)],
        _ => rest,
    }
}

/// The least span around two lists that are each in order.
pub fn hull(a: &[Span], b: &[Span]) -> Span {
    let start = a.first().into_iter().chain(b.first()).map(|span| span.start).min();
    let end = a.last().into_iter().chain(b.last()).map(|span| span.end).max();
    start.zip(end).map_or(Span::default(), |(start, end)| Span::new(start, end))
}
