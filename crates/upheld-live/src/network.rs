//! The network restrictions that ROS 2's environment variables set, and how a DDS participant is held to them.

use std::io::{Error, Result};

/// Which hosts a participant may exchange packets with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiscoveryRange {
    Localhost,
    Subnet,
}

const MIDDLEWARE_CONFIGURATIONS: [&str; 3] =
    ["CYCLONEDDS_URI", "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"];

impl DiscoveryRange {
    /// Fails if the environment demands a restriction that cannot be honoured.
    pub fn from_environment() -> Result<Self> {
        let get_variable = |name: &str| std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        Self::from_variables(get_variable).map_err(Error::other)
    }

    /// `get_variable` returns an empty string for an unset variable.
    fn from_variables(get_variable: impl Fn(&str) -> String) -> std::result::Result<Self, String> {
        let has_value = |name, value| get_variable(name).trim().eq_ignore_ascii_case(value);
        if has_value("ROS_SECURITY_STRATEGY", "Enforce") && !has_value("ROS_SECURITY_ENABLE", "false") {
            return Err("ROS_SECURITY_STRATEGY=Enforce forbids unencrypted traffic, and upheld does not support DDS \
                        Security; record the topics and use `upheld check`, or pipe them into `upheld watch`"
                .to_owned());
        }
        // As in ROS 2, this older variable takes precedence.
        match get_variable("ROS_LOCALHOST_ONLY").as_str() {
            "1" => return Ok(Self::Localhost),
            "0" | "" => {}
            other => return Err(format!("ROS_LOCALHOST_ONLY must be 0 or 1, got {other:?}")),
        }
        let range = get_variable("ROS_AUTOMATIC_DISCOVERY_RANGE");
        let reject = |reason: &str| Err(format!("ROS_AUTOMATIC_DISCOVERY_RANGE={range} {reason}"));
        match range.as_str() {
            "SUBNET" | "" => Ok(Self::Subnet),
            "LOCALHOST" if get_variable("ROS_STATIC_PEERS").is_empty() => Ok(Self::Localhost),
            "LOCALHOST" => {
                reject("with ROS_STATIC_PEERS is not supported; unset ROS_STATIC_PEERS to use only this host")
            }
            "OFF" => reject("forbids the discovery of any other node; set it to LOCALHOST or SUBNET"),
            "SYSTEM_DEFAULT" => match MIDDLEWARE_CONFIGURATIONS.iter().find(|name| !get_variable(name).is_empty()) {
                Some(name) => {
                    reject(&format!("defers to {name}, which upheld does not read; set it to LOCALHOST or SUBNET"))
                }
                None => Ok(Self::Subnet),
            },
            _ => reject("is invalid; expected SUBNET, LOCALHOST, OFF or SYSTEM_DEFAULT"),
        }
    }
}

/// Calls `create`, and binds each UDP socket that the process opened meanwhile to the loopback device.
///
/// RustDDS can restrict its announcements to loopback, but it listens on the wildcard address and answers any host that
/// reaches it. With `SO_BINDTODEVICE`, the kernel drops such traffic in both directions.
#[cfg(target_os = "linux")]
pub fn confine_to_loopback<T>(create: impl FnOnce() -> Result<T>) -> Result<T> {
    use std::os::fd::BorrowedFd;

    let (existing, created) = (list_sockets()?, create()?);
    let mut bound_count = 0;
    for &(descriptor, _) in list_sockets()?.difference(&existing) {
        // SAFETY: the descriptor was just listed as open, and `created` keeps its own sockets open. If another thread
        // closes one of its own meanwhile, the calls below fail with EBADF and access no memory.
        #[expect(unsafe_code, reason = "RustDDS does not expose its sockets")]
        let descriptor = unsafe { BorrowedFd::borrow_raw(descriptor) };
        let socket = socket2::SockRef::from(&descriptor);
        if socket.protocol()? == Some(socket2::Protocol::UDP) {
            socket.bind_device(Some(b"lo"))?;
            bound_count += 1;
        }
    }
    if bound_count == 0 { Err(Error::other("no DDS socket was found in /proc/self/fd")) } else { Ok(created) }
}

#[cfg(not(target_os = "linux"))]
pub fn confine_to_loopback<T>(_create: impl FnOnce() -> Result<T>) -> Result<T> {
    Err(Error::other("this is supported only on Linux"))
}

/// The descriptor and the inode of each open socket.
#[cfg(target_os = "linux")]
fn list_sockets() -> Result<std::collections::HashSet<(std::os::fd::RawFd, u64)>> {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let identify = |entry: std::fs::DirEntry| {
        let metadata = entry.path().metadata().ok().filter(|metadata| metadata.file_type().is_socket())?;
        Some((entry.file_name().to_str()?.parse().ok()?, metadata.ino()))
    };
    Ok(std::fs::read_dir("/proc/self/fd")?.flatten().filter_map(identify).collect())
}

#[cfg(test)]
mod tests {
    use super::DiscoveryRange::{self, Localhost, Subnet};

    #[test]
    fn from_variables_honours_or_rejects_each_setting() {
        let cases = [
            ("", Some(Subnet)),
            ("ROS_LOCALHOST_ONLY=0", Some(Subnet)),
            ("ROS_LOCALHOST_ONLY=1 ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", Some(Localhost)),
            ("ROS_LOCALHOST_ONLY=0 ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", Some(Localhost)),
            ("ROS_LOCALHOST_ONLY=true", None),
            ("ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_STATIC_PEERS=robot", None),
            ("ROS_AUTOMATIC_DISCOVERY_RANGE=OFF", None),
            ("ROS_AUTOMATIC_DISCOVERY_RANGE=local", None),
            ("ROS_AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT", Some(Subnet)),
            ("ROS_AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT CYCLONEDDS_URI=a.xml", None),
            ("ROS_SECURITY_STRATEGY=Enforce", None),
            ("ROS_SECURITY_STRATEGY=Enforce ROS_SECURITY_ENABLE=true ROS_LOCALHOST_ONLY=1", None),
            ("ROS_SECURITY_STRATEGY=Enforce ROS_SECURITY_ENABLE=false", Some(Subnet)),
            ("ROS_SECURITY_STRATEGY=Permissive ROS_SECURITY_ENABLE=true", Some(Subnet)),
        ];
        for (assignments, expected) in cases {
            let get_variable = |name: &str| {
                let value = assignments.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
                value.unwrap_or_default().to_owned()
            };
            assert_eq!(DiscoveryRange::from_variables(get_variable).ok(), expected, "{assignments}");
        }
    }
}
