//! Three seeded simulators, after the studies in Stein's "Implicit Invariants for Relational Data Structures" (2020).

#[path = "coverage/coverage.rs"]
mod coverage;
#[path = "scanner/scanner.rs"]
mod scanner;
#[path = "swarm/swarm.rs"]
mod swarm;
mod world;

use std::path::Path;

use anyhow::{Context, bail};

use crate::world::World;

/// Writes one run of `system` as MCAP. The same seed gives the same file.
pub fn simulate(system: &str, fault: Option<&str>, seed: u64, path: &Path) -> anyhow::Result<()> {
    let run: fn(&mut World) -> anyhow::Result<()> = match (system, fault) {
        ("swarm", None) => |world| swarm::run(world, None),
        ("swarm", Some("blocked")) => |world| swarm::run(world, Some(swarm::Fault::Blocked)),
        ("swarm", Some("rough")) => |world| swarm::run(world, Some(swarm::Fault::Rough)),
        ("swarm", Some("misplaced")) => |world| swarm::run(world, Some(swarm::Fault::Misplaced)),
        ("scanner", None) => |world| scanner::run(world, None),
        ("scanner", Some("stuck")) => |world| scanner::run(world, Some(scanner::Fault::Stuck)),
        ("scanner", Some("gyro")) => |world| scanner::run(world, Some(scanner::Fault::Gyro)),
        ("coverage", None) => |world| coverage::run(world, false),
        ("coverage", Some("stall")) => |world| coverage::run(world, true),
        _ => bail!("choose swarm (faults: blocked, rough, misplaced), scanner (stuck, gyro) or coverage (stall)"),
    };
    let mut bytes = Vec::new();
    let mut world = World::new(seed, &mut bytes)?;
    run(&mut world)?;
    world.finish()?;
    std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
