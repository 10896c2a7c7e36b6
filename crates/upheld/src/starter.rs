//! A first spec for a run's topics, to edit.

use std::collections::HashSet;

use upheld_recording::{Inspection, Tally, TopicInspection};
use upheld_report::printable;
use upheld_signal::{Kind, SECOND, StreamTiming, Time, Timebase};
use upheld_spec::{quote_name, short_type};

use crate::inspect::fields;
use crate::{Error, Job, Result, Rules, Run};

/// How many topics, or columns, get a rule.
const MOST: usize = 40;

/// By the last part of a type's name: a name, a signal of the topic `$`, and a limit to start from.
const SIGNALS: [(&str, &str, &str, &str); 6] = [
    ("Odometry", "speed", "hypot($.twist.twist.linear.x, $.twist.twist.linear.y)", "< 1.5"),
    ("LaserScan", "clearance", "min($.ranges where it >= $.range_min)", "> 0.2"),
    ("Imu", "tilt", "max(abs(roll($.orientation)), abs(pitch($.orientation)))", "< 20deg"),
    ("Twist", "commanded_speed", "hypot($.linear.x, $.linear.y)", "< 1.5"),
    ("JointState", "joint_speed", "max(abs($.velocity))", "< 2"),
    ("BatteryState", "charge", "$.percentage", "> 0.2"),
];

impl Job {
    /// The [`starter_spec`] of a run, with a `hold` for each column that it reads and that stops or begins late.
    pub fn generate_starter_spec(&self, run: &Run) -> Result<String> {
        self.one(run, |reader| {
            let spec = starter_spec(reader.name, &reader.inspect()?)?;
            if reader.recording.catalogue().topic("").is_none() {
                return Ok(spec);
            }
            // An inspection has the timing of topics only, so that of columns comes from evaluating the rules.
            let program = Rules::parse("the starter spec", &spec)?.bind(reader.recording.catalogue(), false)?;
            let columns = reader.judge(&program)?.0.into_iter().flat_map(|result| result.stale_streams).collect();
            Ok([spec].into_iter().chain(format_holds(columns).map(|holds| holds + "\n")).collect::<Vec<_>>().join("\n"))
        })
    }
}

fn format_holds(names: Vec<String>) -> Option<String> {
    let comment = "# These stop or begin late in this run. Remove a name if that is a fault.";
    (!names.is_empty()).then(|| format!("{comment}\nhold {}", names.join(", ")))
}

fn is_stale(topic: &TopicInspection, run: (Time, Time), timebase: Timebase) -> bool {
    let Tally { messages, repeats, first, last, longest_gap, .. } = topic.log;
    StreamTiming { sample_count: messages - repeats, first, last, longest_gap }.find_staleness(run, timebase).is_some()
}

/// A spec that the run upholds: its steady topics stay alive, and rules that need a limit are there as comments.
pub fn starter_spec(name: &str, inspection: &Inspection) -> Result<String> {
    let span = inspection.ending.span.ok_or_else(|| Error::Refused("it has no messages to write rules for".into()))?;
    let present: Vec<_> = inspection.topics.iter().filter(|found| found.log.messages > 0).collect();
    let (rows, topics): (Vec<_>, Vec<_>) = present.into_iter().partition(|found| found.topic.name.is_empty());
    let mut names = Names::default();

    let steady = topics.iter().filter(|_| inspection.timebase != Timebase::Rows);
    let mut rules: Vec<_> = (steady.filter_map(|found| Some((&found.topic.name, patience(found, span)?))).take(MOST))
        .map(|(topic, limit)| {
            format!("rule {}: always age({}) < {limit}", names.make(topic, "alive"), quote_name(topic))
        })
        .collect();
    if rules.is_empty() {
        let arrives = |topic| format!("rule {}: eventually arrives({})", names.make(topic, "comes"), quote_name(topic));
        rules = topics.iter().take(MOST).map(|found| found.topic.name.as_str()).map(arrives).collect();
    }
    let mut ideas = Vec::new();
    let columns: Vec<_> = rows.into_iter().flat_map(fields).collect();
    for column in columns.iter().filter(|field| field.shape.is_empty()).take(MOST) {
        let quoted = quote_name(&column.path);
        if column.kind.is_float() || column.kind == Kind::Int {
            rules.push(format!("warn {}: always is_finite({quoted})", names.make(&column.path, "finite")));
            ideas.push(format!("# rule {}: always {quoted} between 0 and 1", names.make(&column.path, "range")));
        } else if column.kind == Kind::Text {
            rules.push(format!("warn {}: never contains({quoted}, \"error\")", names.make(&column.path, "no_error")));
        }
    }
    if let Some(first) = columns.first().filter(|_| rules.is_empty()) {
        rules.push(format!("rule rows_come: eventually arrives({})", quote_name(&first.path)));
    }
    let mut held_topics = Vec::new();
    for found in topics.iter().filter(|found| found.topic.layout.is_ok()) {
        let known = SIGNALS.iter().find(|(kind, ..)| short_type(&found.topic.type_name) == *kind);
        if let Some((_, signal, definition, limit)) = known {
            held_topics.extend(is_stale(found, span, inspection.timebase).then(|| quote_name(&found.topic.name)));
            let (signal, definition) =
                (names.make("", signal), definition.replace('$', &quote_name(&found.topic.name)));
            ideas.push(format!(
                "let {signal} = {definition}\n# rule {}: always {signal} {limit}",
                names.make(&signal, "limit")
            ));
        }
    }
    let head = format!("# A starter spec for {}.\n# `upheld mine` finds limits from good runs.", printable(name));
    let ideas = (!ideas.is_empty())
        .then(|| format!("# Choose each limit, and remove the # before its rule.\n{}", ideas.join("\n")));
    Ok([head, rules.join("\n")]
        .into_iter()
        .chain(ideas)
        .chain(format_holds(held_topics))
        .collect::<Vec<_>>()
        .join("\n\n")
        + "\n")
}

/// A round time of at least twice the topic's longest silence, if it comes steadily throughout the run.
fn patience(found: &TopicInspection, (start, end): (Time, Time)) -> Option<String> {
    const MILLISECOND: Time = SECOND / 1000;
    let log = found.log;
    let silence = log.longest_gap.max(log.first.saturating_sub(start)).max(end.saturating_sub(log.last));
    let round = (0..9).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    let limit = round.into_iter().find(|limit| limit * MILLISECOND / 2 >= silence)?;
    let is_steady = log.messages >= 10 && silence <= end.saturating_sub(start) / 5;
    is_steady.then(|| if limit < 1000 { format!("{limit}ms") } else { format!("{}s", limit / 1000) })
}

#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    /// A plain name that has not been given out before.
    fn make(&mut self, subject: &str, suffix: &str) -> String {
        let words = subject.split(|c: char| !c.is_ascii_alphanumeric()).chain([suffix]).filter(|word| !word.is_empty());
        let base = words.collect::<Vec<_>>().join("_").to_lowercase();
        let base = if base.starts_with(|c: char| c.is_ascii_digit()) { format!("_{base}") } else { base };
        let mut candidates = [base.clone()].into_iter().chain((2..).map(|number| format!("{base}_{number}")));
        candidates.find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }
}
