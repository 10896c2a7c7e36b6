//! Writes witness runs under names that no different witness has.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Context;
use upheld_blackbox::Judgement;
use upheld_signal::create_atomically;

/// Writes each run of the witness as `RULE.RUN.jsonl`, or else as `RULE.N.RUN.jsonl` with the least N at which no file
/// has other content. Returns the paths.
pub fn save_witness(directory: &Path, judgement: &Judgement) -> anyhow::Result<Vec<PathBuf>> {
    let (rule, mut number) = (escape_file_name(&judgement.name), 1);
    loop {
        let infix = if number == 1 { String::new() } else { format!(".{number}") };
        let files: Vec<_> = (judgement.witness.iter())
            .map(|run| {
                (directory.join(format!("{rule}{infix}.{}.jsonl", escape_file_name(run.name()))), run.recording())
            })
            .collect();
        match create_missing_files(directory, &files) {
            Ok(true) => return Ok(files.into_iter().map(|(path, _)| path).collect()),
            Ok(false) => number += 1,
            Err(error) => return Err(error).with_context(|| format!("cannot write {}", files[0].0.display())),
        }
    }
}

/// Returns `false` if one of the paths exists with other content.
fn create_missing_files(directory: &Path, files: &[(PathBuf, String)]) -> io::Result<bool> {
    let is_saved = |(path, content): &&(PathBuf, String)| {
        path.is_file() && fs::read(path).is_ok_and(|existing| existing == content.as_bytes())
    };
    let missing: Vec<_> = files.iter().filter(|file| !is_saved(file)).collect();
    if missing.iter().any(|(path, _)| path.exists()) {
        return Ok(false);
    }
    for (path, content) in missing {
        fs::create_dir_all(directory)?;
        match create_atomically(path, content.as_bytes()) {
            // A concurrent job has taken the name.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            result => result?,
        }
    }
    Ok(true)
}

/// Percent-encodes a quoted name, which may hold any character, such as a slash.
fn escape_file_name(name: &str) -> String {
    let escape = |character: char| {
        if character.is_alphanumeric() || "_-".contains(character) {
            character.to_string()
        } else {
            format!("%{:02X}", u32::from(character))
        }
    };
    name.chars().map(escape).collect()
}
