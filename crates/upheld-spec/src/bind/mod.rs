//! Syntax to a program: names are resolved, and types and units checked, against one run's catalogue.

mod alignment;
mod arithmetic;
mod arrays;
mod calls;
mod comparisons;
mod conditions;
mod freshness;
mod graph;
mod health;
mod history;
mod intervals;
mod missing;
mod moments;
mod names;
mod paths;
mod quantity;
mod rows;
mod rules;
mod terms;
mod windows;

use std::collections::HashMap;

use upheld_signal::Catalogue;

use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::program::{ConditionId, Program, Tap, TapId};
use crate::syntax::{Expr, Let, Rule, Spec};
use conditions::Context;
use graph::Graph;
pub use names::{matches_glob, short_type};
pub use paths::quote_literal;
use terms::Term;

/// How many expressions a spec may come to, once every `for` and `let` is written out.
pub const MAX_NODES: usize = 4_000_000;
/// Each error looks for near names, which is too slow for a whole large spec on the wrong run.
const MAX_ERRORS: usize = 300;
/// How deep an expression may nest, counting the `let`s that it uses.
const MAX_EXPANDED_DEPTH: usize = 200;

/// Binds every rule that is about one run.
pub fn bind(spec: &Spec, catalogue: &Catalogue) -> Result<Program, Diagnostics> {
    let mut binder = Binder::new(spec, catalogue);
    binder.rules()?;
    Ok(binder.finish())
}

/// Builds one program from a spec's rules, and from any expressions to tap, which may use the spec's `let`s.
pub struct Binder<'a> {
    spec: &'a Spec,
    catalogue: &'a Catalogue,
    graph: Graph,
    lets: HashMap<&'a str, &'a Let>,
    /// The `let`s being expanded, outermost first.
    expanding: Vec<&'a str>,
    let_terms: HashMap<(&'a str, bool), Result<Term>>,
    /// Where the formulas that are tapped stand.
    tapped_in: Context,
    /// Whether a table's events are taken as its rows, in the formula being bound.
    in_row_order: bool,
    scope: Scope,
    scopes_opened: usize,
    /// By the expression's address, its scope's number, its context and `in_row_order`.
    bound: HashMap<(usize, usize, Context, bool), ConditionId>,
    /// Errors that were set aside, so that binding could go on and find more.
    errors: Vec<Diagnostic>,
    /// Whether an error about a missing name looks for near ones. It is off after [`MAX_ERRORS`].
    suggests_names: bool,
    depth: usize,
    visits: usize,
}

/// The variables of `for` and `where`. A `let` sees none, and its scope has the number 0.
#[derive(Clone, Default)]
struct Scope {
    number: usize,
    variables: Vec<(String, Term)>,
}

impl<'a> Binder<'a> {
    pub fn new(spec: &'a Spec, catalogue: &'a Catalogue) -> Self {
        let mut graph = Graph::default();
        graph.program.timebase = catalogue.timebase;
        graph.program.query.clock = spec.clock;
        graph.program.optional = spec.optional.iter().map(|name| name.text.clone()).collect();
        Self {
            spec,
            catalogue,
            graph,
            lets: spec.lets.iter().map(|item| (item.name.text.as_str(), item)).collect(),
            expanding: Vec::new(),
            let_terms: HashMap::new(),
            tapped_in: Context::default(),
            in_row_order: false,
            scope: Scope::default(),
            scopes_opened: 0,
            bound: HashMap::new(),
            errors: Vec::new(),
            suggests_names: true,
            depth: 0,
            visits: 0,
        }
    }

    /// Also works out the robustness of each rule. Call it before binding anything.
    pub fn with_margins(mut self) -> Self {
        self.graph.program.has_margins = true;
        self
    }

    /// Adds every rule that is about one run. Rules across runs are left to the caller.
    pub fn rules(&mut self) -> Result<(), Diagnostics> {
        let spec = self.spec;
        self.require_rules()?;
        self.reporting(|this| {
            let rules = this.each(spec.rules.iter().filter(|rule| rule.quantifiers.is_empty()), Self::rule)?;
            this.graph.program.rules.extend(rules);
            this.each(&spec.freshness, Self::declare_freshness).map(drop)
        })
    }

    fn require_rules(&self) -> Result<()> {
        if self.spec.rules.is_empty() {
            return Err(self.spec.place.start().error("this spec has no rules").help(crate::parse::RULE_HELP));
        }
        Ok(())
    }

    /// From here on, formulas are tapped as if they stood in `rule`, and so on its steps.
    pub fn enter(&mut self, rule: &Rule) -> Result<(), Diagnostics> {
        self.tapped_in = self.reporting(|this| this.context_of(rule))?;
        Ok(())
    }

    /// Taps a formula as a condition, and anything else as a value. After an error the binder can still be used.
    pub fn tap(&mut self, expr: &Expr) -> Result<TapId, Diagnostics> {
        if let Some(listing) = self.reporting(|this| this.with_row_order(false, |this| this.listing(expr)))? {
            return Ok(self.graph.program.tap(listing));
        }
        if self.is_condition(expr) { self.tap_condition(expr) } else { self.tap_value(expr) }
    }

    /// Taps the samples of `expr`. A topic gives its stamps, and `age` the gap before each message.
    pub fn tap_value(&mut self, expr: &Expr) -> Result<TapId, Diagnostics> {
        Ok(self.tap_value_with_unit(expr)?.0)
    }

    /// Also identifies the unit that arithmetic would convert the samples from, by its name and scale.
    pub fn tap_value_with_unit(&mut self, expr: &Expr) -> Result<(TapId, Option<String>), Diagnostics> {
        self.in_row_order = self.reads_bare_column([expr]);
        let value = self.reporting(|this| match this.term(expr)? {
            Term::Age(of) => Ok(this.gap(of)),
            Term::Path(path) if path.is_message() => Ok(this.arrivals(&path).into()),
            term => this.value(term, &expr.place),
        })?;
        let unit = value.unit.map(|unit| format!("{} {}", unit.name, unit.first_scale()));
        Ok((self.graph.program.tap(Tap::Value(value.id)), unit))
    }

    pub fn tap_condition(&mut self, expr: &Expr) -> Result<TapId, Diagnostics> {
        let condition = self.formula(expr, false)?;
        Ok(self.graph.program.tap(Tap::Condition(condition)))
    }

    /// Taps the robustness of a formula.
    pub fn tap_margin(&mut self, expr: &Expr) -> Result<TapId, Diagnostics> {
        self.graph.program.has_margins = true;
        self.bound.clear();
        let condition = self.formula(expr, false)?;
        Ok(self.graph.program.tap(Tap::Margin(condition)))
    }

    /// Binds a formula for the caller to tap. Under an odd number of negations, a comparison with NaN is true.
    pub fn formula(&mut self, expr: &Expr, is_negated: bool) -> Result<ConditionId, Diagnostics> {
        self.in_row_order = self.reads_bare_column([expr]);
        let context = if is_negated { self.tapped_in.negated() } else { self.tapped_in };
        let condition = self.reporting(|this| this.condition(expr, context))?;
        let condition = self.graph.on(condition, None);
        Ok(self.graph.assign_timeline(condition))
    }

    pub fn program(&self) -> &Program {
        &self.graph.program
    }

    pub fn finish(mut self) -> Program {
        self.mark_aperiodic_fields();
        self.graph.program
    }

    fn reporting<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T, Diagnostics> {
        let result = self.scoped([], bind);
        let mut errors = std::mem::take(&mut self.errors);
        result.map_err(|last| {
            errors.push(last);
            Diagnostics::sorted(errors)
        })
    }

    /// Binds every item, even after one has failed.
    fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut bind: impl FnMut(&mut Self, I) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut bound, mut failure) = (Vec::new(), None);
        for item in items {
            match bind(self, item) {
                Ok(done) => bound.push(done),
                Err(error) if self.visits > MAX_NODES || self.errors.len() >= MAX_ERRORS => return Err(error),
                Err(error) => self.errors.extend(failure.replace(error)),
            }
        }
        failure.map_or(Ok(bound), Err)
    }

    fn scoped<T>(
        &mut self,
        variables: impl IntoIterator<Item = (String, Term)>,
        bind: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (number, count) = (self.scope.number, self.scope.variables.len());
        self.scopes_opened += 1;
        self.scope.number = self.scopes_opened;
        self.scope.variables.extend(variables);
        let result = bind(self);
        self.scope.number = number;
        self.scope.variables.truncate(count);
        result
    }

    /// Every recursion goes through here, so that no spec can exhaust the stack or take forever.
    fn visiting<T>(&mut self, expr: &Expr, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.visits += 1;
        if self.visits > MAX_NODES {
            let error = expr.place.error(format!("written out, this spec has more than {MAX_NODES} expressions"));
            return Err(error.help("let each `for` range over less, or split the spec"));
        }
        if self.depth >= MAX_EXPANDED_DEPTH {
            return Err(expr
                .place
                .error(format!("with its `let`s, this is nested more than {MAX_EXPANDED_DEPTH} deep")));
        }
        self.depth += 1;
        let result = bind(self);
        self.depth -= 1;
        result
    }
}
