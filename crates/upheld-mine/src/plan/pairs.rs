//! Which signals to compare sample by sample. All pairs would cost quadratic time, and mostly find coincidences.

use std::collections::BTreeMap;

use upheld_signal::Kind;
use upheld_spec::syntax::Expr;

use super::planner::{FieldPath, Planner};
use super::{Feature, Role};
use crate::names::{join_names, name_pair};

/// The most signals of which every pair is compared.
const MAX_SET_SIZE: usize = 12;

/// What the signals of a set have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SetKey {
    PathSuffix(String),
    Statistic(Feature),
    Siblings { record_index: usize, parent: String },
    Size(usize, usize),
}

#[derive(Default)]
pub struct ComparableSets {
    /// Each member has its topic and its path.
    sets: BTreeMap<SetKey, Vec<(String, FieldPath)>>,
    /// Separates the fields of records that share a path.
    record_index: usize,
}

impl ComparableSets {
    fn insert(&mut self, key: SetKey, topic: &str, path: FieldPath) {
        self.sets.entry(key).or_default().push((topic.to_owned(), path));
    }

    fn make_sibling_key(&self, parent: &str) -> SetKey {
        SetKey::Siblings { record_index: self.record_index, parent: parent.to_owned() }
    }

    pub fn end_record(&mut self) {
        self.record_index += 1;
    }

    pub fn remove_siblings(&mut self, parent: &FieldPath) {
        self.sets.remove(&self.make_sibling_key(&parent.text));
    }

    /// A scalar is compared with the other fields of its record, and with those of other topics whose paths end alike.
    pub fn add_scalar(&mut self, topic: &str, path: &FieldPath, kind: Kind) {
        // Integers in messages are mostly codes, but a table's column of measurements may start with integers.
        if kind == Kind::Int && !topic.is_empty() {
            return;
        }
        let parent = path.text.rsplit_once('.').map_or("", |(parent, _)| parent);
        self.insert(self.make_sibling_key(parent), topic, path.clone());
        if let [field, record, _] = path.text.rsplitn(3, '.').collect::<Vec<_>>()[..] {
            self.insert(SetKey::PathSuffix(format!("{record}.{field}")), topic, path.clone());
        }
    }

    pub fn add_statistics(&mut self, topic: &str, path: &FieldPath, structure: &Expr) {
        for feature in [Feature::Min, Feature::Mean, Feature::Max] {
            let expr = Some(feature.build_expression(structure.clone(), None));
            let statistic = FieldPath { expr, text: path.text.clone(), name: join_names(&path.name, &feature.name()) };
            self.insert(SetKey::Statistic(feature), topic, statistic);
        }
    }

    /// An array is compared item by item with the arrays of its size.
    pub fn add_array(&mut self, topic: &str, path: &FieldPath, structure: &Expr, (rows, columns): (usize, usize)) {
        self.insert(SetKey::Size(rows, columns), topic, FieldPath { expr: Some(structure.clone()), ..path.clone() });
    }
}

impl Planner<'_> {
    pub(super) fn add_differences(&mut self) {
        for set in std::mem::take(&mut self.comparable.sets).into_values().filter(|set| set.len() <= MAX_SET_SIZE) {
            for (index, (topic, left)) in set.iter().enumerate() {
                self.topic.clone_from(topic);
                for (_, right) in &set[index + 1..] {
                    let role = Role::Difference { left: left.to_expr().into(), right: right.to_expr().into() };
                    let name = name_pair(&left.name, "vs", &right.name);
                    self.add_signal(&[left, right], name, left.to_expr().minus(right.to_expr()), role);
                }
            }
        }
    }
}
