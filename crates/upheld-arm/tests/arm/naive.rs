//! The sampled model written out plainly, one state at a time and with the sensors' whole history.

use std::collections::{HashSet, VecDeque};

use fastrand::Rng;
use upheld_arm::integer::{Point, forward_kinematics};
use upheld_arm::{Arm, Command, Controller, Result, verify};
use upheld_signal::Verdict;

use crate::{cases, parse, sampled};

/// An arbitrary controller with a memory, which keeps each joint within a move of its start.
#[derive(Clone, Debug)]
pub struct Twitch {
    pub start: Vec<i32>,
    pub ramp: i32,
    pub effort: i32,
    pub alert: i32,
    pub seed: u64,
}

impl Twitch {
    fn decide(&self, joints: &[i32], tip: Point, memory: i32, sightings: &[Option<Point>]) -> Command {
        let mut command = Command::default();
        let offsets =
            sightings.iter().enumerate().filter_map(|(index, seen)| seen.map(|[x, y]| (index, x - tip[0], y - tip[1])));
        let near = offsets.filter(|(_, x, y)| x.abs() + y.abs() <= self.alert);
        let mix = near.map(|(index, x, y)| (index as u64 + 1) * (5 + 3 * x.signum() + y.signum()) as u64).sum::<u64>();
        let mut random = Rng::with_seed(self.seed + 2 * mix + memory as u64);
        for (joint, (angle, start)) in joints.iter().zip(&self.start).enumerate() {
            let place = (angle - start) / (2 * self.ramp * self.ramp * self.effort);
            let wanted = if mix == 0 { 0 } else { random.i32(-1..=1) };
            command.drive[joint] = (wanted - place).signum() * self.effort;
        }
        command.memory = i32::from(mix > 0 && random.bool());
        command
    }
}

impl Controller for Twitch {
    fn step(&self, arm: &Arm, sightings: &[Option<Point>]) -> Result<Command> {
        Ok(self.decide(&arm.joints, [arm.tip[0], arm.tip[1]], arm.memory, sightings))
    }
}

#[derive(Debug)]
struct Mover {
    half: Point,
    speed: Point,
    min: Point,
    max: Point,
    start: Option<Point>,
    max_turn: i32,
}

/// On the first link, beside its middle.
#[derive(Debug)]
struct Eye {
    range: f64,
    cone: f64,
    error: i32,
}

#[derive(Debug)]
struct World {
    links: Vec<i32>,
    twitch: Twitch,
    movers: Vec<Mover>,
    eyes: Vec<Eye>,
    latency: usize,
    passive: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    angles: Vec<i32>,
    speeds: Vec<i32>,
    efforts: Vec<i32>,
    phase: i32,
    memory: i32,
    /// Each obstacle's centre and last move.
    places: Vec<(Point, Point)>,
    /// The first joint and the centres at earlier ticks, the oldest first.
    history: VecDeque<(i32, Vec<Point>)>,
}

fn product<T: Clone>(lists: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    let extend = |starts: Vec<Vec<T>>, list: Vec<T>| {
        starts
            .iter()
            .flat_map(|start| list.iter().map(move |item| [&start[..], std::slice::from_ref(item)].concat()))
            .collect()
    };
    lists.fold(vec![Vec::new()], extend)
}

fn block(min: Point, max: Point) -> impl Iterator<Item = Point> {
    (min[0]..=max[0]).flat_map(move |x| (min[1]..=max[1]).map(move |y| [x, y]))
}

impl World {
    fn random(random: &mut Rng) -> Self {
        let links = vec![random.i32(4..8), random.i32(2..6)];
        let (count, latency, ramp) =
            (1 + usize::from(random.u8(..4) == 0), random.usize(..4).saturating_sub(1), random.i32(1..=2));
        let room = if count == 2 { 2 } else { [9, 5, 3][latency] };
        let latency = if count == 2 { latency.min(1) } else { latency };
        let mut mover = || {
            let min = [random.i32(-8..4), random.i32(6..15)];
            let max = [min[0] + random.i32(0..=room), min[1] + random.i32(0..=room - 1)];
            Mover {
                half: [random.i32(1..=2), random.i32(1..=2)],
                speed: if count == 2 { [1, random.i32(0..=1)] } else { [random.i32(1..=2), 1] },
                start: (random.u8(..5) > 0).then_some(max),
                max_turn: [180, 180, 135, 90, 0][random.usize(..5)],
                min,
                max,
            }
        };
        let movers = (0..count).map(|_| mover()).collect();
        let eyes = (0..random.usize(1..=2)).map(|_| Eye {
            range: f64::from(random.i32(6..20)) + 0.37,
            cone: [360.0, 101.3, 47.9][random.usize(..3)],
            error: i32::from(count == 1 && random.bool()),
        });
        let eyes = eyes.collect();
        let (start, effort) = (vec![random.i32(100..260), random.i32(-120..120)], 24 / (ramp * ramp));
        let twitch = Twitch { start, ramp, effort, alert: random.i32(4..12), seed: random.u64(..1 << 32) };
        Self { links, twitch, movers, eyes, latency, passive: random.bool() }
    }

    fn text(&self) -> String {
        let Self { links, twitch: Twitch { start, ramp, .. }, latency, .. } = self;
        let degrees: Vec<_> = start.iter().map(|&angle| f64::from(angle) / 2.0).collect();
        let safety = if self.passive { "passive" } else { "no_contact" };
        let mut text = format!(
            "version = 1\nproperty.safety = '{safety}'\n\
             arm.planar = {{ base = [0, 0], links = {links:?}, start = {degrees:?}, ramp = {ramp} }}\n"
        );
        for Eye { range, cone, error } in &self.eyes {
            text += &format!("[[sensor]]\nlink = 'link1'\nat = [2.3, 0.1]\nrange = {range}\ncone = {cone}\n");
            text += &format!("error = {error}\nlatency = {latency}\n");
        }
        for Mover { half, speed, min, max, start, max_turn } in &self.movers {
            text += &format!("[[obstacle]]\nhalf_size = {half:?}\nspeed = {speed:?}\nmax_turn = {max_turn}\n");
            text += &format!("region = {{ x = {:?}, y = {:?} }}\n", [min[0], max[0]], [min[1], max[1]]);
            text += &start.map_or(String::new(), |start| format!("start = {start:?}\n"));
        }
        text
    }

    /// A link and a box meet unless an axis separates them.
    fn collides(&self, state: &State) -> bool {
        let joints = forward_kinematics([0, 0], &self.links, &state.angles).unwrap();
        let meets = |a: Point, b: Point, centre: Point, half: Point| {
            [[1, 0], [0, 1], [a[1] - b[1], b[0] - a[0]]].iter().all(|axis| {
                let [a, b] = [a, b].map(|end| (end[0] - centre[0]) * axis[0] + (end[1] - centre[1]) * axis[1]);
                let reach = half[0] * axis[0].abs() + half[1] * axis[1].abs();
                a.min(b) <= reach && a.max(b) >= -reach
            })
        };
        let mut movers = self.movers.iter().zip(&state.places);
        let touches = movers
            .any(|(mover, &(centre, _))| joints.windows(2).any(|link| meets(link[0], link[1], centre, mover.half)));
        touches && (!self.passive || state.speeds.iter().any(|&speed| speed != 0))
    }

    fn readings(&self, shoulder: i32, [x, y]: Point) -> Vec<Option<Point>> {
        let (sin, cos) = (f64::from(shoulder) / 2.0).to_radians().sin_cos();
        let (ahead, aside) =
            (f64::from(x) * cos + f64::from(y) * sin - 2.3, f64::from(y) * cos - f64::from(x) * sin - 0.1);
        let sees =
            |eye: &&Eye| ahead.hypot(aside) <= eye.range && aside.atan2(ahead).abs().to_degrees() <= eye.cone / 2.0;
        let around =
            |eye: &Eye| block([x - eye.error, y - eye.error], [x + eye.error, y + eye.error]).map(Some).collect();
        self.eyes.iter().find(sees).map_or(vec![None], around)
    }

    fn successors(&self, state: &State) -> Vec<State> {
        let mut state = state.clone();
        state.history.push_back((state.angles[0], state.places.iter().map(|place| place.0).collect()));
        let reading = if state.history.len() > self.latency { state.history.pop_front() } else { None };
        let mut arms = HashSet::new();
        if let Some((shoulder, centres)) = reading.filter(|_| state.phase == 0) {
            let tip = forward_kinematics([0, 0], &self.links, &state.angles).unwrap()[2];
            for sightings in product(centres.into_iter().map(|centre| self.readings(shoulder, centre))) {
                let Command { drive, memory } = self.twitch.decide(&state.angles, tip, state.memory, &sightings);
                arms.insert(State { efforts: drive[..2].to_vec(), memory, ..state.clone() });
            }
        } else {
            arms.insert(state.clone());
        }
        let moves = product(self.movers.iter().zip(&state.places).map(|(mover, &(at, last))| {
            let turn = |by: Point| {
                f64::from(last[0] * by[1] - last[1] * by[0]).atan2((last[0] * by[0] + last[1] * by[1]).into())
            };
            let allowed = block(mover.speed.map(|speed| -speed), mover.speed)
                .filter(|&by| turn(by).abs().to_degrees() < f64::from(mover.max_turn) + 0.01);
            let moved =
                allowed.map(|by| ([at[0] + by[0], at[1] + by[1]], if mover.max_turn == 180 { [0, 0] } else { by }));
            moved.filter(|(to, _)| (0..2).all(|axis| (mover.min[axis]..=mover.max[axis]).contains(&to[axis]))).collect()
        }));
        let mut all = Vec::new();
        for mut next in arms {
            if next.efforts != [0, 0] {
                let sign = if next.phase < self.twitch.ramp { 1 } else { -1 };
                for joint in 0..2 {
                    next.angles[joint] += next.speeds[joint] + sign * next.efforts[joint];
                    next.speeds[joint] += 2 * sign * next.efforts[joint];
                }
                next.phase = (next.phase + 1) % (2 * self.twitch.ramp);
                next.efforts = if next.phase == 0 { vec![0, 0] } else { next.efforts };
            }
            all.extend(moves.iter().map(|places| State { places: places.clone(), ..next.clone() }));
        }
        all
    }

    /// The states, those that collide, and the fewest ticks to one of those.
    fn search(&self) -> (u64, u64, Option<usize>) {
        let starts = self.movers.iter().map(|mover| {
            block(mover.start.unwrap_or(mover.min), mover.start.unwrap_or(mover.max)).map(|at| (at, [0, 0])).collect()
        });
        let start = |places| {
            let (angles, history) = (self.twitch.start.clone(), VecDeque::new());
            State { angles, speeds: vec![0, 0], efforts: vec![0, 0], phase: 0, memory: 0, places, history }
        };
        let mut seen: HashSet<State> = product(starts).into_iter().map(start).collect();
        let mut queue: VecDeque<_> = seen.iter().map(|state| (state.clone(), 0)).collect();
        let (mut colliding, mut shortest) = (0, None);
        while let Some((state, ticks)) = queue.pop_front() {
            if self.collides(&state) {
                (colliding, shortest) = (colliding + 1, shortest.or(Some(ticks)));
            }
            let new = self.successors(&state).into_iter().filter(|next| seen.insert(next.clone()));
            queue.extend(new.map(|next| (next, ticks + 1)));
        }
        (seen.len() as u64, colliding, shortest)
    }
}

#[test]
fn the_search_equals_a_plain_breadth_first_search() {
    let (mut safe, mut late) = (0, 0);
    for seed in cases(150) {
        let world = World::random(&mut Rng::with_seed(seed));
        let scenario = parse(&world.text()).unwrap().with_controller(world.twitch.clone());
        let (found, (states, colliding, shortest)) = (verify(&scenario, sampled()).unwrap(), world.search());
        assert_eq!(found.counterexample.map(|run| run.script.ticks), shortest, "seed {seed}: {world:?}");
        assert_eq!(found.verdict, if colliding == 0 { Verdict::Upheld } else { Verdict::Violated }, "seed {seed}");
        // With latency the plain search also counts histories, which the real one does without.
        if world.latency == 0 {
            assert_eq!((found.states, found.colliding), (states, colliding), "seed {seed}: {world:?}");
        }
        safe += usize::from(colliding == 0 && states > 100);
        late += usize::from(shortest.is_some_and(|ticks| ticks > 2));
    }
    assert!(safe >= 15 && late >= 15, "only {safe} safe cases and {late} late collisions");
}
