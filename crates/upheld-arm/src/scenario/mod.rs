//! One checked description of an arm and its surroundings, for both simulation and proof.

mod arm;
mod assumptions;
mod braking;
mod collada;
mod file;
mod mesh;
mod parameters;
mod surroundings;
mod urdf;
mod xml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::IVec2;
use upheld_signal::nearest_names;

pub(crate) use self::assumptions::NOT_CHECKED;
pub(crate) use self::file::Safety;
use crate::Result;
use crate::chain::Chain;
use crate::controller::Controller;
use crate::drive::Drive;
use crate::error::{invalid, require};
use crate::integer::Point;
use crate::obstacle::{Obstacle, TOLERANCE};
use crate::sensor::Sensor;

pub(crate) const MOST_OBSTACLES: usize = 8;
pub(crate) const MOST_CORNERS: usize = 64;
const MOST_SENSORS: usize = 16;

#[derive(Clone)]
pub struct Scenario {
    /// In seconds.
    pub(crate) tick: f64,
    pub(crate) cell: f64,
    pub(crate) chain: Chain,
    pub(crate) drive: Drive,
    /// The most that a joint is off its commanded position, in radians or metres.
    pub(crate) tracking_error: f64,
    /// The first that sees an obstacle reports it.
    pub(crate) sensors: Vec<Sensor>,
    pub(crate) obstacles: Vec<Obstacle>,
    pub(crate) controller: Option<Arc<dyn Controller>>,
    pub(crate) safety: Safety,
    pub(crate) must_finish: bool,
    /// The side of a square of the paper's coarse grid, if the sampled model uses one.
    pub(crate) grid: Option<i32>,
    parameters: BTreeMap<String, String>,
    files: Vec<PathBuf>,
}

impl Scenario {
    /// Reads a scenario. Each setting is the name of a parameter, and the text of its new value.
    pub fn load(path: &Path, settings: &[(String, String)]) -> Result<Self> {
        let text = read_text(path)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut scenario =
            Self::parse(&text, folder, settings).map_err(|error| invalid!("{}: {error}", path.display()))?;
        scenario.files.push(path.to_owned());
        Ok(scenario)
    }

    /// The files that the text names are relative to `folder`.
    pub fn parse(text: &str, folder: &Path, settings: &[(String, String)]) -> Result<Self> {
        let (file, parameters) = parameters::read(text, settings)?;
        let is_planar = matches!(file.arm, file::Arm::Planar(_));
        let default = if is_planar { 1.0 } else { 0.05 };
        let (tick, cell) = (file.tick.unwrap_or(default), file.cell.unwrap_or(default));
        require!((1e-6..=3600.0).contains(&tick), "`tick` is in seconds, from a microsecond to an hour");
        let mut files = Vec::new();
        let (chain, drive, tracking_error) = match &file.arm {
            file::Arm::Planar(planar) => arm::planar(planar)?,
            file::Arm::Urdf(urdf) => arm::on_path(urdf, folder, tick, &mut files)?,
        };
        require!(tracking_error >= 0.0, "the arm's `tracking_error` cannot be negative");
        let mut scenario = Self {
            controller: arm::controller(file.controller.as_ref(), &drive, folder, &mut files)?,
            must_finish: file.property.finish.map_or(!is_planar, |flag| flag.0),
            safety: file.property.safety,
            sensors: Vec::new(),
            obstacles: Vec::new(),
            grid: None,
            tick,
            cell,
            chain,
            drive,
            tracking_error,
            parameters,
            files,
        };
        let units = cell * scenario.scale();
        require!(
            units > 0.5 && (units - units.round()).abs() < TOLERANCE,
            "`cell` must be a whole number of {}",
            if is_planar { "the arm's units" } else { "millimetres, written in metres" }
        );
        require!(file.sensors.len() <= MOST_SENSORS, "a scenario has at most {MOST_SENSORS} sensors");
        require!(
            file.controller.is_none() || !file.sensors.is_empty(),
            "the controller would see nothing: add a [[sensor]] (an empty one is perfect)"
        );
        for (index, sensor) in file.sensors.iter().enumerate() {
            let sensor = surroundings::sensor(sensor, &scenario);
            scenario.sensors.push(sensor.map_err(|error| invalid!("sensor {}: {error}", index + 1))?);
        }
        require!(
            (1..=MOST_OBSTACLES).contains(&file.obstacles.len()),
            "a scenario has 1 to {MOST_OBSTACLES} obstacles"
        );
        for (index, obstacle) in file.obstacles.iter().enumerate() {
            let name = obstacle.name.clone().unwrap_or_else(|| format!("obstacle{}", index + 1));
            let obstacle = surroundings::obstacle(obstacle, &name, &scenario);
            scenario.obstacles.push(obstacle.map_err(|error| invalid!("obstacle `{name}`: {error}"))?);
        }
        if let Some(file::Grid { grid, arena }) = file.sampled.filter(|sampled| sampled.grid != 0) {
            require!(is_planar, "the grid of [sampled] is for planar arms");
            require!(grid > 0 && arena > 0 && arena % grid == 0, "in [sampled], `grid` must divide `arena`, or be 0");
            scenario.grid = Some(arena / grid);
        }
        Ok(scenario)
    }

    /// Replaces the scenario's controller with one written in Rust.
    pub fn with_controller(self, controller: impl Controller + 'static) -> Self {
        Self { controller: Some(Arc::new(controller)), ..self }
    }

    /// Each parameter's value, as it was written or set.
    pub fn parameters(&self) -> &BTreeMap<String, String> {
        &self.parameters
    }

    /// Every file that the scenario was read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The capsules around the arm, in the world, when its joints have these positions in radians or metres.
    pub fn capsules(&self, joints: &[f64]) -> Result<Vec<crate::Capsule>> {
        require!(joints.len() == self.chain.joint_names.len(), "the arm has {} joints", self.chain.joint_names.len());
        Ok(self.chain.pose(joints).capsules().map(|(_, capsule)| capsule).collect())
    }

    pub(crate) fn is_planar(&self) -> bool {
        matches!(self.drive, Drive::Planar(_))
    }

    /// The controller's units in one of the scenario's.
    pub(crate) fn scale(&self) -> f64 {
        if self.is_planar() { 1.0 } else { 1000.0 }
    }

    /// The centre of a cell, in the controller's units. The limits on regions and errors keep it within 32 bits.
    pub(crate) fn reported(&self, cell: IVec2) -> Point {
        (cell * (self.cell * self.scale() + 0.5) as i32).into()
    }

    /// The ticks before the first reading arrives, during which the arm waits.
    pub(crate) fn delay(&self) -> usize {
        self.sensors.iter().map(|sensor| sensor.delay).min().unwrap_or(0)
    }
}

fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).map_err(|error| invalid!("cannot read {}: {error}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The whole ticks that cover a time.
pub(crate) fn whole_ticks(seconds: f64, tick: f64) -> f64 {
    (seconds / tick - TOLERANCE).ceil().max(0.0)
}

fn unknown<'a>(kind: &str, wanted: &str, names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<&str> = names.into_iter().map(String::as_str).collect();
    match nearest_names(wanted, &names).first() {
        Some(nearest) => format!("there is no {kind} `{wanted}`; did you mean `{nearest}`?"),
        None if names.is_empty() => format!("there is no {kind} `{wanted}`, nor any other"),
        None => format!("there is no {kind} `{wanted}`; there are {}", names.join(", ")),
    }
}
