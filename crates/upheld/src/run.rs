//! A run to work on, in files or in memory.

mod resolve;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use resolve::{ResolvedRuns, SkippedFile};
use upheld_recording::{Discovery, Options, OtherFile, Recording, discover_runs};

use crate::{Error, Result};

#[derive(Clone)]
pub struct Run {
    /// As reports show it.
    pub name: String,
    source: Source,
    /// The other files of the directory that this run was found in, until [`crate::Job::resolve_runs`] has seen them.
    other_files: Option<Arc<[OtherFile]>>,
    is_resolved: bool,
}

#[derive(Clone)]
enum Source {
    /// The recording is kept for a pipe, which can be read only once, and for an episode of a table.
    Stored(upheld_recording::Run, Arc<OnceLock<Arc<Recording>>>),
    Open(Arc<Recording>),
    /// Why the argument stands for no run.
    Missing(String),
}

impl Run {
    /// The runs that files, rosbag2 folders, folders of runs and `-` stand for, each with any `@5s..20s`.
    ///
    /// An argument that stands for none gives a run that fails to open, so that the others are still worked on.
    pub fn find(arguments: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Self> {
        let find = |argument: &Path| {
            let create_missing = |reason| Self::from_source(argument.display().to_string(), Source::Missing(reason));
            let discovery = match discover_runs(argument) {
                Ok(discovery) => discovery,
                Err(error) => return vec![create_missing(error.to_string())],
            };
            let mut runs: Vec<_> = discovery.runs.into_iter().map(Self::from).collect();
            if runs.is_empty() {
                runs.push(create_missing(Discovery::NO_RUNS.to_owned()));
            }
            let other_files = Some(discovery.other_files).filter(|files| !files.is_empty()).map(Arc::from);
            runs.iter_mut().for_each(|run| run.other_files.clone_from(&other_files));
            runs
        };
        arguments.into_iter().flat_map(|argument| find(argument.as_ref())).collect()
    }

    /// The one run that `argument` stands for.
    pub fn single(argument: impl AsRef<Path>) -> Result<Self> {
        <[Self; 1]>::try_from(Self::find([&argument])).map(|[run]| run).map_err(|runs| {
            let (name, example) = (argument.as_ref().display(), runs.first().map_or("", |run| &run.name));
            Error::Refused(format!("{name} holds {} runs; name one of them, such as {example}", runs.len()))
        })
    }

    /// A recording that is already open, such as [`Recording::from_bytes`] gives. It keeps its own options.
    pub fn new(name: impl Into<String>, recording: Recording) -> Self {
        Self::from_source(name.into(), Source::Open(Arc::new(recording)))
    }

    fn from_source(name: String, source: Source) -> Self {
        Self { name, source, other_files: None, is_resolved: false }
    }

    /// Whether a file's name says that it is a recording, or a part of one.
    pub fn is_named_as_one(path: &Path) -> bool {
        const KINDS: &str =
            "mcap db3 bag active ulg ulog bin csv tsv jsonl ndjson events parquet pq npy npz gz zst zstd";
        let has_kind = |found: &std::ffi::OsStr| KINDS.split(' ').any(|kind| found.eq_ignore_ascii_case(kind));
        path.ends_with("metadata.yaml") || path.extension().is_some_and(has_kind)
    }

    pub fn files(&self) -> &[PathBuf] {
        match &self.source {
            Source::Stored(run, _) => &run.files,
            Source::Open(_) | Source::Missing(_) => &[],
        }
    }

    pub(crate) fn size(&self) -> u64 {
        if let Source::Stored(run, _) = &self.source { run.size() } else { 0 }
    }

    pub fn open(&self, options: &Options) -> Result<Arc<Recording>> {
        match &self.source {
            Source::Stored(run, kept)
                if kept.get().is_none() && run.files.first().is_some_and(|file| file.is_file()) =>
            {
                Ok(run.open(options)?.into())
            }
            Source::Stored(run, kept) => match kept.get() {
                Some(recording) => Ok(recording.clone()),
                None => Ok(run.open(options).map(|recording| kept.get_or_init(|| recording.into()).clone())?),
            },
            Source::Open(recording) => Ok(recording.clone()),
            Source::Missing(why) => Err(Error::Refused(why.clone())),
        }
    }
}

impl From<upheld_recording::Run> for Run {
    fn from(run: upheld_recording::Run) -> Self {
        Self::from_source(run.name.clone(), Source::Stored(run, Arc::default()))
    }
}
