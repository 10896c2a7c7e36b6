//! A simulation as an MCAP recording, and back to the script that repeats it.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

use upheld_recording::{Compression, Event, McapWriter, Reading, Value};
use upheld_signal::{FieldQuery, Query, Step, StreamQuery};

use crate::error::{invalid, require};
use crate::{Result, Scenario, Script, Simulation, Track};

const STATUS: &str =
    "geometry_msgs/Point tip\nfloat64 separation\nbool moving\nbool collides\nbool finished\nbool sampled\n";
const OBSTACLE: &str =
    "uint32 tick\nfloat64 x\nfloat64 y\nbool seen\nfloat64 seen_x\nfloat64 seen_y\nfloat64 error_x\nfloat64 error_y\n";

fn topic(obstacle: &str) -> String {
    format!("/obstacles/{obstacle}")
}

impl Simulation {
    /// Writes `/joint_states`, `/arm` and `/obstacles/NAME`.
    pub fn write_mcap(&self, scenario: &Scenario, out: impl Write) -> upheld_recording::Result<()> {
        let mut writer = McapWriter::new(out, Compression::default())?;
        let joints = writer.topic("/joint_states", "sensor_msgs/msg/JointState")?;
        let status = writer.custom_topic("/arm", "upheld_msgs/msg/Arm", STATUS)?;
        let mut obstacles = Vec::new();
        for obstacle in &scenario.obstacles {
            obstacles.push(writer.custom_topic(&topic(&obstacle.name), "upheld_msgs/msg/Obstacle", OBSTACLE)?);
        }
        let names = Value::List(scenario.chain.joint_names.iter().map(|name| Value::Text(name)).collect());
        let flag = |flag: bool| Value::Int(flag.into());
        for frame in &self.frames {
            let stamp = (frame.time * 1e9).round() as i64;
            let fields = [
                ("header.stamp", Value::Int(stamp)),
                ("name", names.clone()),
                ("position", Value::Floats(&frame.joints)),
                ("velocity", Value::Floats(&frame.velocities)),
            ];
            writer.write(joints, stamp, &fields)?;
            let [x, y, z] = frame.tip.map(Value::Float);
            let fields = [
                ("tip.x", x),
                ("tip.y", y),
                ("tip.z", z),
                ("separation", Value::Float(frame.separation)),
                ("moving", flag(frame.velocities.iter().any(|&rate| rate != 0.0))),
                ("collides", flag(frame.collides)),
                ("finished", flag(self.finished.is_some_and(|time| time <= frame.time))),
                ("sampled", flag(self.script.sampled)),
            ];
            writer.write(status, stamp, &fields)?;
            for (&topic, seen) in obstacles.iter().zip(&frame.obstacles) {
                let numbers = [seen.position, seen.reading.unwrap_or_default(), seen.error]
                    .concat()
                    .into_iter()
                    .map(Value::Float);
                let numbers = ["x", "y", "seen_x", "seen_y", "error_x", "error_y"].into_iter().zip(numbers);
                let rest = [("tick", Value::Int(frame.tick as i64)), ("seen", flag(seen.reading.is_some()))];
                writer.write(topic, stamp, &numbers.chain(rest).collect::<Vec<_>>())?;
            }
        }
        writer.finish()
    }
}

impl Script {
    /// The script of a recording that [`Simulation::write_mcap`] wrote.
    pub fn read_mcap(scenario: &Scenario, path: &Path) -> Result<Self> {
        let runs = upheld_recording::find_runs(path).map_err(|error| invalid!("{error}"))?;
        let (name, [run]) = (path.display(), &runs[..]) else {
            return Err(invalid!("{} is not one recording", path.display()));
        };
        let recording = run.open(&Default::default()).map_err(|error| invalid!("{name}: {error}"))?;
        let stream = |topic: String, fields: &[&str]| {
            let fields = fields.iter().map(|&field| FieldQuery::Path(vec![Step::Field(field.into())])).collect();
            StreamQuery { topic, selector: Vec::new(), fields }
        };
        let obstacles = scenario
            .obstacles
            .iter()
            .map(|obstacle| stream(topic(&obstacle.name), &["tick", "x", "y", "error_x", "error_y"]));
        let query =
            Query { streams: obstacles.chain([stream("/arm".into(), &["sampled"])]).collect(), ..Query::default() };
        for StreamQuery { topic, .. } in &query.streams {
            let is_ours =
                recording.catalogue().topic(topic).is_some_and(|found| found.type_name.starts_with("upheld_msgs/"));
            require!(
                is_ours,
                "{name} has no topic {topic}; replay a recording that `upheld arm` made of this scenario"
            );
        }
        let mut script = Self { sampled: false, ticks: 0, tracks: vec![Track::default(); scenario.obstacles.len()] };
        let mut is_in_step = true;
        let ending = recording.read(&query, Reading { settled: true, ..Reading::default() }, |event| {
            let Event::Batch(batch) = event else { return ControlFlow::Continue(()) };
            for (track, stream) in script.tracks.iter_mut().zip(&batch.streams) {
                for (row, &stamp) in stream.stamps.iter().enumerate() {
                    let [tick, x, y, error_x, error_y] =
                        std::array::from_fn(|field| stream.columns[field].values.float(row));
                    // A later message of the same tick marks a collision inside it.
                    if tick == track.positions.len() as f64 {
                        is_in_step &= (tick * scenario.tick * 1e9).round() as i64 == stamp;
                        track.positions.push([x, y]);
                        track.errors.push([error_x, error_y]);
                    }
                }
            }
            let modes = batch.streams.last().and_then(|arm| arm.columns.first()).map(|column| &column.values);
            script.sampled |= modes.is_some_and(|modes| !modes.is_empty() && modes.float(0) != 0.0);
            ControlFlow::Continue(())
        });
        let complete = ending.map_err(|error| invalid!("{name}: {error}"))?.complete;
        require!(complete, "{name} is damaged or cut off, so it cannot be replayed");
        require!(is_in_step, "{name} was recorded with another `tick`");
        script.ticks = script.tracks[0].positions.len().saturating_sub(1);
        Ok(script)
    }
}
