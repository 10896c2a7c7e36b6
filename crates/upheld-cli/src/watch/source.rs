//! What a watch listens to.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use upheld::Rules;
use upheld::watch::{Session, Settings, TableSession};
use upheld_live::GrowingFile;
use upheld_recording::Options;
use upheld_signal::{Clock, SECOND, Time};

use crate::console;

pub enum Source {
    Input,
    File(PathBuf),
    Ros2 { domain: u16 },
}

type Publish = Box<dyn FnMut(&str) -> io::Result<()>>;

pub struct Opened {
    pub session: Box<dyn Session>,
    pub publish: Option<Publish>,
}

impl Source {
    pub fn of(argument: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = argument.filter(|path| *path != "-") else { return Ok(Self::Input) };
        let name = path.to_string_lossy();
        if let Some(domain) = name.strip_prefix("ros2:").or((name == "ros2").then_some("")) {
            return Ok(Self::Ros2 { domain: ros_domain(domain.trim_start_matches('/'))? });
        }
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let is_binary = ["mcap", "bag", "db3", "ulg", "bin", "parquet", "npy", "npz", "gz", "zst"]
            .iter()
            .any(|known| extension == *known);
        ensure!(!is_binary && !path.is_dir(), "{name}: only text tables can be followed; judge it with `upheld check`");
        Ok(Self::File(path.to_owned()))
    }

    pub fn name(&self) -> String {
        match self {
            Self::Input => "standard input".to_owned(),
            Self::File(path) => path.display().to_string(),
            Self::Ros2 { domain } => format!("ROS 2 domain {domain}"),
        }
    }

    /// Standard input is a file, so a pause is the disk's and not the robot's.
    pub fn is_replay(&self) -> bool {
        matches!(self, Self::Input) && std::fs::metadata("/dev/stdin").is_ok_and(|input| input.is_file())
    }

    /// Nodes stamp their own messages, so by those stamps their topics never come in order.
    pub fn usual_lateness(&self, clock: Clock) -> Time {
        if matches!(self, Self::Ros2 { .. }) && clock != Clock::Log { SECOND / 2 } else { 0 }
    }

    pub fn open(
        &self,
        rules: &Rules,
        options: &Options,
        settings: &Settings,
        topic: Option<&str>,
    ) -> anyhow::Result<Opened> {
        let session = match self {
            Self::Ros2 { domain } => return ros::open(*domain, rules, options, settings, topic),
            Self::File(path) => TableSession::open(rules, GrowingFile::open(path)?, options, settings)?,
            Self::Input => {
                if io::stdin().is_terminal() {
                    console::note(
                        "Reading CSV or JSON Lines from the keyboard. To watch a robot, add the source `ros2`.",
                    );
                }
                TableSession::open(rules, io::stdin(), options, settings)?
            }
        };
        let publish = topic.map(|topic| ros::publisher(ros_domain("")?, topic)).transpose()?;
        Ok(Opened { session: Box::new(session), publish })
    }
}

/// The one that is given, or else ROS_DOMAIN_ID, or else 0.
fn ros_domain(given: &str) -> anyhow::Result<u16> {
    let text = if given.is_empty() { std::env::var("ROS_DOMAIN_ID").unwrap_or_default() } else { given.to_owned() };
    let domain = if text.is_empty() { Some(0) } else { text.parse().ok().filter(|domain| *domain <= 232) };
    domain.with_context(|| format!("a ROS 2 domain is a number from 0 to 232, and not `{text}`"))
}

#[cfg(feature = "ros2")]
mod ros {
    use upheld::watch::RosSession;
    use upheld_live::ros2::Ros2;

    use super::{Opened, Options, Publish, Rules, Settings, console};

    pub fn open(
        domain: u16,
        rules: &Rules,
        options: &Options,
        settings: &Settings,
        topic: Option<&str>,
    ) -> anyhow::Result<Opened> {
        let mut ros = Ros2::join(domain)?;
        let publisher = topic.map(|topic| ros.text_publisher(topic)).transpose()?;
        let publish = publisher.map(|publisher| Box::new(move |line: &str| publisher.publish(line)) as Publish);
        let session = Box::new(RosSession::new(rules, ros, options, settings)?);
        console::note(format_args!(
            "Listening on ROS 2 domain {domain}. Each rule begins once its topics are published."
        ));
        Ok(Opened { session, publish })
    }

    pub fn publisher(domain: u16, topic: &str) -> anyhow::Result<Publish> {
        let mut ros = Ros2::join(domain)?;
        let publisher = ros.text_publisher(topic)?;
        Ok(Box::new(move |line| {
            let _keeps_the_node = &ros;
            publisher.publish(line)
        }))
    }
}

#[cfg(not(feature = "ros2"))]
mod ros {
    use super::{Opened, Options, Publish, Rules, Settings};

    const MISSING: &str = "this program was built without the feature `ros2`";

    pub fn open(_: u16, _: &Rules, _: &Options, _: &Settings, _: Option<&str>) -> anyhow::Result<Opened> {
        anyhow::bail!(MISSING)
    }

    pub fn publisher(_: u16, _: &str) -> anyhow::Result<Publish> {
        anyhow::bail!(MISSING)
    }
}
