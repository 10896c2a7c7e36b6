//! The places that one obstacle can be in, and its moves between them.
//!
//! A *plane* has a bit for each point, row after row. Spare bits end each row, so a move is one shift of the plane.
//! A set of *places* is a plane for each heading, which is the last move. An obstacle that turns freely has one heading.

use std::ops::Range;

use glam::{DVec2, IVec2, ivec2};

use super::{Budget, Model, Search, bits};
use crate::obstacle::{Obstacle, Stride, TOLERANCE, cell_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub point: usize,
    pub heading: usize,
}

pub struct Move {
    pub by: IVec2,
    shift: isize,
    /// The heading that it leaves the obstacle with.
    heading: usize,
    /// The headings that it may follow.
    after: Vec<usize>,
}

pub struct Lattice {
    origin: DVec2,
    pub pitch: DVec2,
    pub size: IVec2,
    row_bits: usize,
    /// The length of a plane.
    pub words: usize,
    pub headings: usize,
    /// The first is standing still, which gives heading 0.
    pub moves: Vec<Move>,
    /// The plane of all points.
    pub all: Vec<u64>,
    /// The plane of starting points.
    pub starts: Vec<u64>,
}

/// Every move in a tick, standing still first. None is over `longest` points along an axis.
fn steps(stride: Stride, cell: f64, model: Model, longest: IVec2) -> Vec<IVec2> {
    let allows = |by: &IVec2| match (stride, model) {
        _ if *by == IVec2::ZERO => false,
        (Stride::EachAxis(_), _) => true,
        (Stride::AnyDirection(_), Model::Exact) => by.length_squared() <= longest.x.pow(2),
        // The nearest points of the two cells must be less than a stride apart.
        (Stride::AnyDirection(length), _) => (by.abs() - 1).max(IVec2::ZERO).as_dvec2().length() < length / cell,
    };
    let around = (-longest.y..=longest.y).flat_map(|y| (-longest.x..=longest.x).map(move |x| ivec2(x, y)));
    [IVec2::ZERO].into_iter().chain(around.filter(allows)).collect()
}

impl Lattice {
    pub(super) fn new(obstacle: &Obstacle, cell: f64, model: Model, budget: &mut Budget) -> Search<Self> {
        let (region, stride) = (obstacle.region, obstacle.stride.along_axes());
        let longest = (stride / cell - TOLERANCE).ceil().max(DVec2::ZERO);
        let anchor = obstacle.start.unwrap_or(region.min);
        let (pitch, origin, start, last);
        if model == Model::Exact {
            // The pitch divides the stride, so that the obstacle can use its full speed.
            pitch = DVec2::select(longest.cmpgt(DVec2::ZERO), stride / longest, DVec2::splat(cell));
            start = ((anchor - region.min) / pitch + TOLERANCE).floor();
            origin = anchor - start * pitch;
            last = start + ((region.max - anchor) / pitch + TOLERANCE).floor();
        } else {
            let first = cell_of(region.min, cell);
            (pitch, origin) = (DVec2::splat(cell), first.as_dvec2() * cell);
            [start, last] = [anchor, region.max].map(|point| (cell_of(point, cell) - first).as_dvec2());
        }
        let steps = steps(obstacle.stride, cell, model, longest.as_ivec2());
        let headings = if obstacle.turns_freely() { 1 } else { steps.len() };
        // Pay for the working sets and the tables of readings and commands, before anything that large exists.
        let points = (last.x + 1.0 + longest.x) * (last.y + 1.0);
        let bytes = points * (8 + headings) as f64 + 200.0 * last.element_sum();
        budget.spend(if last.max_element() < 1e9 { bytes as usize } else { usize::MAX })?;

        let (size, start) = (last.as_ivec2() + 1, start.as_ivec2());
        let row_bits = size.x as usize + longest.x as usize;
        let to_move = |(index, &by): (usize, &IVec2)| Move {
            by,
            shift: by.y as isize * row_bits as isize + by.x as isize,
            heading: index % headings,
            after: (0..headings).filter(|&last| obstacle.may_turn(steps[last], by)).collect(),
        };
        let (moves, words) =
            (steps.iter().enumerate().map(to_move).collect(), (row_bits * size.y as usize).div_ceil(64));
        let empty = Self { origin, pitch, size, row_bits, words, headings, moves, all: Vec::new(), starts: Vec::new() };
        let all = empty.block(0..size.x, 0..size.y);
        let starts = obstacle.start.map_or(all.clone(), |_| empty.block(start.x..start.x + 1, start.y..start.y + 1));
        Ok(Self { all, starts, ..empty })
    }

    pub fn plane(&self) -> Vec<u64> {
        vec![0; self.words]
    }

    pub fn places(&self) -> Vec<u64> {
        vec![0; self.words * self.headings]
    }

    pub fn point(&self, at: IVec2) -> usize {
        at.y as usize * self.row_bits + at.x as usize
    }

    pub fn coordinates(&self, point: usize) -> IVec2 {
        ivec2((point % self.row_bits) as i32, (point / self.row_bits) as i32)
    }

    pub fn position(&self, at: IVec2) -> DVec2 {
        self.origin + at.as_dvec2() * self.pitch
    }

    pub fn position_of(&self, place: Place) -> DVec2 {
        self.position(self.coordinates(place.point))
    }

    /// The number of a place in a set of places.
    pub fn index(&self, place: Place) -> usize {
        place.heading * self.words * 64 + place.point
    }

    pub fn members(&self, places: &[u64]) -> impl Iterator<Item = Place> {
        let plane_bits = self.words * 64;
        bits::members(places).map(move |index| Place { point: index % plane_bits, heading: index / plane_bits })
    }

    /// The columns (axis 0) or rows (axis 1) that lie from `low` to `high`.
    pub fn between(&self, axis: usize, low: f64, high: f64) -> Range<i32> {
        let index = |value: f64| (value - self.origin[axis]) / self.pitch[axis];
        // The cast rounds down, since the value is not negative by then.
        let after = |index: f64| (index + 1.0).clamp(0.0, self.size[axis].into()) as i32;
        after(index(low) - 1e-6)..after(index(high) + 1e-6)
    }

    pub fn fill_row(&self, plane: &mut [u64], row: i32, columns: Range<i32>) {
        bits::insert_range(plane, self.point(ivec2(columns.start, row))..self.point(ivec2(columns.end, row)));
    }

    pub fn block(&self, columns: Range<i32>, rows: Range<i32>) -> Vec<u64> {
        let mut plane = self.plane();
        rows.for_each(|row| self.fill_row(&mut plane, row, columns.clone()));
        plane
    }

    fn moved(&self, point: usize, shift: isize) -> Option<usize> {
        point.checked_add_signed(shift).filter(|&point| point < self.words * 64 && bits::contains(&self.all, point))
    }

    /// Standing still comes first.
    pub fn successors(&self, from: Place) -> impl Iterator<Item = Place> {
        let allowed = self.moves.iter().filter(move |next| next.after.contains(&from.heading));
        allowed
            .filter_map(move |next| Some(Place { point: self.moved(from.point, next.shift)?, heading: next.heading }))
    }

    pub fn predecessors(&self, to: Place) -> impl Iterator<Item = Place> {
        let arriving = self.moves.iter().filter(move |last| last.heading == to.heading);
        let origins = arriving.filter_map(move |last| Some((self.moved(to.point, -last.shift)?, last)));
        origins.flat_map(|(point, last)| last.after.iter().map(move |&heading| Place { point, heading }))
    }

    fn heading(&self, heading: usize) -> Range<usize> {
        heading * self.words..(heading + 1) * self.words
    }

    /// The points of some places that are also in `guard`.
    fn points(&self, places: &[u64], guard: &[u64]) -> Vec<u64> {
        let mut points = self.plane();
        places.chunks(self.words).for_each(|plane| bits::add(&mut points, plane));
        bits::keep(&mut points, guard);
        points
    }

    /// Drops what a shift has moved into the spare bits.
    fn trimmed(&self, mut places: Vec<u64>) -> Vec<u64> {
        places.chunks_mut(self.words).for_each(|plane| bits::keep(plane, &self.all));
        places
    }

    /// Where one move leads from those of the places whose points are in `guard`. `None` if there are none.
    pub fn advance(&self, places: &[u64], guard: &[u64]) -> Option<Vec<u64>> {
        let every = Some(self.points(places, guard)).filter(|points| !bits::is_empty(points))?;
        let (mut next, mut some) = (self.places(), self.plane());
        for step in &self.moves {
            let sources = if step.after.len() == self.headings {
                &every
            } else {
                some.fill(0);
                step.after.iter().for_each(|&heading| bits::add(&mut some, &places[self.heading(heading)]));
                bits::keep(&mut some, guard);
                &some
            };
            bits::add_shifted(&mut next[self.heading(step.heading)], sources, step.shift);
        }
        Some(self.trimmed(next))
    }

    /// The places from which one move can lead into `places`.
    pub fn retreat(&self, places: &[u64]) -> Vec<u64> {
        let mut before = self.places();
        for step in &self.moves {
            for &heading in &step.after {
                bits::add_shifted(&mut before[self.heading(heading)], &places[self.heading(step.heading)], -step.shift);
            }
        }
        self.trimmed(before)
    }

    /// Every place that one or more moves lead to, each made from a point in `guard`.
    /// Headings do not matter on the way, because the obstacle may always stop and set off afresh.
    pub fn roam(&self, places: &[u64], guard: &[u64]) -> Vec<u64> {
        let (mut points, mut before, mut sources) = (self.points(places, guard), self.plane(), self.plane());
        while points != before {
            before.copy_from_slice(&points);
            for step in &self.moves[1..] {
                sources.copy_from_slice(&points);
                bits::add_shifted(&mut points, &sources, step.shift);
                bits::keep(&mut points, guard);
            }
        }
        let mut roamed = self.places();
        for step in &self.moves {
            bits::add_shifted(&mut roamed[self.heading(step.heading)], &points, step.shift);
        }
        self.trimmed(roamed)
    }
}
