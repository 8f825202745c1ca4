//! The keys and items of a document with their places, and without the values.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use crate::key_path::{KeyPath, Step};

#[derive(Default)]
pub(crate) struct Outline(Vec<(Step, Location, Outline)>);

/// The place of the last step of `path` that is there. That of a key, since its value may start a line later.
pub(crate) fn find(root: &Spanned<Outline>, path: &KeyPath) -> Location {
    let (mut location, mut outline) = (root.referenced, &root.value);
    for wanted in &path.0 {
        let Some((_, at, inner)) = outline.0.iter().find(|(step, ..)| step == wanted) else { break };
        (location, outline) = (*at, inner);
    }
    location
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars {
    ($($method:ident($($type:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Self, A::Error> {
        while let Some(item) = seq.next_element::<Spanned<Self>>()? {
            self.0.push((Step::Index(self.0.len()), item.referenced, item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Self>()? {
            self.0.push((Step::Key(key.value), key.referenced, value));
        }
        Ok(self)
    }
}
