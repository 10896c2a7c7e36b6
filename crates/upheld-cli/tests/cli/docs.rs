//! Runs the examples of the README and of `docs/`.
//!
//! A page's blocks run in order, in a scratch folder that holds a copy of `examples/`.
//!
//! - A `console` block has `$ command` lines, which a `\` or `> ` continues. Each line after one must appear in its
//!   output, in order, whatever its spacing; `...` stands for any text. A command may end with a verdict's exit
//!   code, and with 2 only if the page shows its error.
//! - `$ cat NAME` of a file that does not exist makes that file. So does any block marked `title="NAME"`.
//! - A `console needs` block, and all after it on its page, run with the ignored tests: they may use Python, other
//!   programs and `$UPHELD_CORPUS`.
//! - An `upheld` block must parse.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{Finished, PROGRAM, Scratch, repository};

struct Block {
    /// The words after the opening fence.
    info: Vec<String>,
    lines: Vec<String>,
}

impl Block {
    fn is(&self, word: &str) -> bool {
        self.info.iter().any(|own| own == word)
    }

    fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    /// Each command, with the lines shown after it.
    fn commands(&self) -> Vec<(String, Vec<&str>)> {
        let mut commands: Vec<(String, Vec<&str>)> = Vec::new();
        for line in &self.lines {
            match (line.strip_prefix("$ "), commands.last_mut()) {
                (Some(command), _) => commands.push((command.to_owned(), Vec::new())),
                (None, Some((command, shown)))
                    if shown.is_empty() && (command.ends_with('\\') || line.starts_with("> ")) =>
                {
                    *command += &format!("\n{}", line.strip_prefix("> ").unwrap_or(line));
                }
                (None, Some((_, shown))) => shown.push(line),
                (None, None) => panic!("a console block must begin with `$ `, and not with {line:?}"),
            }
        }
        commands
    }
}

fn blocks(page: &Path) -> Vec<Block> {
    let text = fs::read_to_string(page).unwrap();
    let (mut lines, mut blocks) = (text.lines(), Vec::new());
    while let Some((indent, info)) =
        lines.find_map(|line| line.split_once("```").filter(|(indent, _)| indent.trim().is_empty()))
    {
        let body = lines.by_ref().take_while(|line| line.trim() != "```");
        let body = body.map(|line| line.strip_prefix(indent).unwrap_or(line).to_owned());
        blocks.push(Block { info: info.split_whitespace().map(String::from).collect(), lines: body.collect() });
    }
    blocks
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = files_under(repository("docs").as_ref()).into_iter().chain([repository("README.md").into()]);
    docs.filter(|path| path.is_file() && path.extension().is_some_and(|extension| extension == "md"))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first line of `shown` that `output` lacks.
fn first_missing<'a>(shown: &[&'a str], output: &str) -> Option<&'a str> {
    let output = squeezed(output);
    let mut rest = output.as_str();
    let mut take = |piece: &str| rest.split_once(&squeezed(piece)).map(|(_, after)| rest = after).is_some();
    shown.iter().copied().find(|line| !line.split("...").all(&mut take))
}

fn run_command(scratch: &Scratch, command: &str, shown: &[&str]) -> Result<(), String> {
    if let Some(name) =
        command.strip_prefix("cat ").filter(|name| !name.contains([' ', '*']) && !scratch.path(name).exists())
    {
        scratch.write(name, shown.join("\n").trim_end().to_owned() + "\n");
        return Ok(());
    }
    let built = Path::new(PROGRAM).parent().unwrap().display();
    let path = format!("{built}:{built}/examples:{}", std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell
        .args(["-c", &format!("exec 2>&1\n{command}")])
        .current_dir(scratch.root())
        .env("PATH", path)
        .env("NO_COLOR", "1");
    let Finished { code, stdout, .. } = shell.env_remove("COLUMNS").stdin(Stdio::null()).output().unwrap().into();
    let shows_error = shown.iter().any(|line| line.starts_with("error"));
    match first_missing(shown, &stdout) {
        Some(line) => Err(format!("`{command}` did not print {line:?}:\n{stdout}")),
        None if !matches!((code, shows_error), (0 | 1 | 3, _) | (2, true)) => {
            Err(format!("`{command}` exited with {code}:\n{stdout}"))
        }
        None => Ok(()),
    }
}

fn run_page(blocks: &[Block]) -> Result<(), String> {
    let (scratch, root) = (Scratch::new(), repository(""));
    for file in files_under(repository("examples").as_ref()) {
        let copy = scratch.root().join(file.strip_prefix(&root).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).and_then(|()| fs::copy(file, copy)).unwrap();
    }
    for block in blocks {
        if let Some(name) = block.info.iter().find_map(|word| word.strip_prefix("title=")) {
            scratch.write(name.trim_matches('"'), block.text());
        }
        if block.is("console") {
            block.commands().iter().try_for_each(|(command, shown)| run_command(&scratch, command, shown))?;
        }
    }
    Ok(())
}

/// `check` gets each page's blocks, and how many come before the first that has needs.
/// `UPHELD_PAGE=arm` keeps to the pages with that in their name.
fn check_pages(check: impl Fn(&[Block], usize) -> Result<(), String>) {
    let wanted = std::env::var("UPHELD_PAGE").unwrap_or_default();
    let fault = |page: PathBuf| {
        let blocks = blocks(&page);
        let fault = check(&blocks, blocks.iter().take_while(|block| !block.is("needs")).count()).err()?;
        Some(format!("{}: {fault}", page.display()))
    };
    let faults: Vec<_> = pages()
        .filter(|page| page.file_name().unwrap().to_string_lossy().contains(&wanted))
        .filter_map(fault)
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn every_spec_parses() {
    check_pages(|blocks, _| {
        let mut specs = blocks.iter().filter(|block| block.is("upheld"));
        specs.try_for_each(|block| {
            upheld_spec::parse("example", &block.text()).map(drop).map_err(|error| error.to_string())
        })
    });
}

#[test]
fn every_command_prints_what_the_page_shows() {
    check_pages(|blocks, plain| run_page(&blocks[..plain]));
}

#[test]
#[ignore = "needs the corpus, and what the pages name"]
fn every_command_with_needs_prints_what_the_page_shows() {
    check_pages(|blocks, plain| if plain < blocks.len() { run_page(blocks) } else { Ok(()) });
}

#[test]
fn the_runner_notices_wrong_output_and_failed_commands() {
    let scratch = Scratch::new();
    assert_eq!(run_command(&scratch, "echo 'a   b c'; echo d", &["a b", "c ... d"]), Ok(()));
    assert!(run_command(&scratch, "echo a; echo b", &["b", "a"]).is_err());
    assert!(run_command(&scratch, "upheld inspect missing.csv", &[]).is_err());
    assert!(run_command(&scratch, "no-such-program", &[]).is_err());
}
