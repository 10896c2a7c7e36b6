//! A scenario as it is written. `docs/arm.md` explains each key.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub tick: Option<f64>,
    pub cell: Option<f64>,
    pub arm: Arm,
    #[serde(default, rename = "sensor")]
    pub sensors: Vec<Sensor>,
    #[serde(rename = "obstacle")]
    pub obstacles: Vec<Obstacle>,
    pub controller: Option<Controller>,
    #[serde(default)]
    pub property: Property,
    pub sampled: Option<Grid>,
}

/// Also takes 0 and 1, so that a sweep can vary it.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Flag(pub bool);

impl TryFrom<toml::Value> for Flag {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value {
            toml::Value::Boolean(flag) => Ok(Self(flag)),
            toml::Value::Integer(number @ (0 | 1)) => Ok(Self(number == 1)),
            _ => Err("expected true, false, 1 or 0"),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arm {
    Planar(Planar),
    Urdf(Urdf),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Planar {
    pub base: [i32; 2],
    pub links: Vec<i32>,
    pub start: Vec<f64>,
    pub goal: Option<Vec<f64>>,
    pub ramp: Option<i32>,
    #[serde(default)]
    pub radius: f64,
    #[serde(default)]
    pub tracking_error: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Urdf {
    pub file: PathBuf,
    #[serde(default)]
    pub packages: BTreeMap<String, PathBuf>,
    #[serde(default)]
    pub base: [f64; 3],
    #[serde(default)]
    pub rpy: [f64; 3],
    pub joints: Option<Vec<String>>,
    #[serde(default)]
    pub hold: BTreeMap<String, f64>,
    #[serde(default)]
    pub capsules: BTreeMap<String, Vec<Capsule>>,
    pub tip: Option<String>,
    pub path: Vec<Vec<f64>>,
    pub repeat: Option<Flag>,
    pub speed: f64,
    pub stop_time: f64,
    #[serde(default)]
    pub tracking_error: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capsule {
    pub from: [f64; 3],
    pub to: [f64; 3],
    pub radius: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sensor {
    pub link: Option<String>,
    pub at: Option<Vec<f64>>,
    pub direction: Option<Vec<f64>>,
    pub range: Option<f64>,
    pub cone: Option<f64>,
    #[serde(default)]
    pub error: f64,
    #[serde(default)]
    pub latency: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Obstacle {
    pub name: Option<String>,
    pub half_size: Option<[f64; 2]>,
    pub polygon: Option<Vec<[f64; 2]>>,
    pub radius: Option<f64>,
    pub height: Option<[f64; 2]>,
    pub speed: Speed,
    pub region: Option<Region>,
    pub start: Option<[f64; 2]>,
    pub max_turn: Option<f64>,
    #[serde(default)]
    pub path: Vec<[f64; 3]>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a speed in any direction, such as 1.6, or one for each axis, such as [1, 1]")]
pub enum Speed {
    AnyDirection(f64),
    EachAxis([f64; 2]),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    pub x: [f64; 2],
    pub y: [f64; 2],
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Controller {
    Avoid(Avoid),
    Separation(Separation),
    Wasm(Wasm),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Avoid {
    pub enabled: Option<Flag>,
    pub risk: f64,
    pub step: i32,
    pub max_acceleration: i32,
    pub x: Option<[i32; 2]>,
    pub lowest: Option<i32>,
    pub tool: Option<f64>,
    #[serde(rename = "return")]
    pub returns: Option<Flag>,
    pub clear: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Separation {
    pub stop: f64,
    pub slow: Option<f64>,
    pub slow_percent: Option<i32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wasm {
    pub file: PathBuf,
    pub fuel: Option<u64>,
    #[serde(default)]
    pub arguments: Vec<i32>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Property {
    #[serde(default)]
    pub safety: Safety,
    pub finish: Option<Flag>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Safety {
    /// The arm never touches an obstacle.
    #[default]
    NoContact,
    /// The arm never moves while it touches one.
    Passive,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grid {
    pub grid: i32,
    pub arena: i32,
}
