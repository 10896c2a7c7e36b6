//! Tables from a pipe or a growing file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use same_file::Handle;
use upheld_recording::{Arrived, LiveRows};

/// A file that waits at its end for more, as `tail -f` does. A pipe ends when its writer goes.
pub struct GrowingFile {
    file: File,
    path: PathBuf,
    position: u64,
}

impl GrowingFile {
    const LOOK_EVERY: Duration = Duration::from_millis(5);

    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, path: path.to_owned(), position: 0 })
    }
}

impl Read for GrowingFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.file.read(buffer)?;
            self.position += count as u64;
            if count > 0 || !self.file.metadata()?.is_file() {
                return Ok(count);
            }
            let is_replaced = Handle::from_file(self.file.try_clone()?)? != Handle::from_path(&self.path)?;
            if is_replaced || self.file.metadata()?.len() < self.position {
                return Err(io::Error::other("the file was cut short or replaced"));
            }
            std::thread::sleep(Self::LOOK_EVERY);
        }
    }
}

pub enum TableNews {
    Rows(Arrived),
    Quiet,
    Ended,
}

/// What is known about a table besides its rows.
#[derive(Clone, Debug, Default)]
pub struct TableEnding {
    pub cut_off: Option<String>,
    /// The columns and events that were asked for, and have not come.
    pub unseen: Vec<String>,
    /// Some of those, each with an event that came and differs only in letter case.
    pub case_variants: Vec<(String, String)>,
    pub warning: Option<String>,
}

/// Reads rows on a thread of its own, which lasts until its source next wakes after this is dropped.
pub struct TableFeed {
    rows: Receiver<upheld_recording::Result<Arrived>>,
    ending: Arc<Mutex<TableEnding>>,
    reader: Option<JoinHandle<()>>,
}

impl TableFeed {
    pub fn start(mut table: LiveRows<'static>) -> Self {
        let (sender, rows) = sync_channel(2);
        let ending = Arc::<Mutex<TableEnding>>::default();
        let shared = Arc::clone(&ending);
        let reader = std::thread::spawn(move || {
            loop {
                let arrived = table.next();
                let cut_off = table.cut_off().map(str::to_owned);
                *shared.lock().expect("nothing panics while it holds the lock") = TableEnding {
                    cut_off,
                    unseen: table.unseen(),
                    case_variants: table.find_case_variants(),
                    warning: table.warning(),
                };
                if arrived.is_none_or(|arrived| sender.send(arrived).is_err()) {
                    break;
                }
            }
        });
        Self { rows, ending, reader: Some(reader) }
    }

    pub fn poll(&mut self, wait: Duration) -> upheld_recording::Result<TableNews> {
        match self.rows.recv_timeout(wait) {
            Ok(arrived) => arrived.map(TableNews::Rows),
            Err(RecvTimeoutError::Timeout) => Ok(TableNews::Quiet),
            Err(RecvTimeoutError::Disconnected) => {
                // A reader that has crashed must not pass for one that has finished.
                self.reader
                    .take()
                    .map_or(Ok(()), JoinHandle::join)
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                Ok(TableNews::Ended)
            }
        }
    }

    pub fn ending(&self) -> TableEnding {
        self.ending.lock().expect("nothing panics while it holds the lock").clone()
    }
}
