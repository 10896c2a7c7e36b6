//! `upheld check --format r2u2`: a line `3:17,T` says that formula 3 is true through step 17, since its last line.

use std::io::{self, Write};

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use upheld::watch::{Summary, rule_conditions};
use upheld::{Error, Job, Monitor, Reader, Rules, Run};
use upheld_signal::{Batch, Instant, Time, Timebase};
use upheld_spec::program::{Tap, TapId};
use upheld_spec::{Binder, Program};

use crate::output::Format;
use crate::{Outcome, console, runs};

/// Lets `--format` take `r2u2` too.
pub fn allow(format: clap::Arg) -> clap::Arg {
    let parse = |name: String| clap::ValueEnum::from_str(&name, false).unwrap_or(Format::R2u2);
    format.value_parser(PossibleValuesParser::new(["text", "json", "markdown", "r2u2"]).map(parse))
}

pub fn check(job: &Job, rules: &Rules, runs: &[Run]) -> anyhow::Result<Outcome> {
    ensure!(runs.len() == 1, "--format r2u2 takes one run, and there are {}", runs.len());
    let summary = job.under(rules).one(&runs[0], |reader| print(reader, rules));
    let summary = summary.map_err(|error| runs::failure(&runs[0].name, error))?;
    runs::warn(&runs[0].name, &summary.warnings);
    Ok(summary.verdict().map_or(Outcome::Failed, Outcome::from))
}

fn print(reader: &Reader, rules: &Rules) -> upheld::Result<Summary> {
    rules.refuse_rules_across_runs()?;
    let (program, mut formulas) = bind(reader, rules)?;
    let (mut out, mut text, mut written) = (console::stdout(), Vec::new(), Ok(()));
    // Rows are never out of order, so the reading never starts again, and lines can go out at once.
    let write = |(): &mut (), monitor: &Monitor, _: &Batch| {
        if written.is_ok() {
            written = formulas
                .iter_mut()
                .try_for_each(|formula| formula.write(monitor.changes(formula.tap), &mut text, &mut out));
        }
    };
    let (mut monitor, (), ending) = reader.monitor(&program, || (), write)?;
    written?;
    let mut summary = Summary { rules: monitor.finish(ending.complete), ..Summary::default() };
    summary.is_damaged = !ending.complete;
    let end = ending.span.map_or(0, |(_, last)| last + 1);
    for (number, formula) in formulas.iter_mut().enumerate() {
        formula.write(monitor.changes(formula.tap), &mut text, &mut out)?;
        formula.write(&[(Instant::at(end), None)], &mut text, &mut out)?;
        if let (Some(step), true) = (formula.unknown_from, formula.has_unsaid) {
            summary.warnings.push(format!("formula {number} is unknown at step {step}, so its lines stop before that"));
        }
    }
    out.flush()?;
    summary.warnings.extend(ending.damage.iter().map(ToString::to_string).chain(ending.warnings));
    Ok(summary)
}

/// R2U2 numbers a contract's assumption, the contract itself, and the two together.
fn bind(reader: &Reader, rules: &Rules) -> upheld::Result<(Program, Vec<Formula>)> {
    let catalogue = reader.catalogue(rules.spec.has_glob())?;
    if catalogue.timebase != Timebase::Rows {
        return Err(Error::Refused("--format r2u2 counts steps, and this run has time: try `upheld watch`".into()));
    }
    let mut binder = Binder::new(&rules.spec, &catalogue);
    binder.rules()?;
    let mut contracts = Vec::new();
    for rule in &rules.spec.rules {
        let names = upheld_mltl::contract_parts(&rule.name.text);
        let parts = rules.spec.lets.iter().filter(|item| names.contains(&item.name.text));
        contracts.push(parts.map(|item| binder.tap_condition(&item.value)).collect::<Result<Vec<_>, _>>()?);
    }
    let (mut program, mut formulas) = (binder.finish(), Vec::new());
    for ((condition, parts), rule) in rule_conditions(&mut program).into_iter().zip(contracts).zip(&rules.spec.rules) {
        let tap = program.tap(Tap::Condition(condition));
        let says = |truth, status| Some((truth, format!("Contract {} {status} at ", rule.name.text)));
        let all = match parts[..] {
            [active, verified] => {
                vec![
                    (active, says(false, "inactive")),
                    (tap, says(false, "invalid")),
                    (verified, says(true, "verified")),
                ]
            }
            _ => vec![(tap, None)],
        };
        for (tap, contract) in all {
            let prefix = format!("{}:", formulas.len());
            formulas.push(Formula { tap, prefix, contract, truth: None, unknown_from: None, has_unsaid: false });
        }
    }
    Ok((program, formulas))
}

struct Formula {
    tap: TapId,
    prefix: String,
    /// The truth that says something about a contract, and the words for it.
    contract: Option<(bool, String)>,
    /// Of the stretch that has no line yet.
    truth: Option<bool>,
    /// A line reaches back to the one before, so none can follow an unknown step.
    unknown_from: Option<Time>,
    has_unsaid: bool,
}

impl Formula {
    /// `text` is room to work in.
    fn write(
        &mut self,
        changes: &[(Instant, Option<bool>)],
        text: &mut Vec<u8>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        text.clear();
        let mut digits = itoa::Buffer::new();
        for &(at, next) in changes {
            if self.unknown_from.is_some() {
                self.has_unsaid |= next.is_some();
                continue;
            }
            if let Some(truth) = std::mem::replace(&mut self.truth, next) {
                let step = digits.format(at.stamp() - 1).as_bytes();
                text.extend_from_slice(self.prefix.as_bytes());
                text.extend_from_slice(step);
                text.extend_from_slice(&[b',', if truth { b'T' } else { b'F' }, b'\n']);
                if let Some((_, words)) = self.contract.as_ref().filter(|(telling, _)| *telling == truth) {
                    text.extend([words.as_bytes(), step, b"\n"].concat());
                }
            }
            if next.is_none() {
                self.unknown_from = Some(at.stamp());
            }
        }
        out.write_all(text)
    }
}
