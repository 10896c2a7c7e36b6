//! A check as JSON, which scripts rely on: keys may be added, and never renamed.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};
use upheld_signal::{RuleResult, Timebase, Violation};

use super::findings::get_verdict_name;
use super::{AcrossRuns, Check, RunCheck};

impl Check {
    /// Serializing the check itself gives the same, and takes no memory for the millions of violations it may list.
    pub fn json(&self) -> Value {
        json!(self)
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = json!({
            "spec": self.spec,
            "skipped": self.skipped,
            "verdict": self.verdict().map_or("error", |verdict| verdict.name()),
            "rules": self.across_runs.iter().map(across_json).collect::<Value>(),
        });
        WithList(fields, "runs", self.runs.iter().map(run_json)).serialize(serializer)
    }
}

/// An object, and under one more key a list whose items are only made when it is written.
struct WithList<I>(Value, &'static str, I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for WithList<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.0.as_object().into_iter().flatten().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.serialize_entry(self.1, &self.2.clone().collect::<Vec<_>>())?;
        map.end()
    }
}

fn run_json(run: &RunCheck) -> impl Serialize {
    let mut fields = match &run.judged {
        Ok(judged) => json!({
            "source": run.name,
            "complete": judged.ending.complete,
            "timebase": judged.timebase,
            "start": judged.ending.span.map(|(first, _)| judged.timebase.exact(first)),
            "duration": judged.timebase.as_f64(judged.duration()),
            "damage": judged.ending.damage.iter().map(ToString::to_string).collect::<Value>(),
            "warnings": judged.ending.warnings,
        }),
        Err(_) => json!({ "source": run.name, "complete": false }),
    };
    fields["verdict"] = run.verdict().map_or("error", |verdict| verdict.name()).into();
    if !run.errors().is_empty() {
        fields["error"] = run.errors().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n").into();
    }
    let rules = run.judged.iter().flat_map(|judged| judged.rules.iter().map(|rule| rule_json(rule, judged.timebase)));
    WithList(fields, "rules", rules)
}

#[derive(serde::Serialize)]
struct ViolationJson<'a> {
    begin: f64,
    end: f64,
    subject: &'a str,
    causes: &'a [String],
}

/// Times are in seconds from the run's start.
fn rule_json(rule: &RuleResult, timebase: Timebase) -> impl Serialize {
    let time = move |time| timebase.as_f64(time);
    let ranges = rule
        .observed
        .iter()
        .map(|seen| json!({ "signal": seen.signal, "min": float(seen.min), "max": float(seen.max) }));
    let fields = json!({
        "name": rule.name,
        "severity": rule.severity,
        "verdict": get_verdict_name(rule),
        "error": rule.error,
        "violation_count": rule.violation_count,
        "violated_for": time(rule.violated_for),
        "offenders": rule.offenders,
        "notes": rule.notes,
        "caveats": if rule.is_weak_pass() { &rule.caveats[..] } else { &[] },
        "stale_streams": rule.stale_streams,
        "judged": rule.judged,
        "longest_hold": rule.longest_hold.as_ref().map(|(field, held)| json!({ "field": field, "duration": time(*held) })),
        "observed": ranges.collect::<Value>(),
        "robustness": rule.robustness.map(float),
        "formula": rule.formula,
        "doc": rule.doc,
    });
    let violations = rule.violations.iter().map(move |Violation { begin, end, subject, causes }| ViolationJson {
        begin: time(*begin),
        end: time(*end),
        subject,
        causes,
    });
    WithList(fields, "violations", violations)
}

/// JSON has no infinity or NaN, and `null` would hide the sign.
fn float(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().into() }
}

fn across_json(rule: &AcrossRuns) -> Value {
    let steps = |steps: &[(String, String)]| {
        steps.iter().map(|(input, output)| json!({ "input": input, "output": output })).collect::<Value>()
    };
    let runs = rule.witness.iter().flat_map(|witness| &witness.runs);
    json!({
        "name": rule.name,
        "severity": rule.severity,
        "verdict": if rule.error.is_some() { "error" } else { rule.verdict.name() },
        "note": rule.note.trim_start_matches([':', ',', ' ']),
        "error": rule.error,
        "witness": runs.map(|run| json!({ "run": run.name, "steps": steps(&run.steps) })).collect::<Value>(),
    })
}
