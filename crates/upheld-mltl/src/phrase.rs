//! A typed piece of upheld's language, which takes brackets only where it needs them.

/// How tightly a phrase holds together, from the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Implication,
    Or,
    And,
    Temporal,
    Prefix,
    Comparison,
    Sum,
    Product,
    Atom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type<'a> {
    Bool,
    Int,
    Float,
    Enum(&'a str),
}

#[derive(Clone, Debug)]
pub struct Phrase<'a> {
    pub text: String,
    pub level: Level,
    pub of_type: Type<'a>,
}

impl<'a> Phrase<'a> {
    pub fn new(text: impl Into<String>, level: Level, of_type: Type<'a>) -> Self {
        Self { text: text.into(), level, of_type }
    }

    pub fn atom(text: impl Into<String>, of_type: Type<'a>) -> Self {
        Self::new(text, Level::Atom, of_type)
    }

    /// Its text, where something at least as tight as `level` must stand.
    pub fn at(self, level: Level) -> String {
        if self.level >= level { self.text } else { format!("({})", self.text) }
    }

    pub fn prefixed(self, operator: &str) -> Self {
        Self::new(format!("{operator} {}", self.at(Level::Prefix)), Level::Prefix, Type::Bool)
    }

    pub fn negated(self) -> Self {
        self.prefixed("not")
    }

    pub fn join(self, operator: &str, right: Self, level: Level, of_type: Type<'a>) -> Self {
        let chains = self.level == level && matches!(level, Level::Or | Level::And | Level::Sum | Level::Product);
        let tighter = |side: Self| if side.level > level { side.text } else { side.at(Level::Atom) };
        let mut text = if chains { self.text } else { tighter(self) };
        text.extend([" ", operator, " ", &tighter(right)]);
        Self::new(text, level, of_type)
    }

    pub fn logic(self, operator: &str, right: Self) -> Self {
        let level = match operator {
            "and" => Level::And,
            "or" => Level::Or,
            _ => Level::Implication,
        };
        self.join(operator, right, level, Type::Bool)
    }

    /// A truth counts as 0 or 1.
    pub fn number(self) -> Self {
        match self.of_type {
            Type::Bool => Self::atom(format!("(if {} then 1 else 0)", self.text), Type::Int),
            _ => self,
        }
    }

    pub fn inside(self, function: &str) -> Self {
        Self::atom(format!("{function}({})", self.text), self.of_type)
    }
}
