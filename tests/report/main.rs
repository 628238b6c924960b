//! The HTML report. The tests that need Chromium on the path are ignored unless asked for:
//! `cargo test --test report -- --include-ignored`
#![cfg(feature = "cli")]

use std::fmt::Write;
use std::fs;
use std::path::Path;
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

/// Opens the page, runs `script` in it, and returns what that returns. Any error in the page fails the test.
fn in_browser(page: &str, script: &str) -> Value {
    let helpers = "const all = (query) => [...document.querySelectorAll(query)];
        const texts = (query) => all(query).map((node) => node.textContent);
        const pause = () => new Promise((resume) => setTimeout(resume, 100));";
    let listener = "<script>const errors = []; onerror = (message) => errors.push(message);
        onsecuritypolicyviolation = (event) => errors.push(event.blockedURI);</script>";
    let probe = format!(
        "<script>(async () => {{ {helpers} await pause(); {script} }})().catch((error) => errors.push(`${{error}}`))
            .then((found) => document.body.replaceChildren('FOUND' + encodeURIComponent(JSON.stringify([errors, found])) + '|'));
        </script>"
    );
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("page.html");
    fs::write(&path, page.replacen("<title>", &format!("{listener}<title>"), 1) + &probe).unwrap();
    let dom =
        String::from_utf8(chromium(folder.path()).arg(path).output().expect("chromium is not on the path").stdout)
            .unwrap();
    let mut parts = between(&dom, "<body>FOUND", "|").split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    let (errors, found): (Vec<String>, Value) = serde_json::from_slice(&bytes).unwrap();
    assert!(errors.is_empty(), "{errors:?}");
    found
}

fn chromium(folder: &Path) -> Command {
    let mut command = Command::new("chromium");
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update", "--window-size=1280,900"]);
    command
        .args(["--virtual-time-budget=5000", "--dump-dom"])
        .arg(format!("--user-data-dir={}/profile", folder.display()));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command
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
    let series = &data(&page)["series"];
    let (flow, span) = (&series["channels"][0], series["span"].as_u64().unwrap() as usize);
    let high = |bucket: usize| flow["origin"].as_f64().unwrap() + flow["high"][bucket].as_f64().unwrap() - 1e6;
    assert!(span > 1 && page.len() < 1_000_000);
    assert!((500.0..504.0).contains(&high(333_333 / span)) && (high(333_333 / span - 1) - 22.0 / 7.0).abs() < 0.001);
    assert_eq!((series["rows"].as_u64(), series["alarms"][333_333 / span].as_u64()), (Some(400_000), Some(1)));
}

#[test]
fn a_wide_run_stays_under_5_mb() {
    let names: Vec<String> = (0..1100).map(|channel| format!("{channel:x>200}")).collect();
    let page = report("run in.csv", &[("in.csv", &table(&names.join(","), 240, 0))]);
    assert!(page.len() < 5_000_000, "{}", page.len());
    assert_eq!(data(&page)["series"]["channels"].as_array().unwrap().len(), 1000);
}

#[test]
#[ignore = "needs Chromium"]
fn the_timeline_zooms_by_drag_and_by_alarm() {
    let page = report("run in.csv", &[("in.csv", &table("flow,level", 5000, 4000))]);
    let found = in_browser(
        &page,
        "const range = () => all('[data-range]')[0].dataset.range.split('-').map(Number);
        const inked = all('canvas').filter((canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean));
        const [over] = all('.u-over').slice(-1), box = over.getBoundingClientRect();
        const mouse = (kind, share) => over.dispatchEvent(new MouseEvent(kind, { bubbles: true, movementX: 1, clientX: box.left + share * box.width, clientY: box.top + 9 }));
        [['mouseenter', 0.2], ['mousemove', 0.2], ['mousedown', 0.2], ['mousemove', 0.6], ['mouseup', 0.6]].forEach((step) => mouse(...step));
        const dragged = range().map((row) => Math.round(row / 50) * 50);
        all('tbody tr').at(-1).click();
        const chosen = range();
        mouse('dblclick', 0.5);
        return [inked.length, texts('.track b'), texts('tbody tr:last-child td').slice(0, 3).filter((_, at) => at != 1), dragged, chosen, range()];",
    );
    assert_eq!(
        found,
        json!([4, ["regime", "score", "flow", "level"], ["4,000", "flow"], [1000, 3000], [3850, 4150], [0, 4999]])
    );
}

#[test]
#[ignore = "needs Chromium"]
fn names_stay_text() {
    let names = ["</script><img src=x onerror=errors.push(1)>", "<!--<script>", "{data} &lt; é"];
    let page = report("run <i>.csv", &[("<i>.csv", &table(&names.join(","), 2000, 1500))]);
    let found = in_browser(
        &page,
        "return [texts('h1'), texts('.track b').slice(2), texts('td b').at(-1), all('img, h1 i').length];",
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
        ("demo", "Timeline, Alarms, Network"),
        ("run in.y4m", "Timeline, Alarms, Surprise over the frame, What the states have learned, Network"),
        (
            "simulate edge.toml in.csv --set deadline=30ms,60ms",
            "Simulation, Sweep, Messages, Timeline, Alarms, Network",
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
