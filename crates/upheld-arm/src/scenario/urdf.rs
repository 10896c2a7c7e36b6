//! Turns a URDF into a chain of capsules that enclose its collision shapes.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DQuat, DVec3, EulerRot};
use urdf_rs::{Geometry, JointType, Robot};

use super::braking::{self, BrakingLimit};
use super::{file, mesh, read_text, unknown, xml};
use crate::Result;
use crate::chain::{Chain, Joint, Link, Motion};
use crate::error::{invalid, require};
use crate::geometry::Capsule;

const MOST_LINKS: usize = 1000;

pub struct Limit {
    pub positions: RangeInclusive<f64>,
    pub speed: f64,
    /// Of the joint, and of each joint that mimics it: the name, the ratio of the speeds, and the limit.
    pub brakes: Vec<(String, f64, BrakingLimit)>,
}

/// The chain, and the limits of the joints that the path moves.
pub fn load(arm: &file::Urdf, folder: &Path, files: &mut Vec<PathBuf>) -> Result<(Chain, Vec<Limit>)> {
    let path = folder.join(&arm.file);
    let text = read_text(&path)?;
    files.push(path.clone());
    let mut load = || {
        screen(&text)?;
        let robot = urdf_rs::read_from_string(&text).map_err(|error| invalid!("this is not a URDF: {error}"))?;
        Loader { robot: &robot, brakes: braking::read_limits(&text)?, arm, folder, urdf: &path, files }.load()
    };
    load().map_err(|error| invalid!("{}: {error}", path.display()))
}

/// Refuses what the parser would drop in silence, and so put a link in another place.
fn screen(text: &str) -> Result<()> {
    let mut has_quaternions = false;
    xml::screen(text, |element| {
        for attribute in element.attributes().flatten() {
            let (name, value) = (attribute.key.into_inner(), &*attribute.value);
            match (element.name().into_inner(), name) {
                ("robot", "version") => {
                    has_quaternions =
                        value.contains('.') && value.trim().parse().is_ok_and(|version: f64| version >= 1.1);
                }
                ("origin", "quat_xyzw") => {
                    require!(
                        !is_nearly_upright(value),
                        "quat_xyzw=\"{value:.80}\" has a pitch just short of 90°: give it as `rpy`"
                    );
                    require!(has_quaternions, "`quat_xyzw` needs <robot version=\"1.1\">");
                }
                ("origin" | "axis" | "box" | "mesh", "xyz" | "rpy" | "size" | "scale") => {
                    require!(
                        value.split_whitespace().all(|word| word.parse::<f64>().is_ok()),
                        "expected three numbers in {name}=\"{value:.80}\""
                    );
                }
                _ => {}
            }
        }
        Ok(())
    })
}

/// The parser takes any pitch within a quarter of a degree of the vertical for exactly that.
fn is_nearly_upright(quaternion: &str) -> bool {
    let parts: Vec<f64> = quaternion.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    let [x, y, z, w] = parts[..] else { return false };
    let sine = 2.0 * (w * y - x * z) / (x * x + y * y + z * z + w * w);
    (0.999_989..1.0 - 1e-10).contains(&sine.abs())
}

struct Loader<'a> {
    robot: &'a Robot,
    /// By joint name.
    brakes: HashMap<String, BrakingLimit>,
    arm: &'a file::Urdf,
    /// The scenario's folder.
    folder: &'a Path,
    urdf: &'a Path,
    files: &'a mut Vec<PathBuf>,
}

fn frame(xyz: [f64; 3], [roll, pitch, yaw]: [f64; 3]) -> DAffine3 {
    DAffine3::from_rotation_translation(DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll), xyz.into())
}

impl Loader<'_> {
    fn get_limit(&self, joint: &urdf_rs::Joint) -> Limit {
        let urdf_rs::JointLimit { lower, upper, velocity, .. } = joint.limit;
        let is_bounded = joint.joint_type != JointType::Continuous && lower < upper;
        let positions = if is_bounded { lower..=upper } else { f64::MIN..=f64::MAX };
        let followers = self.robot.joints.iter().filter_map(|other| {
            let mimic = other.mimic.as_ref().filter(|mimic| mimic.joint == joint.name)?;
            Some((&other.name, mimic.multiplier.map_or(1.0, f64::abs)))
        });
        let brakes = [(&joint.name, 1.0)].into_iter().chain(followers);
        let brakes = brakes.filter_map(|(name, ratio)| Some((name.clone(), ratio, *self.brakes.get(name)?))).collect();
        Limit { positions, speed: if velocity > 0.0 { velocity } else { f64::INFINITY }, brakes }
    }

    fn load(mut self) -> Result<(Chain, Vec<Limit>)> {
        let (robot, arm) = (self.robot, self.arm);
        require!(robot.links.len().max(robot.joints.len()) <= MOST_LINKS, "it has over {MOST_LINKS} links or joints");
        let is_free = |joint: &&urdf_rs::Joint| joint.joint_type != JointType::Fixed && joint.mimic.is_none();
        let free = || robot.joints.iter().filter(is_free);
        let find = |name: &String| {
            let names = free().map(|joint| &joint.name);
            free()
                .find(|joint| joint.name == *name)
                .ok_or_else(|| invalid!("{}", unknown("movable joint", name, names)))
        };
        let all_but_held =
            || free().map(|joint| joint.name.clone()).filter(|name| !arm.hold.contains_key(name)).collect();
        let joint_names: Vec<String> = arm.joints.clone().unwrap_or_else(all_but_held);
        let limits =
            joint_names.iter().map(|name| find(name).map(|joint| self.get_limit(joint))).collect::<Result<_>>()?;
        arm.hold.keys().try_for_each(|name| find(name).map(drop))?;
        for joint in free() {
            let uses = joint_names.iter().chain(arm.hold.keys()).filter(|name| **name == joint.name).count();
            require!(uses == 1, "joint {} must be named once, in `joints` or as `hold.{} = 0`", joint.name, joint.name);
        }

        let links = self.tree(&joint_names)?;
        let find = |name: &String| {
            let names = links.iter().map(|link| &link.name);
            links.iter().position(|link| link.name == *name).ok_or_else(|| invalid!("{}", unknown("link", name, names)))
        };
        arm.capsules.keys().try_for_each(|name| find(name).map(drop))?;
        require!(
            links.iter().any(|link| !link.capsules.is_empty()),
            "it has no shapes; add some, or give `capsules` in the scenario"
        );
        let tip = arm.tip.as_ref().map_or(Ok(links.len() - 1), find)?;
        Ok((Chain { links, joint_names, tip }, limits))
    }

    /// The links, level by level from the root.
    fn tree(&mut self, joint_names: &[String]) -> Result<Vec<Link>> {
        let robot = self.robot;
        let mut roots =
            robot.links.iter().filter(|link| robot.joints.iter().all(|joint| joint.child.link != link.name));
        let root = roots.next().ok_or_else(|| invalid!("it has no root link"))?;
        let mut links = vec![self.link(&root.name, None, frame(self.arm.base, self.arm.rpy), None)?];
        let mut parent = 0;
        while let Some(name) = links.get(parent).map(|link| link.name.clone()) {
            for joint in robot.joints.iter().filter(|joint| joint.parent.link == name) {
                require!(
                    links.iter().all(|link| link.name != joint.child.link),
                    "link {} has two parents",
                    joint.child.link
                );
                let (origin, driven) = self.joint(joint, joint_names)?;
                links.push(self.link(&joint.child.link, Some(parent), origin, driven)?);
            }
            parent += 1;
        }
        require!(links.len() == robot.links.len(), "its links do not form one tree from {}", root.name);
        Ok(links)
    }

    fn joint(&self, joint: &urdf_rs::Joint, joint_names: &[String]) -> Result<(DAffine3, Option<Joint>)> {
        let (name, origin) = (&joint.name, frame(*joint.origin.xyz, *joint.origin.rpy));
        let axis = DVec3::from(*joint.axis.xyz).try_normalize().ok_or_else(|| invalid!("joint {name} has no axis"));
        let motion = match joint.joint_type {
            JointType::Fixed => return Ok((origin, None)),
            JointType::Revolute | JointType::Continuous => Motion::Turn(axis?),
            JointType::Prismatic => Motion::Slide(axis?),
            _ => return Err(invalid!("joint {name} must be fixed, revolute, continuous or prismatic")),
        };
        let (leader, multiplier, offset) = match &joint.mimic {
            Some(mimic) => (&mimic.joint, mimic.multiplier.unwrap_or(1.0), mimic.offset.unwrap_or(0.0)),
            None => (name, 1.0, 0.0),
        };
        require!(multiplier.is_finite(), "joint {name} has a multiplier that is not finite");
        let index = joint_names.iter().position(|name| name == leader);
        let position = match (index, self.arm.hold.get(leader)) {
            (Some(_), _) => offset,
            (None, Some(held)) => held * multiplier + offset,
            (None, None) => {
                return Err(invalid!("joint {name} mimics {leader}, which is not a joint that moves by itself"));
            }
        };
        Ok((origin * motion.by(position), Some(Joint { index, multiplier, motion })))
    }

    fn link(&mut self, name: &str, parent: Option<usize>, origin: DAffine3, joint: Option<Joint>) -> Result<Link> {
        let link = self.robot.links.iter().find(|link| link.name == name);
        let link = link.ok_or_else(|| invalid!("a joint names link {name}, which does not exist"))?;
        let capsules: Vec<Capsule> = if let Some(given) = self.arm.capsules.get(name) {
            given
                .iter()
                .map(|given| Capsule { from: given.from.into(), to: given.to.into(), radius: given.radius })
                .collect()
        } else {
            // A link that is only drawn is still there to be hit.
            let collisions = link.collision.iter().map(|shape| (&shape.geometry, &shape.origin));
            let visuals = link.visual.iter().filter(|_| link.collision.is_empty());
            let enclose = |(geometry, origin): (&Geometry, &urdf_rs::Pose)| {
                let capsule = self.enclose(geometry).map_err(|error| invalid!("link {name}: {error}"))?;
                Ok(capsule.moved(&frame(*origin.xyz, *origin.rpy)))
            };
            collisions
                .chain(visuals.map(|shape| (&shape.geometry, &shape.origin)))
                .map(enclose)
                .collect::<Result<_>>()?
        };
        let is_sound = |c: &Capsule| c.radius >= 0.0 && (c.from.length() + c.to.length() + c.radius) < 1e6;
        require!(
            origin.is_finite() && origin.translation.length() < 1e6 && capsules.iter().all(is_sound),
            "link {name} has a size or position that is negative, huge or not a number"
        );
        Ok(Link { name: name.to_owned(), parent, origin, joint, capsules })
    }

    fn enclose(&mut self, geometry: &Geometry) -> Result<Capsule> {
        let upright =
            |length: f64, radius| Capsule { from: DVec3::Z * -length / 2.0, to: DVec3::Z * length / 2.0, radius };
        Ok(match geometry {
            &Geometry::Sphere { radius } => upright(0.0, radius),
            &(Geometry::Cylinder { radius, length } | Geometry::Capsule { radius, length }) => upright(length, radius),
            Geometry::Box { size } => {
                let corner =
                    |index: usize| DVec3::from([0, 1, 2].map(|axis| size[axis] * ((index >> axis & 1) as f64 - 0.5)));
                Capsule::enclosing(&(0..8).map(corner).collect::<Vec<_>>())
            }
            Geometry::Mesh { filename, scale } => {
                let scale = scale.map_or(DVec3::ONE, |scale| DVec3::from(*scale));
                let vertices: Vec<_> = self.vertices(filename)?.into_iter().map(|vertex| vertex * scale).collect();
                let is_usable = !vertices.is_empty() && vertices.iter().all(|vertex| vertex.is_finite());
                require!(is_usable, "mesh {filename} is empty, or has a vertex that is not finite");
                Capsule::enclosing(&vertices)
            }
        })
    }

    fn vertices(&mut self, filename: &str) -> Result<Vec<DVec3>> {
        let path = self.locate(filename);
        let bytes = std::fs::read(&path).map_err(|error| {
            invalid!(
                "cannot read mesh {filename} at {}: {error}; say where its package is with `packages.NAME = \"FOLDER\"`, \
                 or give the link's shape with `capsules.LINK = [{{ from = [..], to = [..], radius = .. }}]`",
                path.display()
            )
        })?;
        let vertices = mesh::vertices(&path, &bytes);
        self.files.push(path);
        vertices.map_err(|error| invalid!("cannot read mesh {filename}: {error}"))
    }

    /// A package is where `packages` says, or else the folder of its name that holds the URDF or stands beside one that does.
    fn locate(&self, filename: &str) -> PathBuf {
        let urdf = std::path::absolute(self.urdf).unwrap_or_default();
        let beside = urdf.parent().unwrap_or(&urdf);
        let Some((package, rest)) = filename.strip_prefix("package://").and_then(|name| name.split_once('/')) else {
            return beside.join(filename.trim_start_matches("file://"));
        };
        let found = || beside.ancestors().map(|folder| folder.join(package)).find(|folder| folder.is_dir());
        let given = self.arm.packages.get(package).map(|folder| self.folder.join(folder));
        given.or_else(found).unwrap_or_else(|| beside.join(package)).join(rest)
    }
}
