//! A shared syntax tree that is compared, hashed and stored by its printed text.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use upheld_spec::syntax::{Expr, Form};
use upheld_spec::{Diagnostics, parse_expression};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(Arc<(String, Expr)>);

impl Expression {
    pub fn text(&self) -> &str {
        &self.0.0
    }

    pub fn tree(&self) -> &Expr {
        &self.0.1
    }

    pub fn to_tree(&self) -> Expr {
        self.tree().clone()
    }

    /// This expression, with the name `from` replaced by `to` in its paths and calls.
    pub(crate) fn rename(&self, from: &str, to: &str) -> Self {
        fn rename_in_place(expr: &mut Expr, from: &str, to: &str) {
            match &mut expr.form {
                Form::Name(name) if name == from => to.clone_into(name),
                Form::Field(operand, _) | Form::Index(operand, _) | Form::Key(operand, _) => {
                    rename_in_place(operand, from, to);
                }
                Form::Call(_, arguments) => {
                    arguments.iter_mut().for_each(|argument| rename_in_place(argument, from, to))
                }
                _ => {}
            }
        }
        let mut tree = self.to_tree();
        rename_in_place(&mut tree, from, to);
        tree.into()
    }
}

impl From<Expr> for Expression {
    fn from(tree: Expr) -> Self {
        Self(Arc::new((tree.to_string(), tree)))
    }
}

impl TryFrom<String> for Expression {
    type Error = Diagnostics;

    fn try_from(text: String) -> Result<Self, Diagnostics> {
        parse_expression(&text).map(Self::from)
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.text())
    }
}

impl Display for Expression {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.text())
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Expression {}

impl Ord for Expression {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text().cmp(other.text())
    }
}

impl PartialOrd for Expression {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text().hash(state);
    }
}
