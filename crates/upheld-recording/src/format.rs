//! What a file format must do, and which format a file is in.

use upheld_signal::{Catalogue, Query, Time};

use crate::bag::{Bag, is_bag};
use crate::input::Input;
use crate::sink::Sink;
use crate::{Error, Options, Result};

/// An open file. Sorting, clocks, cuts, keys and counts are not its business.
pub(crate) trait Format: Send + Sync {
    /// Such as `MCAP`.
    fn name(&self) -> &str;

    fn catalogue(&self) -> &Catalogue;

    /// Gives the sink every message, in file order, from the top. It may be called more than once.
    ///
    /// The query is plain. It has no selectors and no `LogTime`, and its paths hold only `Field`, `Index` and `Each`.
    /// Each `Each` wraps the values in one more level of array, and no `Index` follows one. Several streams may name
    /// one topic. Unless the catalogue has `Unlisted` names, every topic and path is known to be in it.
    fn scan(&self, query: &Query, sink: &mut Sink) -> Result<()>;

    fn extent(&self) -> Extent {
        Extent::Messages
    }

    /// The column whose values split a table into runs.
    fn get_run_column(&self) -> Option<&str> {
        None
    }

    /// Whether `scan` can read `PublishTime`.
    fn has_publish_times(&self) -> bool {
        false
    }

    /// The length of each array of varying length in an early message of a topic.
    fn first_lengths(&self, _topic: usize) -> Vec<(String, usize)> {
        Vec::new()
    }
}

/// Where a run begins and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// At its first and last message.
    Messages,
    /// Likewise, but a simulation's messages are stamped 0 until its clock starts.
    Ros,
    /// Likewise, but lone far-off stamps do not count, and a header may give the start.
    Flight { start: Option<Time> },
}

/// Whether these are the first bytes of a bag or a flight log.
pub(crate) fn has_messages(head: &[u8]) -> bool {
    is_bag(head)
        || [crate::flight::ULOG_MAGIC, crate::flight::DATAFLASH_MAGIC].iter().any(|magic| head.starts_with(magic))
}

/// Tells formats by their first bytes, since names are often wrong. Several inputs are the parts of a split bag.
pub(crate) fn open(inputs: &[Input], options: &Options) -> Result<Box<dyn Format>> {
    let input = &inputs[0];
    match &input.head(16)?[..] {
        [] => Err(Error::refused("the file is empty")),
        head if is_bag(head) => Ok(Box::new(Bag::open(vec![(input.name.clone(), Ok(input.clone()))], options)?)),
        head if head.starts_with(crate::flight::ULOG_MAGIC) => crate::flight::open_ulog(input),
        head if head.starts_with(crate::flight::DATAFLASH_MAGIC) => crate::flight::open_dataflash(input),
        _ => crate::table::open(input, options),
    }
}
