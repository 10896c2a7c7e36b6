//! Flight logs: PX4's ULog and ArduPilot's DataFlash.
//!
//! Neither has an index, and both may declare a topic anywhere. So a parser walks the file once to list its topics,
//! and again for each reading. Both also get the topics `param` and `log`.

mod dataflash;
mod formats;
mod listing;
mod reading;
mod text_chunks;
mod ulog;
mod window;

use std::sync::Arc;

use upheld_signal::{Catalogue, Query, Time};

use crate::Result;
use crate::format::{Extent, Format};
use crate::input::Input;
use crate::packed::{Record, Scalar};
use crate::sink::Sink;
use listing::Listing;
use reading::Reading;

pub(crate) const ULOG_MAGIC: &[u8] = b"ULog\x01\x12\x35";
/// The start of the message that defines all others.
pub(crate) const DATAFLASH_MAGIC: &[u8] = b"\xa3\x95\x80";

const PARAMETERS: &str = "param";
const TEXTS: &str = "log";

/// What a parser finds, in file order.
trait Visitor {
    /// Declares an instance of a topic, and gives the number that its messages come under.
    fn topic(&mut self, name: &str, instance: u64, record: Result<&Arc<Record>, &str>) -> usize;

    /// `bytes` holds every field of the topic's record.
    fn message(&mut self, _topic: usize, _stamp: Time, _bytes: &[u8]) -> Result<()> {
        Ok(())
    }

    /// The same for a `MSG`, which does not extend the run. `text` replaces its field `Message`.
    fn text_message(&mut self, _topic: usize, _stamp: Time, _bytes: &[u8], _text: &str) -> Result<()> {
        Ok(())
    }

    /// A parameter with no stamp was set just after the last message.
    fn parameter(&mut self, _stamp: Option<Time>, _name: &str, _scalar: Scalar, _bytes: &[u8]) -> Result<()> {
        Ok(())
    }

    fn text(&mut self, _stamp: Time, _level: Option<u8>, _text: &str) -> Result<()> {
        Ok(())
    }

    /// Messages are missing here, for as long as `duration` if the log says.
    fn lost(&mut self, _offset: u64, _what: String, _duration: Option<Time>) -> Result<()> {
        Ok(())
    }

    /// The logger dropped `count` messages in `span`, or with no span while it was starting.
    fn dropped(&mut self, _count: u64, _span: Option<(Time, Time)>) -> Result<()> {
        Ok(())
    }

    fn cut_off(&mut self, _offset: u64, _what: String) {}

    fn progress(&mut self, _share: f64) -> Result<()> {
        Ok(())
    }
}

enum Parser {
    ULog(ulog::Header),
    DataFlash(dataflash::Units),
}

impl Parser {
    fn walk(&self, input: &Input, visitor: &mut impl Visitor) -> Result<()> {
        match self {
            Self::ULog(_) => ulog::walk(input, visitor),
            Self::DataFlash(units) => dataflash::walk(input, units, visitor),
        }
    }

    fn start(&self) -> Option<Time> {
        if let Self::ULog(header) = self { header.start } else { None }
    }
}

struct FlightLog {
    input: Input,
    parser: Parser,
    listing: Listing,
    catalogue: Catalogue,
}

pub(crate) fn open_ulog(input: &Input) -> Result<Box<dyn Format>> {
    let (parser, mut listing) = (Parser::ULog(ulog::Header::read(input)?), Listing::default());
    parser.walk(input, &mut listing)?;
    Ok(FlightLog::boxed(input, parser, listing))
}

pub(crate) fn open_dataflash(input: &Input) -> Result<Box<dyn Format>> {
    let (units, listing) = dataflash::survey(input)?;
    Ok(FlightLog::boxed(input, Parser::DataFlash(units), listing))
}

impl FlightLog {
    fn boxed(input: &Input, parser: Parser, listing: Listing) -> Box<dyn Format> {
        Box::new(Self {
            input: input.clone(),
            catalogue: listing.catalogue(matches!(parser, Parser::ULog(_))),
            parser,
            listing,
        })
    }
}

impl Format for FlightLog {
    fn name(&self) -> &str {
        match self.parser {
            Parser::ULog(_) => "ULog",
            Parser::DataFlash(_) => "DataFlash",
        }
    }

    fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    fn scan(&self, query: &Query, sink: &mut Sink) -> Result<()> {
        let mut reading = Reading::begin(query, sink, &self.listing, self.parser.start())?;
        self.parser.walk(&self.input, &mut reading)?;
        reading.finish();
        Ok(())
    }

    fn extent(&self) -> Extent {
        Extent::Flight { start: self.parser.start() }
    }
}

/// Instance 0 goes by the bare name.
fn instance_name(name: &str, instance: u64) -> String {
    if instance == 0 { name.to_owned() } else { format!("{name}[{instance}]") }
}

/// `None` is a stamp that no real log holds.
fn from_microseconds(count: u64) -> Option<Time> {
    (count < 1 << 52).then(|| count as Time * 1000)
}
