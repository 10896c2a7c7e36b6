//! Lines to and from a process or a socket, with a deadline on each reply.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::Fault;

const MAX_LINE_BYTES: u64 = 16 << 20;
/// How long a process has to tidy up, once its standard input is closed.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub enum Endpoint {
    /// A shell command. It finds which of several instances it is, from 0, in `UPHELD_JOB`.
    Command { line: String, job: usize },
    /// `HOST:PORT`.
    Socket(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Idle,
    WaitingSince(Instant),
    Expired,
}

pub(super) struct Link {
    requests: Box<dyn Write + Send>,
    replies: BufReader<Box<dyn Read + Send>>,
    child: Option<Child>,
    /// Shared with a thread that breaks the link when a reply is overdue, so that reading can simply block.
    watch: Arc<Mutex<Watch>>,
    timeout: Duration,
}

impl Link {
    pub fn open(endpoint: &Endpoint, timeout: Duration) -> Result<Self, Fault> {
        match endpoint {
            Endpoint::Command { line, job } => Self::spawn(line, *job, timeout)
                .map_err(|error| Fault::Fatal(format!("cannot start `{line}`: {error}"))),
            Endpoint::Socket(address) => Self::connect(address, timeout)
                .map_err(|error| Fault::Lost(format!("cannot connect to {address}: {error}"))),
        }
    }

    fn spawn(line: &str, job: usize, timeout: Duration) -> io::Result<Self> {
        let mut command = Command::new("sh");
        command.args(["-c", line]).env("UPHELD_JOB", job.to_string()).process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let group = child.id();
        Ok(Self::new(Box::new(requests), Box::new(replies), Some(child), timeout, move || kill(group)))
    }

    fn connect(address: &str, timeout: Duration) -> io::Result<Self> {
        let nowhere = Err(io::Error::other("the host has no address"));
        let attempt =
            |earlier: io::Result<_>, address| earlier.or_else(|_| TcpStream::connect_timeout(&address, timeout));
        let socket = address.to_socket_addrs()?.fold(nowhere, attempt)?;
        socket.set_nodelay(true)?;
        let (requests, replies) = (Box::new(socket.try_clone()?), Box::new(socket.try_clone()?));
        Ok(Self::new(requests, replies, None, timeout, move || _ = socket.shutdown(Shutdown::Both)))
    }

    fn new(
        requests: Box<dyn Write + Send>,
        replies: Box<dyn Read + Send>,
        child: Option<Child>,
        timeout: Duration,
        sever: impl FnOnce() + Send + 'static,
    ) -> Self {
        let watch = Arc::new(Mutex::new(Watch::Idle));
        let watched = Arc::downgrade(&watch);
        thread::spawn(move || {
            while let Some(watch) = watched.upgrade() {
                let mut state = watch.lock().expect("no holder panics");
                if matches!(*state, Watch::WaitingSince(start) if start.elapsed() > timeout) {
                    *state = Watch::Expired;
                    return sever();
                }
                drop(state);
                drop(watch);
                thread::sleep(Duration::from_millis(25));
            }
        });
        Self { requests, replies: BufReader::new(replies), child, watch, timeout }
    }

    /// Sends one line, and gives the next line that is not blank. After a fault, the link must be dropped.
    pub fn exchange(&mut self, request: &str) -> Result<Vec<u8>, Fault> {
        self.set(Watch::WaitingSince(Instant::now()));
        let mut reply = Vec::new();
        let mut is_open = self.requests.write_all(format!("{request}\n").as_bytes()).is_ok();
        while is_open && reply.trim_ascii().is_empty() {
            reply.clear();
            is_open =
                (&mut self.replies).take(MAX_LINE_BYTES).read_until(b'\n', &mut reply).is_ok_and(|count| count > 0);
        }
        if self.set(Watch::Idle) == Watch::Expired {
            let (seconds, advice) = (self.timeout.as_secs_f64(), "flush after each reply, or raise --timeout");
            return Err(Fault::Lost(format!("the system did not answer {request} within {seconds} s; {advice}")));
        }
        if reply.len() as u64 == MAX_LINE_BYTES {
            return Err(Fault::Fatal(format!("the reply to {request} is over {} MiB long", MAX_LINE_BYTES >> 20)));
        }
        if is_open {
            return Ok(reply);
        }
        let ending = self.close().map_or("closed the connection".to_owned(), |status| format!("ended ({status})"));
        Err(Fault::Lost(format!("the system {ending} without answering {request}")))
    }

    fn set(&self, state: Watch) -> Watch {
        std::mem::replace(&mut self.watch.lock().expect("no holder panics"), state)
    }

    /// Ends the process and all that it started.
    fn close(&mut self) -> Option<std::process::ExitStatus> {
        self.requests = Box::new(io::sink());
        let (mut child, closed) = (self.child.take()?, Instant::now());
        while closed.elapsed() < GRACE && matches!(child.try_wait(), Ok(None)) {
            thread::sleep(Duration::from_millis(2));
        }
        kill(child.id());
        child.wait().ok()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close();
    }
}

/// The standard library can only signal one process, and a shell command is often several.
fn kill(group: u32) {
    Command::new("sh").args(["-c", &format!("kill -s KILL -- -{group}")]).stderr(Stdio::null()).status().ok();
}
