//! From a rule to an automaton. The binder resolves the rule, and the monitor computes its conditions.

mod bound;
mod fields;
mod logic;
mod search;

use std::sync::Arc;

pub(crate) use bound::{Bound, Source, distinct_rows};
pub(crate) use logic::Logic;
pub(crate) use search::{Horizon, judge};
use upheld_automata::Numbering;
use upheld_signal::{Catalogue, Field, Severity, Timebase, Topic, Type, Unlisted, Verdict};
use upheld_spec::syntax::{Quantifier, Rule};
use upheld_spec::{Diagnostic, Program, Spec, quote_name};

use crate::formats::dot::Diagram;
use crate::{Error, Result, Step, Symbol};

/// One rule, about one run or several.
#[derive(Clone, Debug)]
pub struct Property {
    /// Holds just this rule.
    spec: Spec,
    bad_prefixes: Option<Given>,
}

/// A bad-prefix automaton. The rule then only lists the conditions on its edges, one to a part.
#[derive(Clone, Debug)]
struct Given {
    accepting: Vec<bool>,
    /// From, the index of a part, and to.
    edges: Vec<(u32, u32, u32)>,
}

impl Property {
    pub fn new(spec: &Spec, rule: &Rule) -> Self {
        let Spec { place, clock, optional, lets, .. } = spec;
        let spec = Spec {
            has_units: spec.has_units,
            place: place.clone(),
            clock: *clock,
            optional: optional.clone(),
            freshness: Vec::new(),
            lets: lets.clone(),
            rules: vec![rule.clone()],
        };
        Self { spec, bad_prefixes: None }
    }

    /// One for each rule of `spec`, which must have some.
    pub fn all(spec: &Spec) -> Result<Vec<Self>> {
        if spec.rules.is_empty() {
            upheld_spec::bind(spec, &Catalogue::default())?;
        }
        Ok(spec.rules.iter().map(|rule| Self::new(spec, rule)).collect())
    }

    /// Reads a bad-prefix automaton from DOT. Its edges are conditions, its double circles are violations, and its
    /// graph attribute `runs` names the runs, which are otherwise `a, b`.
    pub fn from_dot(file: &str, name: &str, text: &str) -> Result<Self> {
        let diagram = Diagram::parse(file, text)?;
        let accepting: Vec<_> = (0..diagram.nodes.len() as u32).map(|node| diagram.is_accepting(node)).collect();
        if accepting[0] || !diagram.arrows.iter().any(|arrow| accepting[arrow.to as usize]) {
            let expected =
                "a bad-prefix automaton has an edge to a state with shape=doublecircle, and does not start in one";
            return Err(Error::Refused(format!("{file}: {expected}")));
        }
        let (mut labels, mut edges) = (Numbering::default(), Vec::new());
        for arrow in &diagram.arrows {
            upheld_spec::parse_expression(&arrow.label.text)
                .map_err(|error| Error::at(file, arrow.line, format!("this label is no condition\n{error}")))?;
            edges.push((arrow.from, labels.number(format!("always ({}\n)", arrow.label.text)), arrow.to));
        }
        let runs = diagram.attributes.get("runs").map_or("a, b", |runs| runs.text.trim());
        let quantifier = if runs.is_empty() { String::new() } else { format!("forall runs {runs}:") };
        let rule = format!("rule {}: {quantifier} {}", quote_name(name), labels.values().join(" and "));
        Ok(Self { spec: upheld_spec::parse(file, &rule)?, bad_prefixes: Some(Given { accepting, edges }) })
    }

    pub(crate) fn rule(&self) -> &Rule {
        &self.spec.rules[0]
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.spec
    }

    pub fn name(&self) -> &str {
        &self.rule().name.text
    }

    /// The run variables. A rule about one run has one, with no name.
    pub fn runs(&self) -> Vec<&str> {
        let named: Vec<_> = self.rule().quantifiers.iter().map(|(_, name)| name.text.as_str()).collect();
        if named.is_empty() { vec![""] } else { named }
    }

    pub(crate) fn quantifier(&self, run: usize) -> Quantifier {
        self.rule().quantifiers.get(run).map_or(Quantifier::Forall, |(quantifier, _)| *quantifier)
    }

    pub(crate) fn is_universal(&self) -> bool {
        self.rule().quantifiers.iter().all(|(quantifier, _)| *quantifier == Quantifier::Forall)
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.rule().formula.place.error(message)
    }

    /// Binds the rule to a table with one row for each step, and with `fields` once for each run.
    /// With no `fields`, any name is taken for a field.
    pub(crate) fn program(&self, fields: Option<&[Field]>) -> Result<Program> {
        let quantifiers = &self.rule().quantifiers;
        for (index, (_, run)) in quantifiers.iter().enumerate() {
            let mut taken =
                quantifiers[..index].iter().map(|(_, name)| name).chain(self.spec.lets.iter().map(|item| &item.name));
            if taken.any(|name| name.text == run.text) {
                return Err(run.place.error(format!("`{}` already names something else", run.text)).into());
            }
        }
        let record = |fields: Arc<[Field]>| Type::Record { type_name: String::new(), fields, kind: None };
        let run = record(fields.unwrap_or_default().into());
        let named =
            quantifiers.iter().map(|(_, name)| Field { name: name.text.clone(), layout: run.clone(), unit: None });
        let layout = if quantifiers.is_empty() { run.clone() } else { record(named.collect()) };
        let catalogue = Catalogue {
            timebase: Timebase::Rows,
            topics: vec![Topic { name: String::new(), type_name: String::new(), layout: Ok(layout) }],
            unlisted: if fields.is_some() { Unlisted::Nothing } else { Unlisted::Columns },
            ..Catalogue::default()
        };
        let mut spec = self.spec.clone();
        (spec.rules[0].quantifiers, spec.rules[0].steps, spec.optional) = (Vec::new(), None, Vec::new());
        Ok(upheld_spec::bind(&spec, &catalogue)?)
    }

    pub(crate) fn judgement(&self, verdict: Verdict, note: impl Into<String>) -> Judgement {
        let Rule { name, severity, doc, .. } = self.rule();
        Judgement {
            name: name.text.clone(),
            severity: *severity,
            doc: doc.clone(),
            verdict,
            note: note.into(),
            causes: Vec::new(),
            witness: Vec::new(),
            repeats_from: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub name: String,
    pub severity: Severity,
    pub doc: String,
    pub verdict: Verdict,
    /// What follows the verdict's name, such as `after 2 steps` or `: the budget ran out`.
    pub note: String,
    /// The values that broke the rule, as clauses such as `a.y was false`.
    pub causes: Vec<String>,
    /// The runs that break the rule, or that uphold one which begins with `exists`.
    pub witness: Vec<WitnessRun>,
    /// The witness's steps from this one on, counted from 0, repeat for ever.
    pub repeats_from: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct WitnessRun {
    /// The run variable, or empty in a rule about one run.
    pub variable: String,
    /// The recording that it is, if it is one.
    pub source: Option<String>,
    pub steps: Vec<Step>,
    /// Each step's fields as rules read them. As JSON Lines, these are a recording.
    pub rows: Vec<Symbol>,
    /// The model's transitions that it takes.
    pub transitions: Vec<u32>,
}
