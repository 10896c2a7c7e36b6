//! `upheld nfer`, and what `check` and `eval` do with an nfer spec.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use serde_json::json;
use upheld::nfer::{Datum, Derived, Found, Selection, Spec};
use upheld::{Job, Run};
use upheld_recording::Ending;

use crate::output::{Format, OutputArgs};
use crate::runs::{self, RunArgs};
use crate::sheet::{Cell, Sheet};
use crate::{Outcome, console};

#[derive(clap::Args)]
pub struct Args {
    /// A file of nfer rules
    spec: PathBuf,
    /// Event logs or other recordings, or folders of them
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    nfer: NferArgs,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    reading: RunArgs,
}

#[derive(Clone, Copy, clap::Args)]
pub struct NferArgs {
    /// Keep every interval of an nfer spec, and not only the minimal ones
    #[arg(long)]
    full: bool,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    args.nfer.print(&args.spec, &args.runs, args.format, &args.reading)
}

impl NferArgs {
    pub fn check(
        self,
        spec: &Path,
        runs: &[PathBuf],
        output: &OutputArgs,
        reading: &RunArgs,
    ) -> anyhow::Result<Outcome> {
        const NO_VERDICTS: &str = "an nfer spec gives intervals and no verdicts";
        ensure!(output.files().next().is_none(), "{NO_VERDICTS}, so there is no report: write native rules for one");
        let outcome = self.print(spec, runs, output.format, reading)?;
        console::note(format_args!("note: {NO_VERDICTS}, so nothing here can fail a check"));
        Ok(outcome)
    }

    /// Prints the intervals of one name as a table.
    pub fn eval(
        self,
        name: &str,
        spec: &Path,
        run: &Run,
        mut sheet: Sheet,
        reading: &RunArgs,
    ) -> anyhow::Result<Outcome> {
        let (spec, name) = (load(spec)?, name.trim());
        ensure!(spec.names().contains(&name), "the spec has no interval `{name}`; it has {}", spec.names().join(", "));
        let (derived, ending) = self.derive(&spec, run, reading)?;
        let keys = spec.keys(name);
        sheet.columns = ["begin", "end"].iter().chain(&keys).map(|column| (*column).to_owned()).collect();
        for found in derived.intervals().filter(|found| found.name == name) {
            let data = keys.iter().map(|key| match found.map.iter().find(|(known, _)| known == key) {
                Some((_, Datum::Text(text))) => Cell::Text((*text).to_owned()),
                Some((_, Datum::Real(real))) => Cell::Plain(format!("{real:?}")),
                other => Cell::Plain(other.map(|(_, value)| value.to_string()).unwrap_or_default()),
            });
            let ends = [found.begin, found.end].map(|time| Cell::Plain(time.to_string()));
            sheet.row(&ends.into_iter().chain(data).collect::<Vec<_>>())?;
        }
        sheet.finish(ending.complete)?;
        Ok(Outcome::Done)
    }

    fn print(self, spec: &Path, runs: &[PathBuf], format: Format, reading: &RunArgs) -> anyhow::Result<Outcome> {
        if ![Format::Text, Format::Json].contains(&format) {
            bail!("the intervals of an nfer spec print as text or as json");
        }
        let spec = load(spec)?;
        let job = Job::new(upheld_recording::Options { bare_times: true, ..reading.options()? });
        let runs = crate::runs::resolve_runs(&job, &Run::find(runs), None).runs;
        let (mut out, mut documents, mut outcome) = (console::stdout(), Vec::new(), Outcome::Done);
        for run in &runs {
            match self.derive(&spec, run, reading) {
                Ok((derived, ending)) => {
                    outcome = outcome.max(if ending.complete { Outcome::Done } else { Outcome::Inconclusive });
                    if format == Format::Json {
                        let intervals: Vec<_> = derived.intervals().map(|found| interval_json(&found)).collect();
                        documents.push(json!({"source": run.name, "complete": ending.complete, "rules": [], "intervals": intervals}));
                        continue;
                    }
                    if runs.len() > 1 {
                        writeln!(out, "# {}", upheld_report::printable(&run.name))?;
                    }
                    derived
                        .intervals()
                        .try_for_each(|found| writeln!(out, "{}", upheld_report::printable(&found.to_string())))?;
                    out.flush()?;
                }
                Err(error) => {
                    console::error(&error);
                    documents
                        .push(json!({"source": run.name, "complete": false, "rules": [], "error": error.to_string()}));
                    outcome = Outcome::Failed;
                }
            }
        }
        if format == Format::Json {
            console::print_json(&json!({"runs": documents}))?;
        }
        Ok(outcome)
    }

    fn derive<'a>(self, spec: &'a Spec, run: &Run, args: &RunArgs) -> anyhow::Result<(Derived<'a>, Ending)> {
        let selection = if self.full { Selection::Full } else { Selection::Minimal };
        let derived = Job::new(args.options()?).nfer(spec, run, selection);
        let (derived, ending) = derived.map_err(|error| runs::failure(&run.name, error))?;
        runs::warn(&run.name, &ending.damage);
        runs::warn(&run.name, &ending.warnings);
        runs::warn(&run.name, &derived.notes);
        Ok((derived, ending))
    }
}

fn load(path: &Path) -> anyhow::Result<Spec> {
    Ok(Spec::parse(&path.display().to_string(), &upheld::read_text(path)?)?)
}

fn interval_json(found: &Found) -> serde_json::Value {
    let value = |value: Datum<&str>| match value {
        Datum::Null => json!(null),
        Datum::Bool(value) => json!(value),
        Datum::Int(value) => json!(value),
        Datum::Real(value) => json!(value),
        Datum::Text(value) => json!(value),
    };
    let data: serde_json::Map<_, _> = found.map.iter().map(|(key, datum)| ((*key).to_owned(), value(*datum))).collect();
    json!({"name": found.name, "begin": found.begin, "end": found.end, "data": data})
}
