//! How far each side is final, and dropping what nothing can need any more, so that memory does not grow with the run.

use upheld_signal::Instant;

use super::lens::Direction::{Future, Past};
use super::{Conditions, Mapping, Op, SideId};

impl Conditions {
    /// Works out for each side the instant before which it can gain nothing.
    pub fn settle(&mut self) {
        for side in 0..self.nodes.len() {
            let clock = &self.clocks[self.nodes[side].domain];
            let open = if clock.ending.is_some() { Instant::MAX } else { self.open_from(side) };
            let set = &mut self.sets[side];
            let open = open.max(set.open);
            set.open = set.containing(open).map_or(open, |span| span.end);
        }
    }

    fn open_from(&self, side: usize) -> Instant {
        let node = &self.nodes[side];
        // Where the stretch begins that `open` may yet prolong.
        let stretch_start =
            |of: SideId, open: Instant| self[of].containing(open.before()).map_or(open, |span| span.start);
        match node.op {
            Op::Never => Instant::MAX,
            Op::Given => self.sets[side].open,
            Op::Unborn { .. } if node.birth.is_some() => Instant::MAX,
            Op::Atom | Op::Elapsed | Op::Unborn { .. } => self.clocks[node.domain].until,
            Op::Union(a, b) | Op::Intersection(a, b) => self[a].open.min(self[b].open),
            Op::Some(of, lens) | Op::Every(of, lens) if lens.direction == Past => {
                self[of].open.min(self.clocks[node.domain].until)
            }
            Op::Every(of, lens) if lens.is_unbounded() => {
                stretch_start(of, self[of].open.min(self.clocks[node.domain].until)).shifted(-lens.near)
            }
            Op::Some(of, lens) | Op::Every(of, lens) => self[of].open.shifted(-lens.far),
            Op::Reach(reach) => {
                let open = self[reach.path].open.min(self[reach.goal].open).min(self.clocks[node.domain].until);
                if reach.direction == Future {
                    stretch_start(reach.path, open).max(open.shifted(-reach.range))
                } else {
                    open
                }
            }
            Op::Remap(of, Mapping::Successor(_)) => self[of].open.min(self.clocks[node.domain].until),
            Op::Remap(of, mapping) => self.remapped(mapping, node.domain, self[of].open),
        }
    }

    /// From when each side may yet grow or be read, given the sides that others still have to read, and from when.
    pub fn needed(&self, needs: impl Iterator<Item = (SideId, Instant)>) -> Vec<Instant> {
        let mut keep: Vec<_> =
            self.nodes.iter().zip(&self.sets).map(|(node, set)| set.open.min(self.clocks[node.domain].until)).collect();
        needs.for_each(|(side, from)| keep[side.0] = keep[side.0].min(from));
        keep
    }

    /// Call it after [`Self::settle`], with what is [`Self::needed`].
    pub fn forget(&mut self, mut keep: Vec<Instant>) {
        let mut oldest_mapped = self.clocks[0].until;
        for (side, node) in self.nodes.iter().enumerate().rev() {
            let (a, b, from) = match node.op {
                // A union needs no past, but a witness asks which of its operands was the cause.
                Op::Union(a, b) | Op::Intersection(a, b) => (a, b, keep[side]),
                Op::Reach(reach) => (reach.path, reach.goal, self[reach.path].open.min(self[reach.goal].open)),
                Op::Remap(of, mapping) => {
                    oldest_mapped = oldest_mapped.min(match mapping {
                        Mapping::ToTime(_) => self.remapped(mapping, 0, self[of].open),
                        Mapping::Successor(_) | Mapping::ToSteps if self.nodes[of.0].domain == 0 => self[of].open,
                        _ => Instant::MAX,
                    });
                    continue;
                }
                _ => continue,
            };
            keep[a.0] = keep[a.0].min(from);
            keep[b.0] = keep[b.0].min(from);
        }
        self.sets.iter_mut().zip(keep).for_each(|(set, from)| set.forget(from));
        if self.forgets_steps {
            self.repeats.forget(oldest_mapped);
            self.tables.iter_mut().for_each(|table| table.forget(oldest_mapped));
        }
    }
}
