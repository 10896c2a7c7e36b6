use std::fs;

use upheld_arm::{Axis, Motion, Options, Scenario, simulate, verify};
use upheld_signal::Verdict;

use crate::{assert_refused, examples, parse, sampled, settings};

fn text(name: &str) -> String {
    fs::read_to_string(examples().join(name)).unwrap()
}

#[test]
fn a_mistake_is_named() {
    for (name, right, wrong, message) in [
        ("reference.toml", "version = 1", "", "begins with the line `version = 1`"),
        ("reference.toml", "version = 1", "version = 2", "version 1, not 2"),
        ("reference.toml", "max_turn", "max_trun", "unknown field `max_trun`"),
        ("reference.toml", "\"$risk\"", "\"$rsik\"", "did you mean `risk`?"),
        ("reference.toml", "link = \"tip\"", "link = \"link4\"", "sensor 1: there is no link `link4`"),
        ("reference.toml", "[64, 56, -30]", "[64, 56]", "2 angles, but the arm has 3 links"),
        ("reference.toml", "[64, 56, -30]", "[1.1, 0.9, -0.5]", "in degrees"),
        ("reference.toml", "[2, 97]\nregion", "[2, 2]\nregion", "obstacle `square`: `start` is outside its region"),
        ("reference.toml", "speed = [1, 1]", "speed = nan", "line 31: numbers must lie between"),
        ("reference.toml", "speed = [1, 1]", "speed = 'fast'", "such as 1.6"),
        (
            "reference.toml",
            "half_size = [\"$half\", \"$half\"]",
            "polygon = [[0, 0], [4, 0], [1, 1], [0, 4]]",
            "convex",
        ),
        ("reference.toml", "grid = 0 ", "grid = 7 ", "must divide"),
        ("cobot.toml", "latency = 0.1", "latency = 100", "`latency` is in seconds"),
        ("cobot.toml", "[-0.8, 0.9,", "[-45, 0.9,", "puts pan at -45, outside its limits"),
        ("cobot.toml", "speed = 1.0", "speed = 5", "past its velocity limit"),
        ("cobot.toml", "cobot.urdf", "robot.urdf", "cannot read"),
        ("cobot.toml", "cobot.urdf", "cobot.toml", "not a URDF"),
    ] {
        assert!(text(name).contains(right), "{right}");
        assert_refused(parse(&text(name).replacen(right, wrong, 1)), message);
    }
}

#[test]
fn a_setting_that_would_do_nothing_is_refused() {
    let set = |text: &str, words| Scenario::parse(text, &examples(), &settings(words));
    assert_refused(set(&text("reference.toml"), "RISK=3"), "did you mean `risk`?");
    assert_refused(set(&text("reference.toml"), "risk=far"), "expected f64");
    assert_refused(set(&text("reference.toml").replace("\"$risk\"", "12"), "risk=3"), "would change nothing");
    for wrong in ["risk", "risk=", "risk=9..1", "risk=0.1..0.9", "risk=1..5:0", "risk=0..1e9", "risk=nan"] {
        assert!(wrong.parse::<Axis>().is_err(), "{wrong}");
    }
    assert_eq!("a=0.1..0.3:0.1".parse::<Axis>().unwrap(), "a=0.3,0.1,0.2".parse().unwrap());
}

#[test]
fn no_number_in_a_scenario_causes_a_panic() {
    let options = Options { memory_limit: 300_000, ..Options::default() };
    let mut loaded = 0;
    for original in [text("reference.toml"), text("cobot.toml").replace("= 0.05", "= 0.25")] {
        let original: String = original.lines().map(|line| line.split('#').next().unwrap().to_owned() + "\n").collect();
        for number in original.split([' ', '[', ']', ',', '\n']).filter(|word| word.parse::<f64>().is_ok()) {
            let at = number.as_ptr() as usize - original.as_ptr() as usize;
            for value in ["0", "-1", "1e-9", "1000000000", "-1000000000"] {
                let Ok(scenario) = parse(&[&original[..at], value, &original[at + number.len()..]].concat()) else {
                    continue;
                };
                verify(&scenario, options).ok();
                verify(&scenario, Options { sampled: true, ..options }).ok();
                simulate(&scenario, Motion::Random, Some(3.0), 0, options).ok();
                loaded += 1;
            }
        }
    }
    assert!(loaded > 100, "{loaded}");
}

const STICK: &str = "version = 1\narm.planar = { base = [0, 0], links = [10], start = [0] }\n[[obstacle]]\n";

#[test]
fn a_link_wholly_inside_an_obstacle_collides() {
    let scenario = parse(&format!("{STICK}half_size = [30, 30]\nspeed = 0\nstart = [0, 0]")).unwrap();
    for options in [Options::default(), sampled()] {
        assert_eq!(verify(&scenario, options).unwrap().verdict, Verdict::Violated);
    }
}

#[test]
fn the_simulator_catches_an_obstacle_that_passes_through_between_ticks() {
    let obstacle = "radius = 0.5\nspeed = 4\nregion = { x = [0, 9], y = [-9, 9] }\npath = [[0, 5, 7], [2, 5, -9]]";
    let scenario = parse(&format!("{STICK}{obstacle}")).unwrap();
    let run = |options| simulate(&scenario, scenario.usual_motion(), None, 0, options).unwrap();
    assert!((run(Options::default()).collision.unwrap().time - 6.5 / 8.0).abs() < 1e-3);
    assert!(run(Options::default()).departure.unwrap().contains("faster than its speed"));
    assert_eq!(run(sampled()).collision, None);
}

#[test]
fn a_touch_of_the_margins_alone_is_inconclusive() {
    let arm = STICK.replace("start = [0]", "start = [0], tracking_error = 9");
    let found =
        verify(&parse(&format!("{arm}radius = 1\nspeed = 0\nstart = [9, 2]")).unwrap(), Options::default()).unwrap();
    assert_eq!((found.verdict, found.counterexample), (Verdict::Inconclusive, None));
}
