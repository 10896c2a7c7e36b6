//! The one place that loads a spec, in whichever language its extension names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use upheld_mltl::Dialect;
use upheld_recording::Options;
use upheld_signal::Catalogue;
use upheld_spec::syntax::Rule;
use upheld_spec::{Binder, MAX_SPEC_BYTES, Program, Spec};

use crate::{Error, Result, Run};

/// A parsed spec, which can be bound to any number of runs.
#[derive(Clone, Debug)]
pub struct Rules {
    pub name: String,
    pub spec: Spec,
    /// A table counts rows under these rules, whatever its columns are called.
    pub count_rows: bool,
    trace: TraceLayout,
}

/// What an MLTL or C2PO spec leaves to the command line.
#[derive(Clone, Debug, Default)]
pub struct Translating {
    /// The bound `M`.
    pub mission_time: Option<u64>,
    /// A `.map` file, which says what column of a trace each signal is.
    pub map: Option<PathBuf>,
}

/// The [`Options`] of the same names.
#[derive(Clone, Debug, Default)]
struct TraceLayout {
    places: Vec<(String, usize)>,
    prefer_header: bool,
    every_step: bool,
}

impl Rules {
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path.as_ref(), &Translating::default())
    }

    pub fn load_with(path: &Path, translating: &Translating) -> Result<Self> {
        Self::parse_with(&path.display().to_string(), &read_text(path)?, translating)
    }

    /// `name` appears in errors, and its extension picks the language.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Self::parse_with(name, text, &Translating::default())
    }

    pub fn parse_with(name: &str, text: &str, translating: &Translating) -> Result<Self> {
        if let Some(dialect) = Dialect::of(Path::new(name)) {
            return Self::translate(dialect, name, text, translating);
        }
        if translating.mission_time.is_some() || translating.map.is_some() {
            return Err(Error::Refused("--mission-time and --map go with an .mltl or .c2po spec".into()));
        }
        if Run::is_named_as_one(Path::new(name)) {
            return Err(not_a_spec(name));
        }
        if is_nfer(Path::new(name)) {
            return Err(Error::Refused(format!("{name} gives intervals and no verdicts: see `upheld nfer`")));
        }
        let spec = upheld_spec::parse(name, text)?;
        Ok(Self { name: name.to_owned(), spec, count_rows: false, trace: TraceLayout::default() })
    }

    fn translate(dialect: Dialect, name: &str, text: &str, translating: &Translating) -> Result<Self> {
        let translation = upheld_mltl::translate(dialect, name, text, translating.mission_time)?;
        let places = match &translating.map {
            Some(path) => upheld_mltl::parse_map(&path.display().to_string(), &read_text(path)?)?,
            None => translation.atoms,
        };
        let trace =
            TraceLayout { places, prefer_header: translating.map.is_none(), every_step: translation.reads_step };
        let spec = Spec { has_units: false, ..upheld_spec::parse(&format!("{name}, translated"), &translation.text)? };
        Ok(Self { name: name.to_owned(), spec, count_rows: true, trace })
    }

    /// `options`, with what these rules say about reading a table.
    pub fn reading(&self, options: &Options) -> Options {
        let TraceLayout { places, prefer_header, every_step } = self.trace.clone();
        Options {
            count_rows: options.count_rows || self.count_rows,
            places,
            prefer_header,
            every_step,
            ..options.clone()
        }
    }

    /// For the jobs that see one run only, and would otherwise pass over such a rule.
    pub fn refuse_rules_across_runs(&self) -> Result<()> {
        self.spec.rules.iter().try_for_each(refuse_across_runs)
    }

    /// Binds every rule that is about one run. With `margins`, results have their robustness.
    pub fn bind(&self, catalogue: &Catalogue, margins: bool) -> Result<Program> {
        let mut binder = self.create_binder(catalogue, margins);
        binder.rules()?;
        Ok(binder.finish())
    }

    /// The same, but a rule that uses a name which the run lacks gets an error as its result, and stops no other.
    /// Also returns the error about those names, unless only a `warn` uses them.
    pub fn bind_available(&self, catalogue: &Catalogue, margins: bool) -> Result<(Program, Option<Error>)> {
        let mut binder = self.create_binder(catalogue, margins);
        let missing_names = binder.bind_available_rules()?;
        Ok((binder.finish(), missing_names.map(Error::Spec)))
    }

    fn create_binder<'a>(&'a self, catalogue: &'a Catalogue, margins: bool) -> Binder<'a> {
        let binder = Binder::new(&self.spec, catalogue);
        if margins { binder.with_margins() } else { binder }
    }
}

/// Whether a spec is nfer's, which [`Rules`] cannot hold.
pub fn is_nfer(spec: &Path) -> bool {
    spec.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("nfer"))
}

pub(crate) fn refuse_across_runs(rule: &Rule) -> Result<()> {
    if rule.quantifiers.is_empty() {
        return Ok(());
    }
    let refusal = rule.name.place.error("this rule compares runs, and here there is only one");
    Err(Error::Spec(refusal.help("judge it with a plain `upheld check`").into()))
}

fn not_a_spec(name: impl std::fmt::Display) -> Error {
    Error::Refused(format!("{name} is not a spec: expected a text file of rules, which comes before the runs"))
}

/// A spec's text, from UTF-8, or from the UTF-16 that PowerShell's `>` writes.
pub fn read_text(path: &Path) -> Result<String> {
    if path.is_dir() {
        return Err(not_a_spec(path.display()));
    }
    let mut bytes = Vec::new();
    // The parser refuses what is too long, so there is no need to read much more.
    let read = File::open(path).and_then(|file| file.take(2 * MAX_SPEC_BYTES as u64 + 4).read_to_end(&mut bytes));
    read.map_err(|error| Error::Refused(format!("cannot read {}: {error}", path.display())))?;
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => Ok(wide(rest, u16::from_le_bytes)),
        [0xfe, 0xff, rest @ ..] => Ok(wide(rest, u16::from_be_bytes)),
        binary if binary.contains(&0) => Err(not_a_spec(path.display())),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).map_err(|error| {
            let line = 1 + rest[..error.utf8_error().valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
            Error::Refused(format!("{}, line {line}: this is not UTF-8; save the file as UTF-8", path.display()))
        }),
    }
}
