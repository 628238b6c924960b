//! Look-alikes of what loggers, historians and dashboards export.

use super::{MORNING, SECOND, names, read, read_alike, read_alike_with, read_file};

#[test]
fn a_real_delimiter_wins_over_spaces() {
    for delimiter in ["\t", "|", ";"] {
        for header in ["time,flow,Oil temp,p\n", ""] {
            let text = format!("{header}2024-01-31 08:00:00,1,2,3\n2024-01-31 08:00:01,5,,7\n").replace(',', delimiter);
            let table = read_alike(text);
            assert_eq!((table.values(), table.times[1]), ("1 2 3|5 _ 7".into(), MORNING + SECOND));
        }
        let table = read("time,flow,Oil temp\n2024-01-31 08:00:00,1,2\n".replace(',', delimiter));
        assert_eq!(table.columns.channels, ["flow", "Oil temp"]);
    }
}

#[test]
fn long_preambles() {
    let settings: String = (0..300).map(|n| format!("Setting {n},{n}\n")).collect();
    let per_channel: String = (0..40).map(|n| format!("Channel,{n}\nRange,10\n")).collect();
    let preambles = [
        &settings,
        &format!("Device,P3\n{per_channel}"),
        "Logger\n2024-01-31 07:59:00\n\n",
        "Serial number,4711\nStart,14.05.2024,08:00:00\nStop,14.05.2024,09:00:00\n\n",
        "Channel,A,B\nGain,1,2\nOffset,0,0\n",
        "Export\n***End***\n\nSamples,20,20,\nDate,2024/05/14,2024/05/14,\nX_Dimension,Time,Time,\nX0,0,0,\n***End***,,,\n",
    ];
    for preamble in preambles {
        let table = read_alike(format!("{preamble}X_Value,Force,Shake,Comment\n0.00,1.5,2\n0.01,3,4,tapped\n"));
        assert_eq!(
            (table.values(), table.columns.channels),
            ("1.5 2|3 4".into(), names(&["Force", "Shake"])),
            "{preamble}"
        );
        assert_eq!(table.times, [0, SECOND / 100]);
    }
    let numbered = "Logger 7\n3\n1;Temp;°C\n2;Hum;%\n\nZeit;Temp;Hum;P\n08:00;1;2;3\n08:01;4;5;6\n08:02;7;8;9\n";
    assert_eq!(read_alike(numbered).values(), "1 2 3|4 5 6|7 8 9");
    read_file("a,b\n1,2\noops\n3,4\n5,6\n7,8\n").assert_fails(&["line 3"]);
    assert_eq!(read_alike("| time | a |\n|---|---|\n| 5 | 1.5 |\n").values(), "1.5");
    read("who,a,b\nx,1,2\ny,3\nz,5,6\n").assert_fails(&["line 3"]);
}

#[test]
fn a_buoy_with_its_newest_row_first() {
    let table = read_file(
        "#YY  MM DD hh mm WSPD GST\n#yr  mo dy hr mn m/s  m/s\n2024 01 31 08 10  5.1  MM\n2024 01 31 08 00  6.4 7.0\n",
    );
    assert_eq!((table.values(), table.times), ("6.4 7|5.1 _".into(), vec![MORNING, MORNING + 600 * SECOND]));
    assert_eq!(table.columns.channels, ["WSPD", "GST"]);
    assert_eq!(read_file("time,a\n00:01,1\n00:00,2\n23:59,3\n23:58,4\n").values(), "4|3|2|1");
}

#[test]
fn units_after_numbers() {
    let table = read_alike(
        "a,b,c,d,e\n61.9 °C,900 W,500ms,$1.5,2 m3/h\n-2 °C,1.25 kW,1.5 s,$2,3 m3/h\n3,0 W,n/a,$3,1e1 m3/h\n",
    );
    assert_eq!(table.values(), "61.9 900 500 1.5 2|-2 1250 1500 2 3|3 0 _ 3 10");
    assert_eq!(read_alike("Zeit;a\n08:00;1,5 bar\n08:01;2,25 bar\n").values(), "1.5|2.25");
    for cells in ["20 °C\n1,68 °F", "900\n1,1.2 K", "1.2 K\n1,900"] {
        read(format!("time,a\n0,{cells}\n")).assert_fails(&["line 3", "unit"]);
    }
}

#[test]
fn words_for_a_missing_value() {
    for word in
        ["unavailable", "unknown", "MM", "I/O Timeout", "Bad Input", "No Data", "ERR", "***", "—", ".", "N/D", "OVER"]
    {
        assert_eq!(read_alike(format!("time,a,b\n0,{word},1.5\n1,2,{word}\n")).values(), "_ 1.5|2 _", "{word}");
    }
    let text = "time;a\n0;1,5\n1;-200,0\n2;kaputt\n";
    assert_eq!(read_alike_with(text, &options!(missing: names(&["-200", "Kaputt"]))).values(), "1.5|_|_");
    read(text).assert_fails(&["line 4", "--missing"]);
}

#[test]
fn home_automation() {
    let rows = [
        ("sensor.t", "20.5"),
        ("sensor.t", "unavailable"),
        ("switch.fan", "on"),
        ("switch.fan", "off"),
        ("sun.sun", "above_horizon"),
    ];
    let rows =
        rows.iter().zip(0..).map(|((entity, state), n)| format!("{entity},{state},2024-01-31T08:0{}:00.000Z\n", n % 2));
    let table = read_alike(format!("entity_id,state,last_changed\n{}", rows.collect::<String>()));
    assert_eq!((table.values(), table.columns.channels), ("20.5 1|_ 0".into(), names(&["sensor.t", "switch.fan"])));
}
