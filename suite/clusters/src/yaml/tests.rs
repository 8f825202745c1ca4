use rstest::rstest;
use serde_json::json;

use super::*;

fn parse(bytes: &[u8]) -> Result<Vec<Value>> {
    let documents = YamlFile::new("f.yaml".into(), bytes, MIB)?.documents()?;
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
#[case::syntax("a: 1\nb: c: d\n".into(), "f.yaml:2: cannot be read as YAML")]
#[case::repeated_key("a: 1\na: 2\n".into(), "the key `a` is given twice")]
#[case::tag("a: !secret x\n".into(), "without a !tag")]
#[case::too_large("#".repeat(MIB + 1), "larger than the limit of 1 MiB")]
#[case::deep_lists("- ".repeat(200), "deeper than the limit of 100")]
#[case::runaway_brackets("[".repeat(MIB), "f.yaml:1: nested deeper than the limit of 100")]
#[case::alias_of_itself("a: &a [*a]".into(), "deeper than the limit of 100")]
#[case::wide_alias_bomb(format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000)), "aliases expand")]
#[case::deep_alias_bomb(billion_laughs(), "cannot be read as YAML")]
fn bad_files_are_refused_with_the_cause(#[case] text: String, #[case] expected: &str) {
    let error = parse(text.as_bytes()).unwrap_err().in_one_line();

    assert!(error.contains(expected), "{error}");
}

fn billion_laughs() -> String {
    let levels =
        (1..10).map(|level| format!("l{level}: &l{level} [{}]", format!("*l{},", level - 1).repeat(10)));
    format!("l0: &l0 ha\n{}", levels.collect::<Vec<_>>().join("\n"))
}

#[test]
fn an_endless_file_is_refused() {
    let error = YamlFile::read(Path::new("/dev/zero"), MIB).unwrap_err();

    assert!(error.to_string().contains("larger than the limit"), "{error}");
}

#[rstest]
#[case::top_level_key(Field::named("items"), 5)]
#[case::list_item(Field::named("items").index(1), 7)]
#[case::key_whose_value_starts_below(Field::named("items").index(1).key("config"), 8)]
#[case::key_that_is_not_there(Field::named("items").index(1).key("image"), 7)]
fn fields_are_found_by_line(#[case] field: Field, #[case] line: usize) {
    let text =
        "---\n---\n# items: none\nname: x\nitems:\n  - name: a\n  - name: b\n    config:\n      port: 1\n";
    let file = YamlFile::new("f.yaml".into(), text.as_bytes(), MIB).unwrap();

    assert_eq!(file.position(file.documents().unwrap()[0].index, &field), format!("f.yaml:{line}"));
}
