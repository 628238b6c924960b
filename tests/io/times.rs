use super::{MORNING, SECOND, read, read_alike, read_file, read_with};

fn times(name: &str, cells: &[&str]) -> Vec<i64> {
    let table = read(format!("{name};a\n{};1\n", cells.join(";1\n")));
    assert_eq!((&table.error, table.columns.channels.len()), (&None, 1), "{cells:?}");
    assert_eq!(table.stamps, cells);
    table.times
}

#[test]
fn spellings_of_one_moment() {
    let spellings = [
        "2024-01-31T08:00:00Z",
        "2024-01-31 09:30:00.000+01:30",
        "2024-01-31 03:00:00 -0500",
        "2024-01-31 08:00:00 UTC",
        "2024-01-31 08:00",
        "20240131T080000",
        "2024/1/31 8:00:00",
        "31.01.2024 08:00:00,000",
        "31.01.24 08:00",
        "31/01/2024 08:00",
        "1/31/2024 8:00:00 AM",
        "1/31/24 8:00",
        "31 Jan 2024 08:00:00",
        "31-Jan-2024 08:00:00",
        "January 31, 2024 8:00 am",
        "Wed, 31 Jan 2024 08:00:00 GMT",
    ];
    for cell in spellings {
        assert_eq!(times("when", &[cell]), [MORNING], "{cell}");
    }
    for cell in ["1706688000", "1706688000.0", "1706688000000", "1706688000000000", "1706688000000000000"] {
        assert_eq!(times("created_at", &[cell]), [MORNING], "{cell}");
    }
    assert_eq!(times("Date", &["45322.3333333333"]), [MORNING]);
    assert_eq!(times("date", &["20240131"]), [MORNING - 8 * 3600 * SECOND]);
}

#[test]
fn elapsed_time_in_the_unit_of_its_name() {
    assert_eq!(times("Time (s)", &["0", "0,02", "1706688000.1"]), [0, SECOND / 50, MORNING + SECOND / 10]);
    assert_eq!(times("time_ms", &["20", "40.5"]), [20_000_000, 40_500_000]);
    assert_eq!(times("millis", &["1002", "1022"]), [1_002_000_000, 1_022_000_000]);
    assert_eq!(times("t", &["0", "2"]), [0, 2 * SECOND]);
}

#[test]
fn steps_are_right_whether_the_day_or_the_month_comes_first() {
    let steps = |cells: &[&str]| -> Vec<i64> {
        times("when", cells).windows(2).map(|pair| (pair[1] - pair[0]) / (3600 * SECOND)).collect()
    };
    assert_eq!(steps(&["11/02/2024 23:00", "12/02/2024 00:00", "13/02/2024 00:00", "01/03/2024 00:00"]), [1, 24, 408]);
    assert_eq!(steps(&["02/11/2024 23:00", "02/12/2024 00:00", "02/13/2024 00:00", "03/01/2024 00:00"]), [1, 24, 408]);
    assert_eq!(steps(&["22:00:00", "23:00:00", "01:00:00"]), [1, 2]);
}

#[test]
fn a_date_and_a_time_in_two_columns() {
    for text in ["Date,Time,a\n31/01/2024,08:00:00,1\n", "a,time,date\n1,08:00:00,31/01/2024\n"] {
        let table = read(text);
        assert_eq!((table.values(), &table.times[..]), ("1".into(), &[MORNING][..]));
        assert_eq!(table.stamps, ["31/01/2024 08:00:00"]);
    }
}

#[test]
fn repeated_backward_and_absent_times_do_not_stop_a_run() {
    assert_eq!(times("time", &["5", "5", "3", "", "4"]), [5, 5, 3, 3, 4].map(|seconds| seconds * SECOND));
    assert_eq!(times("time", &["week 1", "week 2"]), [0; 0]);
    assert_eq!(read("time,a\n,1\n7,2\n").times.len(), 0);
}

#[test]
fn digits_alone_and_long_units() {
    assert_eq!(times("timestamp", &["202401310800", "202401310801"]), [MORNING, MORNING + 60 * SECOND]);
    assert_eq!(times("Datum", &["2024013108"]), [MORNING]);
    assert_eq!(times("time", &["20240131080000"]), [MORNING]);
    assert_eq!(times("time", &["20240131"]), [MORNING - 8 * 3600 * SECOND]);
    assert_eq!(times("Time (min)", &["0", "1.5"]), [0, 90 * SECOND]);
    assert_eq!(times("time_h", &["2"]), [7200 * SECOND]);
}

#[test]
fn a_spreadsheets_dates_under_any_name_for_the_time() {
    let minutes: Vec<_> = (0..100).map(|minute| MORNING + 60 * minute * SECOND).collect();
    for name in ["timestamp", "Time", "Datum", "date"] {
        assert_eq!(times(name, &["45322.3333333333", "45322,3340277778"]), minutes[..2], "{name}");
        for digits in [5, 6, 10] {
            let row = |minute| format!("{:.digits$},1\n", 45322.0 + f64::from(480 + minute) / 1440.0);
            let table = read_alike(format!("{name},a\n{}", (0..100).map(row).collect::<String>()));
            assert_eq!(table.times, minutes, "{name} with {digits} digits");
        }
    }
    let from_midnight = read_file("timestamp,a\n45322,1\n45322.3333333333,2\n");
    assert_eq!(from_midnight.times, [MORNING - 8 * 3600 * SECOND, MORNING]);
}

#[test]
fn seconds_as_large_as_a_spreadsheets_dates_stay_seconds() {
    for cell in ["45322", "45322.02", "45322.100000000006", "45322.12346", "45322.123461", "45322.123456789"] {
        assert_eq!(times("timestamp", &[cell])[0] / SECOND, 45322, "{cell}");
    }
    assert_eq!(times("time_s", &["45322.33333"])[0] / SECOND, 45322);
}

#[test]
fn a_period_needs_a_first_time_that_is_clear() {
    let options = options!(by_period: true);
    for (names, cells) in [("a", "1"), ("channel,value", "a,1")] {
        let read = |name: &str, time: &str| read_with(format!("{name},{names}\n{time},{cells}\n"), &options);
        read("time", "03/04/2024 10:00").assert_fails(&["line 2", "day or the month"]);
        read("timestamp", "45322").assert_fails(&["line 2", "seconds or a spreadsheet's date"]);
        read("time", "45322.33403").assert_fails(&["line 2", "seconds or a spreadsheet's date"]);
        assert_eq!(read("time", "1/31/2024 8:00").times, [MORNING]);
        assert_eq!(read("timestamp_s", "45322").times, [45322 * SECOND]);
    }
}

#[test]
fn each_row_keeps_its_offset_from_utc() {
    let cells =
        ["2024-03-31 00:30:00Z", "2024-03-31 01:59:00+01:00", "2024-03-31T03:00+02:00", "31.03.2024 01:00 -0500"];
    for (names, channel) in [("a", ""), ("channel,value", "a,")] {
        let rows = cells.map(|cell| format!("{cell},{channel}1\n")).concat();
        let table = read_file(format!("time,{names}\n{rows}"));
        assert_eq!(table.offsets, [0, 3600, 7200, -18_000]);
        assert_eq!(table.times[2] - table.times[1], 60 * SECOND);
    }
}

#[test]
fn a_time_in_several_columns() {
    let cases = [
        ("year,month,day,hour,minute", "2024,1,31,8,0"),
        ("YY,MM,DD,hh,mm,ss", "24,01,31,08,00,00.0"),
        ("DD,MM,YYYY,HH", "31,1,2024,8"),
        ("Year,Month,Day,Time", "2024,Jan,31,08:00"),
        ("YEAR,DOY,HR", "2024,31,8"),
        ("Date,Hour", "2024-01-31,8"),
        ("YYYYMMDD,HH", "20240131,8"),
        ("Date,Time", "31/01/2024,08.00.00"),
        ("Time,Date", "08:00:00:000,20240131"),
    ];
    for (header, cells) in cases {
        let table = read_alike(format!("{header},a,mm\n{cells},5,7\n"));
        assert_eq!((table.values(), table.times), ("5 7".into(), vec![MORNING]), "{header}");
    }
    assert_eq!(read("Time;Date;a\n08.10.11;31.01.24;1\n").times, [MORNING + 611 * SECOND]);
    assert_eq!(read("date,hour,a\n2024-01-31,24,1\n").times, [MORNING + 16 * 3600 * SECOND]);
    assert_eq!(read("x,y,d,h,m,s\n5,2,3,4,5,6\n").values(), "5 2 3 4 5 6");
}

#[test]
fn elapsed_time_as_data_frames_and_stopwatches_write_it() {
    let spellings = [
        ["0 days 23:59:59.500000", "1 days 00:00:01"],
        ["23:59:59.5", "1 day, 0:00:01"],
        ["P0DT23H59M59.5S", "P1DT0H0M1S"],
        ["23:59:59.5", "24:00:01"],
    ];
    for cells in spellings {
        assert_eq!(times("", &cells), [86_399 * SECOND + SECOND / 2, 86_401 * SECOND]);
    }
}

#[test]
fn a_resumed_run_goes_on_with_the_times_of_an_unbroken_one() {
    let cases: [&[&str]; 4] = [
        &["02/05/2024 22:00", "02/05/2024 23:00", "02/06/2024 00:00", "02/12/2024 00:00", "02/13/2024 00:00"],
        &["01/31/2024 22:00", "02/01/2024 23:00", "02/05/2024 00:00", "02/06/2024 00:00"],
        &["02/05/2024 22:00", "03/05/2024 00:00", "12/05/2024 00:00", "13/05/2024 00:00", "01/06/2024 00:00"],
        &["22:00:00", "01:00:00", "12:00:00", "23:00:00", "02:00:00"],
    ];
    for cells in cases {
        let whole = times("time", cells);
        for cut in 1..cells.len() {
            let options = options!(known_times: Some([whole[0], whole[cut - 1]].map(destin::Time)));
            assert_eq!(read_with(format!("time;a\n{};1\n", cells[cut..].join(";1\n")), &options).times, whole[cut..]);
        }
    }
}
