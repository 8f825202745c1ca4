//! Areas, features and profiles. Each is a name that an area's file declares.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::file::{AreaFile, FILES, FeatureEntry, Introduction, ProfileEntry};

/// A name that no area's file declares.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {what} `{name}`, expected one of {}", known.join(", "))]
pub struct Unknown {
    what: &'static str,
    name: String,
    known: Vec<&'static str>,
}

macro_rules! declared_name {
    ($(#[$doc:meta])* $type:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        pub struct $type(&'static str);

        impl $type {
            pub fn name(self) -> &'static str {
                self.0
            }

            fn position(self) -> Option<usize> {
                Self::all().position(|declared| declared == self)
            }
        }

        impl FromStr for $type {
            type Err = Unknown;

            fn from_str(name: &str) -> Result<Self, Unknown> {
                let unknown = || Unknown {
                    what: $what,
                    name: name.to_owned(),
                    known: Self::all().map(Self::name).collect(),
                };
                Self::all().find(|declared| declared.0 == name).ok_or_else(unknown)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                // Refusing inside the visitor lets a parser point at the name itself.
                struct Visitor;

                impl de::Visitor<'_> for Visitor {
                    type Value = $type;

                    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                        f.write_str(concat!("the name of a known ", $what))
                    }

                    fn visit_str<E: de::Error>(self, name: &str) -> Result<$type, E> {
                        name.parse().map_err(E::custom)
                    }
                }

                deserializer.deserialize_str(Visitor)
            }
        }

        impl Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.0)
            }
        }

        /// In the order of declaration.
        impl Ord for $type {
            fn cmp(&self, other: &Self) -> Ordering {
                if self == other {
                    return Ordering::Equal;
                }
                (self.position(), self.0).cmp(&(other.position(), other.0))
            }
        }

        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }
    };
}

declared_name! {
    /// A group of requirements with a verdict of its own. Its name is the first part of a scenario's id.
    Area, "area"
}

declared_name! {
    /// Something that an implementation can claim.
    Feature, "feature"
}

declared_name! {
    /// A named configuration of the manager's queueing controller.
    Profile, "profile"
}

impl Area {
    pub fn all() -> impl Iterator<Item = Self> {
        FILES.iter().map(|(name, _)| Self(name))
    }

    pub fn file(self) -> &'static AreaFile {
        let found = FILES.iter().find(|(name, _)| *name == self.0);
        &found.expect("an area comes only from the name of a file").1
    }

    pub fn introduction(self) -> &'static Introduction {
        &self.file().introduction
    }

    /// The features that its file declares.
    pub fn features(self) -> impl Iterator<Item = Feature> {
        self.file().features.iter().map(|entry| Feature(&entry.name))
    }

    /// The profiles that its file declares.
    pub fn profiles(self) -> impl Iterator<Item = Profile> {
        self.file().profiles.iter().map(|entry| Profile(&entry.name))
    }
}

/// The constants are the features that the runner and the providers themselves ask about.
impl Feature {
    pub const QUEUEING: Self = Self("Queueing");
    pub const MPI_JOB: Self = Self("MpiJob");
    pub const JOB_SET: Self = Self("JobSet");
    pub const PODS: Self = Self("Pods");
    pub const MULTIKUEUE: Self = Self("MultiKueue");
    pub const MULTIKUEUE_PODS: Self = Self("MultiKueuePods");
    pub const UPGRADE: Self = Self("Upgrade");
    pub const COHORTS: Self = Self("Cohorts");
    pub const DEPLOYMENTS: Self = Self("Deployments");
    pub const TOPOLOGY: Self = Self("Topology");

    pub fn all() -> impl Iterator<Item = Self> {
        Area::all().flat_map(Area::features)
    }

    /// The area whose file declares it.
    pub fn area(self) -> Area {
        let mut areas = Area::all().filter(|area| area.features().any(|feature| feature == self));
        areas.next().expect("a test holds the constants against the files")
    }

    pub fn declaration(self) -> &'static FeatureEntry {
        self.area().file().features.iter().find(|entry| entry.name == self.0).expect("its area declares it")
    }

    /// The features that must be claimed with it.
    pub fn requires(self) -> impl Iterator<Item = Self> {
        Self::all().filter(move |other| self.declaration().requires.iter().any(|name| name == other.0))
    }
}

impl Profile {
    /// The configuration that the implementation file itself gives.
    pub const DEFAULT: Self = Self("Default");

    pub fn all() -> impl Iterator<Item = Self> {
        std::iter::once(Self::DEFAULT).chain(Area::all().flat_map(Area::profiles))
    }

    /// The default profile has none.
    pub fn declaration(self) -> Option<&'static ProfileEntry> {
        FILES.iter().flat_map(|(_, file)| &file.profiles).find(|entry| entry.name == self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_constants_are_declared() {
        use Feature as F;
        for feature in [F::QUEUEING, F::MPI_JOB, F::JOB_SET, F::PODS, F::MULTIKUEUE, F::MULTIKUEUE_PODS] {
            assert_eq!(feature.name().parse(), Ok(feature));
        }
    }

    #[test]
    fn a_name_is_declared_once() {
        assert_eq!(Feature::all().collect::<HashSet<_>>().len(), Feature::all().count());
        assert_eq!(Profile::all().collect::<HashSet<_>>().len(), Profile::all().count());
    }

    #[test]
    fn a_feature_requires_only_declared_ones() {
        for feature in Feature::all() {
            assert_eq!(feature.requires().count(), feature.declaration().requires.len(), "{feature}");
        }
    }

    #[test]
    fn an_area_has_one_name_in_ids_and_in_json() {
        for area in Area::all() {
            assert_eq!(serde_json::to_value(area).unwrap(), area.to_string());
            assert_eq!(serde_json::from_value::<Area>(area.to_string().into()).unwrap(), area);
        }
    }

    #[test]
    fn an_unknown_name_is_refused_with_the_known_ones() {
        let error = "Queuing".parse::<Feature>().unwrap_err().to_string();
        assert!(
            error.starts_with("unknown feature `Queuing`, expected one of") && error.contains("Queueing")
        );
    }
}
