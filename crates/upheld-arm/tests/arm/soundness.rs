//! Holds continuous verdicts against parry, with kinematics and shapes of the test's own.
//!
//! Each random scenario is eased one step at a time until it is upheld, so that it is tested at the edge of safety.

use std::f64::consts::TAU;
use std::fs;

use fastrand::Rng;
use parry3d_f64::math::{Pose, Rotation, Vector};
use parry3d_f64::query::contact;
use parry3d_f64::shape::SharedShape;
use upheld_arm::{Frame, Options, Scenario, Script, Simulation, Track, replay, verify};
use upheld_signal::Verdict;

use crate::naive::Twitch;
use crate::{cases, settings};

/// Instants in a tick.
const DENSITY: usize = 8;

struct Link {
    origin: Pose,
    axis: Vector,
    slides: bool,
    place: Pose,
    shape: SharedShape,
}

struct World {
    text: String,
    urdf: String,
    twitch: Option<Twitch>,
    /// The values of the parameter `ease`, from the least safe.
    eases: Vec<f64>,
    links: Vec<Link>,
    tracking_error: f64,
    obstacle: SharedShape,
    /// The least and greatest corners. With a twitch, `ease` is the least y.
    region: [Vector; 2],
    stride: f64,
    each_axis: bool,
    tick: f64,
    latency: usize,
    passive: bool,
}

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * random.f64()
}

fn direction(random: &mut Rng) -> Vector {
    let (sin, cos) = (TAU * random.f64()).sin_cos();
    Vector::new(cos, sin, 0.0)
}

/// A disc or a lopsided triangle, as TOML and as a solid.
fn obstacle(random: &mut Rng, size: f64, [low, high]: [f64; 2]) -> (String, SharedShape) {
    let (text, corners): (_, Vec<_>) = if random.bool() {
        let around = (0..64).map(|index| (TAU * f64::from(index) / 64.0).sin_cos());
        (format!("radius = {size}"), around.map(|(y, x)| [x * size, y * size]).collect())
    } else {
        let corners =
            [[-1.0, -0.5], [1.0, -1.0], [0.0, 1.0]].map(|corner| corner.map(|c| (c + 0.4 * random.f64()) * size));
        (format!("polygon = {corners:?}"), corners.into())
    };
    let points: Vec<_> = corners.iter().flat_map(|&[x, y]| [low, high].map(|z| Vector::new(x, y, z))).collect();
    (text, SharedShape::convex_hull(&points).unwrap())
}

fn speed(speed: f64, each_axis: bool) -> String {
    if each_axis { format!("speed = [{speed}, {speed}]") } else { format!("speed = {speed}") }
}

impl World {
    /// With a twitch, safety depends on where the region ends. With the paper's controller, it depends on the risk.
    fn planar(random: &mut Rng, twitches: bool) -> Self {
        let lengths = [random.i32(13..17), random.i32(11..14), random.i32(6..9)];
        let (radius, tracking) = (between(random, 0.05, 0.8), [0.0, 0.6][random.usize(..2)]);
        let size = between(random, 0.5, 2.0);
        let (shape, obstacle) = obstacle(random, size, [-1.0, 1.0]);
        let (stride, each_axis) = ([0.5, 1.0, between(random, 0.3, 1.2)][random.usize(..3)], random.bool());
        let (latency, error, passive) = (random.usize(..2), [0.0, 0.7][random.usize(..2)], twitches && random.bool());
        let lowest = between(random, 28.0, 31.0);
        let (controller, edge, eases): (_, _, Vec<f64>) = if twitches {
            ("", "'$ease'".into(), (100..180).map(|quarter| f64::from(quarter) / 4.0).collect())
        } else {
            let avoid =
                "controller.avoid = { risk = '$ease', step = 4, max_acceleration = 4, x = [-9, 9], lowest = 18 }";
            (avoid, lowest.to_string(), (2..16).map(f64::from).collect())
        };
        let text = format!(
            "version = 1\nparameters.ease = 1\nproperty.safety = '{}'\n{controller}\n\
             [arm.planar]\nbase = [0, 0]\nlinks = {lengths:?}\nstart = [64, 56, -30]\nradius = {radius}\ntracking_error = {tracking}\n\
             [[sensor]]\nlink = 'tip'\nrange = 14\ncone = 250\nerror = {error}\nlatency = {latency}\n\
             [[obstacle]]\n{shape}\n{}\nstart = [0, 48]\nregion = {{ x = [-14, 14], y = [{edge}, 48] }}",
            if passive { "passive" } else { "no_contact" },
            speed(stride, each_axis),
        );
        let link = |index: usize| Link {
            origin: Pose::from_translation(
                Vector::X * index.checked_sub(1).map_or(0.0, |before| lengths[before].into()),
            ),
            axis: Vector::Z,
            slides: false,
            place: Pose::IDENTITY,
            shape: SharedShape::capsule(Vector::ZERO, Vector::X * f64::from(lengths[index]), radius),
        };
        let twitch = twitches.then(|| Twitch {
            start: vec![128, 112, -60],
            ramp: 2,
            effort: 4,
            alert: 16,
            seed: random.u64(..1000),
        });
        let (links, region) =
            ((0..3).map(link).collect(), [Vector::new(-14.0, lowest, 0.0), Vector::new(14.0, 48.0, 0.0)]);
        let (urdf, tracking_error) = (String::new(), f64::to_radians(tracking));
        Self {
            text,
            urdf,
            twitch,
            eases,
            links,
            tracking_error,
            obstacle,
            region,
            stride,
            each_axis,
            tick: 1.0,
            latency,
            passive,
        }
    }

    fn spatial(random: &mut Rng) -> Self {
        let (mut urdf, mut links) = (String::from("<robot name='r'><link name='l0'/>"), Vec::new());
        let placed = |random: &mut Rng| {
            let (xyz, rpy) =
                ([(); 3].map(|()| between(random, -0.2, 0.25)), [(); 3].map(|()| between(random, -3.0, 3.0)));
            let turn = Rotation::from_rotation_z(rpy[2])
                * Rotation::from_rotation_y(rpy[1])
                * Rotation::from_rotation_x(rpy[0]);
            let words = |values: [f64; 3]| values.map(|value| value.to_string()).join(" ");
            (format!("<origin xyz='{}' rpy='{}'/>", words(xyz), words(rpy)), Pose::from_parts(xyz.into(), turn))
        };
        for number in 1..=3 {
            let [a, b, c] = [(); 3].map(|()| between(random, 0.02, 0.1));
            let ((joint, origin), (offset, mut place)) = (placed(random), placed(random));
            let (geometry, shape) = match random.u8(..3) {
                0 => (format!("sphere radius='{a}'"), SharedShape::ball(a)),
                1 => (format!("box size='{} {} {}'", 2.0 * a, 4.0 * b, 2.0 * c), SharedShape::cuboid(a, 2.0 * b, c)),
                _ => {
                    place *= Pose::rotation(Vector::X * TAU / 4.0);
                    (format!("cylinder radius='{a}' length='{}'", 4.0 * b), SharedShape::cylinder(2.0 * b, a))
                }
            };
            let slides = random.u8(..4) == 0;
            urdf += &format!(
                "<link name='l{number}'><collision>{offset}<geometry><{geometry}/></geometry></collision></link>\
                 <joint name='j{number}' type='{}'><parent link='l{}'/><child link='l{number}'/>{joint}<axis xyz='0 3 4'/>\
                 <limit lower='-3' upper='3' velocity='9' effort='1'/></joint>",
                if slides { "prismatic" } else { "revolute" },
                number - 1,
            );
            links.push(Link { origin, axis: Vector::new(0.0, 0.6, 0.8), slides, place, shape });
        }
        let height = [-1.0, [1.0, 0.1][random.usize(..2)]];
        let (shape, obstacle) = obstacle(random, 0.2, height);
        // A stride of exactly one cell on each axis leaves the proof no slack to hide a missing margin in.
        let is_tight = random.u8(..3) > 0;
        let (pace, each_axis) = if is_tight { (3.0, true) } else { (between(random, 1.0, 4.0), random.bool()) };
        let (latency, error, tracking_error) =
            (random.usize(..3), [0.0, 0.3][random.usize(..2)], [0.0, 0.02][random.usize(..2)]);
        let path = [(); 2].map(|()| [(); 3].map(|()| between(random, -0.4, 0.4)));
        // A quick sensor on the arm, and a slower one that sees what it misses.
        let second = ["", "[[sensor]]\nlatency = 0.3"][usize::from(!is_tight)];
        let first = if second.is_empty() { "" } else { "link = 'l2'\nrange = 2.5\ncone = 200" };
        let text = format!(
            "version = 1\ntick = 0.1\ncell = 0.3\nparameters.ease = 1\nproperty = {{ safety = 'passive', finish = false }}\n\
             controller.separation.stop = '$ease'\n\
             [arm.urdf]\nfile = 'arm.urdf'\npath = {path:?}\nrepeat = true\nspeed = 1.5\nstop_time = {}\ntracking_error = {tracking_error}\n\
             [[sensor]]\nerror = {error}\nlatency = {}\n{first}\n{second}\n\
             [[obstacle]]\n{shape}\nheight = {height:?}\n{}\nregion = {{ x = [-4, 5], y = [-4, 4] }}",
            [0.1, 0.2][random.usize(..2)],
            latency as f64 / 10.0,
            speed(pace, each_axis),
        );
        let (eases, region) = (
            (0..128).map(|step| f64::from(step) / 32.0).collect(),
            [Vector::new(-4.0, -4.0, 0.0), Vector::new(5.0, 4.0, 0.0)],
        );
        let (urdf, stride) = (urdf + "</robot>", pace / 10.0);
        Self {
            text,
            urdf,
            twitch: None,
            eases,
            links,
            tracking_error,
            obstacle,
            region,
            stride,
            each_axis,
            tick: 0.1,
            latency,
            passive: true,
        }
    }

    fn scenario(&self, ease: f64) -> Scenario {
        self.parse_scenario(&self.text, ease)
    }

    fn parse_scenario(&self, text: &str, ease: f64) -> Scenario {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("arm.urdf"), &self.urdf).unwrap();
        let scenario = Scenario::parse(text, folder.path(), &settings(&format!("ease={ease}"))).unwrap();
        self.twitch.iter().fold(scenario, |scenario, twitch| scenario.with_controller(twitch.clone()))
    }

    /// The least distance from the arm to the obstacle, and the way on the floor to close it.
    fn nearest(&self, joints: &[f64], centre: Vector) -> (f64, Vector) {
        let (mut frame, mut nearest) = (Pose::IDENTITY, (f64::MAX, Vector::ZERO));
        for (link, &amount) in self.links.iter().zip(joints) {
            let motion = link.axis * amount;
            frame =
                frame * link.origin * if link.slides { Pose::from_translation(motion) } else { Pose::rotation(motion) };
            let found =
                contact(&Pose::from_translation(centre), &*self.obstacle, &(frame * link.place), &*link.shape, 1e3);
            if let Some(found) = found.unwrap().filter(|found| found.dist < nearest.0) {
                nearest = (found.dist, found.normal1.with_z(0.0).normalize_or_zero());
            }
        }
        nearest
    }

    /// Where the obstacle gets at full speed.
    fn dash(&self, from: Vector, way: Vector, ticks: f64) -> Vector {
        let by = if self.each_axis { (way * 3.0).clamp(Vector::NEG_ONE, Vector::ONE) } else { way };
        (from + by * self.stride * ticks).clamp(self.region[0], self.region[1])
    }

    /// Plays a run in which the obstacle darts about between ticks too, and gives the least distance that mattered.
    /// At every instant it also tries what the arm has had no time to notice: a dash at it since the last reading.
    fn attack(&self, scenario: &Scenario, random: &mut Rng) -> f64 {
        let (mut way, mut goal) = (vec![Vector::new(0.0, self.region[1].y, 0.0)], Vector::ZERO);
        let (ticks, sway) = (150, [0.01, 0.3][random.usize(..2)]);
        for instant in 0..ticks * DENSITY {
            // It makes for the arm, but now and then for somewhere else.
            if instant == 0 || random.usize(..10 * DENSITY) == 0 {
                let anywhere =
                    self.region[0] + (self.region[1] - self.region[0]) * Vector::new(random.f64(), random.f64(), 0.0);
                goal = if random.bool() {
                    anywhere
                } else {
                    (anywhere * random.f64().powi(3)).clamp(self.region[0], self.region[1])
                };
            }
            let toward = (goal - way[instant]).normalize_or_zero() + direction(random) * sway;
            way.push(self.dash(way[instant], toward.normalize(), 1.0 / DENSITY as f64));
        }
        let positions = way.iter().step_by(DENSITY).map(|at| [at.x, at.y]).collect();
        let (outward, steady) = (way.iter().step_by(DENSITY).map(|at| at.signum() * 9.0), random.bool());
        let errors =
            outward.map(|out| if steady { out } else { direction(random) * 9.0 }).map(|by| [by.x, by.y]).collect();
        let run =
            replay(scenario, &Script { sampled: false, ticks, tracks: vec![Track { positions, errors }] }).unwrap();
        assert_eq!((&run.collision, &run.departure), (&None, &None));
        let mut least = f64::MAX;
        let moves = |pair: &[Frame]| pair.iter().any(|frame| frame.velocities.iter().any(|&speed| speed != 0.0));
        let mut tensest: Vec<_> =
            run.frames.windows(2).enumerate().filter(|(_, pair)| moves(pair) || !self.passive).collect();
        tensest.sort_by(|(_, a), (_, b)| a[1].separation.total_cmp(&b[1].separation));
        for (tick, pair) in tensest.into_iter().take(8) {
            for instant in 1..=DENSITY {
                let share = instant as f64 / DENSITY as f64;
                let mut joints = self.joints(pair, share);
                joints.iter_mut().for_each(|joint| *joint += self.tracking_error * [-1.0, 1.0][random.usize(..2)]);
                let read = tick.saturating_sub(self.latency);
                let toward = self.nearest(&joints, way[read * DENSITY]).1;
                let dashed = self.dash(way[read * DENSITY], toward, (tick - read) as f64 + share);
                least = least
                    .min(self.nearest(&joints, way[tick * DENSITY + instant]).0)
                    .min(self.nearest(&joints, dashed).0);
            }
        }
        least
    }

    /// Under constant acceleration from one frame to the next.
    fn joints(&self, pair: &[Frame], share: f64) -> Vec<f64> {
        let joint = |index: usize| {
            let (position, speed) = (pair[0].joints[index], pair[0].velocities[index]);
            let at =
                |share: f64| position + (speed + (pair[1].velocities[index] - speed) * share / 2.0) * share * self.tick;
            assert!((at(1.0) - pair[1].joints[index]).abs() < 1e-9, "the joints do not follow their velocities");
            at(share)
        };
        (0..self.links.len()).map(joint).collect()
    }

    /// The obstacle keeps to its limits, and really touches a capsule.
    fn confirm(&self, scenario: &Scenario, run: &Simulation) {
        let way: Vec<_> = run.script.tracks[0].positions.iter().map(|&[x, y]| Vector::new(x, y, 0.0)).collect();
        let length = |by: Vector| if self.each_axis { by.abs().max_element() } else { by.length() };
        assert!(way.windows(2).all(|pair| length(pair[1] - pair[0]) <= self.stride + 1e-9));
        assert!(way.iter().all(|&at| at.clamp(self.region[0], self.region[1]).distance(at) < 1e-9));
        let frame = run.frames.iter().find(|frame| frame.collides).unwrap();
        let [x, y] = frame.obstacles[0].position;
        let touches = scenario.capsules(&frame.joints).unwrap().iter().any(|capsule| {
            let capsule =
                SharedShape::capsule(capsule.from.to_array().into(), capsule.to.to_array().into(), capsule.radius);
            // The test's disc is a polygon inside the true one.
            contact(&Pose::translation(x, y, 0.0), &*self.obstacle, &Pose::IDENTITY, &*capsule, 0.003 * self.tick)
                .unwrap()
                .is_some()
        });
        assert!(touches && (!self.passive || frame.velocities.iter().any(|&speed| speed != 0.0)), "{}", self.text);
    }
}

/// Tests each world at the edge of safety, and asserts that enough came within `near` of touching.
fn hold(count: u64, near: f64, world: impl Fn(&mut Rng) -> World) {
    let (mut close_calls, mut confirmed) = (0, 0);
    for seed in cases(count) {
        let mut random = Rng::with_seed(seed);
        let mut world = world(&mut random);
        // Cancelling all but the proof makes the search for the edge quick.
        let is_upheld = |ease: &f64| {
            let proof_only = |progress: upheld_arm::Progress| match progress.stage {
                "proving" => std::ops::ControlFlow::Continue(()),
                _ => std::ops::ControlFlow::Break(()),
            };
            verify(&world.scenario(*ease), Options { progress: &proof_only, ..Options::default() }).unwrap().verdict
                == Verdict::Upheld
        };
        let edge = world.eases.partition_point(|ease| !is_upheld(ease));
        for (ease, is_safe) in [(world.eases.get(edge).copied(), true), (Some(world.eases[edge / 3]), false)] {
            let Some(ease) = ease else { continue };
            world.region[0].y = if world.twitch.is_some() { ease } else { world.region[0].y };
            let scenario = world.scenario(ease);
            if is_safe {
                // Beside a URDF, the proof also covers a sensor that is much finer than the cell.
                let fine = world.parse_scenario(&world.text.replace("cell = 0.3\n", "cell = 0.02\n"), ease);
                let attacked = [&scenario, &fine].into_iter().cycle().take(20);
                let least = attacked.map(|scenario| world.attack(scenario, &mut random)).fold(f64::MAX, f64::min);
                assert!(least > 0.0, "seed {seed}, upheld with ease={ease}, overlaps by {least}:\n{}", world.text);
                close_calls += u64::from(least < near);
            } else if let Some(run) = verify(&scenario, Options::default()).unwrap().counterexample {
                world.confirm(&scenario, &run);
                confirmed += 1;
            }
        }
    }
    assert!(4 * close_calls.min(confirmed) >= count, "only {close_calls} close calls and {confirmed} counterexamples");
}

#[test]
fn no_upheld_arm_with_an_arbitrary_controller_collides() {
    hold(12, 1.0, |random| World::planar(random, true));
}

#[test]
fn no_upheld_arm_with_the_papers_controller_collides() {
    hold(12, 2.0, |random| World::planar(random, false));
}

#[test]
fn no_upheld_arm_in_space_moves_while_it_touches() {
    // The margin for unrounded readings is up to the diagonal of a cell of 0.3.
    hold(24, 0.8, World::spatial);
}
