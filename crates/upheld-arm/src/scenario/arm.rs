//! Checks what a scenario says of its arm and controller.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use upheld_report::number;

use super::{file, urdf, whole_ticks};
use crate::Result;
use crate::chain::Chain;
use crate::controller::{Avoid, Controller, MOST_JOINTS, Separation, Wasm};
use crate::drive::{self, Drive};
use crate::error::{invalid, require};
use crate::obstacle::TOLERANCE;

const MOST_LEVELS: f64 = 1000.0;
const LONGEST_PATH: f64 = 1e9;

fn half_degrees(degrees: f64, key: &str) -> Result<i32> {
    require!((degrees * 2.0).fract() == 0.0, "`{key}` is in degrees, and must be a multiple of 0.5, not {degrees}");
    Ok((degrees * 2.0) as i32)
}

/// The chain, its drive, and its tracking error in radians.
pub fn planar(arm: &file::Planar) -> Result<(Chain, Drive, f64)> {
    let count = arm.links.len();
    require!((1..=MOST_JOINTS).contains(&count), "a planar arm has 1 to {MOST_JOINTS} links");
    require!(arm.links.iter().all(|&length| length > 0), "the lengths in `links` must be positive");
    require!(arm.radius >= 0.0, "the arm's `radius` cannot be negative");
    let ramp = arm.ramp.unwrap_or(2);
    require!((1..=1000).contains(&ramp), "`ramp` is a number of ticks from 1 to 1000");
    let pose = |angles: &[f64], key: &str| {
        require!(angles.len() == count, "`{key}` has {} angles, but the arm has {count} links", angles.len());
        let mut pose = [0; MOST_JOINTS];
        for (slot, &degrees) in pose.iter_mut().zip(angles) {
            *slot = half_degrees(degrees, key)?;
        }
        Result::Ok(pose)
    };
    let (start, goal) = (pose(&arm.start, "start")?, pose(arm.goal.as_ref().unwrap_or(&arm.start), "goal")?);
    let drive = Drive::Planar(drive::Planar { base: arm.base, links: arm.links.clone(), start, goal, ramp });
    Ok((Chain::planar(arm.base, &arm.links, arm.radius), drive, arm.tracking_error.to_radians()))
}

pub fn on_path(arm: &file::Urdf, folder: &Path, tick: f64, files: &mut Vec<PathBuf>) -> Result<(Chain, Drive, f64)> {
    let (chain, limits) = urdf::load(arm, folder, files)?;
    let names = &chain.joint_names;
    require!(names.len() <= MOST_JOINTS, "a path moves at most {MOST_JOINTS} joints; choose them with `joints`");
    for (number, waypoint) in (1..).zip(&arm.path) {
        require!(
            waypoint.len() == names.len(),
            "waypoint {number} of `path` has {} values for {} joints ({}); `joints` chooses which the path moves",
            waypoint.len(),
            names.len(),
            names.join(", ")
        );
        for ((value, name), limit) in waypoint.iter().zip(names).zip(&limits) {
            let (low, high) = (limit.positions.start(), limit.positions.end());
            require!(
                limit.positions.contains(value),
                "waypoint {number} of `path` puts {name} at {value}, outside its limits of {low} to {high} (radians or metres)"
            );
        }
    }
    let repeats = arm.repeat.is_some_and(|flag| flag.0);
    let mut waypoints = arm.path.clone();
    waypoints.extend(arm.path.first().filter(|_| repeats).cloned());
    waypoints.dedup();
    require!(waypoints.len() >= 2, "`path` needs at least two different waypoints");
    require!(arm.speed > 0.0 && arm.stop_time > 0.0, "the arm's `speed` and `stop_time` must be positive");
    let levels = whole_ticks(arm.stop_time, tick).max(1.0);
    require!(levels <= MOST_LEVELS, "`stop_time` is over {MOST_LEVELS} ticks; it is in seconds");
    let (mut distances, mut speed_ratios) = (vec![0], Vec::new());
    let mut total = 0.0;
    for leg in waypoints.windows(2) {
        let changes = || leg[0].iter().zip(&leg[1]).map(|(from, to)| (to - from).abs());
        let seconds = changes().fold(0.0, f64::max) / arm.speed;
        for ((change, name), limit) in changes().zip(names).zip(&limits) {
            let most = limit.speed;
            require!(change / seconds <= most * 1.000001, "`speed` takes {name} past its velocity limit of {most}");
            for (joint, speed_ratio, brake) in &limit.brakes {
                let min_stop_time = brake.get_min_stop_time(speed_ratio * change / seconds);
                require!(
                    min_stop_time <= arm.stop_time * 1.000001,
                    "`stop_time` is {} s, but the deceleration and jerk limits of joint {} need {} s; raise `stop_time` \
                     or lower `speed`",
                    arm.stop_time,
                    joint,
                    number(min_stop_time)
                );
            }
        }
        let length = seconds * levels / tick;
        let rounded_length = round_leg_length(length, levels);
        speed_ratios.push(length / rounded_length);
        total += 2.0 * rounded_length;
        require!(total <= LONGEST_PATH, "the path takes too many ticks; raise `speed` or `tick`");
        distances.push(total as i32);
    }
    let path = drive::Path { waypoints, distances, speed: arm.speed, speed_ratios, levels: levels as i32, repeats };
    Ok((chain, Drive::Path(path), arm.tracking_error))
}

/// Rounds a leg's length, in pairs of distance units, so that braking from the leg's peak speed takes no less time and
/// no less distance. Reaching level `a` and braking again takes `a²` pairs.
fn round_leg_length(length: f64, levels: f64) -> f64 {
    if length >= levels * levels {
        // Fewer units make each of them longer, and so the full speed higher.
        (length + TOLERANCE).floor()
    } else {
        // The arm accelerates up to the middle of the leg, for a time that is rounded up to ticks.
        (length.sqrt() - TOLERANCE).ceil().max(1.0).powi(2)
    }
}

pub fn controller(
    written: Option<&file::Controller>,
    drive: &Drive,
    folder: &Path,
    files: &mut Vec<PathBuf>,
) -> Result<Option<Arc<dyn Controller>>> {
    Ok(Some(match (written, drive) {
        (None, Drive::Planar(_)) => return Ok(None),
        (Some(file::Controller::Avoid(avoid)), Drive::Planar(_)) if avoid.enabled.is_some_and(|flag| !flag.0) => {
            return Ok(None);
        }
        (Some(file::Controller::Avoid(written)), Drive::Planar(planar)) => Arc::new(avoid(written, planar)?),
        (None, Drive::Path(_)) => Arc::new(Separation { stop: f64::MIN, slow: f64::MIN, slow_percent: 100 }),
        (Some(file::Controller::Separation(written)), Drive::Path(_)) => Arc::new(separation(written)?),
        (Some(file::Controller::Wasm(wasm)), _) => {
            let path = folder.join(&wasm.file);
            files.push(path.clone());
            Arc::new(Wasm::load(&path, wasm.fuel.unwrap_or(1_000_000), &wasm.arguments)?)
        }
        (Some(file::Controller::Avoid(_)), _) => return Err(invalid!("controller.avoid needs an [arm.planar]")),
        (Some(file::Controller::Separation(_)), _) => {
            return Err(invalid!("controller.separation needs an [arm.urdf]"));
        }
    }))
}

fn avoid(written: &file::Avoid, arm: &drive::Planar) -> Result<Avoid> {
    let links = arm.links[..].try_into().map_err(|_| invalid!("controller.avoid needs an arm with three links"))?;
    let x = written.x.unwrap_or([i32::MIN, i32::MAX]);
    require!(x[0] <= x[1], "in controller.avoid, `x` is the least and then the greatest x of the tip");
    require!(
        written.risk >= 0.0 && written.max_acceleration >= 0 && written.clear.is_none_or(|clear| clear >= 0.0),
        "in controller.avoid, `risk`, `clear` and `max_acceleration` cannot be negative"
    );
    Ok(Avoid {
        base: arm.base,
        links,
        home: [arm.start[0], arm.start[1], arm.start[2]],
        ramp: arm.ramp,
        risk: written.risk,
        step: written.step,
        max_acceleration: written.max_acceleration,
        x,
        lowest: written.lowest.unwrap_or(i32::MIN),
        tool: half_degrees(written.tool.unwrap_or(90.0), "tool")?,
        clear: written.returns.is_some_and(|flag| flag.0).then(|| written.clear.unwrap_or(written.risk)),
    })
}

fn separation(written: &file::Separation) -> Result<Separation> {
    let (slow, slow_percent) = (written.slow.unwrap_or(written.stop), written.slow_percent.unwrap_or(50));
    require!(written.stop >= 0.0 && slow >= 0.0, "in controller.separation, `stop` and `slow` cannot be negative");
    require!((0..=100).contains(&slow_percent), "in controller.separation, `slow_percent` is from 0 to 100");
    Ok(Separation { stop: written.stop * 1000.0, slow: slow * 1000.0, slow_percent })
}
