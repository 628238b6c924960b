use super::{MORNING, names, read, read_alike, read_with};

#[test]
fn objects_in_any_key_order() {
    let table = read(concat!(
        r#"{"time": "2024-01-31T08:00:00Z", "site": "a\"b", "flow": 1.5, "motor": {"rpm": "9", "on": true}, "v": [1]}"#,
        "\r\n\n",
        r#"{"v": [2], "motor": {"on": false}, "flow": null, "note": "new", "time": "2024-01-31T08:00:00Z"}"#,
        "\n",
        r#"{"flow": NaN, "v": [3e0]}"#,
    ));
    assert_eq!(table.columns.channels, ["flow", "motor.rpm", "motor.on", "v.0"]);
    assert_eq!((table.values(), table.times), ("1.5 9 1 1|_ _ 0 2|_ _ _ 3".into(), vec![MORNING; 3]));
}

#[test]
fn arrays() {
    assert_eq!(read("# by hand\n[1, 2]\n[3, null]\n").values(), "1 2|3 _");
    assert_eq!(read("[m],[bar]\n1,2\n").columns.channels.len(), 2);
}

#[test]
fn a_key_that_comes_late_is_never_dropped_silently() {
    let text = "{\"a\": 1}\n{\"a\": 2, \"b\": 3}\n";
    assert_eq!(read_alike(text).values(), "1 _|2 3");
    assert_eq!(read(text).values(), "1 _|2 3");
    assert_eq!(read_with(text, &options!(channels: names(&["a", "b"]))).values(), "1 _|2 3");
    assert_eq!(read_with(text, &options!(ignore: names(&["b"]))).values(), "1|2");
    assert_eq!(read_with(text, &options!(label: Some("b".into()))).labels, ["", "3"]);
}

#[test]
fn what_is_not_json_lines() {
    read("{\"a\": 1}\n{\"a\": 2\n").assert_fails(&["line 2", "not valid JSON"]);
    read("[\n  {\"a\": 1}\n]\n").assert_fails(&["line 1", "JSON document"]);
    read(format!("{}1{}", "{\"a\":".repeat(100), "}".repeat(100))).assert_fails(&["line 1", "limit"]);
}

#[test]
fn pythons_words_for_what_is_not_finite_are_missing_except_in_strings() {
    let text = r#"{"kind": "a\": NaN \\", "v": [NaN, 1, -Infinity,Infinity], "NaN count":2}"#;
    let table = read_with(format!("{text}\n{{}}"), &options!(label: Some("kind".into())));
    assert_eq!((table.values(), &*table.columns.channels[4]), ("_ 1 _ _ 2|_ _ _ _ _".into(), "NaN count"));
    assert_eq!(table.labels, ["a\": NaN \\", ""]);
}

#[test]
fn keys_that_differ_are_different_channels() {
    let table = read_alike(b"{\"P\": 1, \"\xe4\": 2, \"\xf6\": 3}\n{\"p\": 4, \"P\": 5}\n");
    assert_eq!((table.values(), table.columns.channels), ("1 2 3 _|5 _ _ 4".into(), names(&["P", "%E4", "%F6", "p"])));
    let text = "{\"P\": 1, \"p\": 2}\n";
    assert_eq!(read_with(text, &options!(ignore: names(&["p"]))).values(), "1");
    assert_eq!(read_with(text, &options!(channels: names(&["p"]))).values(), "2");
}
