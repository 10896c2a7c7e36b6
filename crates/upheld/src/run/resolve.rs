//! From the runs that paths stand for to the runs that are worked on, which also depends on the files' content.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use upheld_recording::{Content, Cut, Options, OtherFile, Recording, join_split_parts};
use upheld_spec::syntax::{Expr, Form};

use super::{Run, Source};
use crate::{Job, Rules};

/// A warning names this many skipped files, and counts the rest.
const MAX_NAMED_FILES: usize = 100;

#[derive(Clone, Default)]
pub struct ResolvedRuns {
    pub runs: Vec<Run>,
    pub skipped: Vec<SkippedFile>,
}

/// A file in a directory of runs that is not a run.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct SkippedFile {
    pub source: String,
    pub reason: String,
}

impl SkippedFile {
    /// One line for each reason, with the files that were skipped for it.
    pub fn describe_all(files: &[Self]) -> Vec<String> {
        let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
        files.iter().for_each(|file| by_reason.entry(&file.reason).or_default().push(&file.source));
        let describe = |(reason, names): (&str, Vec<&str>)| {
            let (named, others) = names.split_at(names.len().min(MAX_NAMED_FILES));
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            format!("skipped {}{others}: {reason}", named.join(", "))
        };
        by_reason.into_iter().map(describe).collect()
    }
}

/// The columns that make a table a run.
enum ExpectedColumns<'a> {
    /// Any name that these rules read.
    ReadBy(&'a Rules),
    /// Most of the signals of the directory's first run.
    SharedWith(Vec<String>),
    Any,
}

impl ExpectedColumns<'_> {
    fn check_names(&self, names: &[String]) -> Result<(), &'static str> {
        match self {
            Self::ReadBy(rules) => {
                let roots: HashSet<_> =
                    names.iter().flat_map(|name| [name.as_str(), name.split('.').next().unwrap_or(name)]).collect();
                let is_present = |expr: &Expr| match &expr.form {
                    Form::Name(name) => match name.split_once('*') {
                        Some((prefix, _)) => roots.iter().any(|root| root.starts_with(prefix)),
                        None => roots.contains(name.as_str()),
                    },
                    _ => false,
                };
                let (lets, rules) = (rules.spec.lets.iter(), rules.spec.rules.iter());
                let mut expressions = lets.map(|item| &item.value).chain(rules.map(|rule| &rule.formula));
                expressions.any(|expr| expr.any(&is_present)).then_some(()).ok_or("no column that the spec reads")
            }
            Self::SharedWith(expected) => {
                let names: HashSet<_> = names.iter().collect();
                let shared_count = expected.iter().filter(|name| names.contains(name)).count();
                (shared_count * 2 > expected.len()).then_some(()).ok_or("not the columns of the other runs")
            }
            Self::Any => Ok(()),
        }
    }
}

impl Job {
    /// The runs that `runs` turn out to be. Resolving them again changes nothing.
    ///
    /// - Another file of a directory is a run if it is a recording, or a table with a column that `rules` read. With no
    ///   rules, it needs the columns of the other runs.
    /// - Parts of a split bag that were named one by one are joined.
    /// - A table with a run column gives one run for each value, named `FILE#value`.
    pub fn resolve_runs(&self, runs: &[Run], rules: Option<&Rules>) -> ResolvedRuns {
        let options = rules.map_or_else(|| self.options.clone(), |rules| rules.reading(&self.options));
        let ResolvedRuns { runs, skipped } = Run::classify_other_files(runs, rules, &options);
        let runs = join_parts(runs);
        let split = |run: &Run| run.split_episodes(&options);
        let runs = if let [run] = &runs[..] { split(run) } else { runs.par_iter().flat_map_iter(split).collect() };
        ResolvedRuns { runs, skipped }
    }
}

impl Run {
    /// The first step of [`Job::resolve_runs`], which reads only the start of most files.
    pub fn classify_other_files(runs: &[Self], rules: Option<&Rules>, options: &Options) -> ResolvedRuns {
        let given_files: HashSet<_> = runs.iter().flat_map(Self::files).collect();
        let mut resolved = ResolvedRuns::default();
        let get_identity = |run: &Self| run.other_files.as_ref().map(Arc::as_ptr);
        for group in runs.chunk_by(|a, b| get_identity(a) == get_identity(b)) {
            let other_files = group[0].other_files.as_deref().unwrap_or_default();
            let is_empty_directory = matches!(group[0].source, Source::Missing(_));
            let expected = OnceLock::new();
            let find_expected = || match rules {
                Some(rules) => ExpectedColumns::ReadBy(rules),
                None if is_empty_directory => ExpectedColumns::Any,
                None => ExpectedColumns::SharedWith(
                    group[0].open(options).map(|run| run.list_signal_names()).unwrap_or_default(),
                ),
            };
            let mut accepted = Vec::new();
            for OtherFile { run, skip_reason } in
                other_files.iter().filter(|other| !given_files.contains(&other.run.files[0]))
            {
                let verdict = match skip_reason.map_or_else(|| Ok(run.probe_content(options)), Err) {
                    Err(reason) => Err(reason.to_owned()),
                    Ok(Err(error)) => Err(error.to_string()),
                    Ok(Ok(Content::Recording)) => Ok(()),
                    Ok(Ok(Content::Table(names))) => {
                        expected.get_or_init(find_expected).check_names(&names).map_err(str::to_owned)
                    }
                };
                match verdict {
                    Ok(()) => accepted.push(Self::from(run.clone())),
                    Err(reason) => {
                        resolved.skipped.push(SkippedFile { source: run.files[0].display().to_string(), reason })
                    }
                }
            }
            if !is_empty_directory || accepted.is_empty() {
                resolved.runs.extend(group.iter().map(|run| Self { other_files: None, ..run.clone() }));
            }
            resolved.runs.extend(accepted);
        }
        resolved
    }

    fn split_episodes(&self, options: &Options) -> Vec<Self> {
        let unsplit = Self { is_resolved: true, ..self.clone() };
        if self.is_resolved || matches!(&self.source, Source::Stored(run, _) if !run.may_have_episodes(options)) {
            return vec![unsplit];
        }
        let split = self.open(options).and_then(|recording| Ok(recording.split_episodes()?));
        let episodes = match split {
            Ok(episodes) if episodes.len() > 1 => episodes,
            // A pipe cannot be read again for its error.
            Err(error) if self.files().iter().all(|file| file.exists() && !file.is_file()) => {
                return vec![Self { source: Source::Missing(error.to_string()), ..unsplit }];
            }
            _ => return vec![unsplit],
        };
        let has_cut = matches!(&self.source, Source::Stored(run, _) if run.cut != Cut::default());
        let (path, cut) = self.name.split_at(self.name.rfind('@').filter(|_| has_cut).unwrap_or(self.name.len()));
        let create_run = |(value, recording): (String, Recording)| {
            let source = match &self.source {
                Source::Stored(run, _) => Source::Stored(run.clone(), Arc::new(Arc::new(recording).into())),
                _ => Source::Open(recording.into()),
            };
            Self { name: format!("{path}#{value}{cut}"), source, other_files: None, is_resolved: true }
        };
        episodes.into_iter().map(create_run).collect()
    }

    /// The run's file, if it is all of one file.
    fn get_whole_file(&self) -> Option<&Path> {
        match (&self.source, self.files()) {
            (Source::Stored(run, _), [file]) if !self.is_resolved && run.cut == Cut::default() => Some(file),
            _ => None,
        }
    }
}

/// Each bag takes the position and the name of its first part.
fn join_parts(runs: Vec<Run>) -> Vec<Run> {
    let bags = join_split_parts(runs.iter().filter_map(Run::get_whole_file));
    let bag_by_part: HashMap<&Path, &Vec<PathBuf>> =
        bags.iter().flat_map(|bag| bag.iter().map(move |part| (part.as_path(), bag))).collect();
    let join = |run: Run| match run.get_whole_file().and_then(|file| bag_by_part.get(file)) {
        Some(parts) if parts[0] == run.files()[0] => {
            Some(upheld_recording::Run::new(Path::new(&run.name), parts.to_vec()).into())
        }
        Some(_) => None,
        None => Some(run),
    };
    runs.into_iter().filter_map(join).collect()
}
