use std::path::Path;

use rstest::rstest;
use serde_json::{Value, json};

use super::*;

fn parse(bytes: &[u8]) -> Result<Vec<Value>, Error> {
    let documents = File::new("f.yaml", bytes, MIB)?.documents()?;
    Ok(documents.into_iter().map(|document| document.value).collect())
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[rstest]
#[case::clean(b"a: 1\nb: [x]\n".into())]
#[case::byte_order_mark("\u{feff}a: 1\nb: [x]\n".into())]
#[case::crlf(b"a: 1\r\nb:\r\n  - x\r\n".into())]
#[case::comments(b"# about\na: 1 # one\nb: [x]".into())]
#[case::empty_documents(b"---\n# nothing\n---\na: 1\nb: [x]\n---\n---\n".into())]
#[case::joined_with_cat("# first\n\u{feff}---\na: 1\nb: [x]\n".into())]
#[case::utf16(utf16("\u{feff}a: 1\r\nb: [x]\r\n"))]
#[case::merge_key(b"<<: {a: 2, b: [x]}\na: 1\n".into())]
fn files_as_people_save_them_read_like_clean_ones(#[case] bytes: Vec<u8>) {
    assert_eq!(parse(&bytes).unwrap(), [json!({"a": 1, "b": ["x"]})]);
}

#[rstest]
#[case::syntax("a: 1\nb: c: d\n".into(), "f.yaml:2:5: cannot be read as YAML")]
#[case::repeated_key("a: 1\na: 2\n".into(), "f.yaml:2:1: cannot be read as YAML: duplicate")]
#[case::tag("a: !secret x\n".into(), "!secret")]
#[case::too_large("#".repeat(MIB + 1), "larger than the limit of 1 MiB")]
#[case::deep_lists("- ".repeat(200), "deeper than the limit of 100")]
#[case::runaway_brackets("[".repeat(MIB), "nested deeper than the limit of 100")]
#[case::alias_of_itself("a: &a [*a]".into(), "f.yaml:1:8: ")]
#[case::wide_alias_bomb(format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000)), "aliases expand")]
#[case::deep_alias_bomb(billion_laughs(), "aliases expand")]
fn bad_files_are_refused_with_the_cause(#[case] text: String, #[case] expected: &str) {
    let error = parse(text.as_bytes()).unwrap_err().to_string();

    assert!(error.contains(expected), "{error}");
}

fn billion_laughs() -> String {
    let levels =
        (1..10).map(|level| format!("l{level}: &l{level} [{}]", format!("*l{},", level - 1).repeat(10)));
    format!("l0: &l0 ha\n{}", levels.collect::<Vec<_>>().join("\n"))
}

#[test]
fn an_endless_file_is_refused() {
    let error = File::read(Path::new("/dev/zero"), MIB).unwrap_err();

    assert!(error.to_string().contains("larger than the limit"), "{error}");
}

#[rstest]
#[case::top_level_key(KeyPath::named("items"), 5)]
#[case::list_item(KeyPath::named("items").index(1), 7)]
#[case::key_whose_value_starts_below(KeyPath::named("items").index(1).key("config"), 8)]
#[case::key_that_is_not_there(KeyPath::named("items").index(1).key("image"), 7)]
fn keys_are_found_by_line(#[case] path: KeyPath, #[case] line: u64) {
    let text =
        "---\n---\n# items: none\nname: x\nitems:\n  - name: a\n  - name: b\n    config:\n      port: 1\n";
    let file = File::new("f.yaml", text.as_bytes(), MIB).unwrap();

    let position = file.document().unwrap().position(&path);

    assert_eq!(position.line_and_column.unwrap().0, line);
}

#[test]
fn nesting_up_to_the_limit_is_read_and_located() {
    let text = format!("{}1{}", "{a: ".repeat(100), "}".repeat(100));
    let document = File::new("f.yaml", text.as_bytes(), MIB).unwrap().document().unwrap();

    assert_eq!(document.position(&KeyPath::named("a").key("a")).to_string(), "f.yaml:1:6");
}

#[test]
fn scalars_that_only_old_yaml_converts_stay_strings() {
    let values = parse(b"[no, on, y, 0755, 1_000, 1.5, true]").unwrap();

    assert_eq!(values, [json!(["no", "on", "y", "0755", "1_000", 1.5, true])]);
}

#[derive(Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Ports {
    #[serde(rename = "ports")]
    _ports: Vec<u16>,
}

#[rstest]
#[case::wrong_type("ports:\n  - 1\n  - x\n", "f.yaml:3:5: ports[1]: invalid type")]
#[case::unknown_key("ports: []\r\nhosts: []\r\n", "f.yaml:2:1: hosts: unknown field `hosts`")]
#[case::missing_key("# none\n{}", "f.yaml:2:1: missing field `ports`")]
#[case::merged_key("\n<<: {ports: x}", "f.yaml:2:")]
#[case::empty("# nothing\n---\n", "f.yaml is empty")]
#[case::two_documents("ports: []\n---\nports: []\n", "f.yaml:3:1: a second document")]
fn a_document_of_the_wrong_shape_is_refused_at_its_place(#[case] text: &str, #[case] expected: &str) {
    let file = File::new("f.yaml", text.as_bytes(), MIB).unwrap();

    let error = file.document().and_then(|document| document.parse::<Ports>()).unwrap_err().to_string();

    assert!(error.starts_with(expected), "{error}");
}
