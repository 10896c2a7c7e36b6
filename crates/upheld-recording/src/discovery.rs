//! From arguments to runs, and to the other files of a directory.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use upheld_signal::natural_order;

use crate::input::extension;
use crate::split::{BAG_EXTENSIONS, group_parts, read_listed_parts};
use crate::{Cut, Error, Result, Run};

const OTHERS: [&str; 12] =
    ["events", "ulg", "ulog", "bin", "csv", "tsv", "jsonl", "ndjson", "parquet", "pq", "npy", "npz"];
/// These are often notes beside the runs, so their names make them runs only in a directory that has nothing else.
const PLAIN: [&str; 3] = ["log", "txt", "json"];
const MAX_DEPTH: usize = 16;

/// What one argument stands for.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    pub runs: Vec<Run>,
    /// Everything else in a directory.
    pub other_files: Vec<OtherFile>,
}

#[derive(Clone, Debug)]
pub struct OtherFile {
    pub run: Run,
    /// Why it cannot be a run. Otherwise its content decides: see [`Run::probe_content`].
    pub skip_reason: Option<&'static str>,
}

/// The runs that one argument stands for: a file, a rosbag2 directory, a directory of runs or `-`.
///
/// It may end in `#value` for one run of a table, and in a cut such as `@5s..20s`.
pub fn find_runs(argument: impl AsRef<Path>) -> Result<Vec<Run>> {
    Some(discover_runs(argument)?.runs)
        .filter(|runs| !runs.is_empty())
        .ok_or_else(|| Error::refused(Discovery::NO_RUNS))
}

/// As [`find_runs`], with the files whose names do not make them runs. A directory may have no runs.
pub fn discover_runs(argument: impl AsRef<Path>) -> Result<Discovery> {
    let whole = argument.as_ref();
    let cut = whole.to_str().filter(|_| !whole.exists()).and_then(|text| text.rsplit_once('@'));
    let (path, suffix, cut) = match cut.and_then(|(path, cut)| Some((path, cut, cut.split_once("..")?))) {
        Some((path, text, (from, to))) => {
            let [from, to] = [from, to].map(|end| Some(end).filter(|end| !end.is_empty()));
            (Path::new(path), format!("@{text}"), Cut::parse(from, to)?)
        }
        None => (whole, String::new(), Cut::default()),
    };
    let selection = path.to_str().filter(|_| !path.exists()).and_then(|text| {
        let mut splits = text.match_indices('#').map(|(index, _)| (Path::new(&text[..index]), &text[index + 1..]));
        splits.find(|(file, _)| file.is_file() || *file == "-")
    });
    let (file, episode) = selection.map_or((path, None), |(file, value)| (file, Some(value.to_owned())));
    let mut discovery = Discovery::default();
    if file == "-" {
        discovery.runs.push(Run::new(path, Vec::new()));
    } else if !file.metadata().map_err(|error| explain_missing_path(file, error))?.is_dir() {
        let directory = file.parent().filter(|_| file.ends_with("metadata.yaml"));
        let parts = directory.map(|directory| read_listed_parts(&directory.join("."))).transpose()?.flatten();
        discovery.runs.push(Run::new(path, parts.unwrap_or_else(|| vec![file.to_owned()])));
    } else {
        discovery.search(path, &mut Vec::new())?;
        if discovery.runs.is_empty() {
            let is_plain =
                |other: &mut OtherFile| other.skip_reason.is_none() && PLAIN.contains(&&*extension(&other.run.name));
            discovery.runs.extend(discovery.other_files.extract_if(.., is_plain).map(|other| other.run));
        }
    }
    for run in discovery.runs.iter_mut().chain(discovery.other_files.iter_mut().map(|other| &mut other.run)) {
        run.name += &suffix;
        (run.cut, run.episode) = (cut, episode.clone());
    }
    Ok(discovery)
}

fn explain_missing_path(path: &Path, error: std::io::Error) -> Error {
    let Some(name) = path.file_name().filter(|_| error.kind() == std::io::ErrorKind::NotFound) else {
        return error.into();
    };
    let names = list_visible_names(&path.with_file_name(".")).unwrap_or_default();
    let near = upheld_signal::nearest_names(&name.to_string_lossy(), names);
    let hint = near.first().map(|name| format!(": did you mean {name}?")).unwrap_or_default();
    Error::refused(format!("no such file or folder{hint}"))
}

fn list_names(directory: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort_by(|a, b| natural_order(a, b));
    Ok(names)
}

/// The names in a directory that are not hidden, in natural order.
pub(crate) fn list_visible_names(directory: &Path) -> Result<Vec<String>> {
    Ok(list_names(directory)?.into_iter().filter(|name| !name.starts_with('.')).collect())
}

/// Whether the file belongs to a bag without being one of its parts.
fn is_sidecar(name: &str) -> bool {
    [".db3-wal", ".db3-shm", ".db3-journal"].iter().any(|suffix| name.ends_with(suffix))
}

impl Discovery {
    /// The error for a directory that has no runs.
    pub const NO_RUNS: &str = "this directory holds no recordings";

    fn add_other_file(&mut self, path: &Path, skip_reason: Option<&'static str>) {
        self.other_files.push(OtherFile { run: Run::new(path, vec![path.to_owned()]), skip_reason });
    }

    /// `ancestors` holds the directories on the way here, since links can lead back to them.
    fn search(&mut self, directory: &Path, ancestors: &mut Vec<PathBuf>) -> Result<()> {
        let real_path = directory.canonicalize()?;
        if ancestors.contains(&real_path) {
            return Ok(());
        } else if ancestors.len() > MAX_DEPTH {
            self.add_other_file(directory, Some("nested too deeply"));
            return Ok(());
        }
        let mut names = list_names(directory)?;
        names.retain(|name| !is_sidecar(name));
        if let Some(parts) = read_listed_parts(directory)? {
            let part_paths: HashSet<_> = parts.iter().collect();
            let others = names.iter().filter(|name| *name != "metadata.yaml").map(|name| directory.join(name));
            for path in others.filter(|path| !part_paths.contains(path)) {
                self.add_other_file(&path, Some("in a rosbag2 directory, and not a part of its bag"));
            }
            self.runs.push(Run::new(directory, parts));
            return Ok(());
        }
        // The other tables of a LeRobot data set describe its episodes and tasks.
        if directory.join("meta/info.json").is_file() && directory.join("data").is_dir() {
            for name in names.extract_if(.., |name| name == "meta" || name == "videos").collect::<Vec<_>>() {
                self.add_other_file(&directory.join(name), Some("not the frames of the LeRobot data set"));
            }
        }
        let visible_names = || names.iter().map(String::as_str).filter(|name| !name.starts_with('.'));
        let bags = group_parts(directory, visible_names().filter(|name| !directory.join(name).is_dir()));
        let bag_by_part: HashMap<_, _> = bags.iter().flat_map(|bag| bag.iter().map(move |part| (part, bag))).collect();
        ancestors.push(real_path);
        for name in &names {
            let (path, extension) = (directory.join(name), extension(name));
            match bag_by_part.get(&path) {
                Some(parts) if parts[0] == path => {
                    let is_alone =
                        bags.len() == 1 && visible_names().all(|name| bag_by_part.contains_key(&directory.join(name)));
                    self.runs.push(Run::new(if is_alone { directory } else { &path }, parts.to_vec()));
                }
                Some(_) => {}
                None if name.starts_with('.') => self.add_other_file(&path, Some("hidden")),
                None if path.is_dir() => self.search(&path, ancestors)?,
                None if BAG_EXTENSIONS.contains(&&*extension) || OTHERS.contains(&&*extension) => {
                    self.runs.push(Run::new(&path, vec![path.clone()]));
                }
                None => self.add_other_file(&path, (!path.is_file()).then_some("not a regular file")),
            }
        }
        ancestors.pop();
        Ok(())
    }
}
