//! How a controller is started, and the placeholders in that.

use std::collections::BTreeMap;

use kind_file::KindFile;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// How to start a controller with one profile.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// What goes into the file at `$(CONFIG_FILE)`. Write it as JSON, which is YAML too.
    pub config: Value,
    /// The items that stand for each placeholder in a list of the configuration.
    pub lists: BTreeMap<String, Vec<Value>>,
}

/// A value that only the provider knows, written `$(NAME)`. `kind` supplies only `ConfigFile`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Placeholder {
    ConfigFile,
    CertDir,
    WebhookPort,
    HealthPort,
    MetricsPort,
}

impl Placeholder {
    fn pattern(self) -> String {
        format!("$({self})")
    }
}

/// The lists by which the `claimed` kinds, of which the user has `given` some, reach a controller's configuration.
pub(super) fn kind_lists(claimed: &[KindFile], given: &[KindFile]) -> BTreeMap<String, Vec<Value>> {
    let frameworks = claimed.iter().filter_map(|kind| kind.framework.as_deref()).map(Value::from);
    let external = claimed.iter().filter(|kind| kind.framework.is_none()).map(KindFile::resource);
    let external = external.map(|it| format!("{}.{}.{}", it.kind, it.version, it.group).into());
    BTreeMap::from([
        ("$(FRAMEWORKS)".to_owned(), frameworks.collect()),
        ("$(EXTERNAL_FRAMEWORKS)".to_owned(), external.collect()),
        (
            "$(KIND_FILES)".to_owned(),
            given.iter().filter(|kind| !is_built_in(kind)).map(|kind| json!(kind)).collect(),
        ),
    ])
}

/// A controller knows a shipped framework by itself. Handing it the file would make it repeat the file's mistakes.
fn is_built_in(kind: &KindFile) -> bool {
    kind_file::shipped().iter().any(|it| it.framework == kind.framework && it.resource() == kind.resource())
}

impl Launch {
    /// Fills in the placeholders. A port that stands alone in the configuration becomes a number.
    pub(crate) fn filled(&self, values: &[(Placeholder, String)]) -> Self {
        let fill = |text: &str| {
            values.iter().fold(text.to_owned(), |text, (name, value)| text.replace(&name.pattern(), value))
        };
        let mut config = self.config.clone();
        for_each_string(&mut config, &mut |text| {
            let filled = fill(text);
            filled.parse::<u16>().ok().filter(|_| filled != text).map_or_else(|| filled.into(), Value::from)
        });
        // Last, so that the text of a kind file stays as it is.
        splice(&mut config, &self.lists);
        Self {
            args: self.args.iter().map(|arg| fill(arg)).collect(),
            env: self.env.iter().map(|(name, value)| (name.clone(), fill(value))).collect(),
            config,
            lists: BTreeMap::new(),
        }
    }

    pub(crate) fn uses(&self, placeholder: Placeholder) -> bool {
        self.mentions(&self.config, &placeholder.pattern())
    }

    /// A placeholder for a list that stands anywhere but as an item of a list in the configuration.
    pub(super) fn misplaced_list(&self) -> Option<&str> {
        let mut rest = self.config.clone();
        splice(&mut rest, &self.lists.keys().map(|pattern| (pattern.clone(), Vec::new())).collect());
        self.lists.keys().map(String::as_str).find(|pattern| self.mentions(&rest, pattern))
    }

    fn mentions(&self, config: &Value, pattern: &str) -> bool {
        self.args.iter().chain(self.env.values()).chain([&config.to_string()]).any(|it| it.contains(pattern))
    }
}

fn for_each_string(value: &mut Value, replace: &mut impl FnMut(&str) -> Value) {
    match value {
        Value::String(text) => *value = replace(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_string(item, replace)),
        Value::Object(fields) => fields.values_mut().for_each(|field| for_each_string(field, replace)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// A key whose list ends up empty is removed, so that a controller meets the key only when it is needed.
fn splice(value: &mut Value, lists: &BTreeMap<String, Vec<Value>>) {
    match value {
        Value::Array(items) => {
            for mut item in std::mem::take(items) {
                splice(&mut item, lists);
                match item.as_str().and_then(|text| lists.get(text)) {
                    Some(list) => items.extend_from_slice(list),
                    None => items.push(item),
                }
            }
        }
        Value::Object(fields) => fields.retain(|_, field| {
            let was_empty = *field == json!([]);
            splice(field, lists);
            was_empty || *field != json!([])
        }),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
    }
}
