//! Where results go, and the guard that keeps them off the inputs.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use same_file::Handle;
use upheld::output::{OutputKind, check_replaceable};
use upheld_report::Document;

use crate::console;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// One JSON document
    Json,
    /// For a pull request
    Markdown,
    /// Only `check` has it, and prints it as it reads.
    #[value(skip)]
    R2u2,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Also write a report that opens offline in a browser
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// List every rule, however many there are
    #[arg(long)]
    pub all: bool,
    /// Let an output replace a file of another kind, or an edited spec. Inputs and recordings are never replaced
    #[arg(long)]
    pub force: bool,
}

impl OutputArgs {
    /// The reports that will be written.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.html.iter().chain(&self.junit)
    }

    /// Applies [`guard`] and [`Self::check_replaceable`] to the reports and to `other_outputs`.
    /// Call it before the work starts.
    pub fn validate_paths<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        other_outputs: impl IntoIterator<Item = (Option<&'a PathBuf>, OutputKind)>,
    ) -> anyhow::Result<()> {
        let reports = [(self.html.as_ref(), OutputKind::HtmlReport), (self.junit.as_ref(), OutputKind::JunitReport)];
        let outputs: Vec<_> =
            reports.into_iter().chain(other_outputs).filter_map(|(path, kind)| Some((path?, kind))).collect();
        guard(inputs, outputs.iter().map(|(path, _)| path))?;
        outputs.into_iter().try_for_each(|(path, kind)| self.check_replaceable(path, kind))
    }

    /// Fails if writing an output of `kind` to `path` would destroy a file of another kind.
    pub fn check_replaceable(&self, path: &Path, kind: OutputKind) -> anyhow::Result<()> {
        if find_standard_stream(path).is_none() {
            check_replaceable(path, kind, self.force)?;
        }
        Ok(())
    }

    /// Prints `document`, or `json` under `--format json`, and writes the reports. One that fails stops no other.
    pub fn emit(&self, document: &Document, json: &impl serde::Serialize) -> anyhow::Result<()> {
        let printed = match self.format {
            Format::Text => console::print_text(&console::terminal(self.all).render(document)),
            Format::Json => console::print_json(json),
            Format::Markdown => console::print_text(&upheld_report::markdown(document)),
            Format::R2u2 => Ok(()),
        };
        let save = |path: &Option<PathBuf>, view: fn(&Document) -> String| {
            path.iter().try_for_each(|path| write_text(path, &view(document)))
        };
        save(&self.junit, upheld_report::junit).and(save(&self.html, upheld_report::html)).and(Ok(printed?))
    }
}

/// For the `--junit` of a command that judges nothing.
pub fn without_verdicts(junit: clap::Arg) -> clap::Arg {
    junit.hide(true).value_parser(|_: &str| Err::<PathBuf, _>("this command gives no verdicts; `upheld check` does"))
}

/// Refuses outputs that would replace an input or each other, or that have no folder to go in.
pub fn guard(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> anyhow::Result<()> {
    let inputs: Vec<_> = inputs.into_iter().filter_map(|input| Some((file_size(input.as_ref())?, input))).collect();
    let mut taken = HashSet::new();
    for output in outputs {
        let (output, name) = (output.as_ref(), output.as_ref().display());
        ensure!(!output.is_dir(), "cannot write {name}: it is a folder");
        if output.exists() && !output.is_file() {
            continue;
        }
        let target = resolved(output).with_context(|| format!("cannot write {name}"))?;
        let size = file_size(&target);
        let mut alike = inputs.iter().filter(|(known, _)| Some(*known) == size);
        let clash = alike.any(|(_, input)| same_file::is_same_file(input, &target).unwrap_or(false));
        ensure!(!clash, "{name} is an input, and would be overwritten; give the output another name");
        ensure!(taken.insert(target), "two outputs would both be written to {name}; give each its own name");
    }
    Ok(())
}

/// The true place of a file that may not exist yet.
fn resolved(path: &Path) -> std::io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let path = std::path::absolute(path)?;
        Ok(path.parent().unwrap_or(&path).canonicalize()?.join(path.file_name().unwrap_or_default()))
    })
}

/// `None` for a pipe, which would block if it were opened to be compared.
fn file_size(path: &Path) -> Option<u64> {
    path.metadata().ok().filter(Metadata::is_file).map(|found| found.len())
}

pub fn write_text(path: &Path, text: &str) -> anyhow::Result<()> {
    write_file(path, |out| Ok(out.write_all(text.as_bytes())?))
}

/// Writes a file whole or not at all, and names it in any error.
pub fn write_file(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let written = match find_standard_stream(path) {
        Some(stream) => {
            let mut out = BufWriter::new(stream.as_file());
            write(&mut out).and_then(|()| Ok(out.flush()?))
        }
        None => upheld_signal::write_atomically(path, write),
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Standard output or error, if it is redirected to the regular file `path`. Such a log is appended to, not replaced.
fn find_standard_stream(path: &Path) -> Option<Handle> {
    let file = path.is_file().then(|| Handle::from_path(path).ok())??;
    [Handle::stdout(), Handle::stderr()].into_iter().flatten().find(|stream| *stream == file)
}
