//! Which columns become channels.

use super::{names, read, read_alike, read_alike_with, read_with};

#[test]
fn row_ids_are_not_channels() {
    for id in ["", "index", "ID", "Row", "Unnamed: 0", "#", "sample", "n", "No.", "Sample No", "device_id"] {
        let table = read(format!("{id},a,b\n1,5,6\n2,7,8\n"));
        assert_eq!((table.values(), table.columns.channels), ("5 6|7 8".into(), names(&["a", "b"])), "{id}");
    }
    for rows in ["1,5,6\n2,7,8\n", "\"r1\",5,6\n\"r2\",7,8\n", "2024-01-01,5,6\n2024-01-02,7,8\n"] {
        assert_eq!(read(format!("a,b\n{rows}")).values(), "5 6|7 8", "{rows}");
    }
    assert_eq!(read("a b\nr1 5 6\nr2 7 8\n").values(), "5 6|7 8");
}

#[test]
fn sensors_that_look_like_something_else_are_kept() {
    assert_eq!(read("level,b\n0,5\n1,5\n2,5\n1,5\n").values(), "0 5|1 5|2 5|1 5");
    assert_eq!(read("a,b\n,1\n,2\n3,4\n").values(), "_ 1|_ 2|3 4");
    assert_eq!(read("K,Na,Ts,Id\n4.1,140,21,0.5\n").values(), "4.1 140 21 0.5");
    let table = read("T,n,response_time,bytes,hour\n21.5,1450,0.2,1500000000,3\n");
    assert_eq!(table.values(), "21.5 1450 0.2 1500000000 3");
}

fn beside_a_sensor(values: impl IntoIterator<Item = i32>) -> String {
    values.into_iter().map(|value| format!("{}.5,{value}\n", value % 3)).collect()
}

#[test]
fn a_counter_under_any_name_or_none_is_left_out() {
    for (header, start) in [("a,lfd\n", 0), ("a,lfd\n", 1), ("a,\n", 700), ("", 700)] {
        for rows in [beside_a_sensor(start..start + 16), beside_a_sensor((start..730).chain(735..2000))] {
            let table = read_alike(format!("{header}{rows}"));
            assert_eq!((table.error, table.columns.channels.len()), (None, 1));
            assert_eq!(table.columns.ignored[0].1, "row counter");
        }
    }
    let first: String = (700..730).map(|row| format!("{row},0.5\n")).collect();
    assert_eq!(read_alike(format!("lfd,a\n{first}")).columns.channels, ["a"]);
    let resumed = options!(known: names(&["a"]));
    assert_eq!(read_alike_with(format!("a,lfd\n{}", beside_a_sensor(7..9)), &resumed).columns.channels, ["a"]);
}

#[test]
fn a_ramp_stays_a_channel_if_it_turns_or_is_wanted_or_is_all_there_is() {
    let turns = read_alike(beside_a_sensor((0..15).chain([3])));
    assert_eq!((turns.rows[14][1], turns.notes.len()), (Some(14.0), 0));
    read_alike(beside_a_sensor((0..400).chain([3]))).assert_fails(&["line 401", "--channels"]);
    let text = format!("a,lfd\n{}", beside_a_sensor(0..40));
    let listed = options!(channels: names(&["lfd", "a"]));
    let resumed = options!(known: names(&["lfd", "a"]));
    let alone = options!(ignore: names(&["a"]));
    for options in [listed, resumed, alone] {
        assert_eq!(read_alike_with(&text, &options).rows[39].last(), Some(&Some(39.0)));
    }
}

#[test]
fn a_counter_that_shows_itself_late_is_held_until_it_stops_rising() {
    let table = read_alike(format!("a,lfd\n{}", beside_a_sensor((100..130).chain(135..145).chain([7, 8]))));
    let seen = [15, 16, 39, 40, 41].map(|row| table.rows[row][1].unwrap());
    assert_eq!((seen, table.notes.len()), ([115.0, 115.0, 115.0, 7.0, 8.0], 1));
    assert!(table.notes[0].contains("\"lfd\" seems to count the rows"));
}

#[test]
fn a_second_clock_is_no_sensor() {
    let with = |name: &str, cell: fn(i64) -> String| {
        let rows: String =
            (0..30).map(|row| format!("{},{},{}.5\n", 1_706_688_000 + 2 * row, cell(row), row % 3)).collect();
        read_alike(format!("time,{name},a\n{rows}"))
    };
    assert_eq!(with("seconds_elapsed", |row| format!("{}.02", 2 * row)).columns.channels, ["a"]);
    assert_eq!(with("Uptime (ms)", |row| (5000 + 2000 * row + row % 4).to_string()).columns.channels, ["a"]);
    assert_eq!(with("received", |row| (1_706_688_003_000 + 2000 * row).to_string()).columns.channels, ["a"]);
    assert_eq!(with("response_time", |row| (row % 7 + 3).to_string()).columns.channels, ["response_time", "a"]);
    assert_eq!(with("x", |row| format!("{}.25", 2 * row)).rows[29][0], Some(30.25));
}

#[test]
fn patterns_leave_out_columns_and_one_that_matches_nothing_is_told() {
    let table = read_alike_with("a/volts,a/lqi,b/lqi\n5,2,3\n", &options!(ignore: names(&["*/LQI", "*/rssi"])));
    assert_eq!((table.values(), table.notes), ("5".into(), names(&["--ignore \"*/rssi\" matches nothing so far"])));
}

#[test]
fn a_wrong_guess_stops_the_run() {
    read("n,b\n0,1\n900,1\n850,1\n").assert_fails(&["line 4", "\"n\"", "--channels"]);
    read("T,b\n0.5,1\n0.4,1\n").assert_fails(&["line 3", "\"T\"", "--channels"]);
    read("a,b\nabout 2,1\n3,1\n4,1\n5,1\n").assert_fails(&["line 2", "\"about 2\"", "\"a\"", "--ignore"]);
    read("id,a\n1,5\n2,6\nTotal,11\n").assert_fails(&["line 4", "totals"]);
    assert!(read("a,b\nerror,error\n1,2\n").notes[0].starts_with("line 2 "));
    read("a,b\n<2,1\n").assert_fails(&["line 2", "\"<2\"", "not a number"]);
}

#[test]
fn dates_and_text_are_left_out() {
    let table = read("year,month,day,site,a,checked,timestamp\n2024,1,31,north,5,2023-05-01,1706688000\n");
    assert_eq!((table.values(), table.columns.time.as_deref()), ("5".into(), Some("timestamp")));
    let ignored: Vec<_> = table.columns.ignored.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(ignored, ["year", "month", "day", "site", "checked"]);
    assert_eq!(read("site,a\nnorth,1\nsouth,2\n").values(), "1|2");
    let remarks = read("a,what\n1,\n2,valve opened\n3,closed\n");
    assert_eq!((remarks.values(), remarks.notes.len()), ("1 _|2 _|3 _".into(), 1));
}

#[test]
fn options_choose_columns_in_any_letter_case() {
    let text = "Clock,Kind,A,B,step\n5,3,1,2,0\n6,,3,4,1\n7,none,5,6,2\n";
    let chosen = options!(time: Some("clock".into()), label: Some("KIND".into()));
    let table = read_with(text, &options!(ignore: names(&["b"]); chosen.clone()));
    assert_eq!((table.values(), table.stamps), ("1|3|5".into(), names(&["5", "6", "7"])));
    assert_eq!(table.labels, ["3", "", "none"]);
    assert_eq!(read_with(text, &options!(channels: names(&["step", "b"]); chosen.clone())).values(), "2 0|4 1|6 2");
    read_with(text, &options!(ignore: names(&["c"]); chosen)).assert_fails(&["--ignore", "\"c\"", "\"Clock\""]);
}

#[test]
fn a_saved_model_settles_what_a_later_part_of_a_file_cannot() {
    let table = read_with("t,a\n500.5,1\n", &options!(known: names(&["a", "gone"])));
    assert_eq!((table.values(), table.columns.time), ("1".into(), Some("t".into())));
}

#[test]
fn repeated_names_are_told_apart() {
    assert_eq!(read("a,A,a,a.2\n1,2,3,4\n").columns.channels, ["a", "A.2", "a.3", "a.2.2"]);
}
