//! Columns that tell series apart, and rows that are not in the order of time.

use super::{SECOND, Table, names, read, read_alike, read_alike_with, read_file, read_with};

const TWO_PUMPS: &str = "0 10|1 11|2 12|3 13|4 14|5 15";

/// Six readings each of two pumps, which `order` arranges. A row is made of its second, pump and value.
fn pumps<K: Ord>(header: &str, order: fn(i32, i32) -> K, row: impl Fn(i32, i32, i32) -> String) -> String {
    let mut all: Vec<_> = (0..6).flat_map(|second| [(second, 1), (second, 2)]).collect();
    all.sort_by_key(|&(second, pump)| order(second, pump));
    let rows = all.iter().map(|&(second, pump)| row(1_706_688_000 + second, pump, 10 * (pump - 1) + second) + "\n");
    header.to_owned() + &rows.collect::<String>()
}

#[test]
fn a_column_under_any_name_tells_series_apart_in_any_order() {
    for column in ["device", "Host", "Anlagenteil", "thing_id"] {
        let header = format!("time,{column},temp\n");
        let row = |time, pump, value| format!("{time},pump{pump},{value}");
        let in_turn = read_alike(pumps(&header, |second, pump| (second, pump), row));
        assert_eq!(
            (in_turn.values(), &in_turn.columns.channels),
            (TWO_PUMPS.into(), &names(&["pump1/temp", "pump2/temp"]))
        );
        for order in [
            |second, pump| (pump, second),
            |second: i32, pump| (-second, pump),
            |second: i32, pump| (pump, -second),
            |second, pump| (second * 5 % 3, pump),
        ] {
            assert_eq!(read_file(pumps(&header, order, row)), in_turn, "{column}");
        }
    }
}

#[test]
fn the_same_series_in_other_forms() {
    type Row = fn(i32, i32, i32) -> String;
    let forms: [(_, Row, _); 7] = [
        ("time,device,metric,value,unit\n", |time, pump, value| format!("{time},p{pump},temp,{value},C"), "p2/temp"),
        (
            "_time,_value,_field,_measurement,where\n",
            |time, pump, value| format!("{time},{value},temp,m,p{pump}"),
            "p2/temp",
        ),
        ("time,type,value\n", |time, pump, value| format!("{time},t{pump},{value}"), "t2"),
        ("TagName;DateTime;Avg;Quality\n", |time, pump, value| format!("FT{pump};{time};{value};Good"), "FT2/Avg"),
        ("device_id,time,temp\n", |time, pump, value| format!("{pump},{time},{value}"), "2/temp"),
        ("time,unit,temp\n", |time, pump, value| format!("{time},{pump},{value}"), "2/temp"),
        ("", |time, pump, value| format!(r#"{{"ts":{time},"tags":{{"box":"p{pump}"}},"temp":{value}}}"#), "p2/temp"),
    ];
    for (header, row, name) in forms {
        let table = read_alike(pumps(header, |second, pump| (second, pump), row));
        assert_eq!((table.values(), &*table.columns.channels[1]), (TWO_PUMPS.into(), name));
    }
    let without_times =
        pumps("sensor,value\n", |second, pump| (second, pump), |_, pump, value| format!("s{pump},{value}"));
    assert_eq!(read_alike(without_times).values(), TWO_PUMPS);
    let own_clocks = pumps(
        "time,what,temp\n",
        |second, pump| (second, pump),
        |time, pump, value| format!("{time}.{pump},p{pump},{value}"),
    );
    assert_eq!(read_alike(own_clocks).values(), TWO_PUMPS);
}

#[test]
fn series_that_come_at_random_or_go_by_a_number() {
    let at_random: String = (0..60)
        .map(|at| [(at, "A", 20 + at % 3), (at, "B", 80 + at % 4)][at * at * at / 7 % 2])
        .map(|(at, name, value)| format!("{at},{name},{value}\n"))
        .collect();
    assert_eq!(read_file(format!("time,box,temp\n{at_random}")).columns.channels, ["A/temp", "B/temp"]);
    for column in ["Kessel", "line", "index"] {
        for order in [|second, pump| (second, pump), |second, pump| (pump, second)] {
            let text =
                pumps(&format!("time,{column},temp\n"), order, |time, pump, value| format!("{time},{pump},{value}"));
            assert_eq!(
                (read_file(&text).values(), read_file(&text).columns.channels),
                (TWO_PUMPS.into(), names(&["1/temp", "2/temp"]))
            );
            assert_eq!(read(&text), read_file(&text));
        }
    }
    let keys_of_their_own =
        "{\"time\":0,\"topic\":\"a\",\"x\":1}\n{\"time\":0,\"topic\":\"b\",\"y\":2}\n".repeat(2).replacen("0", "-1", 2);
    assert_eq!(read_alike(keys_of_their_own).columns.channels, ["a/x", "b/y"]);
}

#[test]
fn text_that_tells_no_series_apart_stays_out_of_the_names() {
    let table = |column: &str, row: fn(usize) -> String| {
        read_alike(format!(
            "time,{column},a\n{}",
            (0..60).map(|at| format!("{},{}.5\n", row(at), at % 5)).collect::<String>()
        ))
    };
    let tables = [
        table("device", |at| format!("{at},pump")),
        table("weather", |at| format!("{at},{}", ["sun", "rain"][at / 7 % 2])),
        table("weather", |at| format!("{},{}", at / 10, ["sun", "rain"][at / 7 % 2])),
        table("status", |at| format!("{at},{}", ["up", "down"][at % 2])),
        table("wd", |at| format!("{},{}", at * 86_400, ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"][at % 7])),
        table("wind", |at| format!("{at},{}", ["N", "NE", "E", "SW", "S", "W"][at * at * at / 7 % 6])),
        table("uuid", |at| format!("{},x{at}", at / 4)),
    ];
    for table in tables {
        assert_eq!((table.error, table.rows.len(), table.columns.channels), (None, 60, names(&["a"])));
    }
}

#[test]
fn options_and_a_saved_model_have_the_last_word() {
    let text = pumps(
        "time,device,temp,flow\n",
        |second, pump| (second, pump),
        |time, pump, value| format!("{time},p{pump},{value},7"),
    );
    let channels = |options| read_alike_with(&text, &options).columns.channels;
    assert_eq!(channels(options!(ignore: names(&["device"]))), ["temp", "flow"]);
    assert_eq!(channels(options!(ignore: names(&["flow", "p1/*", "d*"]))), ["p2/temp"]);
    assert_eq!(channels(options!(channels: names(&["flow"]))), ["p1/flow", "p2/flow"]);
    assert_eq!(channels(options!(channels: names(&["p2/flow"]))), ["p2/flow"]);
    assert!(read_alike_with(&text, &options!(ignore: names(&["p3/*"]))).notes[0].contains("matches nothing"));
    for options in [options!(series: names(&["device"])), options!(known: names(&["p1/temp"]))] {
        assert_eq!(read_alike_with("time,device,temp\n0,p1,5\n1,p1,6\n", &options).columns.channels, ["p1/temp"]);
    }
}

#[test]
fn a_pipe_that_only_a_files_rules_can_read_is_read_as_that_file() {
    let stacked = |header| {
        pumps(header, |second, pump| (pump, second), |time, pump, value| format!("{},p{pump},{value}", time % 100))
    };
    for header in ["time,device,temp\n", "time,what,temp\n", "time,channel,value\n"] {
        assert!(!read_alike(stacked(header)).values().contains('_'));
    }
    let newest_first = read_alike("time,a\n9,1\n8,2\n7,3\n6,4\n");
    assert_eq!((newest_first.values(), newest_first.times[0]), ("4|3|2|1".into(), 6 * SECOND));
}

#[test]
fn such_a_pipe_stops_with_a_message_if_it_is_live_or_does_not_end() {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let lines = (0..2000).map(|row| format!("{},p{},{}\n", now + row % 1000, row / 1000, row % 7));
    read("time,device,temp\n".to_owned() + &lines.collect::<String>()).assert_fails(&["\"device\"", "--series"]);

    let (input, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, b"time,a\n9,1\n8,2\n7,3\n6,4\n5,5\n").unwrap();
    Table::of(destin::io::Reader::new(input, &<_>::default())).assert_fails(&["line 5", "newest row comes first"]);
}

#[test]
fn a_bad_cell_in_a_series_is_named() {
    let rest = "0,q,1,2\n1,p,3,4\n1,q,5,6\n2,p,7,8\n";
    read_file(format!("time,device,a,b\n0,p,about 1,2\n{rest}")).assert_fails(&["line 2", "\"about 1\""]);
    read_file(format!("time,tag,value,b\n0,p,about 1,2\n{rest}")).assert_fails(&["line 2", "\"about 1\""]);
    read_file("tag,time,value\na,0,1\na,1,2\nTotal,,3\n").assert_fails(&["line 4", "totals"]);
}

#[test]
fn readings_that_share_a_time_leave_no_holes() {
    let rows = |order: [(i32, char); 8]| {
        let rows = order.iter().zip(1..).map(|((time, name), value)| format!("170668800{time},{name},{value}\n"));
        read_alike(format!("time,channel,value\n{}", rows.collect::<String>())).values()
    };
    assert_eq!(
        rows([(0, 'a'), (0, 'a'), (0, 'b'), (0, 'b'), (1, 'a'), (1, 'a'), (1, 'b'), (1, 'b')]),
        "1 3|2 4|5 7|6 8"
    );
    assert_eq!(
        rows([(0, 'a'), (0, 'a'), (1, 'a'), (1, 'a'), (0, 'b'), (0, 'b'), (1, 'b'), (1, 'b')]),
        "1 5|2 6|3 7|4 8"
    );
}

#[test]
fn a_series_keeps_its_order_through_the_hour_that_repeats() {
    let times = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00", "03:30", "04:00", "04:30"];
    let series = |name: &str| {
        times.iter().zip(0..).map(|(time, value)| format!("2024-10-27 {time},{name},{value}\n")).collect::<String>()
    };
    let table = read_alike(format!("time,channel,value\n{}{}", series("a"), series("b")));
    assert_eq!(table.values(), "0 0|1 1|2 2|3 3|4 4|5 5|6 6|7 7|8 8");
}

#[test]
fn names_are_one_channel_only_if_they_are_one_sensor() {
    let table = read_alike("time,channel,value\n1,P,1\n1,p,2\n1,Flow,3\n2,P,4\n2,p,5\n2,flow ,6\n");
    assert_eq!((table.values(), table.columns.channels), ("1 2 3|4 5 6".into(), names(&["P", "p", "Flow"])));
    assert_eq!(read_file("time,channel,value\n1,P,1\n2,P,2\n1,p,3\n2,p,4\n").values(), "1 3|2 4");
    assert_eq!(
        read_alike("time,channel,value\n1,P,1\n2,P,2\n3,P,3\n3,p,4\n4,P,5\n4,p,6\n").values(),
        "1 _|2 _|3 4|5 6"
    );
    let typed = read_file(
        "time,site,a\n1,Café Nord,1\n1,x,2\n2,cafe\u{301}  nord.,3\n2,ｘ,4\n3,Café Nord,5\n3,x,6\n4,Café Nord,7\n4,x,8\n",
    );
    assert_eq!((typed.values(), typed.columns.channels), ("1 2|3 4|5 6|7 8".into(), names(&["Café Nord/a", "x/a"])));
    let legacy = b"time,channel,value,kind\n1,\xe4,1,\xe4\n1,\xf6,2,\n2,\xe4,3,\xf6\n2,\xf6,4,\n";
    let table = read_alike_with(legacy, &options!(label: Some("kind".into())));
    assert_eq!((table.columns.channels, table.labels), (names(&["%E4", "%F6"]), names(&["%E4", "%F6"])));
    assert_eq!(read_alike_with(legacy, &options!(encoding: Some("latin1".into()))).columns.channels, ["ä", "ö"]);
    read_with(legacy, &options!(encoding: Some("klingon".into()))).assert_fails(&["--encoding"]);
}

#[test]
fn a_channel_that_joins_a_pipe_gives_the_rows_of_the_file() {
    let late = |time: i32| if time < 5 { String::new() } else { format!("{time},c,3\n") };
    let rows: String = (0..7).map(|time| format!("{time},a,1\n{time},b,2\n{}", late(time))).collect();
    assert_eq!(read_alike(format!("time,channel,value\n{rows}")).values(), "1 2 _|1 2 _|1 2 _|1 2 _|1 2 _|1 2 3|1 2 3");
}
