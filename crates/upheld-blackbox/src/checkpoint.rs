//! A file of every run that was made, in order, which is only ever appended to.
//!
//! It is JSON Lines: a header with the system's inputs and version, then `{"output": ...}` for each new output, numbered
//! from 1, and for each run an array of `[input, output]` numbers. Output 0 is a refusal. A line `{"ended":true}`,
//! which version 0.1.0 wrote, is skipped. A last line that was cut short is dropped.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use serde_json::{Value, json};
use upheld_automata::{Numbering, REFUSED, Run};

use crate::rig::Rig;
use crate::symbol::is_flat;
use crate::{Error, Result, Symbol};

const FORMAT: &str = "upheld checkpoint";
const VERSION: u64 = 1;
const ENDED: &str = "{\"ended\":true}\n";

pub(crate) struct Checkpoint {
    file: File,
    name: String,
    /// How many outputs the file has numbered, refusal included.
    outputs: usize,
    /// The number in the file of each of the system's inputs, which it may list in any order.
    inputs: Vec<u32>,
}

impl Checkpoint {
    /// Opens or starts a checkpoint, and gives its runs. Their outputs are added to the rig's, which has none yet.
    pub fn open(path: &Path, rig: &mut Rig) -> Result<(Self, VecDeque<Run>)> {
        let (inputs, system, outputs) = (&rig.inputs, json!(rig.version), &mut rig.outputs);
        let name = path.display().to_string();
        let failed = |error| Error::Refused(format!("cannot use the checkpoint {name}: {error}"));
        let file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        file.try_lock().map_err(|_| Error::Refused(format!("another job is using the checkpoint {name}")))?;

        let (mut reader, mut line, mut length) = (BufReader::new(&file), Vec::new(), 0);
        let (mut order, mut runs) = (Vec::from_iter(0..inputs.len() as u32), VecDeque::new());
        for number in 1.. {
            line.clear();
            reader.read_until(b'\n', &mut line).map_err(failed)?;
            if line.is_empty() || (number > 1 && !line.ends_with(b"\n")) {
                break;
            }
            if number == 1 {
                order =
                    header(&line, inputs, &system).map_err(|problem| Error::Refused(format!("{name} {problem}")))?;
            } else if line != ENDED.as_bytes() && entry(&line, &order, outputs, &mut runs).is_none() {
                return Err(Error::at(
                    &name,
                    number,
                    "this line is damaged; delete it and all after it to keep the rest",
                ));
            }
            length += line.len() as u64;
        }
        file.set_len(length).map_err(failed)?;
        let mut numbers = vec![0; inputs.len()];
        (0..).zip(&order).for_each(|(number, &input)| numbers[input as usize] = number);
        let mut checkpoint = Self { file, name, outputs: outputs.values().len(), inputs: numbers };
        if length == 0 {
            let header = json!({ "format": FORMAT, "version": VERSION, "inputs": inputs, "system": system });
            checkpoint.write(&format!("{header}\n"))?;
        }
        Ok((checkpoint, runs))
    }

    pub fn append(&mut self, runs: &[Run], outputs: &[Symbol]) -> Result<()> {
        let mut text = String::new();
        outputs[self.outputs..].iter().for_each(|output| _ = writeln!(text, "{}", json!({ "output": output })));
        self.outputs = outputs.len();
        for run in runs {
            let steps: Vec<_> =
                run.iter().map(|&(input, output)| format!("[{},{output}]", self.inputs[input as usize])).collect();
            _ = writeln!(text, "[{}]", steps.join(","));
        }
        self.write(&text)
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let failed = |error| Error::Refused(format!("cannot write the checkpoint {}: {error}", self.name));
        self.file.write_all(text.as_bytes()).map_err(failed)
    }
}

/// Where each of the file's inputs is among the system's.
fn header(line: &[u8], inputs: &[Symbol], system: &Value) -> Result<Vec<u32>, &'static str> {
    let header: Value = serde_json::from_slice(line).unwrap_or_default();
    if header["format"] != FORMAT || !line.ends_with(b"\n") {
        return Err("is not a checkpoint; give the checkpoint another name");
    }
    if header["version"] != VERSION {
        return Err("is from a later version of upheld");
    }
    if header["system"] != *system {
        return Err("is the checkpoint of another version of the system; delete it, or use another name");
    }
    let listed = header["inputs"].as_array().into_iter().flatten();
    let order: Option<Vec<_>> = listed.map(|input| Some(inputs.iter().position(|own| own == input)? as u32)).collect();
    let is_whole =
        |order: &Vec<u32>| order.len() == inputs.len() && (0..order.len() as u32).all(|input| order.contains(&input));
    order.filter(is_whole).ok_or("is the checkpoint of a system with other inputs; delete it, or use another name")
}

fn entry(line: &[u8], order: &[u32], outputs: &mut Numbering<Symbol>, runs: &mut VecDeque<Run>) -> Option<()> {
    let known = outputs.values().len() as u32;
    if line.starts_with(b"{") {
        let output = serde_json::from_slice::<Value>(line).ok()?.get("output").cloned().filter(is_flat)?;
        return (outputs.number(output) == known).then_some(());
    }
    let mut run: Run = serde_json::from_slice(line).ok()?;
    let length = run.len();
    for (at, (input, output)) in run.iter_mut().enumerate() {
        *input = *order.get(*input as usize).filter(|_| *output < known && (*output != REFUSED || at + 1 == length))?;
    }
    runs.push_back(run);
    Some(())
}
