//! A result, in each of its views.

use pyo3::prelude::*;
use upheld::report::{Document, Terminal};

#[pyclass(frozen, module = "upheld._native")]
pub struct Report {
    document: Document,
    /// What the command prints with `--format json`.
    #[pyo3(get)]
    json: String,
}

impl Report {
    pub fn new(document: Document, json: impl serde::Serialize) -> Self {
        Self { document, json: serde_json::to_string(&json).expect("results have text for keys") }
    }
}

#[pymethods]
impl Report {
    fn text(&self) -> String {
        Terminal::default().render(&self.document)
    }

    fn html(&self) -> String {
        upheld::report::html(&self.document)
    }

    fn markdown(&self) -> String {
        upheld::report::markdown(&self.document)
    }

    fn junit(&self) -> String {
        upheld::report::junit(&self.document)
    }
}
