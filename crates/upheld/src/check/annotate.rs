//! Verdicts and margins as an MCAP file, to open beside the recording.

use std::io::Write;
use std::ops::ControlFlow;

use upheld_monitor::Monitor;
use upheld_recording::{Compression, McapWriter, TopicId, Value};
use upheld_signal::{Instant, RuleResult, Time, Timebase, Verdict};
use upheld_spec::program::{Tap, TapId, Window};

use super::findings::{causes, finding, get_verdict_name};
use super::truth::invariants;
use super::{Judged, bind};
use crate::{Error, Job, Result, Rules, Run};

const VERDICT: &str = "int8 VIOLATED=-1\nint8 UNKNOWN=0\nint8 HOLDS=1\nint8 value\nstring text\n";
const RESULT: &str = "string rule\nstring verdict\nstring text\n";
const VIOLATION: &str = "string rule\nfloat64 duration\nstring text\n";

impl Job {
    /// Writes each rule's truth and margin over time, with stamps on the run's own clock. `judged` is the run's check.
    pub fn annotate(&self, rules: &Rules, run: &Run, judged: &Judged, out: impl Write) -> Result<()> {
        let (start, end) = judged.ending.span.unwrap_or_default();
        let refuse = |what| Err(Error::Refused(format!("this run {what}, which an MCAP file cannot hold")));
        match judged.timebase {
            Timebase::Rows => return refuse("counts rows instead of time"),
            Timebase::Nanoseconds if start < 0 => return refuse("has stamps below zero"),
            Timebase::Nanoseconds => {}
        }
        let mut writer = McapWriter::new(out, Compression::Zstd)?;
        self.one(run, |reader| {
            let (mut program, _) = bind(reader, rules, true)?;
            let mut channels = Vec::new();
            for (rule, result) in judged.rules.iter().enumerate().filter(|(_, result)| result.error.is_none()) {
                let invariants = invariants(&mut program, rule);
                if invariants.is_empty() {
                    write_sole_verdict(&mut writer, result, [start, end])?;
                }
                for (place, (window, condition)) in invariants.into_iter().enumerate() {
                    let part = if place == 0 { String::new() } else { format!("/part{}", place + 1) };
                    let topic = |leaf| format!("/upheld/{}{part}/{leaf}", result.name);
                    let verdicts = verdict_topic(&mut writer, &topic("verdict"))?;
                    let margins = writer.topic(&topic("margin"), "std_msgs/msg/Float64")?;
                    let (truth, margin) = (program.tap(Tap::Condition(condition)), program.tap(Tap::Margin(condition)));
                    channels.push((
                        Channel::new(truth, verdicts, window, start, end),
                        Channel::new(margin, margins, window, start, end),
                    ));
                }
            }
            program.rules.clear();
            let mut copy = |monitor: &Monitor, is_last: bool| {
                channels.iter_mut().try_for_each(|(truth, margin)| {
                    truth.write(monitor.changes(truth.tap), is_last, &mut writer, truth_fields)?;
                    margin.write(monitor.margins(margin.tap), is_last, &mut writer, margin_fields)
                })
            };
            let mut written = Ok(());
            let (mut monitor, ending) = reader.stream(&program, false, |monitor, _| {
                written = copy(monitor, false);
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            written?;
            monitor.finish(ending.complete);
            copy(&monitor, true)
        })?;
        write_results(&mut writer, judged, start, end)?;
        Ok(writer.finish()?)
    }
}

type Fields = Vec<(&'static str, Value<'static>)>;

fn truth_fields(truth: Option<bool>) -> Fields {
    let (value, text) = truth.map_or((0, "unknown"), |holds| if holds { (1, "holds") } else { (-1, "violated") });
    vec![("value", Value::Int(value)), ("text", Value::Text(text))]
}

fn margin_fields(margin: Option<f64>) -> Fields {
    vec![("data", Value::Float(margin.unwrap_or(f64::NAN)))]
}

/// One tap's topic, which has messages only inside the window that its rule judges.
struct Channel<T> {
    tap: TapId,
    topic: TopicId,
    from: Time,
    to: Time,
    held: Option<T>,
    has_begun: bool,
}

impl<T: Copy> Channel<T> {
    fn new(tap: TapId, topic: TopicId, window: Window, start: Time, end: Time) -> Self {
        let to = window.to.map_or(end, |to| start.saturating_add(to).min(end));
        Self { tap, topic, from: start.saturating_add(window.from), to, held: None, has_begun: false }
    }

    /// The held value is repeated at both ends of the window, so that a plot spans it.
    fn write(
        &mut self,
        changes: &[(Instant, Option<T>)],
        is_last: bool,
        writer: &mut McapWriter<impl Write>,
        fields: fn(Option<T>) -> Fields,
    ) -> Result<()> {
        let inside =
            changes.iter().map(|&(at, value)| (at.stamp(), Some(value))).filter(|(stamp, _)| *stamp <= self.to);
        for (stamp, change) in inside.chain(is_last.then_some((self.to, None))) {
            if stamp > self.from && !self.has_begun {
                writer.write(self.topic, self.from, &fields(self.held))?;
            }
            self.held = change.unwrap_or(self.held);
            if stamp >= self.from {
                self.has_begun = true;
                writer.write(self.topic, stamp, &fields(self.held))?;
            }
        }
        Ok(())
    }
}

fn verdict_topic(writer: &mut McapWriter<impl Write>, name: &str) -> Result<TopicId> {
    Ok(writer.custom_topic(name, "upheld_msgs/msg/Verdict", VERDICT)?)
}

/// A rule that is judged once has the same verdict from end to end.
fn write_sole_verdict(writer: &mut McapWriter<impl Write>, rule: &RuleResult, ends: [Time; 2]) -> Result<()> {
    let topic = verdict_topic(writer, &format!("/upheld/{}/verdict", rule.name))?;
    let truth = (rule.verdict != Verdict::Inconclusive).then_some(rule.verdict == Verdict::Upheld);
    Ok(ends.into_iter().try_for_each(|stamp| writer.write(topic, stamp, &truth_fields(truth)))?)
}

fn write_results(writer: &mut McapWriter<impl Write>, judged: &Judged, start: Time, end: Time) -> Result<()> {
    let topic = writer.custom_topic("/upheld/violations", "upheld_msgs/msg/Violation", VIOLATION)?;
    let each = judged.rules.iter().flat_map(|rule| rule.violations.iter().map(move |violation| (rule, violation)));
    let mut violations: Vec<_> = each.collect();
    violations.sort_by_key(|(_, violation)| violation.begin);
    for (RuleResult { name, .. }, violation) in violations {
        let (duration, text) = (judged.timebase.as_f64(violation.end - violation.begin), causes(violation));
        let fields = [("rule", Value::Text(name)), ("duration", Value::Float(duration)), ("text", Value::Text(&text))];
        writer.write(topic, start + violation.begin, &fields)?;
    }
    let topic = writer.custom_topic("/upheld/results", "upheld_msgs/msg/Result", RESULT)?;
    for rule in &judged.rules {
        let text = finding(rule, judged.timebase).headline;
        let fields = [("rule", &*rule.name), ("verdict", get_verdict_name(rule)), ("text", &text)];
        writer.write(topic, end, &fields.map(|(name, text)| (name, Value::Text(text))))?;
    }
    Ok(())
}
