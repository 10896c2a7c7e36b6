//! What a run holds, as far as is known before its samples are read.

use std::sync::Arc;

use crate::{Literal, Timebase};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalogue {
    pub timebase: Timebase,
    pub topics: Vec<Topic>,
    /// Names that stand for values, such as a message's constants, each with the type that declares it.
    pub constants: Vec<(String, String, Literal)>,
    pub unlisted: Unlisted,
    /// The column of a table whose values are its topics.
    pub event_column: Option<String>,
    /// `speed` names the topic `/speed`, as in ROS 1.
    pub has_relative_names: bool,
    /// The format says that a sample holds until the next, as R2U2's `@T` rows do, so a gap is no outage.
    pub has_held_samples: bool,
}

impl Catalogue {
    pub fn topic(&self, name: &str) -> Option<&Topic> {
        let is_relative = self.has_relative_names && !name.is_empty();
        let find_absolute =
            || self.topics.iter().find(|topic| is_relative && topic.name.strip_prefix('/') == Some(name));
        self.topics.iter().find(|topic| topic.name == name).or_else(find_absolute)
    }

    /// Whether a topic is known to carry events, parameters or static data, so that its silence is no outage.
    pub fn is_event_topic(&self, name: &str) -> bool {
        const EVENT_TYPES: [&str; 5] = ["Log", "ParameterEvent", "GoalStatusArray", "TransitionEvent", "Config"];
        const PX4_TOPICS: [&str; 6] =
            ["event", "vehicle_command", "vehicle_command_ack", "mission", "mission_result", "home_position"];
        const ARDUPILOT_TOPICS: [&str; 9] = ["ARM", "CMD", "ERR", "EV", "MAVC", "MODE", "MSG", "ORGN", "PARM"];
        self.event_column.is_some()
            || self.topic(name).is_some_and(|topic| match topic.type_name.rsplit_once('/') {
                Some((_, short_type)) => EVENT_TYPES.contains(&short_type) || name.ends_with("/tf_static"),
                None => {
                    matches!(name, "param" | "log") || PX4_TOPICS.contains(&name) || ARDUPILOT_TOPICS.contains(&name)
                }
            })
    }
}

/// What a name that the catalogue lacks may still turn out to be, in a source that has not been read to its end.
///
/// Whoever reads such a source reports, at its end, the names that were asked for and never seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unlisted {
    #[default]
    Nothing,
    /// A value of a table's event column: a topic with the same fields as the table.
    Events,
    /// A column of the table, read as a [`Type::Cell`].
    Columns,
    /// An event, or a field of any event, as in a stream of JSON Lines.
    Both,
}

impl Unlisted {
    pub fn has_columns(self) -> bool {
        matches!(self, Self::Columns | Self::Both)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    /// As rules write it: `/scan`, `IMU`, or `IMU[1]` for a later instance.
    /// All the rows of a table are the topic with the empty name, whose fields go by their bare names.
    pub name: String,
    /// Such as `sensor_msgs/msg/LaserScan`, or empty.
    pub type_name: String,
    /// The message's type, or the reason why it cannot be decoded. Its arrivals can be read either way.
    pub layout: Result<Type, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Scalar(Kind),
    /// A table's cell, which can be read as text or as a number. It holds what the first rows look like.
    Cell(Kind),
    /// `shape` has the fixed length, or the rows and columns, and is empty where the length varies.
    Array {
        item: Box<Type>,
        shape: Vec<usize>,
    },
    /// A record with a `kind` can also be read whole, as a ROS time is read as one stamp.
    Record {
        type_name: String,
        fields: Arc<[Field]>,
        kind: Option<Kind>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// A table's column keeps its whole name here, dots included.
    pub name: String,
    pub layout: Type,
    /// The unit that the values are in, spelt as in rules (`deg`, `us`, `m/s`), if the file says.
    pub unit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Int,
    Float16,
    Float32,
    Float64,
    Complex,
    Text,
    /// Nanoseconds on some clock.
    Stamp,
    /// Nanoseconds.
    Duration,
}

impl Kind {
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float16 | Self::Float32 | Self::Float64)
    }

    /// Whether a number that is compared with it is first rounded to it.
    pub fn is_narrow_float(self) -> bool {
        matches!(self, Self::Float16 | Self::Float32)
    }

    /// The nearest number that a narrow float holds. One beyond its range stays as it is, and so equals no sample.
    pub fn nearest(self, number: f64) -> f64 {
        let rounded = match self {
            Self::Float16 => half::f16::from_f64(rounded_to_odd(number)).into(),
            Self::Float32 => f64::from(number as f32),
            _ => number,
        };
        if rounded.is_normal() { rounded } else { number }
    }
}

/// To 21 bits. `half` drops the lower bits before it rounds, and would take a number just past a tie for the tie.
fn rounded_to_odd(number: f64) -> f64 {
    let bits = number.to_bits();
    f64::from_bits((bits >> 32 | u64::from(bits as u32 != 0)) << 32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_beside_a_tie_goes_to_the_nearer_half_float() {
        let (tie, above) = (1.0 + 1.0 / 2048.0, 1.0 + 1.0 / 1024.0);
        let nearest = [tie - 1e-9, tie, tie + 1e-9, -tie - 1e-9].map(|number| Kind::Float16.nearest(number));
        assert_eq!(nearest, [1.0, 1.0, above, -above]);
    }
}
