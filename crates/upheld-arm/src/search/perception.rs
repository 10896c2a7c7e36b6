//! Every reading that the sensors can give of an obstacle at a point of its lattice.

use std::ops::Range;

use glam::{DVec2, IVec2, ivec2};

use super::Model;
use super::lattice::Lattice;
use crate::Scenario;
use crate::obstacle::{Obstacle, TOLERANCE, cell_of};
use crate::sensor::{Sight, View};

/// For one obstacle, a channel for each sensor.
pub struct Perception(Vec<Channel>);

struct Channel {
    /// How far the centre that the sensor looked at may be from the point.
    slack: f64,
    /// For each column, and then each row, the cells that a reading may name.
    cells: [Vec<Range<i32>>; 2],
}

impl Perception {
    pub fn new(scenario: &Scenario, obstacle: &Obstacle, lattice: &Lattice, model: Model) -> Self {
        let inside_cell = if model == Model::Cover { scenario.cell * (0.5 - TOLERANCE) } else { 0.0 };
        // Beside a URDF, the cell is a parameter of the search, and the real sensor does not round to it. Half a cell
        // more makes the reported centres enclose every unrounded reading.
        let quantization = if scenario.is_planar() { 0.0 } else { inside_cell };
        let channels = scenario.sensors.iter().map(|sensor| {
            // A slower sensor saw the obstacle before it came to the point. The exact model leaves that to the replay.
            let lag = if model == Model::Exact { 0.0 } else { (sensor.delay - scenario.delay()) as f64 };
            let spread = obstacle.stride.along_axes() * lag + inside_cell + sensor.error + quantization;
            let cells = |axis: usize, index: i32| {
                let point = lattice.position(IVec2::splat(index));
                cell_of(point - spread, scenario.cell)[axis]..cell_of(point + spread, scenario.cell)[axis] + 1
            };
            Channel {
                slack: obstacle.stride.longest() * lag + DVec2::splat(inside_cell).length() * (1.0 + 1e-6),
                cells: [0, 1].map(|axis| (0..lattice.size[axis]).map(|index| cells(axis, index)).collect()),
            }
        });
        Self(channels.collect())
    }

    /// Visits each cell that may be reported, and `None` if the obstacle may go unseen. Some come more than once.
    pub fn readings<E>(
        &self,
        views: &[View],
        lattice: &Lattice,
        at: IVec2,
        mut visit: impl FnMut(Option<IVec2>) -> Result<(), E>,
    ) -> Result<(), E> {
        for (channel, view) in self.0.iter().zip(views) {
            let sight = view.sight(lattice.position(at), channel.slack);
            if sight != Sight::Hidden {
                for y in channel.cells[1][at.y as usize].clone() {
                    channel.cells[0][at.x as usize].clone().try_for_each(|x| visit(Some(ivec2(x, y))))?;
                }
            }
            if sight == Sight::Seen {
                return Ok(());
            }
        }
        visit(None)
    }

    /// The columns or rows from which a reading may name one of the `wanted` cells, and those cells.
    pub fn reaching(&self, axis: usize, wanted: Range<i32>) -> (Range<i32>, Range<i32>) {
        let all = self.0.iter().flat_map(|channel| (0..).zip(&channel.cells[axis]));
        let join = |a: Range<i32>, b: Range<i32>| a.start.min(b.start)..a.end.max(b.end);
        all.map(|(index, cells)| (index..index + 1, cells.start.max(wanted.start)..cells.end.min(wanted.end)))
            .filter(|(_, cells)| !cells.is_empty())
            .reduce(|a, b| (join(a.0, b.0), join(a.1, b.1)))
            .unwrap_or_default()
    }
}
