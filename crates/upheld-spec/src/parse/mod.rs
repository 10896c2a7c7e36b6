//! Text to syntax. After an error the parser carries on at the next statement.

mod expression;
mod hints;
mod intervals;
mod machine;
mod print;
mod scanner;

use std::collections::HashSet;
use std::sync::Arc;

use upheld_signal::{Clock, Severity, composed};

use crate::diagnostic::{Diagnostic, Diagnostics, Place, Result, Source};
use crate::syntax::{Expr, Form, FreshnessDeclaration, Health, Let, Name, Quantifier, Rule, Spec, Steps};
use scanner::{RESERVED, Scanner};
pub use scanner::{quote_name, quote_text, quote_topic};

pub const MAX_SPEC_BYTES: usize = 16 << 20;
/// What errors offer when they find no rule.
pub(crate) const RULE_HELP: &str = "a rule looks like `rule slow: always speed < 2`";
/// How deep one expression may nest.
pub const MAX_DEPTH: usize = 150;

/// Reads a spec. `name` is what errors call its file.
pub fn parse(name: &str, text: &str) -> Result<Spec, Diagnostics> {
    let source = source(name, text)?;
    let place = Place { source: source.clone(), range: 0..source.text.len() };
    let mut spec = Spec {
        place,
        clock: Clock::Log,
        has_units: true,
        optional: Vec::new(),
        freshness: Vec::new(),
        lets: Vec::new(),
        rules: Vec::new(),
    };
    let (mut scanner, mut errors, mut has_clock) = (Scanner::new(&source), Vec::new(), false);
    while !scanner.rest().is_empty() {
        let start = scanner.at;
        let is_clock = scanner.sees("clock");
        scanner.depth = 0;
        if let Err(error) = scanner.statement(&mut spec) {
            errors.push(error);
            scanner.skip_statement(start);
        } else if is_clock && std::mem::replace(&mut has_clock, true) {
            errors.push(scanner.since(start).error("a spec has only one clock"));
        }
    }
    errors.extend(repeated(spec.lets.iter().map(|item| &item.name)));
    errors.extend(repeated(spec.rules.iter().map(|rule| &rule.name)));
    if errors.is_empty() { Ok(spec) } else { Err(Diagnostics::sorted(errors)) }
}

/// Reads one expression, as `eval` takes it.
pub fn parse_expression(text: &str) -> Result<Expr, Diagnostics> {
    let source = source("expression", text)?;
    let mut scanner = Scanner::new(&source);
    let expr = scanner.expression()?;
    if scanner.rest().is_empty() { Ok(expr) } else { Err(scanner.expected("an operator").into()) }
}

fn source(name: &str, text: &str) -> Result<Arc<Source>> {
    if text.len() > MAX_SPEC_BYTES {
        return Err(Place::new(name, "", 0..0).error(format!("a spec may have at most {} MiB", MAX_SPEC_BYTES >> 20)));
    }
    // With a lone CR for a line's end, the first comment would hide every rule after it.
    Ok(Arc::new(Source { name: name.to_owned(), text: composed(text).replace("\r\n", "\n").replace('\r', "\n") }))
}

fn repeated<'a>(names: impl Iterator<Item = &'a Name>) -> impl Iterator<Item = Diagnostic> {
    let mut seen = HashSet::new();
    let again = names.filter(move |name| !seen.insert(&name.text));
    again.map(|name| name.place.error(format!("`{}` is defined twice", name.text)).help("give this one another name"))
}

impl Scanner<'_> {
    fn statement(&mut self, spec: &mut Spec) -> Result<()> {
        let doc = self.doc();
        if let Some(severity) = self.eat_one_of(&[("rule", Severity::Rule), ("warn", Severity::Warn)]) {
            spec.rules.push(self.rule(severity, doc)?);
        } else if self.eat("let") {
            let name = self.name("a name")?;
            self.expect("=")?;
            spec.lets.push(Let { name, value: self.expression()? });
        } else if self.eat("health") {
            spec.lets.push(Let { name: self.name("a name")?, value: self.health()? });
        } else if self.eat("interval") {
            spec.lets.push(self.interval_statement()?);
        } else if self.eat("machine") {
            self.machine(spec, doc)?;
        } else if self.eat("clock") {
            let clock = self.eat_one_of(&[("log", Clock::Log), ("header", Clock::Header), ("publish", Clock::Publish)]);
            spec.clock = clock.ok_or_else(|| self.expected("`log`, `header` or `publish`"))?;
        } else if self.eat("optional") {
            spec.optional.extend(self.commas(|this| this.name("an event's name"))?);
        } else if let Some(expires) = self.eat_one_of(&[("hold", false), ("expire", true)]) {
            let targets = self.commas(Self::path)?;
            let expiry = expires.then(|| self.parse_expiry()).transpose()?;
            let declare = |target| FreshnessDeclaration { target, expiry: expiry.clone() };
            spec.freshness.extend(targets.into_iter().map(declare));
        } else {
            let error = self.expected("a statement");
            let is_explained = error.help.is_some() && !RESERVED.contains(&self.word());
            return Err(if is_explained { error } else { error.help(RULE_HELP) });
        }
        if self.rest().is_empty() || self.at_statement() {
            return Ok(());
        }
        Err(self.expected("an operator, or a statement on a new line"))
    }

    fn parse_expiry(&mut self) -> Result<Expr> {
        self.expect("after").map_err(|error| error.help("write `expire /cmd_vel after 500ms`"))?;
        self.sum()
    }

    fn rule(&mut self, severity: Severity, doc: String) -> Result<Rule> {
        let name = self.any_name("the rule's name")?;
        let steps = if self.eat("on") {
            Some(Steps::On(self.path()?))
        } else if self.eat("sampled") {
            Some(Steps::Sampled(self.sum()?))
        } else {
            None
        };
        self.expect(":").map_err(|error| error.help(format!("{RULE_HELP}, and an odd name goes in backticks")))?;
        let mut quantifiers = Vec::new();
        while (self.sees_second("runs") || self.sees_second("run"))
            && let Some(kind) = self.eat_one_of(&[("forall", Quantifier::Forall), ("exists", Quantifier::Exists)])
        {
            self.any_name("`runs`")?;
            quantifiers
                .extend(self.commas(|this| this.name("a name for the run"))?.into_iter().map(|name| (kind, name)));
            if !self.sees("forall") && !self.sees("exists") {
                self.expect(":")?;
            }
        }
        Ok(Rule { name, severity, doc, steps, quantifiers, formula: self.expression()? })
    }

    fn health(&mut self) -> Result<Expr> {
        let start = self.at;
        self.expect(":")?;
        self.expect("prior")?;
        let statuses = self.commas(|this| Ok((this.name("a status")?, this.probability()?)))?;
        if let Some(error) = repeated(statuses.iter().map(|(name, _)| name)).next() {
            return Err(error);
        }
        if (statuses.iter().map(|(_, prior)| prior).sum::<f64>() - 1.0).abs() > 1e-6 {
            return Err(self.since(start).error("the priors must add up to 1"));
        }
        let mut symptoms = Vec::new();
        while symptoms.is_empty() || self.sees("symptom") {
            let line = self.at;
            self.expect("symptom")?;
            let symptom = self.expression()?;
            self.expect(":")?;
            let likelihoods = self.commas(Self::probability)?;
            if likelihoods.len() != statuses.len() {
                return Err(self
                    .since(line)
                    .error(format!("expected {} likelihoods, one for each status", statuses.len())));
            }
            symptoms.push((symptom, likelihoods));
        }
        Ok(self.node(start, Form::Health(Box::new(Health { statuses, symptoms }))))
    }

    fn probability(&mut self) -> Result<f64> {
        let error = self.expected("a probability from 0 to 1");
        match self.sees_number().then(|| self.number()) {
            Some(Ok(Form::Number { digits, unit })) if unit.is_empty() => {
                digits.parse().ok().filter(|p| *p <= 1.0).ok_or(error)
            }
            _ => Err(error),
        }
    }
}
