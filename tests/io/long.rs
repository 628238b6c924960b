//! One reading to a row.

use destin::io::Reader;

use super::{SECOND, names, read, read_file, read_with};

#[test]
fn gives_the_rows_of_the_wide_table() {
    let wide = read("time,a,b\n1706688001,1,2\n1706688002,3,\n1706688003,5,6\n1706688004,,8\n");
    let readings = [(1, "a", 1), (1, "b", 2), (2, "a", 3), (3, "B", 6), (3, "a", 5), (4, "b", 8)];
    let lines = |line: fn(i32, &str, i32) -> String| -> String {
        readings.iter().map(|&(time, name, value)| line(1_706_688_000 + time, name, value)).collect()
    };
    let plain = lines(|time, name, value| format!("{time},{name},{value}\n"));
    let texts = [
        format!("time,channel,value\n{plain}"),
        format!("Value;Sensor ID;unit;ts\n{}", lines(|time, name, value| format!("{value};{name};bar;{time}\n"))),
        lines(|time, name, value| format!("{{\"time\":{time},\"channel\":\"{name}\",\"value\":{value}}}\n")),
        plain,
    ];
    for text in texts {
        for long in [read(&text), read_file(&text)] {
            assert_eq!(long.values(), wide.values(), "{text}");
            assert_eq!(
                (long.columns.channels, &long.times, &long.stamps),
                (names(&["a", "b"]), &wide.times, &wide.stamps)
            );
        }
    }
}

#[test]
fn sensors_on_their_own_clocks_share_rows_and_lose_nothing() {
    let text = "time,channel,value\n1.0,a,1\n1.3,b,2\n2.0,a,3\n3.0,a,4\n3.3,b,5\n";
    assert_eq!((read(text).values(), read(text).stamps), ("1 2|3 _|4 5".into(), names(&["1.3", "2.0", "3.3"])));
}

#[test]
fn a_file_with_one_channel_after_the_other_is_put_in_order() {
    let table = read_file("time,variable,value\n1,a,1\n2,a,2\n3,a,3\n1,b,4\n2,b,5\n3,b,6\n");
    assert_eq!((table.values(), table.times), ("1 4|2 5|3 6".into(), vec![SECOND, 2 * SECOND, 3 * SECOND]));
}

#[test]
fn a_channel_that_comes_late() {
    // A pipe that starts at the present is not read ahead.
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let early: String = (now..now + 20_000).map(|time| format!("{time},a,1\n")).collect();
    let text = format!("time,channel,value\n{early}{},b,2\n", now + 20_000);
    assert_eq!(read_file(&text).rows.last().unwrap()[1], Some(2.0));
    read(&text).assert_fails(&["line 20002", "\"b\"", "--channels"]);
    let listed = read_with(&text, &options!(channels: names(&["b"])));
    assert_eq!(listed.values(), "2");
    assert_eq!(read_with(&text, &options!(ignore: names(&["b"]))).error, None);
}

#[test]
fn a_bad_reading_comes_after_the_rows_before_it() {
    let text = "time,channel,value\n1,a,1\n1,b,2\n2,a,x\n";
    for table in [read(text), read_file(text)] {
        table.assert_fails(&["line 4", "\"x\"", "\"a\""]);
        assert_eq!(table.rows.len(), 1);
    }
}

#[test]
fn for_a_period_readings_stay_single() {
    let text = "time,channel,value\n1,a,1\n1,b,2\n2,b,n/a\n3,a,4\n";
    let mut reader = Reader::new(text.as_bytes(), &options!(by_period: true)).unwrap();
    let block = reader.read().unwrap().unwrap();
    assert_eq!(block.channels, [0, 1, 1, 0]);
    assert_eq!(block.times, [1, 1, 2, 3].map(|seconds| seconds * SECOND));
    assert_eq!(format!("{:?}", block.values), "[1.0, 2.0, NaN, 4.0]");
}

#[test]
fn a_channel_of_words_is_left_out() {
    let text = "time,channel,value\n1,a,1\n1,mode,idle\n1,b,2\n2,mode,2 bar\n2,a,3\n2,b,4\n";
    assert_eq!(super::read_alike("time,channel,value\n1,a,1\n1,mode,idle\n2,a,3\n2,mode,run\n").values(), "1|3");
    let ignored = options!(ignore: names(&["mode"]));
    for options in [ignored, options!(channels: names(&["a", "b"]))] {
        assert_eq!(read_with(text, &options).values(), "1 2|3 4");
        assert_eq!(super::read_file_with(text, &options).values(), "1 2|3 4");
    }
}

#[test]
fn a_row_of_units_is_reported() {
    assert!(read("time,channel,value\ns,-,bar\n1,a,1\n").notes[0].starts_with("line 2 "));
}
