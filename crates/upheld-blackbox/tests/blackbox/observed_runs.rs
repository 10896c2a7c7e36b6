//! A verdict of `probe` rests on what the system itself has answered.

use serde_json::json;
use upheld_blackbox::{Control, Fault, Findings, Options, Symbol, System, probe};
use upheld_signal::Verdict::{Inconclusive, Upheld, Violated};

use crate::{Answer, dot, properties, simulated, tampered};

/// A vehicle that follows another. Its state is continuous, so it cannot be learned.
struct Follower {
    speed: f64,
    gap: f64,
    format_output: fn(&Self) -> Symbol,
}

impl System for Follower {
    fn inputs(&mut self) -> Result<Vec<Symbol>, Fault> {
        let levels = [0.0, 0.5, 1.0];
        Ok(levels.iter().flat_map(|throttle| levels.map(|lead| json!({"throttle": throttle, "lead": lead}))).collect())
    }

    fn reset(&mut self) -> Result<(), Fault> {
        (self.speed, self.gap) = (0.0, 3.0);
        Ok(())
    }

    fn step(&mut self, input: &Symbol) -> Answer {
        let [throttle, lead] = ["throttle", "lead"].map(|name| input[name].as_f64().unwrap());
        self.speed += 0.3 * (if self.gap > 1.0 { 2.0 * throttle } else { 0.0 } - self.speed);
        self.gap += 0.5 * (lead - self.speed);
        Ok(Some((self.format_output)(self)))
    }
}

fn run_probe(rules: &str, systems: Vec<Box<dyn System + '_>>, options: &Options) -> Findings {
    probe(&properties(rules), systems, options, &Control::default()).unwrap()
}

fn create_follower(format_output: fn(&Follower) -> Symbol) -> Vec<Box<dyn System>> {
    vec![Box::new(Follower { speed: 0.0, gap: 0.0, format_output })]
}

fn format_state(follower: &Follower) -> Symbol {
    json!({"speed": follower.speed, "gap": follower.gap})
}

#[test]
fn probe_reports_a_violation_that_no_hypothesis_contains() {
    let options = Options { budget: Some(20_000), ..Options::default() };
    for rule in ["always gap > 0", "forall runs a, b: always a.gap - b.gap < 3.5"] {
        let findings = run_probe(&format!("rule r: {rule}"), create_follower(format_state), &options);
        assert_eq!(findings.verdict(), Some(Violated), "{rule}");
        assert!(findings.learned.unwrap().costs.steps < 20_000, "{rule}");
        for run in &findings.rules[0].witness {
            let mut system = create_follower(format_state).remove(0);
            system.reset().unwrap();
            assert!(run.steps.iter().all(|step| system.step(&step.input).unwrap().unwrap() == step.output));
        }
    }
}

#[test]
fn probe_is_violated_exactly_when_the_system_broke_the_rule_within_the_budget() {
    let model = dot(r#"s0 -> s0 [label="a/ok"] s0 -> s1 [label="b/ok"] s1 -> s0 [label="a/ok"] s1 -> s2 [label="b/on"]
        s2 -> s0 [label="a/bad"] s2 -> s2 [label="b/on"]"#);
    for budget in 1..60 {
        let mut is_broken = false;
        let system = tampered(&model, |answer| {
            is_broken |= matches!(&answer, Ok(Some(output)) if output == "bad");
            answer
        });
        let options = Options { budget: Some(budget), ..Options::default() };
        let verdict = run_probe(r#"rule r: never output == "bad""#, system, &options).verdict();
        assert_eq!(verdict, Some(if is_broken { Violated } else { Inconclusive }), "budget {budget}");
    }
}

#[test]
fn probe_finds_a_violation_that_builds_up_unobserved() {
    for (seed, extra_states) in (0..10).flat_map(|seed| [(seed, None), (seed, Some(1))]) {
        let system = create_follower(|follower| json!({"crash": follower.gap <= 0.0}));
        let options = Options { seed, extra_states, budget: Some(20_000), ..Options::default() };
        assert_eq!(run_probe("rule r: never crash", system, &options).verdict(), Some(Violated), "seed {seed}");
    }
}

#[test]
fn probe_runs_the_documented_number_of_test_steps() {
    let findings = run_probe("rule r: never crash", create_follower(|_| json!({"crash": false})), &Options::default());
    assert!(findings.json()["tested_steps"].as_u64().unwrap() >= 9 * 1_500);
}

#[test]
fn probe_repeats_the_final_test_after_any_resume_of_an_unversioned_system() {
    let rule = r#"rule r: never output == "bad""#;
    let [correct, broken] = ["ok", "bad"].map(|output| {
        dot(&format!(
            r#"s0 -> s1 [label="a/x"] s1 -> s2 [label="a/y"] s2 -> s2 [label="a/z"]
               s0 -> s0 [label="b/ok"] s1 -> s0 [label="b/{output}"] s2 -> s0 [label="b/ok"]"#
        ))
    });
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("runs");
    let options =
        Options { checkpoint: Some(path.clone()), extra_states: Some(1), patience: Some(50), ..Options::default() };
    assert_eq!(run_probe(rule, simulated(&correct), &options).verdict(), Some(Upheld));
    let text = std::fs::read_to_string(&path).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    // A kill leaves a prefix of the file.
    for line_count in 1..=lines.len() {
        for (system, is_upheld) in [(&broken, false), (&correct, true)] {
            std::fs::write(&path, lines[..line_count].concat()).unwrap();
            let verdict = run_probe(rule, simulated(system), &options).verdict();
            assert_eq!(verdict == Some(Upheld), is_upheld, "{line_count} lines");
        }
    }
}
