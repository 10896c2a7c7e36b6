//! Simulates robot arms among moving obstacles, and proves them safe.
//!
//! One [`Scenario`] serves [`simulate`], [`verify`] and [`sweep`]. *Upheld* means that no continuous motion within the
//! scenario's [assumptions](Scenario::assumptions) collides. *Violated* comes with a run that the simulator has replayed.
//!
//! ```
//! use upheld_arm::{Arm, Command, Controller, Options, Result, Scenario, integer::Point, verify};
//!
//! /// Swings a quarter turn away, once, when anything comes near.
//! struct Flinch;
//!
//! impl Controller for Flinch {
//!     fn step(&self, arm: &Arm, sightings: &[Option<Point>]) -> Result<Command> {
//!         let mut command = Command::default();
//!         if arm.joints[0] == 0 && sightings[0].is_some_and(|centre| arm.separation(0, centre) < 8) {
//!             command.drive[0] = 22;
//!         }
//!         Ok(command)
//!     }
//! }
//!
//! let text = "version = 1
//!     arm.planar = { base = [0, 0], links = [20], start = [0] }
//!     sensor = [{}]
//!     obstacle = [{ radius = 1, speed = 1, start = [40, 0], region = { x = [15, 40], y = [-5, 0] } }]";
//! let scenario = Scenario::parse(text, ".".as_ref(), &[])?;
//! assert_eq!(verify(&scenario, Options::default())?.verdict.name(), "violated");
//! assert_eq!(verify(&scenario.with_controller(Flinch), Options::default())?.verdict.name(), "upheld");
//! # Result::Ok(())
//! ```

mod chain;
mod controller;
mod drive;
mod error;
mod geometry;
pub mod integer;
mod motion;
mod obstacle;
mod recording;
mod report;
mod sampled;
mod scenario;
mod search;
mod sensor;
mod simulate;
mod sweep;
mod verify;

pub use controller::{Arm, Command, Controller, MOST_JOINTS};
pub use error::{Error, Result};
pub use geometry::Capsule;
pub use motion::{Motion, simulate};
pub use scenario::Scenario;
pub use simulate::{Collision, Frame, Observation, Script, Simulation, Track, replay};
pub use sweep::{Axis, Sweep, SweepPoint, SweepRow, sweep};
pub use verify::{Options, Progress, Task, Verification, verify};
