//! Turns a YAML document into JSON while counting its depth and size, so that aliases cannot blow it up.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::MAX_DEPTH;

pub(super) fn too_deep() -> String {
    format!("nested deeper than the limit of {MAX_DEPTH} levels")
}

pub(super) struct Bounded<'a> {
    /// What may still be produced: one for each value, and one for each byte of a string.
    budget: &'a mut usize,
    depth: usize,
}

impl<'a> Bounded<'a> {
    pub(super) fn new(budget: &'a mut usize) -> Self {
        Self { budget, depth: 0 }
    }

    fn child(&mut self) -> Bounded<'_> {
        Bounded { budget: self.budget, depth: self.depth + 1 }
    }

    fn spend<E: Error>(&mut self, cost: usize) -> Result<(), E> {
        let left = self.budget.checked_sub(cost);
        *self.budget =
            left.ok_or_else(|| E::custom("its aliases expand to more than twice the size limit"))?;
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(mut self, deserializer: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(D::Error::custom(too_deep()));
        }
        self.spend(1)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold, without a !tag")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(mut self, value: &str) -> Result<Value, E> {
        self.spend(value.len())?;
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(self.child())? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            self.spend(key.len())?;
            if fields.contains_key(&key) {
                return Err(A::Error::custom(format!("the key `{key}` is given twice")));
            }
            fields.insert(key, map.next_value_seed(self.child())?);
        }
        let merged = match fields.remove("<<") {
            Some(Value::Array(sources)) => sources,
            source => source.into_iter().collect(),
        };
        for source in merged {
            let Value::Object(source) = source else {
                return Err(A::Error::custom("`<<` takes a mapping or a list of mappings"));
            };
            for (key, value) in source {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(fields.into())
    }
}
