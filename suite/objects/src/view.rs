//! What all the types of this crate have in common.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

/// A type that can say that its field is absent. A number, a flag or an enum cannot, and needs an `Option`.
pub(crate) trait Absent: Default + PartialEq {
    fn is_absent(&self) -> bool {
        *self == Self::default()
    }
}

impl<T: PartialEq> Absent for Option<T> {}
impl<T: PartialEq> Absent for Vec<T> {}
impl<T: PartialEq> Absent for BTreeMap<String, T> {}
impl Absent for String {}

/// Declares parts of objects. A field that could not stay absent does not compile.
macro_rules! views {
    ($($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])* #[serde(skip_serializing_if = "crate::view::Absent::is_absent")] pub $field: $type,)*
            /// The fields that no check names, so that a comparison or a snapshot sees them too.
            #[serde(flatten)]
            pub other: serde_json::Map<String, serde_json::Value>,
        }
    )*};
}

/// Declares a kind, with its spec and, if it has conditions, its status.
macro_rules! object {
    ($group:literal, $version:literal, $plural:literal, $scope:ident, $kind:ident, $spec:ty $(, $status:ty)?) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $kind {
            api_version: String,
            kind: String,
            pub metadata: k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta,
            #[serde(default)]
            pub spec: $spec,
            $(#[serde(skip_serializing_if = "Option::is_none")] pub status: Option<$status>,)?
        }

        impl $kind {
            pub fn new(name: &str, spec: $spec) -> Self {
                let metadata = k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta {
                    name: Some(name.to_owned()),
                    ..Default::default()
                };
                let api_version = <Self as k8s_openapi::Resource>::API_VERSION.to_owned();
                Self { api_version, kind: stringify!($kind).to_owned(), metadata, spec, $(status: None::<$status>,)? }
            }
        }

        impl k8s_openapi::Resource for $kind {
            const API_VERSION: &'static str = concat!($group, "/", $version);
            const GROUP: &'static str = $group;
            const KIND: &'static str = stringify!($kind);
            const VERSION: &'static str = $version;
            const URL_PATH_SEGMENT: &'static str = $plural;
            type Scope = k8s_openapi::$scope;
        }

        impl k8s_openapi::Metadata for $kind {
            type Ty = k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

            fn metadata(&self) -> &Self::Ty {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut Self::Ty {
                &mut self.metadata
            }
        }

        $(impl crate::view::Conditioned for $kind {
            fn conditions(&self) -> &[k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition] {
                self.status.as_ref().map_or(&[], |status: &$status| &status.conditions)
            }
        })?
    };
}

pub(crate) use {object, views};

/// An object with `status.conditions`.
pub trait Conditioned {
    fn conditions(&self) -> &[Condition];

    fn condition(&self, type_: impl AsRef<str>) -> Option<&Condition> {
        self.conditions().iter().find(|condition| condition.type_ == type_.as_ref())
    }

    fn is_true(&self, type_: impl AsRef<str>) -> bool {
        self.condition(type_).is_some_and(|condition| condition.status == "True")
    }
}

/// A time as the API stores it: in whole seconds.
pub fn api_time(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or(time))
}
