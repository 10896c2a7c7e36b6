//! What a name means: a variable, a `let`, a topic, a column or a constant, in that order.

use upheld_signal::{Kind, Literal, Unlisted, natural_order};

use super::Binder;
use super::paths::Path;
use super::quantity::Quantity;
use super::terms::Term;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Place, Result};
use crate::program::Value;
use crate::syntax::{Expr, Form, Let, Name, Subscript};

impl<'a> Binder<'a> {
    pub(super) fn name(&mut self, name: &str, place: &Place) -> Result<Term> {
        if let Some(term) = self.variable(name) {
            return Ok(term.clone());
        }
        if let Some(item) = self.let_named(name) {
            return self.let_term(item, place);
        }
        if let Some(path) = self.listed(name) {
            return Ok(path.into());
        }
        if name.contains('*') {
            return self.glob(name, place);
        }
        let number = |float: f64| Term::Number(Quantity::plain(float));
        match self.constant(name, |_| true) {
            Some(constant) => Ok(constant),
            None if name == "pi" => Ok(number(std::f64::consts::PI)),
            None if name == "inf" => Ok(number(f64::INFINITY)),
            None => self.unlisted(name).map(Term::from).ok_or_else(|| self.unknown(name, place)),
        }
    }

    /// A variable, a topic or a column, found without binding anything.
    pub(super) fn known_name(&self, name: &str) -> Option<Term> {
        self.variable(name).cloned().or_else(|| self.listed(name).or_else(|| self.unlisted(name)).map(Term::from))
    }

    fn variable(&self, name: &str) -> Option<&Term> {
        self.scope.variables.iter().rev().find(|(known, _)| known == name).map(|(_, term)| term)
    }

    /// Inside its own definition a `let` is hidden, so that `let speed = speed * 3.6` reads the column.
    fn let_named(&self, name: &str) -> Option<&'a Let> {
        self.lets.get(name).copied().filter(|_| self.variable(name).is_none() && self.expanding.last() != Some(&name))
    }

    /// The `let` that `expr` names, if it is only that.
    pub(super) fn as_let(&self, expr: &Expr) -> Option<&'a Let> {
        match &expr.form {
            Form::Name(name) => self.let_named(name),
            _ => None,
        }
    }

    /// `expr`, or the definition of the `let` that it names.
    pub(super) fn definition<'e>(&'e self, expr: &'e Expr) -> &'e Expr {
        let definitions = std::iter::successors(Some(expr), |&expr| self.as_let(expr).map(|item| &item.value));
        definitions.take(super::MAX_EXPANDED_DEPTH).last().unwrap_or(expr)
    }

    /// Binds a `let`'s definition, which sees none of the variables around its use.
    pub(super) fn expand<T>(
        &mut self,
        item: &'a Let,
        place: &Place,
        bind: impl FnOnce(&mut Self, &'a Expr) -> Result<T>,
    ) -> Result<T> {
        let name = item.name.text.as_str();
        if self.expanding.contains(&name) {
            return Err(place.error(format!("`{name}` is defined in terms of itself")));
        }
        self.expanding.push(name);
        let outer = std::mem::take(&mut self.scope);
        let result = bind(self, &item.value);
        self.scope = outer;
        self.expanding.pop();
        result
    }

    fn let_term(&mut self, item: &'a Let, place: &Place) -> Result<Term> {
        let name = item.name.text.as_str();
        if let Some(term) = self.let_terms.get(&(name, self.in_row_order)) {
            return term.clone();
        }
        let term = self.expand(item, place, Self::term);
        if let Ok(Term::Value(value)) = term {
            let node = &mut self.graph.program.values[value.id.0];
            if !matches!(node.value, Value::Constant(_)) {
                name.clone_into(&mut node.label);
            }
        }
        if let Ok(Term::Intervals(set)) = &term {
            self.christen(set, name);
        }
        self.let_terms.insert((name, self.in_row_order), term.clone());
        term
    }

    pub(super) fn table(&self) -> Option<Path> {
        self.catalogue.topic("").map(|table| Path::topic(table, self.catalogue.unlisted.has_columns()))
    }

    pub(super) fn listed(&self, name: &str) -> Option<Path> {
        let topic = self.catalogue.topic(name).filter(|_| !name.is_empty());
        let is_open = self.catalogue.unlisted.has_columns();
        topic.map(|topic| Path::topic(topic, is_open)).or_else(|| self.table()?.listed_field(name))
    }

    fn unlisted(&self, name: &str) -> Option<Path> {
        let (program, topics) = (&self.graph.program, self.catalogue.topics.iter().map(|topic| &topic.name));
        let is_optional = program.optional.iter().any(|optional| optional == name)
            && program.find_case_variant(name, topics).is_none();
        match self.catalogue.unlisted {
            Unlisted::Events | Unlisted::Both => self.table().map(|table| table.renamed(name)),
            _ if is_optional => Some(Path::absent(name)),
            _ => self.table()?.field(name),
        }
    }

    /// The names that a rule can start from.
    fn roots(&self) -> Vec<String> {
        let topics = self.catalogue.topics.iter().map(|topic| topic.name.clone()).filter(|name| !name.is_empty());
        topics.chain(self.table().iter().flat_map(Path::field_names)).collect()
    }

    fn unknown(&self, name: &str, place: &Place) -> Diagnostic {
        if self.expanding.last() == Some(&name) {
            return place.error(format!("`{name}` is defined in terms of itself"));
        }
        let error = place.missing_name_error(format!("this run has no `{name}`"));
        if !self.suggests_names {
            return error;
        }
        // As `rostopic echo` and PlotJuggler write a field.
        let dotted = name.match_indices('/').find_map(|(at, _)| {
            name[at + 1..].split('/').try_fold(self.listed(&name[..at])?, |path, field| path.listed_field(field))
        });
        if let Some(path) = dotted {
            return error.help(format!("fields follow their topic with dots: `{}`", path.label));
        }
        let lets = self.spec.lets.iter().map(|item| item.name.text.clone());
        let variables = self.scope.variables.iter().map(|(name, _)| name.clone());
        let constants = self.catalogue.constants.iter().map(|(_, name, _)| name.clone());
        let names = self.roots().into_iter().chain(lets).chain(variables).chain(constants);
        match name.to_lowercase().as_str() {
            "nan" => error.help("test for NaN with `is_nan(x)` or `is_finite(x)`"),
            word @ ("true" | "false") => error.help(format!("write `{word}` in lower case")),
            _ => error.suggest(name, names),
        }
    }

    fn glob(&mut self, pattern: &str, place: &Place) -> Result<Term> {
        if self.catalogue.unlisted != Unlisted::Nothing {
            let error = place.error("a pattern needs a source that lists all its names first");
            return Err(error.help("write the names out, as in `[a, b, c]`"));
        }
        let mut names = self.roots();
        names.retain(|name| matches_glob(pattern, name));
        names.sort_by(|a, b| natural_order(a, b));
        names.dedup();
        if names.is_empty() {
            return Err(place
                .missing_name_error(format!("nothing in this run matches `{pattern}`"))
                .suggest(pattern, self.roots()));
        }
        Ok(Term::List(names.iter().filter_map(|name| self.listed(name)).map(Term::from).collect()))
    }

    /// The run's topics that `known` does not name. An absent topic stands for none, since a `for` needs a member.
    pub(super) fn bind_other_topics(&mut self, known: &[Expr], place: &Place) -> Result<Term> {
        if self.catalogue.unlisted != Unlisted::Nothing {
            return Err(place.missing_name_error("this source does not list all its topics first"));
        }
        let known = self.each(known, |_, name| match &name.form {
            Form::Text(text) => Ok(text),
            _ => Err(name.place.error("expected a topic's name in quotes, as in `other_topics(\"/scan\")`")),
        })?;
        let others =
            self.catalogue.topics.iter().filter(|topic| !topic.name.is_empty() && !known.contains(&&topic.name));
        let mut members: Vec<Term> = others.filter_map(|topic| self.listed(&topic.name)).map(Term::from).collect();
        if members.is_empty() {
            members.push(self.graph.value(Value::Absent, Kind::Stamp, false).into());
        }
        Ok(Term::List(members))
    }

    /// The constant of this name, among the message types that pass `in_type`.
    pub(super) fn constant(&mut self, name: &str, in_type: impl Fn(&str) -> bool) -> Option<Term> {
        let constants = self.catalogue.constants.iter();
        let mut found = constants.filter(|(owner, known, _)| known == name && in_type(owner)).map(|(.., value)| value);
        let first: &Literal = found.next()?;
        Some(if found.all(|other| other == first) { self.literal(first) } else { Term::Ambiguous(name.to_owned()) })
    }

    pub(super) fn ambiguity(&self, name: &str, place: &Place) -> Diagnostic {
        let owners = self.catalogue.constants.iter().filter(|(_, known, _)| known == name);
        let choices: Vec<_> = owners.map(|(owner, ..)| format!("`{}.{name}`", short_type(owner))).collect();
        place.error(format!("several message types define `{name}`")).help(format!("write {}", choices.join(" or ")))
    }

    pub(super) fn field_of(&mut self, of: &Expr, name: &Name) -> Result<Term> {
        if let Form::Name(owner) = &of.form
            && self.listed(owner).is_none()
            && let Some(constant) = self.constant(&name.text, |known| short_type(known) == owner)
        {
            return Ok(constant);
        }
        let term = self.term(of)?;
        self.field(term, name)
    }

    pub(super) fn field(&mut self, of: Term, name: &Name) -> Result<Term> {
        let missing = |of: &str| name.place.error(format!("{of} has no field `{}`", name.text));
        match of {
            Term::Path(path) => {
                path.decodable(&name.place)?;
                let found = path.field(&name.text).map(Term::from);
                let found = found.or_else(|| self.constant(&name.text, |owner| owner == path.type_name()));
                found.ok_or_else(|| {
                    let error =
                        Diagnostic { kind: DiagnosticKind::MissingName, ..missing(&format!("`{}`", path.label)) };
                    error.suggest(&name.text, path.field_names())
                })
            }
            Term::List(items) => {
                items.into_iter().map(|item| self.field(item, name)).collect::<Result<_>>().map(Term::List)
            }
            Term::Intervals(set) => self.set_field(*set, name),
            Term::Record(fields) => match fields.iter().find(|(known, _)| *known == name.text) {
                Some((_, term)) => Ok(term.clone()),
                None => Err(missing("this").suggest(&name.text, fields.iter().map(|(known, _)| known))),
            },
            _ => Err(missing("a computed value").help("pick the field first, as in `previous(/pose.x)`")),
        }
    }

    pub(super) fn subscripted(&mut self, of: &Expr, subscripts: &[Subscript], place: &Place) -> Result<Term> {
        let signed_index = match subscripts {
            [Subscript::At(at)] => match self.term(at)? {
                Term::Number(number) if number.integer().is_none() || number.unit.is_some() => {
                    return Err(at.place.error("a subscript is a whole number"));
                }
                Term::Number(number) => number.integer().and_then(|index| isize::try_from(index).ok()),
                _ => None,
            },
            _ => None,
        };
        let index = signed_index.and_then(|index| usize::try_from(index).ok());
        if let (Form::Name(name), Some(index)) = (&of.form, index)
            && self.variable(name).is_none()
            && self.let_named(name).is_none()
            && let Some(instance) = self.catalogue.topic(&format!("{name}[{index}]"))
        {
            return Ok(Path::topic(instance, false).into());
        }
        let is_every = matches!(subscripts, [Subscript::Slice(None, None)]);
        match (self.term(of)?, index) {
            (Term::List(items), Some(index)) if !of.has_glob() || matches!(of.form, Form::Name(_)) => {
                let count = items.len();
                items.into_iter().nth(index).ok_or_else(|| place.error(format!("this list has only {count} items")))
            }
            (Term::List(items), _) if of.has_glob() && !matches!(of.form, Form::Name(_)) => {
                self.each(items, |this, item| this.item(item, signed_index, subscripts, place)).map(Term::List)
            }
            (term @ (Term::Path(_) | Term::List(_)), _) if is_every => Ok(term),
            (term, _) => self.item(term, signed_index, subscripts, place),
        }
    }

    fn item(&mut self, of: Term, index: Option<isize>, subscripts: &[Subscript], place: &Place) -> Result<Term> {
        if let (Term::Path(path), Some(index)) = (&of, index)
            && let Some(element) = path.select_element(index, place)?
        {
            return Ok(element.into());
        }
        if let (Term::Path(path), Some(Ok(index))) = (&of, index.map(usize::try_from)) {
            if let Some(instance) = self.catalogue.topic(&format!("{}[{index}]", path.label)) {
                return Ok(Path::topic(instance, false).into());
            }
            if let Some(item) = path.item(index, place)? {
                return Ok(item.into());
            }
        }
        self.pick(of, subscripts, place)
    }

    pub(super) fn keyed(&mut self, of: &Expr, keys: &[(Vec<Name>, Expr)]) -> Result<Term> {
        let term = self.term(of)?;
        let keys = self.each(keys, |this, (field, value)| Ok((field.as_slice(), this.key(value)?)))?;
        let select = |term: Term| match term {
            Term::Path(path) => path.select(&keys, &of.place).map(Term::from),
            _ => Err(of.place.error("only a topic or a field can be selected from by key")),
        };
        match term {
            Term::List(items) => items.into_iter().map(select).collect::<Result<_>>().map(Term::List),
            other => select(other),
        }
    }

    fn key(&mut self, expr: &Expr) -> Result<Literal> {
        let term = self.term(expr)?;
        self.as_literal(&term)
            .ok_or_else(|| expr.place.error("a key is a plain number or text, as in `{name == \"elbow\"}`"))
    }

    pub(super) fn as_literal(&self, term: &Term) -> Option<Literal> {
        use crate::program::Constant::{Bool, Text};
        match term {
            Term::Number(number) if number.unit.is_none() => {
                Some(number.integer().map_or(Literal::Float(number.float()), Literal::Int))
            }
            Term::Value(value) => match &self.graph.program[value.id].value {
                Value::Constant(Bool(truth)) => Some(Literal::Bool(*truth)),
                Value::Constant(Text(text)) => Some(Literal::Text(text.clone())),
                _ => None,
            },
            _ => None,
        }
    }
}

/// A message type without its package.
pub fn short_type(name: &str) -> &str {
    name.rsplit(['/', '.', ':']).next().unwrap_or(name)
}

/// `*` matches within one part of a topic's name, and `**` across parts.
pub fn matches_glob(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.as_bytes(), name.as_bytes());
    // Whether the pattern so far matches each prefix of the name.
    let mut matched: Vec<_> = (0..=name.len()).map(|length| length == 0).collect();
    for (at, &symbol) in pattern.iter().enumerate() {
        if symbol == b'*' {
            let crosses = pattern.get(at + 1) == Some(&b'*');
            (0..name.len()).for_each(|end| matched[end + 1] |= matched[end] && (crosses || name[end] != b'/'));
        } else {
            (0..name.len()).rev().for_each(|end| matched[end + 1] = matched[end] && name[end] == symbol);
            matched[0] = false;
        }
    }
    matched[name.len()]
}
