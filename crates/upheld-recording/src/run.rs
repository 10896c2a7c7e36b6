//! The files of one run, and opening them.

use std::path::{Path, PathBuf};

use crate::bag::Bag;
use crate::input::Input;
use crate::{Cut, Options, Recording, Result, format, table};

/// A file, the parts of a split bag, or standard input.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// As the user would type it, with any cut.
    pub name: String,
    /// Empty for standard input. A part of a split bag is listed even if it is missing.
    pub files: Vec<PathBuf>,
    pub cut: Cut,
    /// The value of a table's run column, from `FILE#value`.
    pub episode: Option<String>,
}

/// What a file turns out to be, if its name does not say.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// A bag, a flight log or a binary table.
    Recording,
    /// Text, with the names of its columns and events, but for the time.
    Table(Vec<String>),
}

impl Run {
    pub fn new(name: &Path, files: Vec<PathBuf>) -> Self {
        Self { name: name.display().to_string(), files, cut: Cut::default(), episode: None }
    }

    /// The bytes on disk, to weigh progress.
    pub fn size(&self) -> u64 {
        self.files.iter().filter_map(|file| file.metadata().ok()).map(|found| found.len()).sum()
    }

    pub fn open(&self, options: &Options) -> Result<Recording> {
        let format = match &self.files[..] {
            [] => format::open(&[Input::copy("-", std::io::stdin().lock())?], options)?,
            [file] => format::open(&[Input::new(file)?], options)?,
            parts => {
                let name = |part: &PathBuf| part.file_name().unwrap_or_default().to_string_lossy().into_owned();
                Box::new(Bag::open(parts.iter().map(|part| (name(part), Input::new(part))).collect(), options)?)
            }
        };
        let recording = Recording { cut: self.cut.or(options.cut), ..Recording::new(format, options) };
        match &self.episode {
            Some(value) => recording.select_episode(value),
            None => Ok(recording),
        }
    }

    /// Fails if the first file is neither a recording nor a table.
    pub fn probe_content(&self, options: &Options) -> Result<Content> {
        let input = Input::new(self.files.first().map_or(Path::new(""), PathBuf::as_path))?;
        let head = input.head(16)?;
        if format::has_messages(&head) || table::is_binary_table(&head) {
            // Many other programs keep sqlite3 files.
            if head.starts_with(b"SQLite") {
                self.open(options)?;
            }
            return Ok(Content::Recording);
        }
        table::probe_signal_names(&input, options).map(Content::Table)
    }

    /// `false` if the first bytes show that [`Recording::split_episodes`] would give nothing. A pipe is not read.
    pub fn may_have_episodes(&self, options: &Options) -> bool {
        let probe = |file: &Path| {
            let input = Input::new(file)?;
            Ok::<_, crate::Error>(
                !format::has_messages(&input.head(16)?) && table::may_have_run_column(&input, options)?,
            )
        };
        match &self.files[..] {
            [file] if file.is_file() => self.episode.is_none() && probe(file).unwrap_or(false),
            files => self.episode.is_none() && files.len() <= 1,
        }
    }
}

impl Recording {
    /// Opens a recording that is not in a file. The name's extension helps to tell the kinds of table apart.
    pub fn from_bytes(name: &str, bytes: &[u8], options: &Options) -> Result<Self> {
        Ok(Self::new(format::open(&[Input::copy(name, bytes)?], options)?, options))
    }
}
