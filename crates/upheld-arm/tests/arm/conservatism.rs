//! Roundings err to the safe side, and the assumptions describe the model that was searched.

use upheld_arm::{Motion, Options, Result, Scenario, simulate, verify};
use upheld_signal::Verdict;

use crate::assert_refused;

const POST: &str = "obstacle = [{ radius = 0.02, speed = 0, start = [0.9, 0.1] }]";
const DISTANT_POST: &str = "obstacle = [{ radius = 0.02, speed = 0, start = [3, 0] }]";

/// A rod of 1 m on the joint `pan`, with a tool on the joint `wrist`. `pan_elements` go inside that joint.
fn load_scenario(pan_elements: &str, surroundings: &str, arm: &str) -> Result<Scenario> {
    let urdf = format!(
        "<robot name='r' xmlns:drake='http://drake.mit.edu'><link name='base'/><link name='rod'/><link name='tool'/>
        <joint name='pan' type='continuous'><parent link='base'/><child link='rod'/><axis xyz='0 0 1'/>{pan_elements}</joint>
        <joint name='wrist' type='continuous'><parent link='rod'/><child link='tool'/><origin xyz='1 0 0'/>
        <axis xyz='1 0 0'/></joint></robot>"
    );
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("arm.urdf"), urdf).unwrap();
    let text = format!(
        "version = 1\n{surroundings}\n[arm.urdf]\nfile = 'arm.urdf'\nspeed = 1\n{arm}\n\
         capsules.rod = [{{ from = [0, 0, 0], to = [1, 0, 0], radius = 0.02 }}]"
    );
    Scenario::parse(&text, directory.path(), &[])
}

fn verify_safety(scenario: Result<Scenario>) -> Verdict {
    verify(&scenario.unwrap(), Options::default()).unwrap().safety
}

/// The speed of `pan` at each tick.
fn simulate_speeds(scenario: &Scenario) -> Vec<f64> {
    let run = simulate(scenario, Motion::Scripted, Some(10.0), 0, Options::default()).unwrap();
    run.frames.iter().map(|frame| frame.velocities[0].abs()).collect()
}

fn get_maximum(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

#[test]
fn tracking_error_covers_held_and_mimic_joints() {
    for (pan_elements, hold) in [("", "hold.pan = 0"), ("<mimic joint='wrist' multiplier='0.001'/>", "")] {
        for (error, is_upheld) in [(0.01, true), (0.1, false)] {
            let arm = format!("{hold}\npath = [[0], [1]]\nstop_time = 0.2\ntracking_error = {error}");
            let verdict = verify_safety(load_scenario(pan_elements, &format!("cell = 0.005\n{POST}"), &arm));
            assert_eq!(verdict == Verdict::Upheld, is_upheld, "{pan_elements}{hold} with error {error}");
        }
    }
}

#[test]
fn slow_speed_is_never_rounded_down() {
    for (stop_time, percent) in [(0.15, 25), (0.2, 25), (0.05, 99), (0.5, 1)] {
        let surroundings = format!(
            "obstacle = [{{ radius = 0.3, speed = 1.6, region = {{ x = [0, 3], y = [-1, 1] }} }}]\n\
             sensor = [{{ latency = 0.1 }}]\nproperty.safety = 'passive'\n\
             controller.separation = {{ stop = 0, slow = 9, slow_percent = {percent} }}"
        );
        let arm = format!("hold.wrist = 0\npath = [[-0.6], [0.6]]\nstop_time = {stop_time}");
        let scenario = load_scenario("", &surroundings, &arm);
        assert!(get_maximum(&simulate_speeds(scenario.as_ref().unwrap())) >= f64::from(percent) / 100.0 - 1e-9);
        assert_eq!(verify_safety(scenario), Verdict::Violated, "{percent}% with stop_time {stop_time}");
    }
}

#[test]
fn braking_is_no_shorter_than_on_the_unrounded_leg() {
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..100 {
        let (length, stop_time) = (0.001 + random.f64().powi(2), 0.05 * f64::from(random.u8(1..=10)));
        let arm = format!("hold.wrist = 0\npath = [[0], [{length}]]\nstop_time = {stop_time}");
        let scenario = load_scenario("", DISTANT_POST, &arm).unwrap();
        let speeds = simulate_speeds(&scenario);
        let peak_speed = get_maximum(&speeds);
        let braking_start = speeds.iter().rposition(|&speed| speed > peak_speed - 1e-9).unwrap();
        let braking_time = 0.05 * speeds[braking_start..].iter().position(|&speed| speed == 0.0).unwrap() as f64;
        let exact_speed = (length / stop_time).sqrt().min(1.0);
        let exact_time = exact_speed * stop_time;
        assert!(braking_time > exact_time - 1e-9, "{arm}");
        assert!(peak_speed * braking_time > exact_speed * exact_time - 1e-9, "{arm}");
        let expected = format!("no joint faster than {} rad/s", upheld_report::number(peak_speed));
        assert!(scenario.assumptions(false).concat().contains(&expected), "{arm}: {expected}");
    }
}

#[test]
fn proof_covers_a_sensor_that_does_not_round_to_cells() {
    // The person is 0.67 from the rod, so an exact sensor lets the arm sweep into them. Their cell's centre is 0.58 away.
    let surroundings = "cell = 0.2\nobstacle = [{ radius = 0, speed = 0, start = [0.45, 0.69] }]\nsensor = [{}]\n\
                        tick = 1\ncontroller.separation.stop = 0.66\nproperty = { safety = 'passive', finish = false }";
    let scenario = load_scenario("", surroundings, "hold.wrist = 0\npath = [[0], [2]]\nstop_time = 1");
    assert_ne!(verify_safety(scenario), Verdict::Upheld);
}

#[test]
fn stop_time_must_agree_with_the_braking_limits() {
    let cases = [
        ("deceleration='2'", 0.5),
        ("acceleration='4'", 0.25),
        ("acceleration='1' deceleration='10'", 0.1),
        ("deceleration='2' jerk='8'", 0.75),
        ("jerk='16'", 0.5),
        ("drake:acceleration='1' deceleration='5'", 0.2),
    ];
    for (limits, min_stop_time) in cases {
        let load = |stop_time: f64| {
            let arm = format!("path = [[0, 0], [1, 1]]\nstop_time = {stop_time}");
            load_scenario(&format!("<limit velocity='2' effort='1' {limits}/>"), DISTANT_POST, &arm)
        };
        assert!(load(min_stop_time).is_ok(), "{limits}");
        assert_refused(load(min_stop_time * 0.99), &format!("joint pan need {min_stop_time} s"));
    }
    let follower = "<limit velocity='9' effort='1' deceleration='4'/><mimic joint='wrist' multiplier='-2'/>";
    assert_refused(load_scenario(follower, DISTANT_POST, "path = [[0], [1]]\nstop_time = 0.4"), "pan need 0.5 s");
}

#[test]
fn assumptions_name_the_reached_speed_and_the_unchecked_collisions() {
    let path: Vec<_> = (0..=60).map(|index| [f64::from(index) / 50.0]).collect();
    let arm = format!("hold.wrist = 0\npath = {path:?}\nstop_time = 0.5");
    let assumptions = load_scenario("", DISTANT_POST, &arm).unwrap().assumptions(false).join("\n");
    for expected in
        ["each of its 61 waypoints", "faster than 0.2 rad/s", "on 60 of 60 legs", "not checked against each other"]
    {
        assert!(assumptions.contains(expected), "{expected}: {assumptions}");
    }
}
