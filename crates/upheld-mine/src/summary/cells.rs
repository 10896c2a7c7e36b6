//! Constant cells, and subswarms: groups of cells that stay within a tolerance of each other.
//!
//! Closeness is not transitive, so a group's total spread must be within the tolerance in every frame. All cells start
//! in one group, and a group that spreads too far is split at its widest gaps: partition refinement, which is sound
//! though not maximal.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use upheld_monitor::Samples;
use upheld_signal::{Batch, Kind, Time, Timebase, Values};

use super::{SignalStatistics, ValueType};
use crate::numbers::{build_float_literal, floor_to_preferred};
use crate::{Expression, Range};

const MAX_CELLS: usize = 1 << 16;
/// Subswarms that form late are looked for in matrices up to this side, and in arrays up to this length.
const MAX_LATE_SIDE: usize = 64;
const MAX_EPOCHS: usize = 8;
const MAX_SUBSWARMS: usize = 16;
const MAX_CONSTANTS: usize = 36;
/// The default tolerance, as a fraction of the spread of the first frame that has one.
const RELATIVE_TOLERANCE: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellStatistics {
    pub length: usize,
    pub width: Option<usize>,
    pub tolerance: f64,
    /// For each literal, the first and last index of each run of cells that always have it.
    pub constants: BTreeMap<Expression, Vec<[usize; 2]>>,
    /// The subswarms from the start of the run, and from some later times.
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Partition {
    pub from: Time,
    pub groups: Vec<Subswarm>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subswarm {
    pub cells: Vec<u32>,
    /// Their greatest spread in any frame.
    pub spread: f64,
    /// The same, over the frames in which the group had no other cells.
    pub own_spread: f64,
}

impl CellStatistics {
    /// Validates the indices, which may come from a damaged file.
    pub fn is_consistent(&self) -> bool {
        let constants = self.constants.values().flatten().flatten().copied();
        let grouped = self.partitions.iter().flat_map(|partition| &partition.groups).flat_map(|group| &group.cells);
        (1..=MAX_CELLS).contains(&self.length)
            && self.width != Some(0)
            && constants.chain(grouped.map(|&cell| cell as usize)).all(|cell| cell < self.length)
    }
}

impl Partition {
    /// The groups of cells that are together in both.
    pub fn intersect(&self, other: &Self) -> Self {
        let group_indices: HashMap<u32, usize> = other
            .groups
            .iter()
            .enumerate()
            .flat_map(|(index, group)| group.cells.iter().map(move |&cell| (cell, index)))
            .collect();
        let mut groups = Vec::new();
        for group in &self.groups {
            let mut parts: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
            group
                .cells
                .iter()
                .filter_map(|cell| Some((*group_indices.get(cell)?, *cell)))
                .for_each(|(other_index, cell)| parts.entry(other_index).or_default().push(cell));
            let parts = parts.into_iter().filter(|(_, cells)| cells.len() > 1);
            groups.extend(parts.map(|(other_index, cells)| {
                let both = [group, &other.groups[other_index]];
                let own_spread = both
                    .iter()
                    .filter(|parent| parent.cells.len() == cells.len())
                    .fold(0.0, |spread, parent| parent.own_spread.max(spread));
                Subswarm { cells, spread: both[0].spread.max(both[1].spread), own_spread }
            }));
        }
        Self { from: self.from.min(other.from), groups }
    }

    /// Keeps the largest groups, largest first, each with its cells in order.
    pub fn normalize(&mut self) {
        self.groups.retain(|group| group.cells.len() > 1);
        self.groups.iter_mut().for_each(|group| group.cells.sort_unstable());
        self.groups.sort_by_key(|group| (std::cmp::Reverse(group.cells.len()), group.cells[0]));
        self.groups.truncate(MAX_SUBSWARMS);
    }

    fn refine(&mut self, frame: &[f64], tolerance: f64) {
        let mut parts = Vec::new();
        self.groups.retain_mut(|group| {
            let spread = compute_spread(&group.cells, frame);
            let holds = spread <= tolerance;
            if holds {
                group.spread = group.spread.max(spread);
                group.own_spread = group.own_spread.max(spread);
            } else {
                split_group(group, frame, tolerance, &mut parts);
            }
            holds
        });
        self.groups.append(&mut parts);
    }
}

/// NaN unless every cell is finite. Four independent lanes shorten the dependency chain.
fn compute_spread(cells: &[u32], frame: &[f64]) -> f64 {
    let mut lanes = [Range::EMPTY; 4];
    let mut is_finite = true;
    let mut add = |lane: &mut Range, cell: u32| {
        lane.include(frame[cell as usize]);
        is_finite &= frame[cell as usize].is_finite();
    };
    let (chunks, rest) = cells.as_chunks::<4>();
    chunks.iter().for_each(|chunk| lanes.iter_mut().zip(chunk).for_each(|(lane, &cell)| add(lane, cell)));
    let mut total = if chunks.is_empty() { Range::EMPTY } else { Range::union_all(lanes) };
    rest.iter().for_each(|&cell| add(&mut total, cell));
    if is_finite { total.width() } else { f64::NAN }
}

fn split_group(group: &mut Subswarm, frame: &[f64], tolerance: f64, parts: &mut Vec<Subswarm>) {
    let value = |cell: u32| frame[cell as usize];
    group.cells.retain(|&cell| value(cell).is_finite());
    group.cells.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
    let mut pending = vec![&group.cells[..]];
    while let Some(cells) = pending.pop() {
        let [first, .., last] = *cells else { continue };
        let spread = value(last) - value(first);
        if spread <= tolerance {
            parts.push(Subswarm { cells: cells.to_vec(), spread: spread.max(group.spread), own_spread: spread });
            continue;
        }
        // Cutting at every gap that is nearly the widest avoids quadratic time on evenly spaced values.
        let widest = cells.windows(2).map(|pair| value(pair[1]) - value(pair[0])).fold(0.0, f64::max);
        pending.extend(cells.chunk_by(|&a, &b| value(b) - value(a) < widest * 0.7));
    }
}

pub struct CellAccumulator {
    kind: Kind,
    /// Only the cells above the diagonal are tracked, since the others repeat them.
    is_symmetric: bool,
    tolerance: Option<f64>,
    is_ragged: bool,
    frame_count: u64,
    width: Option<usize>,
    last_frame: Vec<f64>,
    constant_cells: Vec<u32>,
    epoch_length: Time,
    /// The groups within each epoch. The last is still open.
    epochs: Vec<Partition>,
}

impl CellAccumulator {
    pub fn new(kind: Kind, timebase: Timebase, is_symmetric: bool, tolerance: Option<f64>) -> Self {
        let tolerance = tolerance.or(matches!(kind, Kind::Int | Kind::Bool).then_some(0.0));
        Self {
            kind,
            is_symmetric,
            tolerance,
            is_ragged: false,
            frame_count: 0,
            width: None,
            last_frame: Vec::new(),
            constant_cells: Vec::new(),
            epoch_length: timebase.unit(),
            epochs: Vec::new(),
        }
    }

    pub fn push(&mut self, Samples { times, values }: Samples<'_>, batch: &Batch) {
        let Values::Array(arrays) = values else { return };
        let mut buffer = Vec::new();
        for (row, time) in times.iter().enumerate() {
            let items = arrays.range(row);
            let width = arrays.widths.get(row).copied();
            self.is_ragged |= items.len() > MAX_CELLS
                || (self.frame_count > 0 && (items.len(), width) != (self.last_frame.len(), self.width));
            if self.is_ragged {
                return;
            }
            buffer.clear();
            let frame = match &arrays.items {
                Values::Float(floats) => &floats[items],
                Values::Int(integers) => {
                    buffer.extend(integers[items].iter().map(|&integer| integer as f64));
                    &buffer
                }
                other => {
                    buffer.extend(items.map(|item| other.float(item)));
                    &buffer
                }
            };
            self.width = width;
            self.add_frame(time.stamp().saturating_sub(batch.start), frame);
        }
    }

    fn add_frame(&mut self, time: Time, frame: &[f64]) {
        self.frame_count += 1;
        if self.frame_count == 1 {
            self.last_frame = frame.to_vec();
            self.constant_cells = (0..frame.len() as u32).filter(|&cell| frame[cell as usize].is_finite()).collect();
            self.epochs.push(self.make_single_group(0));
            self.refine_open_epoch();
        }
        self.open_epochs(time);
        if self.last_frame != frame {
            self.constant_cells.retain(|&cell| frame[cell as usize] == self.last_frame[cell as usize]);
            self.last_frame.copy_from_slice(frame);
            self.refine_open_epoch();
        }
    }

    fn refine_open_epoch(&mut self) {
        if self.tolerance.is_none() {
            let spread = Range::of_finite(self.last_frame.iter().copied()).width();
            self.tolerance =
                (spread > 0.0 && spread.is_finite()).then(|| floor_to_preferred(spread * RELATIVE_TOLERANCE));
        }
        self.epochs
            .last_mut()
            .into_iter()
            .for_each(|open| open.refine(&self.last_frame, self.tolerance.unwrap_or(0.0)));
    }

    fn make_single_group(&self, from: Time) -> Partition {
        let side = self.width.unwrap_or(1).max(1) as u32;
        let cells =
            (0..self.last_frame.len() as u32).filter(|cell| !self.is_symmetric || cell / side < cell % side).collect();
        Partition { from, groups: vec![Subswarm { cells, spread: 0.0, own_spread: 0.0 }] }
    }

    fn open_epochs(&mut self, time: Time) {
        if self.last_frame.len() > if self.width.is_some() { MAX_LATE_SIDE * MAX_LATE_SIDE } else { MAX_LATE_SIDE } {
            return;
        }
        while time / self.epoch_length >= self.epochs.len() as Time {
            if self.epochs.len() == MAX_EPOCHS {
                self.epochs = self.epochs.chunks(2).map(|pair| pair[0].intersect(&pair[1])).collect();
                self.epoch_length *= 2;
            }
            self.epochs.push(self.make_single_group(self.epochs.len() as Time * self.epoch_length));
            // The last frame is held into the new epoch.
            self.refine_open_epoch();
        }
    }

    pub fn finish(self) -> SignalStatistics {
        SignalStatistics {
            sample_count: self.frame_count,
            value_type: ValueType::Array,
            cells: self.finish_cells().map(Box::new),
            ..SignalStatistics::default()
        }
    }

    fn finish_cells(&self) -> Option<CellStatistics> {
        if self.is_ragged || self.last_frame.is_empty() {
            return None;
        }
        let mut constants: BTreeMap<Expression, Vec<[usize; 2]>> = BTreeMap::new();
        let value = |cell: u32| self.last_frame[cell as usize];
        for run in self.constant_cells.chunk_by(|&a, &b| a + 1 == b && value(a) == value(b)) {
            // A large integer may have changed by less than a float can show.
            if self.kind != Kind::Int || value(run[0]).abs() < 1e15 {
                constants
                    .entry(build_float_literal(value(run[0]), self.kind).into())
                    .or_default()
                    .push([run[0] as usize, run[run.len() - 1] as usize]);
            }
        }
        if constants.len() > MAX_CONSTANTS {
            constants.retain(|_, runs| {
                runs.iter().map(|[first, last]| last + 1 - first).sum::<usize>() * MAX_CONSTANTS
                    >= self.last_frame.len()
            });
        }
        let mut partitions: Vec<Partition> = Vec::new();
        for epoch in self.epochs.iter().rev() {
            partitions.push(partitions.last().map_or_else(|| epoch.clone(), |later| later.intersect(epoch)));
        }
        partitions.reverse();
        for partition in &mut partitions {
            partition
                .groups
                .iter_mut()
                .for_each(|group| group.cells.retain(|cell| self.constant_cells.binary_search(cell).is_err()));
            partition.normalize();
        }
        partitions.dedup_by(|later, earlier| later.groups == earlier.groups);
        Some(CellStatistics {
            length: self.last_frame.len(),
            width: self.width,
            tolerance: self.tolerance.unwrap_or(0.0),
            constants,
            partitions,
        })
    }
}
