//! What `destin run` writes.

use destin::{Frames, Network, Time};
use serde_json::Value;

use super::{Done, Folder, column, readings, rows, table};

#[test]
fn every_cell_is_what_the_library_computes() {
    let out = Folder::with(&table(0..5000)).out("run in.csv --forecast --seed 3");
    assert!(out.starts_with("row,time,surprise,score,alarm,cause,state,next_flow,next_heat,incident\n"));
    let frames = Frames::new(2, readings(5000).concat()).times((0..5000).map(|second| Time(second * 1_000_000_000)));
    let (input, mut output, _) = Network::sensors(["flow", "heat"]).forecast().seed(3).spawn_blocking().unwrap();
    let expected = output.process(&input, frames).unwrap();
    let records: Vec<_> = csv::Reader::from_reader(out.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(records.len(), 5000);
    for (cells, result) in records.iter().zip(expected) {
        let finite = |value: f64| value.is_finite().then_some(value);
        assert_eq!([&cells[0], &cells[1]], [&result.row.to_string(); 2]);
        assert_eq!([2, 3].map(|at| cells[at].parse().ok()), [Some(result.surprise), Some(result.score)]);
        assert_eq!(cells[4].parse(), Ok(u8::from(result.alarm)));
        assert_eq!(&cells[5], result.cause().map_or("", |cause| cause.channel));
        assert_eq!(cells[6].parse(), Ok(result.state));
        assert_eq!([7, 8].map(|at| cells[at].parse().ok()), [0, 1].map(|at| finite(result.forecast()[at])));
    }
}

#[test]
fn a_pipe_more_threads_and_a_prefix_change_nothing() {
    let folder = Folder::with(&table(0..1500));
    let whole = folder.out("run in.csv");
    assert_eq!(folder.out("run in.csv --threads 3"), whole);
    assert_eq!(Done::of(folder.command("run -").stdin(std::fs::File::open(folder.path("in.csv")).unwrap())).out, whole);
    for count in [1, 33, 700] {
        folder.write("part.csv", table(0..count));
        assert!(folder.out("run part.csv").lines().eq(whole.lines().take(count + 1)));
    }
}

#[test]
fn column_order_letter_case_and_form_change_nothing() {
    let folder = Folder::with(&table(0..600));
    let clean = folder.out("run in.csv");
    let rewrite = |line: fn(usize, f64, f64) -> String| -> String {
        readings(600).into_iter().enumerate().map(|(time, [flow, heat])| line(time, flow, heat)).collect()
    };
    let forms = [
        "Index;HEAT;Note;Time;Flow\r\n".to_owned()
            + &rewrite(|time, flow, heat| format!("{time};{heat};ok;{time};{flow}\r\n").replace('.', ",")),
        rewrite(|time, flow, heat| format!("{{\"time\":{time},\"flow\":{flow},\"heat\":{heat}}}\n")),
        "time,channel,value\n".to_owned()
            + &rewrite(|time, flow, heat| format!("{time},heat,{heat}\n{time},flow,{flow}\n")),
    ];
    for form in forms {
        folder.write("other", form);
        assert_eq!(folder.out("run other").to_lowercase(), clean);
    }
}

#[test]
fn json_lines_hold_the_same_as_csv() {
    let folder = Folder::with(&table(0..300));
    let csv = folder.out("run in.csv --beliefs");
    assert_eq!(folder.out("run in.csv --beliefs --output out.jsonl"), "");
    let json = String::from_utf8(folder.read("out.jsonl")).unwrap();
    let objects: Vec<Value> = json.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let names = reader.headers().unwrap().clone();
    assert!(objects.len() == 300 && names.iter().any(|name| name.starts_with("belief_")));
    for (record, object) in reader.records().zip(&objects) {
        for (name, cell) in names.iter().zip(&record.unwrap()) {
            match &object.as_object().unwrap()[name] {
                Value::Number(number) => assert_eq!(number.as_f64().map(|number| number as f32), cell.parse().ok()),
                Value::Bool(alarm) => assert_eq!(cell, if *alarm { "1" } else { "0" }),
                other => assert_eq!(other.as_str().unwrap_or_default(), cell),
            }
        }
    }
}

#[test]
fn labels_are_learned_saved_and_predicted() {
    let label = |row: usize| if row.is_multiple_of(7) { "" } else { ["low", "high"][row / 200 % 2] };
    let labelled: String =
        rows(0..4000).lines().enumerate().map(|(row, line)| format!("{line},{}\n", label(row))).collect();
    let folder = Folder::with(&format!("time,flow,heat,load\n{labelled}"));
    folder.out("run in.csv --label load --save model");
    folder.write("new.csv", table(4000..4400));
    let out = folder.out("run new.csv --load model --freeze-after 0");
    assert_eq!([190, 390].map(|row| column(&out, "label")[row].clone()), ["low", "high"]);
    assert!(column(&out, "confidence")[390].parse::<f32>().unwrap() > 0.5);
}

#[test]
fn text_from_the_input_stays_text() {
    let lines: String = readings(600).iter().map(|[flow, _]| format!("\"+a,\"\"b\",{flow},@SUM(A1)\n")).collect();
    let out = Folder::with(&format!("time,=1+1,kind\n{lines}")).out("run in.csv --label kind --forecast");
    assert_eq!(column(&out, "time")[0], "'+a,\"b");
    assert_eq!(column(&out, "label")[599], "'@SUM(A1)");
    assert_eq!(column(&out, "cause").iter().find(|cause| !cause.is_empty()).unwrap(), "'=1+1");
    assert_eq!(column(&out, "next_=1+1").len(), 600);
    assert_eq!(column(&Folder::with("time,a\n-0.5,1\n").out("run in.csv"), "time"), ["-0.5"]);
}

#[test]
fn names_neither_steer_the_terminal_nor_start_a_line() {
    let folder = Folder::with("\"\u{1b}[2J\nerror: \u{9b}\u{202e}x\",b\n1,2\n");
    for said in [folder.run("run in.csv --save model").err, folder.out("inspect model")] {
        assert!(said.contains(r"\u{1b}[2J\nerror: \u{9b}\u{202e}x"), "{said}");
    }
}

#[test]
fn standard_error_says_what_was_read() {
    let silent: String = (100..400).map(|second| format!("{second},1,n/a\n")).collect();
    let text = (table(0..100) + &silent).replace('\n', ",x\n");
    let Done { err, .. } = Folder::with(&text).run("run in.csv");
    let parts =
        ["time:     time\n", "channels: flow, heat\n", "ignored:  x (no numbers)\n", "400 rows", "300 missing values"];
    assert!(parts.iter().all(|part| err.contains(part)), "{err}");
    assert!(err.lines().any(|line| line.contains("stale") && line.ends_with("heat")), "{err}");
}

#[test]
fn a_period_makes_rows_of_readings_at_different_rates() {
    let fast = (0..600).map(|tenth| (tenth, "fast"));
    let mut all: Vec<_> = fast.chain((3..200).step_by(10).map(|tenth| (tenth, "slow"))).collect();
    all.sort();
    let lines: String = all
        .iter()
        .map(|(tenth, name)| format!("{},{name},{}\n", 1_706_688_000_000_i64 + 100 * tenth, tenth % 7))
        .collect();
    let Done { out, err, .. } = Folder::with(&format!("time,channel,value\n{lines}")).run("run in.csv --period 1s");
    assert!(err.contains(" 0 missing values"), "{err}");
    assert_eq!(
        column(&out, "time"),
        (0..60).map(|second| format!("2024-01-31T08:00:{second:02}Z")).collect::<Vec<_>>()
    );
    assert_eq!([19, 59].map(|row| column(&out, "stale")[row].clone()), ["", "slow"]);
}

#[test]
fn with_a_period_rows_without_any_value_still_give_results() {
    for (header, cell) in [("time,flow", ""), ("time,channel,value", "flow,")] {
        let value = |second| if second < 50 { "1.5" } else { "n/a" };
        let lines: String = (0..400).map(|second| format!("{second},{cell}{}\n", value(second))).collect();
        let stale = column(&Folder::with(&format!("{header}\n{lines}")).out("run in.csv --period 1s"), "stale");
        assert_eq!((stale.len(), &*stale[49], &*stale[399]), (400, "", "flow"));
    }
}

#[test]
fn a_thousand_channels() {
    let line = |cell: &dyn Fn(usize) -> String| (0..1000).map(cell).collect::<Vec<_>>().join(",") + "\n";
    let rows: String = (0..40).map(|row| line(&|channel| ((row * 7 + channel) % 11).to_string())).collect();
    let out = Folder::with(&(line(&|channel| format!("s{channel}x")) + &rows)).out("run in.csv --forecast");
    assert_eq!(column(&out, "next_s999x").len(), 40);
}
