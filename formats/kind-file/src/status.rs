use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::one_or_many;
use crate::pointer::Pointer;

/// The states of a job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {
    /// The job is suspended, and its Pods are gone. Only Job and JobSet leave this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspended: Option<Suspended>,
    /// The job is active: it may have Pods, so it needs its quota.
    pub running: State,
    /// The job has ended well. A kind that never ends leaves this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub succeeded: Option<State>,
    /// The job has ended badly. A kind that never ends leaves this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed: Option<State>,
    /// The message of a job that has ended, where it is not that of the condition in `when`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Pointer>,
}

/// The state in which no test holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suspended {
    /// What the operator writes, as a JSON merge patch of `status`. `$now` stands for the time.
    #[schemars(with = "Map<String, Value>")]
    pub write: Value,
}

/// How to tell a state, and how the operator reports it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct State {
    /// A test, or several that must all hold.
    #[serde(deserialize_with = "one_or_many::deserialize")]
    #[schemars(schema_with = "one_or_many::schema::<Test>")]
    pub when: Vec<Test>,
    /// What the operator writes, as a JSON merge patch of `status`. `$now` stands for the time. Only Job and
    /// JobSet leave this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub write: Option<Value>,
}

/// Something that a job's status says or does not say.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "TestKeys", into = "TestKeys")]
pub enum Test {
    /// The condition of this type in `status.conditions` is `True`.
    Condition(String),
    /// The condition of this type is absent, or is not `True`.
    NotCondition(String),
    /// The string at `field` is one of `values`. An absent field reads as the empty string.
    In { field: Pointer, values: Vec<String> },
    /// The string at `field` is none of `values`. An absent field reads as the empty string.
    NotIn { field: Pointer, values: Vec<String> },
    /// A number at this pointer is above 0. `*` stands for every entry of a list or mapping.
    Positive(Pointer),
}

/// One of `condition`, `notCondition`, `positive`, and `field` with `in` or `notIn`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "a test, such as `{ condition: Succeeded }`"
)]
struct TestKeys {
    /// The condition of this type in `status.conditions` is `True`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    condition: Option<String>,
    /// The condition of this type is absent, or is not `True`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    not_condition: Option<String>,
    /// A number at this pointer is above 0. `*` stands for every entry of a list or mapping.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    positive: Option<Pointer>,
    /// The string that `in` or `notIn` is about. An absent field reads as the empty string.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    field: Option<Pointer>,
    /// The field has one of these values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    r#in: Option<Vec<String>>,
    /// The field has none of these values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    not_in: Option<Vec<String>>,
}

impl TryFrom<TestKeys> for Test {
    type Error = &'static str;

    fn try_from(keys: TestKeys) -> Result<Self, Self::Error> {
        match (keys.condition, keys.not_condition, keys.positive, keys.field, keys.r#in, keys.not_in) {
            (Some(type_), None, None, None, None, None) => Ok(Self::Condition(type_)),
            (None, Some(type_), None, None, None, None) => Ok(Self::NotCondition(type_)),
            (None, None, Some(pointer), None, None, None) => Ok(Self::Positive(pointer)),
            (None, None, None, Some(field), Some(values), None) => Ok(Self::In { field, values }),
            (None, None, None, Some(field), None, Some(values)) => Ok(Self::NotIn { field, values }),
            _ => Err(
                "a test is one of `condition`, `notCondition`, `positive`, and `field` with `in` or `notIn`",
            ),
        }
    }
}

impl From<Test> for TestKeys {
    fn from(test: Test) -> Self {
        let none = Self::default();
        match test {
            Test::Condition(type_) => Self { condition: Some(type_), ..none },
            Test::NotCondition(type_) => Self { not_condition: Some(type_), ..none },
            Test::Positive(pointer) => Self { positive: Some(pointer), ..none },
            Test::In { field, values } => Self { field: Some(field), r#in: Some(values), ..none },
            Test::NotIn { field, values } => Self { field: Some(field), not_in: Some(values), ..none },
        }
    }
}
