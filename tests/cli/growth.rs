//! Sensors that come late, and inputs that are large.

use std::io::Write;
use std::process::Stdio;

use destin::Snapshot;

use super::{Done, Folder, column, readings};

/// Runs the command on a pipe that gives `text` in pieces of `size` bytes.
fn piped(folder: &Folder, words: &str, text: &str, size: usize) -> Done {
    let mut command = folder.command(&format!("run - {words}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, text) = (child.stdin.take().unwrap(), text.to_owned());
    std::thread::spawn(move || {
        text.as_bytes().chunks(size).try_for_each(|piece| input.write_all(piece).map(|()| std::thread::yield_now()))
    });
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Done { status: output.status.code(), out, err }
}

#[test]
fn a_sensor_that_joins_a_young_pipe_gives_the_results_of_the_file() {
    let rows = || readings(900).into_iter().enumerate();
    let json = rows().map(|(at, [flow, heat])| match at {
        ..40 => format!("{{\"time\":{at},\"flow\":{flow}}}\n"),
        _ => format!("{{\"time\":{at},\"flow\":{flow},\"heat\":{heat}}}\n"),
    });
    let long = rows().map(|(at, [flow, heat])| match at {
        ..40 => format!("{at},flow,{flow}\n"),
        _ => format!("{at},flow,{flow}\n{at},heat,{heat}\n"),
    });
    for text in [json.collect(), "time,channel,value\n".to_owned() + &long.collect::<String>()] {
        for words in ["", "--period 2s"] {
            let folder = Folder::with(&text);
            let (file, pipe) = (folder.out(&format!("run in.csv {words}")), piped(&folder, words, &text, 7));
            assert!(pipe.status == Some(0) && pipe.err.contains("joined:   heat"), "{}", pipe.err);
            assert_eq!(pipe.out, piped(&folder, words, &text, 1 << 20).out);
            assert_eq!(column(&pipe.out, "time"), column(&file, "time"));
            assert!(pipe.out.lines().skip(42).eq(file.lines().skip(42)));
        }
    }
}

/// JSON Lines in which `heat` begins at row `join`. Its first time is the present, so the pipe is not taken for an export.
fn live_lines(rows: usize, join: usize, flow: fn(usize, f64) -> f64) -> String {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as usize;
    let line = |(at, [steady, heat]): (usize, [f64; 2])| {
        let heat = if at < join { String::new() } else { format!(",\"heat\":{}", heat.fract()) };
        format!("{{\"time\":{},\"flow\":{}{heat}}}\n", now + at, flow(at, steady.fract()))
    };
    readings(rows).into_iter().enumerate().map(line).collect()
}

#[test]
fn a_sensor_joins_a_run_that_is_traced_recorded_and_reported() {
    let text = live_lines(300, 40, |_, flow| flow);
    let folder = Folder::with(&text);
    folder.write("run.2.trace", "not the command's");
    let words = "--beliefs --trace run.trace --record run.rec --report page.html --export-states states.npy";
    let (plain, done) = (piped(&folder, "", &text, 100), piped(&folder, words, &text, 100));
    assert!(done.status == Some(0) && done.err.contains("run.3.trace"), "{}", done.err);
    assert_eq!(column(&done.out, "score"), column(&plain.out, "score"));
    assert_eq!(folder.read("run.2.trace"), b"not the command's");
    assert!(String::from_utf8(folder.read("page.html")).unwrap().contains("heat"));
    folder.out("trace run.trace");
    folder.out("trace run.3.trace");

    let replayed = ["run.rec", "run.2.rec"].map(|file| column(&folder.out(&format!("replay {file}")), "score"));
    assert_eq!(replayed.concat(), column(&done.out, "score"));
    // Each column keeps its node, whose place in the graph has changed.
    let file = folder.out("run in.csv --beliefs");
    for name in done.out.lines().next().unwrap().split(',').filter(|name| name.starts_with("belief_flow/shape0_")) {
        assert_eq!(column(&done.out, name)[42..], column(&file, name)[42..]);
    }
}

#[test]
fn an_incident_keeps_its_id_when_a_sensor_joins() {
    let text = live_lines(2400, 1500, |at, flow| flow + if [1200, 2200].contains(&at) { 30.0 } else { 0.0 });
    let folder = Folder::with(&text);
    assert_eq!(piped(&folder, "--incidents found.csv", &text, 100).status, Some(0));
    let found = String::from_utf8(folder.read("found.csv")).unwrap();
    assert_eq!([column(&found, "id"), column(&found, "start_row")], [["1", "2"], ["1200", "2200"]]);
}

#[test]
fn a_sensor_joins_a_trained_network_and_is_watched() {
    let line = |(at, [flow, heat]): (usize, [f64; 2])| match at {
        ..500 => format!("{{\"flow\":{flow}}}\n"),
        _ => format!("{{\"flow\":{flow},\"heat\":{}}}\n", heat.fract() + if at < 2900 { 0.0 } else { 50.0 }),
    };
    let lines: Vec<_> = readings(3000).into_iter().enumerate().map(line).collect();
    let folder = Folder::with(&lines[..300].concat());
    folder.out("run in.csv --save model");
    let done = piped(&folder, "--load model --save model --forecast", &lines[300..].concat(), 100);
    assert!(column(&done.out, "row").into_iter().eq((300..3000).map(|row| row.to_string())), "{}", done.err);
    assert_eq!(column(&done.out, "cause")[2605], "heat");
    assert_eq!(Snapshot::load(folder.path("model")).unwrap().graph().channels().names(), ["flow", "heat"]);
}

#[cfg(target_os = "linux")]
#[test]
fn more_channels_than_fit_in_memory_are_refused() {
    let names: Vec<_> = (0..100_000).map(|at| format!("s{at}x")).collect();
    let folder = Folder::with(&format!("{}\n{}\n", names.join(","), ["1.5"; 100_000].join(",")));
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "ulimit -v 2097152; exec \"$0\" run \"$1\"", env!("CARGO_BIN_EXE_destin")])
        .arg(folder.path("in.csv"));
    Done::of(&mut limited).assert_fails(2, &["100,000 channels", "memory"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_lists_channel_after_channel_takes_under_three_times_its_size() {
    let line = |at: usize| format!("{},sensor{},{}.25\n", 1_706_688_000 + at % 100_000, at / 100_000, at % 89);
    let folder = Folder::with(&("time,channel,value\n".to_owned() + &(0..800_000).map(line).collect::<String>()));
    let mut run = super::process::Running::start(&mut folder.command("run in.csv --threads 1"));
    while !run.line().starts_with("0,1706688000,") {}
    let status = std::fs::read_to_string(format!("/proc/{}/status", run.child.id())).unwrap();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<usize>().ok());
    assert!(1024 * peak.unwrap() < 3 * folder.read("in.csv").len(), "{peak:?} KiB");
}
