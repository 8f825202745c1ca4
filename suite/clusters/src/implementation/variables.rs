//! `${NAME}` and `${NAME:-default}` in the strings of a parsed file. A value is text: it never becomes YAML.

use serde_json::Value;
use yaml::KeyPath;

pub(super) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Problem {
    Unset(String),
    Malformed,
}

/// Expands every string that it can. Whether the others matter depends on the provider, so they are only listed.
pub(super) fn expand_all(value: &mut Value, field: &KeyPath, lookup: Lookup<'_>) -> Vec<(KeyPath, Problem)> {
    match value {
        Value::String(text) => match expand(text, lookup) {
            Ok(expanded) => {
                *text = expanded;
                Vec::new()
            }
            Err(problem) => vec![(field.clone(), problem)],
        },
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .flat_map(|(i, item)| expand_all(item, &field.index(i), lookup))
            .collect(),
        Value::Object(fields) => {
            fields.iter_mut().flat_map(|(key, value)| expand_all(value, &field.key(key), lookup)).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

fn expand(mut text: &str, lookup: Lookup<'_>) -> Result<String, Problem> {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            text = after;
            continue;
        }
        let (reference, rest) = after.split_once('}').ok_or(Problem::Malformed)?;
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(name, or)| (name, Some(or)));
        if name.is_empty()
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            || reference.contains("${")
        {
            return Err(Problem::Malformed);
        }
        let value = lookup(name).filter(|value| !value.is_empty());
        let value = value.as_deref().or(default).ok_or_else(|| Problem::Unset(name.to_owned()))?;
        expanded.extend([before, value]);
        text = rest;
    }
    Ok(expanded + text)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::set("${BIN}/kueue", Ok("/opt/my bin/kueue"))]
    #[case::twice("${BIN}:${BIN}", Ok("/opt/my bin:/opt/my bin"))]
    #[case::default_unused("${BIN:-x}", Ok("/opt/my bin"))]
    #[case::default_used("${OTHER:-a:-b}", Ok("a:-b"))]
    #[case::empty_default("${OTHER:-}", Ok(""))]
    #[case::empty_counts_as_unset("${EMPTY:-x}", Ok("x"))]
    #[case::value_is_not_expanded_again("${NESTED}", Ok("${BIN}"))]
    #[case::escaped("$${BIN}", Ok("${BIN}"))]
    #[case::other_dollars("$BIN $(CONFIG_FILE)", Ok("$BIN $(CONFIG_FILE)"))]
    #[case::unset("${OTHER}", Err(Problem::Unset("OTHER".into())))]
    #[case::unclosed("${BIN", Err(Problem::Malformed))]
    #[case::shell_operator("${BIN:?}", Err(Problem::Malformed))]
    #[case::nested_default("${OTHER:-${BIN}}", Err(Problem::Malformed))]
    fn references_expand_as_in_a_shell(#[case] text: &str, #[case] expected: Result<&str, Problem>) {
        let variables = [("BIN", "/opt/my bin"), ("EMPTY", ""), ("NESTED", "${BIN}")];
        let lookup = |name: &str| variables.iter().find(|v| v.0 == name).map(|v| v.1.to_owned());

        assert_eq!(expand(text, &lookup), expected.map(str::to_owned));
    }
}
