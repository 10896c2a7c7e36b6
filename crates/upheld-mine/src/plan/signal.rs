//! A signal to summarize. Summaries store these, and the aliases are the field names of format version 1.

use serde::{Deserialize, Serialize};
use upheld_spec::syntax::{Expr, Form};

use super::Feature;
use crate::Expression;
use crate::names::{NameWords, join_names};

/// The topic under which the user's `let`s are listed.
pub const LET_TOPIC: &str = "(let)";
/// The topic under which rules about the whole run are listed.
pub const RUN_TOPIC: &str = "(run)";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// The topic under which its rules are listed, or the pattern of a fleet. Empty for a table's columns.
    #[serde(alias = "group")]
    pub topic: String,
    /// The prefix of its rules' names.
    pub name: String,
    pub expression: Expression,
    /// For a signal that is pooled over a fleet, what `expression` calls each member of `topic`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// For a signal of one numbered topic, the fleet that it may be pooled over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fleet: Option<FleetMembership>,
    pub role: Role,
    /// The topics or fields that it reads, as the options name them.
    #[serde(alias = "reads")]
    pub source_paths: Vec<String>,
    /// Identifies the unit that arithmetic would convert it from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FleetMembership {
    pub pattern: String,
    pub variable: String,
    pub member_count: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Field,
    /// A timestamp or a sequence number, of which only the steps matter.
    Counter,
    /// The arrival times of a topic's messages.
    Arrivals,
    Rate,
    /// An angle without its jumps, of which only the derivative matters.
    UnwrappedAngle,
    /// A number or a Boolean that is computed from an array or a matrix.
    Feature {
        #[serde(alias = "of")]
        structure: Expression,
        feature: Feature,
    },
    /// The items of an array or a matrix.
    Cells {
        /// For a distance matrix, the robot in each row.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        robots: Vec<String>,
    },
    /// `left - right`, item by item for arrays.
    Difference {
        left: Expression,
        right: Expression,
    },
}

/// A `let` that names a computed structure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    #[serde(alias = "group")]
    pub topic: String,
    pub name: Expression,
    pub expression: Expression,
}

/// Identifies a signal in every run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SignalKey {
    fleet_pattern: Option<String>,
    expression: Expression,
    is_arrivals: bool,
}

impl SignalKey {
    /// The key of a value that is not pooled.
    pub fn new(expression: &Expression) -> Self {
        Self { fleet_pattern: None, expression: expression.clone(), is_arrivals: false }
    }
}

impl Signal {
    pub fn new(topic: &str, name: String, expr: Expr, role: Role) -> Self {
        Self {
            topic: topic.to_owned(),
            name,
            expression: expr.into(),
            variable: None,
            fleet: None,
            role,
            source_paths: Vec::new(),
            unit: None,
        }
    }

    pub fn key(&self) -> SignalKey {
        self.make_related_key(&self.expression, self.role == Role::Arrivals)
    }

    /// The key of another signal that is pooled over the same fleet as this one, or over none.
    pub fn make_related_key(&self, expression: &Expression, is_arrivals: bool) -> SignalKey {
        let fleet_pattern = self.variable.as_ref().map(|_| self.topic.clone());
        SignalKey { fleet_pattern, expression: expression.clone(), is_arrivals }
    }

    pub fn feature(&self) -> Option<Feature> {
        if let Role::Feature { feature, .. } = self.role { Some(feature) } else { None }
    }

    pub fn split_name(&self) -> NameWords {
        let field_name = self.strip_topic_name();
        // A topic with one plain value, as `/heading.data` is, names the value itself.
        NameWords::new(
            &self.topic,
            if ["", "_data"].contains(&field_name) { self.name.trim_end_matches("_data") } else { field_name },
        )
    }

    fn strip_topic_name(&self) -> &str {
        self.name.strip_prefix(&join_names("", &self.topic)).unwrap_or(&self.name)
    }

    /// The topic and path of each field whose value it is, or is computed from.
    pub fn list_value_paths(&self) -> Vec<(String, String)> {
        let reads_values = matches!(self.role, Role::Field | Role::Counter | Role::Feature { .. });
        let paths = self.source_paths.iter().filter(|_| reads_values);
        paths.map(|path| (self.topic.clone(), path.clone())).collect()
    }

    /// For a rate, the topic whose messages it counts.
    pub fn get_counted_topic(&self) -> Option<Expression> {
        let Form::Call(_, arguments) = &self.expression.tree().form else { return None };
        arguments.first().cloned().map(Expression::from)
    }

    /// The same signal of every member of its fleet.
    pub fn to_pooled(&self) -> Option<Self> {
        let FleetMembership { pattern, variable, .. } = self.fleet.as_ref()?;
        let rename = |expression: &Expression| expression.rename(&self.topic, variable);
        let role = match &self.role {
            Role::Feature { structure, feature } => Role::Feature { structure: rename(structure), feature: *feature },
            other => other.clone(),
        };
        Some(Self {
            topic: pattern.clone(),
            name: join_names(pattern, self.strip_topic_name()),
            expression: rename(&self.expression),
            variable: Some(variable.clone()),
            fleet: None,
            role,
            ..self.clone()
        })
    }

    /// `formula`, for each member of the fleet if this signal is pooled.
    pub fn quantify(&self, formula: Expr) -> Expr {
        match &self.variable {
            Some(variable) => formula.for_each(variable, Expr::name(&self.topic)),
            None => formula,
        }
    }
}
