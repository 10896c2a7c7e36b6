//! Values and conditions as one dependency graph.

use std::collections::BTreeSet;

use super::{Condition, ConditionId, Program, Steps, Value, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Value(ValueId),
    Condition(ConditionId),
}

impl Node {
    pub fn operands(self, program: &Program) -> Vec<Self> {
        let (values, conditions) = match self {
            Self::Value(id) => match &program[id].value {
                Value::Truth(condition) => (Vec::new(), vec![*condition]),
                value => (value.operands().to_vec(), Vec::new()),
            },
            Self::Condition(id) => match program[id].condition {
                Condition::Holds { value, .. } | Condition::Arrives(value) | Condition::Has(value) => {
                    (vec![value], Vec::new())
                }
                Condition::Younger { of, limit, .. } => (vec![of, limit], Vec::new()),
                Condition::Sample(of, Steps::On(source)) => (vec![source], vec![of]),
                Condition::During(set) => (program.signals_under(set).into_iter().collect(), Vec::new()),
                ref condition => (Vec::new(), condition.operands()),
            },
        };
        values.into_iter().map(Self::Value).chain(conditions.into_iter().map(Self::Condition)).collect()
    }
}

impl Program {
    /// `roots` and their transitive operands, in topological order.
    pub fn collect_nodes(&self, roots: impl IntoIterator<Item = Node>) -> Vec<Node> {
        let mut pending: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        let (mut visited, mut order) = (BTreeSet::new(), Vec::new());
        while let Some((node, is_ready)) = pending.pop() {
            if is_ready {
                order.push(node);
            } else if visited.insert(node) {
                pending.push((node, true));
                pending.extend(node.operands(self).into_iter().map(|operand| (operand, false)));
            }
        }
        order
    }

    /// The streams that `roots` read, with the table of each event that is read in row order.
    pub fn collect_streams(&self, roots: impl IntoIterator<Item = Node>) -> BTreeSet<usize> {
        let streams = self.collect_nodes(roots).into_iter().filter_map(|node| match node {
            Node::Value(id) => self.stream_of(id),
            Node::Condition(_) => None,
        });
        streams
            .flat_map(|stream| self.among_rows.get(&stream).map(|among| among.table).into_iter().chain([stream]))
            .collect()
    }
}
