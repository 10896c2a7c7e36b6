//! Feeding one benchmark to a monitor, a step at a time, so that it cannot look ahead and the machine's speed is no part
//! of its score.

use std::io::{BufRead, BufReader, Error, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, TrySendError, sync_channel};
use std::time::{Duration, Instant};

use serde::Deserialize;
use wait4::Wait4;

use crate::{Answer, Benchmark, Scores};

const MAX_LINE_BYTES: u64 = 1 << 16;
/// For each step of a benchmark. A monitor that says more is running away.
const MAX_ANSWERS: usize = 1000;

pub struct Trial {
    pub scores: Scores,
    pub cpu: Duration,
    pub peak_bytes: u64,
    /// Why the monitor did not get through, with the end of what it wrote on standard error.
    pub failure: Option<String>,
}

/// Runs `command`, with the requirement's path as its last argument. It has `patience` for each step.
pub fn run_trial(command: &str, folder: &Path, benchmark: &Benchmark, patience: Duration) -> std::io::Result<Trial> {
    let cannot_start = |why: String| Error::other(format!("cannot start `{command}`: {why}"));
    let words = shell_words::split(command).map_err(|error| cannot_start(error.to_string()))?;
    let (program, arguments) = words.split_first().ok_or_else(|| cannot_start("it is empty".into()))?;
    let complaints = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(program);
    command.args(arguments).arg(folder.join(Benchmark::REQUIREMENT));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.reopen()?);
    let mut child = command.spawn().map_err(|error| cannot_start(error.to_string()))?;

    let mut talk = Talk { lines: read_lines(&mut child), patience, answers: Vec::new(), next_step: 0 };
    let (input, inherited) = (write_lines(&mut child), peak_bytes("self"));
    let fed = talk.feed(&input, &benchmark.inputs);
    let sampled = peak_bytes(&child.id().to_string());
    drop(input);
    let failure = fed.and_then(|()| talk.end(benchmark.verdicts.len() - 1)).err();
    // It has failed, or has closed its output, so it has nothing more to say.
    child.kill()?;
    let usage = child.wait4()?.rusage;
    // Linux counts a process's peak from that of whoever started it, so the figure is its own only above that.
    let peak_bytes = sampled.filter(|_| Some(usage.maxrss) <= inherited).unwrap_or(usage.maxrss);
    let complaints = String::from_utf8_lossy(&std::fs::read(complaints.path())?).into_owned();
    let last_words = complaints.lines().rfind(|line| !line.trim().is_empty());
    let failure = failure.map(|why| last_words.map_or(why.clone(), |words| format!("{why}, after saying: {words}")));
    let scores = Scores::of(&benchmark.verdicts, &talk.answers);
    Ok(Trial { scores, cpu: usage.utime + usage.stime, peak_bytes, failure })
}

/// The most memory that a running process has had, where Linux tells.
fn peak_bytes(process: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().ok()? << 10)
}

/// On a thread, since a write to a monitor that does not read never returns.
fn write_lines(child: &mut Child) -> SyncSender<String> {
    let (mut input, (sender, lines)) = (child.stdin.take().expect("it is piped"), sync_channel::<String>(1024));
    std::thread::spawn(move || lines.iter().try_for_each(|line| input.write_all((line + "\n").as_bytes())));
    sender
}

fn read_lines(child: &mut Child) -> Receiver<String> {
    let (mut output, (sender, lines)) = (BufReader::new(child.stdout.take().expect("it is piped")), sync_channel(1024));
    std::thread::spawn(move || {
        let mut line = Vec::new();
        while output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
            && sender.send(String::from_utf8_lossy(&line).trim().to_owned()).is_ok()
        {
            line.clear();
        }
    });
    lines
}

struct Talk {
    lines: Receiver<String>,
    patience: Duration,
    answers: Vec<Answer>,
    /// Where the next line in R2U2's format begins.
    next_step: usize,
}

#[derive(Deserialize)]
struct Line {
    verdict: String,
    from: usize,
    through: usize,
}

impl Talk {
    fn feed(&mut self, input: &SyncSender<String>, rows: &[String]) -> Result<(), String> {
        input.send(rows[0].clone()).ok();
        for (step, row) in rows[1..].iter().enumerate() {
            // If it has closed its input, it is about to be found to have stopped answering.
            if let Err(TrySendError::Full(_)) = input.try_send(row.clone()) {
                return Err(format!("by step {step} it was answering rows that it had not read"));
            }
            if !self.listen(step)? {
                return Err(format!("it ended at step {step}"));
            }
        }
        Ok(())
    }

    fn end(&mut self, last: usize) -> Result<(), String> {
        if self.listen(last)? && self.listen(last)? {
            return Err("it goes on after its input has ended".to_owned());
        }
        Ok(())
    }

    /// Takes answers up to an empty line, and says whether there was one before the output ended.
    fn listen(&mut self, at: usize) -> Result<bool, String> {
        let began = Instant::now();
        while self.answers.len() <= MAX_ANSWERS * (at + 1) {
            match self.lines.recv_timeout(self.patience.saturating_sub(began.elapsed())) {
                Ok(line) if line.is_empty() => return Ok(true),
                Ok(line) => {
                    let answer = self
                        .parse(&line, at)
                        .ok_or_else(|| format!("at step {at} it wrote `{line:.80}`, which is no verdict"))?;
                    self.answers.push(answer);
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(false),
                Err(RecvTimeoutError::Timeout) => {
                    return Err(format!("it did not end step {at} with an empty line within {:?}", self.patience));
                }
            }
        }
        Err(format!("by step {at} it had written over {MAX_ANSWERS} lines a step"))
    }

    fn parse(&mut self, line: &str, at: usize) -> Option<Answer> {
        let Line { verdict, from, through } = serde_json::from_str(line).ok().or_else(|| {
            let (through, verdict) = line.split_once(':')?.1.split_once(',')?;
            let through: usize = through.parse().ok()?;
            let from = self.next_step.min(through);
            self.next_step = through.saturating_add(1);
            Some(Line { verdict: verdict.to_owned(), from, through })
        })?;
        let truth = match verdict.as_str() {
            "upheld" | "T" => Some(true),
            "violated" | "F" => Some(false),
            "inconclusive" => None,
            _ => return None,
        };
        (from <= through).then_some(Answer { steps: from..=through, truth, at })
    }
}
