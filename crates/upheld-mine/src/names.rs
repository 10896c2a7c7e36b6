//! Rule names, and the general words in a field's name that hint at what it measures.

use heck::ToSnakeCase;

/// Joins words into an identifier, without the repetition of `pose.pose`.
pub fn join_names(first: &str, second: &str) -> String {
    let mut words: Vec<&str> =
        [first, second].iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric())).collect();
    words.retain(|word| !word.is_empty());
    words.dedup_by(|a, b| a == b && a.starts_with(char::is_alphabetic));
    words.join("_")
}

/// `left_vs_right`, without the words that `right` shares with the start of `left`.
pub fn name_pair(left: &str, connective: &str, right: &str) -> String {
    let shared_count = left.split('_').zip(right.split('_')).take_while(|(a, b)| a == b).count();
    let rest: Vec<_> = right.split('_').skip(shared_count).collect();
    format!("{left}_{connective}_{}", rest.join("_"))
}

/// The lower-case words of a topic's name and a field's path, without their indices.
#[derive(Clone, Debug, Default)]
pub struct NameWords {
    topic: Vec<String>,
    field: Vec<String>,
}

fn split_words(name: &str) -> Vec<String> {
    let snake_case = name.to_snake_case();
    let words = snake_case.split('_').map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

impl NameWords {
    pub fn new(topic: &str, field: &str) -> Self {
        Self { topic: split_words(topic), field: split_words(field) }
    }

    fn contains_any(&self, words: &[&str]) -> bool {
        self.field.iter().any(|word| words.contains(&word.as_str()))
    }

    fn ends_with_any(&self, words: &[&str]) -> bool {
        self.field.last().is_some_and(|word| words.contains(&word.as_str()))
    }

    /// An integer or a text with such a name tells which run or which device this is, or when it ran.
    pub fn is_identifier(&self) -> bool {
        const CALENDAR: &[&str] =
            &["date", "datetime", "year", "month", "week", "wk", "day", "hour", "minute", "utc", "epoch"];
        const RUN: &[&str] = &[
            "episode",
            "session",
            "trial",
            "boot",
            "boots",
            "bootcnt",
            "bootcount",
            "reboots",
            "uuid",
            "guid",
            "serial",
        ];
        const NUMBER: &[&str] = &["id", "index", "idx", "number", "num", "no", "nr", "count", "counter", "cnt", "name"];
        match &self.field[..] {
            [.., noun, last] if NUMBER.contains(&last.as_str()) => {
                [CALENDAR, RUN, &["run", "flight", "log"]].iter().any(|words| words.contains(&noun.as_str()))
            }
            [.., preposition, _] if preposition == "per" => false,
            _ => self.ends_with_any(CALENDAR) || self.ends_with_any(RUN),
        }
    }

    pub fn is_timestamp(&self) -> bool {
        self.field.iter().any(|word| word.starts_with("time") || word.ends_with("stamp"))
    }

    /// An integer with such a name is a code, and not an amount.
    pub fn is_code(&self) -> bool {
        self.ends_with_any(&[
            "mode", "state", "status", "type", "id", "flag", "flags", "code", "reason", "source", "phase", "gear",
        ])
    }

    /// An angle that may wrap round.
    pub fn is_heading(&self) -> bool {
        self.contains_any(&["yaw", "heading", "theta", "psi", "azimuth", "bearing", "course"])
            && !self.contains_any(&["rate", "speed", "velocity", "vel"])
    }

    pub fn is_geographic(&self) -> bool {
        self.contains_any(&["lat", "lon", "lng", "latitude", "longitude", "northing", "easting"])
    }

    /// Tells where the robot is or which way it faces, and so depends on the route.
    pub fn is_coordinate(&self) -> bool {
        self.is_heading() || self.contains_any(&["position", "pos", "translation"])
    }

    /// A statistic about another signal, which no linear law relates to physical quantities.
    pub fn is_uncertainty(&self) -> bool {
        const WORDS: &[&str] = &[
            "var",
            "variance",
            "variances",
            "cov",
            "covariance",
            "covariances",
            "std",
            "stddev",
            "accuracy",
            "uncertainty",
            "noise",
            "error",
            "residual",
            "innovation",
            "innovations",
            "inconsistency",
            "ratio",
            "metric",
        ];
        self.topic.iter().chain(&self.field).any(|word| WORDS.contains(&word.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_recognized_in_any_letter_case() {
        for name in ["GWk", "gps_week", "BootCount", "boot_count", "Date", "episode_index", "run_id", "serial_number"] {
            assert!(NameWords::new("", name).is_identifier(), "{name}");
        }
        for name in ["update_count", "device_id", "km_per_hour", "run_speed", "serial_errors", "weekly"] {
            assert!(!NameWords::new("", name).is_identifier(), "{name}");
        }
    }
}
