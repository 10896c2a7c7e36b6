//! The `acceleration`, `deceleration` and `jerk` limits of URDF 1.2, and the stop time that they permit.
//!
//! They are read here, since the URDF parser drops them from a file that does not declare that version, and takes
//! Drake's planning limit `drake:acceleration` for one of them.

use std::collections::HashMap;

use quick_xml::events::BytesStart;

use super::xml;
use crate::Result;
use crate::error::invalid;

/// An absent limit is infinite.
#[derive(Clone, Copy)]
pub struct BrakingLimit {
    deceleration: f64,
    jerk: f64,
}

impl BrakingLimit {
    /// The duration of the time-optimal S-curve from `speed` to rest.
    pub fn get_min_stop_time(self, speed: f64) -> f64 {
        let peak_deceleration = self.deceleration.min((speed * self.jerk).sqrt());
        if speed == 0.0 || peak_deceleration.is_infinite() {
            return 0.0;
        }
        speed / peak_deceleration + peak_deceleration / self.jerk
    }
}

/// The limit of each joint that has one, by name.
pub fn read_limits(urdf: &str) -> Result<HashMap<String, BrakingLimit>> {
    let (mut limits, mut joint) = (HashMap::new(), String::new());
    xml::screen(urdf, |element| {
        match element.name().into_inner() {
            "joint" => joint = get_attribute(element, "name").unwrap_or_default(),
            "limit" => {
                // As with `velocity`, exporters write 0 for no limit.
                let parse_limit = |name: &str| match get_attribute(element, name) {
                    None => Ok(None),
                    Some(text) => match text.trim().parse::<f64>() {
                        Ok(limit) if limit >= 0.0 => Ok((limit > 0.0).then_some(limit)),
                        _ => Err(invalid!("joint {joint}: expected a non-negative number in {name}=\"{text:.80}\"")),
                    },
                };
                let (deceleration, jerk) =
                    (parse_limit("deceleration")?.or(parse_limit("acceleration")?), parse_limit("jerk")?);
                if deceleration.or(jerk).is_some() {
                    let [deceleration, jerk] = [deceleration, jerk].map(|limit| limit.unwrap_or(f64::INFINITY));
                    limits.insert(joint.clone(), BrakingLimit { deceleration, jerk });
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(limits)
}

fn get_attribute(element: &BytesStart, name: &str) -> Option<String> {
    let attribute = element.attributes().flatten().find(|attribute| attribute.key.into_inner() == name)?;
    Some(quick_xml::escape::unescape(&attribute.value).ok()?.into_owned())
}
