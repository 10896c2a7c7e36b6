//! Errors that point at the text that caused them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use upheld_signal::nearest_names;

pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

/// A stretch of a spec's text.
#[derive(Clone, PartialEq)]
pub struct Place {
    pub(crate) source: Arc<Source>,
    pub(crate) range: Range<usize>,
}

impl Place {
    /// For the front ends of other languages. It copies the text.
    pub fn new(name: &str, text: &str, range: Range<usize>) -> Self {
        Self { source: Arc::new(Source { name: name.to_owned(), text: text.to_owned() }), range }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The text with each line break, and the indentation after it, as one space.
    pub fn one_line(&self) -> String {
        self.text().lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }

    /// The text on one line, cut short if it is long.
    pub(crate) fn label(&self) -> String {
        let end = self.range.start + self.text().floor_char_boundary(160);
        let label = Self { source: self.source.clone(), range: self.range.start..end }.one_line();
        if end < self.range.end { label + "…" } else { label }
    }

    pub(crate) fn start(&self) -> Self {
        Self { source: self.source.clone(), range: self.range.start..self.range.start }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { place: self.clone(), kind: DiagnosticKind::Invalid, message: message.into(), help: None }
    }

    /// An error about a topic, a field or an instance that the run lacks.
    pub(crate) fn missing_name_error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { kind: DiagnosticKind::MissingName, ..self.error(message) }
    }

    pub(crate) fn expected_text_error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { kind: DiagnosticKind::ExpectedText, ..self.error(message) }
    }

    pub(crate) fn through(&self, last: &Self) -> Self {
        Self { source: self.source.clone(), range: self.range.start..last.range.end }
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(out)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub place: Place,
    pub kind: DiagnosticKind,
    pub message: String,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiagnosticKind {
    /// The run lacks a name, which another run may have.
    MissingName,
    /// A number stands where a text is expected.
    ExpectedText,
    Invalid,
}

impl Diagnostic {
    pub fn is_missing_name(&self) -> bool {
        self.kind == DiagnosticKind::MissingName
    }

    pub fn expects_text(&self) -> bool {
        self.kind == DiagnosticKind::ExpectedText
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers the names nearest to `wanted`, or else lists the first few.
    pub(crate) fn suggest<T: AsRef<str>>(self, wanted: &str, names: impl IntoIterator<Item = T>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        let quoted = |name: &T| format!("`{}`", name.as_ref());
        let near: Vec<_> = nearest_names(wanted, &names).into_iter().map(quoted).collect();
        if !near.is_empty() {
            return self.help(format!("did you mean {}?", near.join(" or ")));
        }
        let some: Vec<_> = names.iter().take(8).map(quoted).collect();
        match names.len() - some.len() {
            _ if some.is_empty() => self,
            0 => self.help(format!("there is {}", some.join(", "))),
            more => self.help(format!("there is {}, and {more} more", some.join(", "))),
        }
    }
}

/// All the errors of one pass, in the order of the text. Never empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub(crate) fn sorted(mut errors: Vec<Diagnostic>) -> Self {
        errors.sort_by_key(|error| error.place.range.start);
        // One missing name is one mistake, however often it is used.
        let mut seen = std::collections::HashSet::new();
        errors.retain(|error| {
            let is_about_a_name = error.is_missing_name();
            seen.insert((error.message.clone(), (!is_about_a_name).then(|| error.place.range.clone())))
        });
        Self(errors)
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 50;
        for (index, Diagnostic { place, message, help, .. }) in self.0.iter().take(SHOWN).enumerate() {
            let snippet = Snippet::source(&place.source.text)
                .path(&place.source.name)
                .annotation(AnnotationKind::Primary.span(place.range.clone()));
            let help = help.iter().map(|help| Level::HELP.message(help));
            let report = Level::ERROR.primary_title(message).element(snippet).elements(help);
            write!(out, "{}{}", if index > 0 { "\n\n" } else { "" }, Renderer::plain().render(&[report]))?;
        }
        match self.0.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(out, "\n\nand at least {more} more errors"),
        }
    }
}

impl std::error::Error for Diagnostics {}
