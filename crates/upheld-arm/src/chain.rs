//! The arm's links as a tree of frames: where its capsules are, and how far they can move.

use glam::{DAffine3, DVec3};

use crate::geometry::Capsule;

#[derive(Clone, Debug)]
pub(crate) struct Chain {
    /// A parent comes before its children.
    pub links: Vec<Link>,
    pub joint_names: Vec<String>,
    /// The link whose origin is the tip.
    pub tip: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub name: String,
    pub parent: Option<usize>,
    /// Where the link is in its parent's frame with its joint at zero.
    pub origin: DAffine3,
    pub joint: Option<Joint>,
    pub capsules: Vec<Capsule>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Joint {
    /// Which of the arm's joint values moves it. `None` for a held joint, whose position is part of the link's origin.
    pub index: Option<usize>,
    pub multiplier: f64,
    pub motion: Motion,
}

impl Joint {
    /// The most that it is off. A mimic joint has its own error, or its leader's times the multiplier.
    pub fn get_max_error(&self, tracking_error: f64) -> f64 {
        self.multiplier.abs().max(1.0) * tracking_error
    }
}

/// Each has a unit axis.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Motion {
    Turn(DVec3),
    Slide(DVec3),
}

impl Motion {
    pub fn by(self, amount: f64) -> DAffine3 {
        match self {
            Self::Turn(axis) => DAffine3::from_axis_angle(axis, amount),
            Self::Slide(axis) => DAffine3::from_translation(axis * amount),
        }
    }
}

impl Chain {
    /// Links `base`, `link1`, `link2`, ... and `tip`, in the plane of the floor.
    pub fn planar(base: [i32; 2], lengths: &[i32], radius: f64) -> Self {
        let fixed = |name: &str, parent, at| {
            let origin = DAffine3::from_translation(at);
            Link { name: name.into(), parent, origin, joint: None, capsules: Vec::new() }
        };
        let mut links = vec![fixed("base", None, DVec3::new(base[0].into(), base[1].into(), 0.0))];
        let mut end = DVec3::ZERO;
        for (index, &length) in lengths.iter().enumerate() {
            let link = fixed(&format!("link{}", index + 1), Some(index), end);
            end = DVec3::X * f64::from(length);
            let joint = Some(Joint { index: Some(index), multiplier: 1.0, motion: Motion::Turn(DVec3::Z) });
            links.push(Link { joint, capsules: vec![Capsule { from: DVec3::ZERO, to: end, radius }], ..link });
        }
        links.push(fixed("tip", Some(lengths.len()), end));
        let joint_names = (1..=lengths.len()).map(|number| format!("joint{number}")).collect();
        Self { tip: links.len() - 1, links, joint_names }
    }

    pub fn pose(&self, joints: &[f64]) -> Pose<'_> {
        let mut frames: Vec<DAffine3> = Vec::with_capacity(self.links.len());
        for link in &self.links {
            let frame = link.parent.map_or(link.origin, |parent| frames[parent] * link.origin);
            let motion = link.joint.and_then(|joint| Some(joint.motion.by(joints[joint.index?] * joint.multiplier)));
            frames.push(motion.map_or(frame, |motion| frame * motion));
        }
        Pose { chain: self, frames }
    }

    /// The joints that move a link, each with the link that it moves first.
    pub fn joints_behind(&self, link: usize) -> impl Iterator<Item = (usize, Joint)> {
        std::iter::successors(Some(link), |&link| self.links[link].parent)
            .filter_map(|link| Some((link, self.links[link].joint?)))
    }
}

pub(crate) struct Pose<'a> {
    chain: &'a Chain,
    pub frames: Vec<DAffine3>,
}

impl Pose<'_> {
    pub fn tip(&self) -> DVec3 {
        self.frames[self.chain.tip].translation
    }

    /// Each capsule, with its link.
    pub fn capsules(&self) -> impl Iterator<Item = (usize, Capsule)> {
        let links = self.chain.links.iter().zip(&self.frames).enumerate();
        links.flat_map(|(index, (link, frame))| link.capsules.iter().map(move |capsule| (index, capsule.moved(frame))))
    }

    /// The most that a segment on a link moves when each joint changes by up to `changes`, and each, held or not, is
    /// also off by up to `tracking_error`.
    ///
    /// Change the joints one by one from the base out. A point's distance from a joint's axis depends only on the later
    /// joints, which have not changed yet, so the distances of this pose bound the whole motion.
    pub fn travel(&self, link: usize, segment: [DVec3; 2], changes: &[f64], tracking_error: f64) -> f64 {
        let arc = |(link, joint): (usize, Joint)| {
            let lever = match joint.motion {
                Motion::Slide(_) => 1.0,
                Motion::Turn(axis) => {
                    let frame = &self.frames[link];
                    let [a, b] = segment.map(|end| (end - frame.translation).cross(frame.transform_vector3(axis)));
                    a.length_squared().max(b.length_squared()).sqrt()
                }
            };
            let change = joint.index.map_or(0.0, |index| joint.multiplier.abs() * changes[index]);
            lever * (change + joint.get_max_error(tracking_error))
        };
        self.chain.joints_behind(link).map(arc).sum()
    }

    /// The most that any capsule moves.
    pub fn greatest_travel(&self, changes: &[f64]) -> f64 {
        self.capsules()
            .map(|(link, capsule)| self.travel(link, [capsule.from, capsule.to], changes, 0.0))
            .fold(0.0, f64::max)
    }
}
