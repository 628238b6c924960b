//! The report and the live page. Tests that need more than Rust are ignored unless asked for, and `.ci/run` runs them.
//! They need Chromium, Node.js 26 with `playwright-core` in `NODE_PATH`, and Prometheus.
#![cfg(feature = "cli")]

mod fleets;
mod incidents;
mod live;
mod metrics;
#[allow(dead_code)]
#[path = "../cli/process.rs"]
mod process;
mod timeline;

use std::fmt::Write;
use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Runs `destin` with `--report` in a folder that holds `files`, and returns the page.
fn report(words: &str, files: &[(&str, &[u8])]) -> String {
    report_with_status(words, files, 0)
}

fn report_with_status(words: &str, files: &[(&str, &[u8])], status: i32) -> String {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_destin"));
    command.current_dir(&folder).args(words.split(' ')).args(["--report", "page.html"]).stdout(Stdio::null());
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read_to_string(folder.path().join("page.html")).unwrap()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split_once(end)).expect(start).0
}

fn data(page: &str) -> Value {
    serde_json::from_str(between(page, r#"<script id="data" type="application/json">"#, "</script>")).unwrap()
}

const DESKTOP: u32 = 1280;
const PHONE: u32 = 390;

/// Opens an address, and returns what a script for `browser.cjs` returns. Any error in the page fails the test.
fn visit(address: &str, width: u32, script: &str) -> Value {
    let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/report/browser.cjs");
    let output = Command::new("node").args([driver, address, &width.to_string(), script]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (errors, found): (Vec<String>, Value) = serde_json::from_slice(&output.stdout).unwrap();
    assert!(errors.is_empty(), "{errors:?}");
    found
}

/// [`visit`] for a report.
fn drive(page: &str, width: u32, script: &str) -> Value {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("page.html"), page).unwrap();
    visit(&format!("file://{}/page.html", folder.path().display()), width, script)
}

/// Runs `script` inside a report.
fn in_browser(page: &str, script: &str) -> Value {
    drive(page, DESKTOP, &format!("return inside(async () => {{ {script} }});"))
}

/// Noise from 0 to 1 that depends on its two arguments alone.
fn noise(row: usize, channel: usize) -> f64 {
    let mixed = (row as u64 * 64 + channel as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 54) as f64 / 1024.0
}

/// A table with the cells that `line` gives for each row.
fn lines(header: &str, rows: usize, line: impl Fn(usize) -> String) -> Vec<u8> {
    (0..rows).fold(format!("{header}\n"), |text, row| text + &line(row) + "\n").into()
}

/// Sawtooth channels around a million, of which the first has a spike of 500 at `spike`.
fn table(header: &str, rows: usize, spike: usize) -> Vec<u8> {
    let mut text = format!("{header}\n");
    for row in 0..rows {
        for (channel, _) in header.split(',').enumerate() {
            let value = 1e6
                + ((row + 3) * (channel + 7) % 23) as f64 / 7.0
                + if (row, channel) == (spike, 0) { 500.0 } else { 0.0 };
            write!(text, "{}{value:.3}", if channel == 0 { "" } else { "," }).unwrap();
        }
        text.push('\n');
    }
    text.into()
}

#[test]
fn a_long_run_keeps_its_spike_in_a_small_page() {
    let page = report("run in.csv", &[("in.csv", &table("flow", 400_000, 333_333))]);
    let view = &data(&page)["views"][0];
    let (series, span) = (&view["series"], view["series"]["span"].as_u64().unwrap() as usize);
    let high = |bucket: usize| series["channels"][0]["high"][bucket].as_f64().unwrap() - 1e6;
    assert!(span > 1 && page.len() < 1_000_000);
    assert!((500.0..504.0).contains(&high(333_333 / span)) && (high(333_333 / span - 1) - 22.0 / 7.0).abs() < 0.001);
    let incident = view["listed"].as_array().unwrap().iter().find(|it| it["start"]["row"] == 333_333).unwrap();
    assert!(view["rows"] == 400_000 && incident["close_up"]["span"].as_u64().unwrap() <= 2);
}

#[test]
fn a_wide_run_stays_under_5_mb() {
    let names: Vec<String> = (0..1100).map(|channel| format!("{channel:x>200}")).collect();
    let page = report("run in.csv", &[("in.csv", &table(&names.join(","), 240, 0))]);
    assert!(page.len() < 5_000_000, "{}", page.len());
    assert_eq!(data(&page)["views"][0]["channels"].as_array().unwrap().len(), 1000);
}

#[test]
fn values_with_every_digit_stay_under_5_mb() {
    let line = |row| (0..8).map(|channel| (-noise(row, channel) / 3e7).to_string()).collect::<Vec<_>>().join(",");
    let page = report("run in.csv", &[("in.csv", &lines("a,b,c,d,e,f,g,h", 24_000, line))]);
    assert!(page.len() < 5_000_000, "{}", page.len());
}

/// A clip whose left half is dark, and whose right half is bright.
fn halves(width: usize, height: usize, frames: usize) -> Vec<u8> {
    let frame =
        b"FRAME\n".iter().copied().chain((0..width * height).map(|at| if at % width < width / 2 { 16 } else { 235 }));
    [format!("YUV4MPEG2 W{width} H{height} F25:1 Cmono\n").into(), frame.collect::<Vec<_>>().repeat(frames)].concat()
}

#[test]
#[ignore = "needs Chromium"]
fn a_large_frame_is_whole_and_a_short_clip_claims_no_highest_score() {
    let page = report("run in.y4m", &[("in.y4m", &halves(400, 240, 3))]);
    let script = "const [canvas] = all('.maps canvas'), { width, height } = canvas;
        const { data } = canvas.getContext('2d').getImageData(0, 0, width, height);
        const wrong = data.filter((red, at) => at % 4 === 0 && red > 128 !== (at / 4) % width >= width / 2).length;
        return [width * 3 === height * 5, wrong, document.body.innerText.includes('highest score'), texts('.maps h3')[0]];";
    assert_eq!(in_browser(&page, script), json!([true, 0, false, "Row 2, the last: the clip ends during warm-up"]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_wide_network_is_drawn_within_its_picture() {
    let names: Vec<_> = (0..38).map(|channel| format!("sensor {channel}")).collect();
    let page = report("run in.csv", &[("in.csv", &table(&names.join(","), 100, 0))]);
    let script = "const frame = all('.graph svg')[0].getBoundingClientRect();
        const boxes = all('.graph circle').map((node) => node.getBoundingClientRect());
        return [boxes.length > 38, boxes.every(({ left, right }) => left >= frame.left && right <= frame.right), frame.right <= innerWidth];";
    assert_eq!(in_browser(&page, script), json!([true, true, true]));
}

#[test]
#[ignore = "needs Chromium"]
fn names_stay_text() {
    let names = ["</script><img src=x onerror=console.error(1)>", "<!--<script>", "{data} &lt; é"];
    let page = report("run <i>.csv", &[("<i>.csv", &table(&names.join(","), 2000, 1500))]);
    let found = in_browser(
        &page,
        "return [texts('h1'), texts('.track b').slice(2), all('td b span').at(-1).title, all('img, h1 i').length];",
    );
    assert_eq!(found, json!([["<i>.csv"], names, names[0], 0]));
}

#[test]
#[ignore = "needs Chromium"]
fn each_kind_of_run_draws_its_sections() {
    let mut video = b"YUV4MPEG2 W16 H16 F25:1 Cmono\n".to_vec();
    for frame in 0..200 {
        video.extend(b"FRAME\n".iter().copied().chain((0..256).map(|pixel| ((pixel + frame) % 8 * 30) as u8)));
    }
    let scenario = "rate = '50Hz'\nschedule = 'free'\ndeadline = '60ms'\nhosts.board.nodes = ['leaves']\nhosts.cloud.nodes = ['rest']
        links = [{ between = ['board', 'cloud'], latency = '40ms', loss = 0.01 }]";
    let files: [(&str, &[u8]); 3] =
        [("in.y4m", &video), ("in.csv", &table("a,b", 1000, 900)), ("edge.toml", scenario.as_bytes())];
    for (words, sections) in [
        ("demo", "Incidents, Timeline, Regimes, Network"),
        ("run in.y4m", "Incidents, Timeline, Regimes, Surprise over the frame, What the states have learned, Network"),
        (
            "simulate edge.toml in.csv --set deadline=30ms,60ms",
            "Simulation, Sweep, Messages, Incidents, Timeline, Regimes, Network",
        ),
    ] {
        let script = "return [texts('h2').join(', '), /undefined|NaN|null/.test(all('main')[0].innerHTML), all('svg path').length > 0];";
        assert_eq!(in_browser(&report(words, &files), script), json!([sections, false, true]), "{words}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_sweep_shows_every_case_by_its_whole_name_and_a_stuck_run_as_stuck() {
    let host = "gateway_in_the_north_east_corner_of_the_second_floor_of_the_pump_house_by_the_river";
    let scenario = format!(
        "rate = '50Hz'\nhosts.board.sensors = ['all']\nhosts.{host}.nodes = ['all']\nlinks = [{{ between = ['*', '*'] }}]"
    );
    let words = format!("simulate s.toml in.csv --seeds 5 --set links.loss=0,1 --set hosts.{host}.update=1us,2us,3us");
    let page = report_with_status(&words, &[("in.csv", &table("a,b", 50, 0)), ("s.toml", scenario.as_bytes())], 1);
    let script = "const rows = all('td.label').map((cell) => [cell.textContent, cell.nextSibling.textContent]);
        return [texts('.pair .key'), new Set(rows.map(([label]) => label)).size, rows.filter(([, median]) => median === 'stuck').length,
            texts('section .tile b')];";
    let cases = [1, 2, 3].map(|time| format!("links.loss=0, hosts.{host}.update={time}us"));
    assert_eq!(in_browser(&page, script), json!([cases, 30, 15, ["stuck", "0"]]));
}
