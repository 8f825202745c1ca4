//! The sample and its companions, and the pointers into them.

use json_patch::jsonptr;
use serde_json::Value;
use yaml::{Invalid, KeyPath};

use super::{Check, names, require};
use crate::kind::{JOB_NAME, KindFile};

pub(super) fn check(file: &KindFile) -> Check {
    let (sample, at) = (Object::sample(file), KeyPath::named("sample"));
    require(
        file.sample.is_object(),
        &at,
        "it is not a mapping",
        "write the smallest valid object, from `spec` on",
    )?;
    for (key, expected) in [("apiVersion", &file.api_version), ("kind", &file.kind)] {
        let agrees = file.sample.get(key).is_none_or(|it| it == expected);
        require(
            agrees,
            &at.key(key),
            format!("the file is about `{expected}`"),
            "remove this key from the sample",
        )?;
    }
    for (key, pointer, (type_name, has_type)) in [
        ("suspend", Some(&file.suspend), ("a boolean", Value::is_boolean as fn(&Value) -> bool)),
        ("managedBy", file.managed_by.as_ref(), ("a string", Value::is_string)),
        ("priorityClass", file.priority_class.as_ref(), ("a string", Value::is_string)),
    ] {
        let (Some(pointer), at) = (pointer, KeyPath::named(key)) else { continue };
        let fits = sample.optional(&at, pointer)?.is_none_or(has_type);
        let message = format!("`{pointer}` is not {type_name} in the sample");
        require(fits, &at, message, "point at the field itself")?;
    }
    file.companions.iter().enumerate().try_for_each(|(index, it)| companion(it, &file.companions[..index]))
}

fn companion(object: &Value, earlier: &[Value]) -> Check {
    let at = KeyPath::named("companions").index(earlier.len());
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    names::type_meta(&at, text("/apiVersion"), text("/kind"))?;
    require(
        earlier.iter().all(|it| it["kind"] != object["kind"]),
        &at.key("kind"),
        "an earlier companion has this kind",
        "keep one companion of each kind",
    )?;
    require(
        text("/metadata/name").contains(JOB_NAME),
        &at.key("metadata").key("name"),
        format!("the name does not contain `{JOB_NAME}`"),
        format!("each job gets its own companions: name this one `{JOB_NAME}`, here and in the sample"),
    )
}

/// A value that pointers start at, and where the file has it.
pub(super) struct Object<'a> {
    pub value: &'a Value,
    pub path: KeyPath,
}

impl<'a> Object<'a> {
    pub fn sample(file: &'a KindFile) -> Self {
        Self { value: &file.sample, path: KeyPath::named("sample") }
    }

    /// Follows the pointer that the file gives at `at`, which must lead somewhere.
    pub fn required(&self, at: &KeyPath, pointer: &jsonptr::Pointer) -> Result<Self, Invalid> {
        self.follow(pointer).map_err(|(last, key)| last.lacks(&key, at, pointer))
    }

    /// Follows a pointer to a field that may be absent from its mapping.
    fn optional(&self, at: &KeyPath, pointer: &jsonptr::Pointer) -> Result<Option<&'a Value>, Invalid> {
        let parent = pointer.parent().and_then(|parent| self.follow(parent).ok());
        match self.required(at, pointer) {
            Ok(field) => Ok(Some(field.value)),
            Err(_) if parent.is_some_and(|it| it.value.is_object()) => Ok(None),
            Err(invalid) => Err(invalid),
        }
    }

    /// Fails with the last value on the way, and the key that it lacks.
    fn follow(&self, pointer: &jsonptr::Pointer) -> Result<Self, (Self, String)> {
        pointer.tokens().try_fold(Self { value: self.value, path: self.path.clone() }, |here, token| {
            let key = token.decoded();
            let next = match (here.value, token.to_index()) {
                (Value::Array(items), Ok(jsonptr::index::Index::Num(index))) => {
                    items.get(index).map(|value| Self { value, path: here.path.index(index) })
                }
                (value, _) => value.get(&*key).map(|value| Self { value, path: here.path.key(&key) }),
            };
            next.ok_or_else(|| (here, key.into_owned()))
        })
    }

    fn lacks(&self, key: &str, at: &KeyPath, pointer: &jsonptr::Pointer) -> Invalid {
        let has = match self.value {
            Value::Object(fields) if !fields.is_empty() => {
                format!(", only `{}`", fields.keys().map(String::as_str).collect::<Vec<_>>().join("`, `"))
            }
            _ => String::new(),
        };
        Invalid::new(
            at.clone(),
            format!("`{pointer}` leads nowhere: {} has no `{key}`{has}", self.path),
            format!("correct the pointer, or add `{key}` to {}", self.path),
        )
    }
}
