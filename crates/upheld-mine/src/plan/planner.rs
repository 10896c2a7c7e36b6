//! The state of planning, and its outer loop over topics and the user's `let`s.

use std::collections::{HashMap, HashSet};

use upheld_signal::{Catalogue, natural_order};
use upheld_spec::syntax::{Expr, Form};
use upheld_spec::{Binder, parse_expression};

use super::pairs::ComparableSets;
use super::signal::FleetMembership;
use super::structures::Shape;
use super::{Definition, LET_TOPIC, Plan, Role, Signal, Survey, fleets, get_tapped_node};
use crate::names::join_names;
use crate::{Error, Expression, Result, Search};

/// A topic, or a part of its messages.
#[derive(Clone, Debug)]
pub struct FieldPath {
    /// `None` for a table's rows, which have no name.
    pub expr: Option<Expr>,
    /// As the options name it. Empty for a `let`.
    pub text: String,
    /// As it appears in the names of rules.
    pub name: String,
}

impl FieldPath {
    pub fn to_expr(&self) -> Expr {
        self.expr.clone().unwrap_or_else(|| Expr::name(""))
    }

    pub fn field(&self, field: &str) -> Self {
        let separator = if self.text.is_empty() { "" } else { "." };
        Self {
            expr: Some(self.expr.clone().map_or_else(|| Expr::name(field), |record| record.field(field))),
            text: format!("{}{separator}{field}", self.text),
            name: join_names(&self.name, field),
        }
    }

    pub fn item(&self, index: usize) -> Self {
        self.extend(self.to_expr().item(index), &format!("[{index}]"), &index.to_string())
    }

    pub fn all_items(&self) -> Self {
        self.extend(self.to_expr().all_items(), "[*]", "")
    }

    pub fn select(&self, key: &str, value: &str) -> Self {
        let literal = Expr::text(value);
        self.extend(self.to_expr().select(key, literal.clone()), &format!("{{{key} == {literal}}}"), value)
    }

    fn extend(&self, expr: Expr, text_suffix: &str, name_suffix: &str) -> Self {
        Self { expr: Some(expr), text: self.text.clone() + text_suffix, name: join_names(&self.name, name_suffix) }
    }
}

pub struct Planner<'a> {
    pub catalogue: &'a Catalogue,
    pub search: &'a Search,
    pub survey: &'a mut Survey,
    plan: Plan,
    /// The topic that is being planned, and its fleet.
    pub topic: String,
    pub fleet: Option<FleetMembership>,
    pub comparable: ComparableSets,
    /// The names that a new `let` cannot have.
    reserved_names: HashSet<String>,
}

impl<'a> Planner<'a> {
    pub fn new(catalogue: &'a Catalogue, search: &'a Search, survey: &'a mut Survey, plan: Plan) -> Self {
        let lets = search.with.iter().flat_map(|spec| &spec.lets).map(|item| item.name.text.as_str());
        let roots = plan.topics.iter().filter_map(|topic| topic.split('.').next());
        let reserved_names = roots.chain(lets).map(str::to_owned).collect();
        let comparable = ComparableSets::default();
        Self { catalogue, search, survey, plan, topic: String::new(), fleet: None, comparable, reserved_names }
    }

    pub fn build_plan(mut self) -> Result<Plan> {
        self.add_user_lets()?;
        let (mut topics, excluded): (Vec<_>, Vec<_>) =
            self.catalogue.topics.iter().partition(|topic| self.search.includes_part_of(&topic.name));
        self.plan.skipped_paths.extend(excluded.iter().map(|topic| (topic.name.clone(), topic.name.clone())));
        topics.sort_by(|a, b| natural_order(&a.name, &b.name));
        let fleets = fleets::find_fleets(self.catalogue, &topics);
        let fleet_by_topic: HashMap<_, _> =
            fleets.iter().flat_map(|fleet| fleet.members.iter().map(move |member| (member, fleet))).collect();
        for topic in topics {
            let fleet = fleet_by_topic.get(&topic.name);
            if let Some(fleet) = fleet.filter(|fleet| fleet.members[0] == topic.name) {
                self.add_distance_matrix(fleet, topic);
            }
            self.fleet = fleet.and_then(|fleet| fleet.to_membership());
            self.add_topic(topic);
            self.fleet = None;
        }
        self.add_differences();
        Ok(self.plan)
    }

    /// Adds a signal, if the options include all of its `sources`.
    pub fn add_signal(&mut self, sources: &[&FieldPath], name: String, expr: Expr, role: Role) {
        let source_paths: Vec<_> =
            sources.iter().map(|path| path.text.clone()).filter(|text| !text.is_empty()).collect();
        if source_paths.iter().all(|path| self.search.includes(path)) {
            self.plan.signals.push(Signal {
                fleet: self.fleet.clone(),
                source_paths,
                ..Signal::new(&self.topic, name, expr, role)
            });
        }
    }

    pub fn skip_path(&mut self, path: &FieldPath) {
        self.plan.skipped_paths.push((self.topic.clone(), path.text.clone()));
    }

    /// Whether the options include `path`. If not, it is recorded as skipped.
    pub fn accept_path(&mut self, path: &FieldPath) -> bool {
        let is_included = path.text.is_empty() || self.search.includes(&path.text);
        if !is_included {
            self.skip_path(path);
        }
        is_included
    }

    /// Names a computed structure with a `let`, except in a fleet, whose variable a `let` cannot refer to.
    pub fn define_let(&mut self, name: &str, expr: Expr) -> Expr {
        if self.fleet.is_some() {
            return expr;
        }
        let mut name = name.to_owned();
        while !self.reserved_names.insert(name.clone()) {
            name.push_str("_items");
        }
        let name = Expression::from(Expr::name(&name));
        self.plan.definitions.push(Definition {
            topic: self.topic.clone(),
            name: name.clone(),
            expression: expr.into(),
        });
        name.to_tree()
    }

    fn add_user_lets(&mut self) -> Result<()> {
        let Some(spec) = &self.search.with else { return Ok(()) };
        LET_TOPIC.clone_into(&mut self.topic);
        let mut binder = Binder::new(spec, self.catalogue);
        let mut first_error = None;
        for item in &spec.lets {
            let expr = parse_expression(&Expr::name(&item.name.text).to_string())?;
            // These grow between samples, so a tap does not show what a rule would compare.
            if matches!(&item.value.form, Form::Call(function, _) if ["age", "elapsed"].contains(&&*function.text)) {
                continue;
            }
            let names_item = |expr: &Expr| matches!(&expr.form, Form::Name(name) if *name == item.name.text);
            let tap = match binder.tap_value(&expr) {
                Ok(tap) => tap,
                // It may be a record, whose errors show in the `let`s that use it.
                Err(_) if spec.lets.iter().any(|other| other.value.any(&names_item)) => continue,
                // A condition that looks ahead, or a list of topics, is valid but has no samples.
                Err(errors) => {
                    first_error = first_error.or(binder.tap(&expr).is_err().then_some(errors));
                    continue;
                }
            };
            let node = get_tapped_node(binder.program(), tap).clone();
            let path = FieldPath { expr: Some(expr), text: String::new(), name: join_names("", &item.name.text) };
            match (node.is_constant, node.is_array) {
                (true, _) => {}
                (false, false) => self.add_scalar(&path, "", node.kind),
                (false, true) => {
                    if let Some(preview) = self.survey.request(path.to_expr()) {
                        self.add_structure(&path, None, Shape::from_preview(&preview), node.kind);
                    }
                }
            }
        }
        self.comparable.end_record();
        first_error.map_or(Ok(()), |errors| Err(Error::Spec(errors)))
    }
}
