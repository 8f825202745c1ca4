//! Expectations that can say what they wanted and what they saw.

mod conditions;
mod jobs;
mod metadata;
mod sets;

use std::fmt::Debug;
use std::rc::Rc;

pub use conditions::*;
pub use jobs::*;
pub use metadata::*;
use serde::Serialize;
pub use sets::*;

use crate::error::{Step, Stop};
use crate::names::without_scope;
use crate::snapshot::yaml;

/// Something that is true or false of a `K`.
pub struct Expect<K> {
    wanted: String,
    holds: Rc<dyn Fn(&K) -> bool>,
    /// Worded like `wanted`, so that the two make a short diff.
    actual: Rc<dyn Fn(&K) -> String>,
}

impl<K> Clone for Expect<K> {
    fn clone(&self) -> Self {
        Self { wanted: self.wanted.clone(), holds: self.holds.clone(), actual: self.actual.clone() }
    }
}

impl<K: 'static> Expect<K> {
    pub fn new(
        wanted: impl Into<String>,
        holds: impl Fn(&K) -> bool + 'static,
        actual: impl Fn(&K) -> String + 'static,
    ) -> Self {
        Self { wanted: wanted.into(), holds: Rc::new(holds), actual: Rc::new(actual) }
    }

    /// Both hold of the same version.
    pub fn and(self, other: Self) -> Self {
        let wanted = format!("{}\n{}", self.wanted, other.wanted);
        let (first, second) = (self.clone(), other.clone());
        Self::new(
            wanted,
            move |object| self.holds(object) && other.holds(object),
            move |object| format!("{}\n{}", first.actual_or_wanted(object), second.actual_or_wanted(object)),
        )
    }

    pub fn or(self, other: Self) -> Self {
        let wanted = format!("{}\nor {}", self.wanted, other.wanted);
        let (first, second) = (self.clone(), other.clone());
        Self::new(
            wanted,
            move |object| self.holds(object) || other.holds(object),
            move |object| format!("{}\n{}", first.actual(object), second.actual(object)),
        )
    }

    pub fn holds(&self, object: &K) -> bool {
        (self.holds)(object)
    }

    /// Fails, naming `subject`, unless it holds.
    pub fn check(&self, subject: &str, object: &K) -> Step {
        if self.holds(object) {
            return Ok(());
        }
        Err(Stop::mismatch(format!("{subject} is not as required"), self.wanted(), self.actual(object)))
    }

    pub(crate) fn wanted(&self) -> String {
        without_scope(&self.wanted)
    }

    pub(crate) fn actual(&self, object: &K) -> String {
        without_scope(&(self.actual)(object))
    }

    /// A part that holds is no part of the diff.
    fn actual_or_wanted(&self, object: &K) -> String {
        if self.holds(object) { self.wanted() } else { self.actual(object) }
    }
}

/// Checks an object that the scenario has in hand, such as a reply.
pub trait Should: Serialize + Sized + 'static {
    fn should(&self, expect: Expect<Self>) -> Step {
        if expect.holds(self) {
            return Ok(());
        }
        let subject = subject(&json(self)).unwrap_or_else(|| "The value".to_owned());
        expect.check(&without_scope(&subject), self)
    }
}

/// Names an object, or each object of a list.
fn subject(json: &serde_json::Value) -> Option<String> {
    let Some(objects) = json.as_array() else {
        return Some(format!("{} {}", json["kind"].as_str()?, json["metadata"]["name"].as_str()?));
    };
    let names = objects.iter().map(subject).collect::<Option<Vec<_>>>()?;
    Some(format!("The list [{}]", names.join(", ")))
}

impl<K: Serialize + 'static> Should for K {}

/// The field that `read` picks has this value: `has("restarts", JobSet::restarts, 1)`.
pub fn has<K: 'static, V>(field: &str, read: impl Fn(&K) -> V + 'static, value: V) -> Expect<K>
where
    V: PartialEq + Debug + 'static,
{
    let (field, read) = (field.to_owned(), Rc::new(read));
    let shown = read.clone();
    Expect::new(
        format!("{field}: {}", as_field(&value)),
        move |object| read(object) == value,
        move |object| format!("{field}: {}", as_field(&shown(object))),
    )
}

/// A reader of a failure thinks of optional fields, not of Rust's `Option`.
fn as_field(value: &impl Debug) -> String {
    match format!("{value:?}").as_str() {
        "None" => "unset".to_owned(),
        text => text.strip_prefix("Some(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(text).to_owned(),
    }
}

/// For what [`has`] cannot say. A failure shows the object's status.
pub fn satisfies<K: Serialize + 'static>(wanted: &str, holds: impl Fn(&K) -> bool + 'static) -> Expect<K> {
    let (holds, text) = (Rc::new(holds), wanted.to_owned());
    let shown = holds.clone();
    let actual = move |object: &K| {
        if shown(object) {
            return text.clone();
        }
        format!("not so; its status:\n{}", yaml(&json(object)["status"]))
    };
    Expect::new(wanted, move |object| holds(object), actual)
}

pub fn not<K: 'static>(expect: Expect<K>) -> Expect<K> {
    let shown = expect.clone();
    let wanted = format!("not {}", expect.wanted.replace("\nor ", ", nor ").replace('\n', " with "));
    Expect::new(wanted, move |object| !expect.holds(object), move |object| shown.actual(object))
}

pub fn exists<K: 'static>() -> Expect<K> {
    Expect::new("it exists", |_| true, |_| "it exists".to_owned())
}

/// Conditions and metadata have one shape in every kind but no common Rust type.
fn json<K: Serialize>(object: &K) -> serde_json::Value {
    serde_json::to_value(object).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_part_that_is_wrong_differs() {
        let expect =
            has("width", |size: &(u8, u8)| size.0, 1).and(has("height", |size: &(u8, u8)| size.1, 2));
        assert!(expect.holds(&(1, 2)) && !expect.holds(&(1, 3)));
        assert_eq!(expect.wanted(), "width: 1\nheight: 2");
        assert_eq!(expect.actual(&(1, 3)), "width: 1\nheight: 3");
    }

    #[test]
    fn ruling_out_two_things_shows_both_as_they_are() {
        let wide = satisfies("wide", |size: &(u8, u8)| size.0 > 1);
        let expect = not(wide.or(has("height", |size: &(u8, u8)| size.1, 2)));
        assert_eq!([expect.wanted(), expect.actual(&(2, 3))], ["not wide, nor height: 2", "wide\nheight: 3"]);
    }

    #[test]
    fn an_optional_field_reads_as_its_value_or_as_unset() {
        let expect = has("limit", |limit: &Option<u8>| *limit, Some(1));
        assert_eq!([expect.wanted(), expect.actual(&None)], ["limit: 1", "limit: unset"]);
    }

    #[test]
    fn a_list_is_named_by_its_objects() {
        let job = |name| serde_json::json!({ "kind": "Job", "metadata": { "name": name } });
        assert_eq!(subject(&json(&[job("a"), job("b")])).unwrap(), "The list [Job a, Job b]");
        assert_eq!(subject(&json(&[1, 2])), None);
    }

    #[test]
    fn each_does_not_hold_of_nothing() {
        let expect = each(has("value", |value: &u8| *value, 1));
        assert!(expect.holds(&vec![1, 1]) && !expect.holds(&vec![1, 2]) && !expect.holds(&vec![]));
    }
}
