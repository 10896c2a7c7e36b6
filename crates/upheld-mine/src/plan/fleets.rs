//! Fleets: topics that differ only by their namespace.

use std::collections::BTreeMap;

use upheld_signal::{Catalogue, Kind, Topic, Type};
use upheld_spec::quote_name;
use upheld_spec::syntax::Expr;

use super::fields::find_field;
use super::planner::{FieldPath, Planner};
use super::signal::FleetMembership;
use super::structures::Shape;
use crate::names::join_names;
use crate::options::matches_pattern;

/// A distance matrix has the square of this many cells.
const MAX_ROBOTS: usize = 200;

pub struct Fleet {
    pattern: String,
    /// What a `for` calls each member.
    variable: String,
    pub members: Vec<String>,
    is_numbered: bool,
}

impl Fleet {
    /// Three or more numbered topics may share their rules.
    pub fn to_membership(&self) -> Option<FleetMembership> {
        (self.is_numbered && self.members.len() >= 3).then(|| FleetMembership {
            pattern: self.pattern.clone(),
            variable: self.variable.clone(),
            member_count: self.members.len(),
        })
    }
}

/// `topics` are in natural order.
pub fn find_fleets(catalogue: &Catalogue, topics: &[&Topic]) -> Vec<Fleet> {
    let mut by_suffix: BTreeMap<_, Vec<(&str, &Topic)>> = BTreeMap::new();
    for topic in topics.iter().filter(|topic| quote_name(&topic.name) == topic.name) {
        if let Some((namespace, suffix)) = topic.name.strip_prefix('/').and_then(|name| name.split_once('/')) {
            by_suffix.entry((suffix, &topic.type_name)).or_default().push((namespace, topic));
        }
    }
    by_suffix.into_iter().filter_map(|((suffix, _), members)| build_fleet(catalogue, suffix, &members)).collect()
}

/// Each member has its namespace and its topic.
fn build_fleet(catalogue: &Catalogue, suffix: &str, members: &[(&str, &Topic)]) -> Option<Fleet> {
    let stem = members[0].0.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_numbered = members
        .iter()
        .all(|(namespace, _)| namespace.strip_prefix(stem).is_some_and(|number| number.parse::<u32>().is_ok()));
    let stem = if is_numbered { stem } else { "" };
    let pattern = format!("/{stem}*/{suffix}");
    // Two unnumbered namespaces are more often two views of one robot, as /wheel/odom and /visual/odom are.
    let is_fleet = members.len() >= if is_numbered { 2 } else { 3 }
        && catalogue.topics.iter().filter(|topic| matches_pattern(&pattern, &topic.name)).count() == members.len();
    let variable = Some(join_names("", stem)).filter(|word| quote_name(word) == *word).unwrap_or("robot".to_owned());
    let members = members.iter().map(|(_, topic)| topic.name.clone()).collect();
    is_fleet.then_some(Fleet { pattern, variable, members, is_numbered })
}

/// The fields that lead to a message's position, and its axes.
fn find_position(message: &Type, type_name: &str) -> Option<(&'static [&'static str], Vec<&'static str>)> {
    let mut paths: Vec<&[&str]> = vec![
        &["pose", "pose", "position"],
        &["pose", "position"],
        &["position"],
        &["point"],
        &["transform", "translation"],
    ];
    if type_name.contains("Pose") || type_name.contains("Point") {
        paths.push(&[]);
    }
    paths.into_iter().find_map(|path| {
        let record = path.iter().try_fold(message, |record, name| find_field(record, name))?;
        let axes: Vec<_> = ["x", "y", "z"].into_iter().filter(|axis| find_field(record, axis).is_some()).collect();
        (axes.len() >= 2).then_some((path, axes))
    })
}

impl Planner<'_> {
    /// Adds the distance matrix of a fleet whose messages have positions.
    pub(super) fn add_distance_matrix(&mut self, fleet: &Fleet, first: &Topic) {
        let position = first.layout.as_ref().ok().and_then(|message| find_position(message, &first.type_name));
        let Some((fields, axes)) = position.filter(|_| fleet.members.len() <= MAX_ROBOTS) else { return };
        self.topic.clone_from(&fleet.pattern);
        let topics =
            FieldPath { expr: Some(Expr::name(&fleet.pattern)), text: first.name.clone(), name: String::new() };
        let position = fields.iter().fold(topics, |path, field| path.field(field));
        let matrix = Expr::call("distances", axes.iter().map(|axis| position.field(axis).to_expr()));
        let robots = fleet.members.iter().filter_map(|member| member.split('/').nth(1)).map(str::to_owned).collect();
        let path = FieldPath { name: join_names(&fleet.pattern, "distances"), ..position };
        self.add_structure(&path, Some(matrix), Shape::Distances(robots), Kind::Float64);
    }
}
