//! An implementation under test, as its file describes it for one provider.

mod embedded;
mod file;
mod resolve;
mod source;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::resolve::load;
use crate::install::Object;
use crate::{Description, Profile};

/// A checked implementation file: variables expanded, paths absolute, manifests read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Implementation {
    pub description: Description,
    /// In the order of installation. Empty for the `existing` provider, which installs nothing.
    pub controllers: Vec<Controller>,
}

/// One program of an implementation, with its manifests.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Controller {
    pub name: String,
    /// Whether this is the one controller that faults and profiles apply to.
    pub queueing: bool,
    pub service_account: ServiceAccount,
    /// Its manifests, less what the file omits. For `kind` they hold exactly one Deployment.
    pub objects: Vec<Object>,
    pub program: Program,
    /// Holds [`Profile::DEFAULT`], and for the queueing controller every other profile that is offered.
    pub launches: BTreeMap<Profile, Launch>,
    /// For `local`: the Secret in which it keeps a certificate of its own making, in the ServiceAccount's namespace.
    pub certificate_secret: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ServiceAccount {
    pub namespace: String,
    pub name: String,
}

impl ServiceAccount {
    pub(crate) fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Program {
    /// An executable that exists. `kind` wraps it in an image.
    Binary(PathBuf),
    /// Only for `kind`.
    Image(String),
}

/// How to start a controller with one profile.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// What goes into the file at `$(CONFIG_FILE)`. Write it as JSON, which is YAML too.
    pub config: Value,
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
        Self {
            args: self.args.iter().map(|arg| fill(arg)).collect(),
            env: self.env.iter().map(|(name, value)| (name.clone(), fill(value))).collect(),
            config,
        }
    }

    pub(crate) fn uses(&self, placeholder: Placeholder) -> bool {
        self.filled(&[(placeholder, String::new())]) != *self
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

#[cfg(test)]
mod tests;
