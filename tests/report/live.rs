//! `--serve`: the live page, and whom the server answers.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::{PATIENCE, Running, destin, until};
use crate::{DESKTOP, PHONE, between, noise, visit};

/// A run that reads standard input, and serves on a free port.
pub struct Served {
    pub run: Running,
    pub address: String,
    pub folder: TempDir,
}

impl Served {
    pub fn start(options: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut run =
            Running::start(&mut destin(folder.path(), &format!("run - --serve 0 --output out.csv {options}")));
        run.hear("serving:");
        Self { address: between(&run.said, "http://", "/").into(), run, folder }
    }

    /// Feeds noise, in which `level` is 30 too high from row 2000 on and `spare` is silent from row 2100 on.
    pub fn feed(&mut self, rows: std::ops::Range<usize>) {
        let line = |row| {
            let level = noise(row, 1) + if row >= 2000 { 30.0 } else { 0.0 };
            let spare = if row < 2100 { noise(row, 2).to_string() } else { String::new() };
            format!("{},{level},{spare}\n", noise(row, 0))
        };
        let header = if rows.start == 0 { "flow,level,spare\n" } else { "" };
        self.run.write(&(header.to_owned() + &rows.clone().map(line).collect::<String>()));
        until(|| self.data("")["views"][0]["rows"] == rows.end);
    }

    pub fn get(&self, path: &str) -> String {
        get(&self.address, path).unwrap()
    }

    pub fn data(&self, query: &str) -> Value {
        serde_json::from_str(&self.get(&format!("/data?{query}"))).unwrap()
    }
}

/// The answer to a request's line and headers.
fn ask(address: &str, request: &str) -> Option<String> {
    let (mut stream, mut answer) = (TcpStream::connect(address).ok()?, String::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "{request}\r\nConnection: close\r\n\r\n").ok()?;
    stream.read_to_string(&mut answer).ok().map(|_| answer)
}

/// The body of a successful answer.
pub fn get(address: &str, path: &str) -> Option<String> {
    let answer = ask(address, &format!("GET {path} HTTP/1.0\r\nHost: {address}"))?;
    answer.split_once("\r\n\r\n").filter(|(head, _)| head.contains(" 200 OK")).map(|(_, body)| body.into())
}

#[test]
fn a_port_that_is_taken_stops_the_run_before_anything_is_read_or_written() {
    let (folder, taken) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    for address in [taken.local_addr().unwrap().port().to_string(), "everywhere".into()] {
        let words = format!("run - --serve {address} --output out.csv --save model --trace trace");
        let mut run = Running::start(&mut destin(folder.path(), &words));
        assert!(run.status() == Some(2) && run.said.contains("serve") && run.said.lines().count() == 1, "{}", run.said);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn it_is_read_only_and_answers_no_other_site() {
    let served = Served::start("--serve-as pump.example");
    assert!(served.address.starts_with("127.0.0.1:"));
    let requests = [
        ("GET / HTTP/1.1\r\nHost: localhost:8000", 200),
        ("GET /metrics HTTP/1.1\r\nHost: [::1]:8000", 200),
        ("HEAD /data HTTP/1.1\r\nHost: PUMP.example\r\nOrigin: https://PUMP.example", 200),
        ("GET / HTTP/1.1\r\nHost: localhost\r\nSec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document", 200),
        ("GET /data HTTP/1.1\r\nHost: other.example:8000", 403),
        ("GET /metrics HTTP/1.1\r\nHost: localhost.other.example", 403),
        ("GET /data HTTP/1.1\r\nHost: localhost\r\nOrigin: http://other.example", 403),
        ("GET /data HTTP/1.1\r\nHost: localhost\r\nOrigin: null", 403),
        ("GET /data HTTP/1.1\r\nHost: localhost\r\nSec-Fetch-Site: same-site\r\nSec-Fetch-Dest: script", 403),
        ("POST /data HTTP/1.1\r\nHost: localhost", 405),
        ("GET /out.csv HTTP/1.1\r\nHost: localhost", 404),
    ];
    for (request, status) in requests {
        let answer = ask(&served.address, request).unwrap();
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{request}\n{answer}");
        assert!(answer.contains("frame-ancestors 'none'") && !answer.contains("access-control"));
    }
}

#[test]
fn stalled_clients_hold_up_neither_the_run_nor_others_and_history_is_bounded() {
    let mut served = Served::start("");
    let stall = |nth: usize| {
        let mut stream = TcpStream::connect(&served.address).unwrap();
        // One never finishes asking, and the next asks for far more than a socket holds and reads nothing.
        let request = if !nth.is_multiple_of(20) {
            "GET /".into()
        } else {
            "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(200)
        };
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    let _stalled: Vec<_> = (0..100).map(stall).collect();
    served.feed(0..3000);
    served.feed(3000..60_000);
    let view = &served.data("")["views"][0];
    let rows = |series: &str| view[series]["rows"].as_array().unwrap();
    assert!(rows("series").len() <= 1000 && rows("recent").len() <= 600);
    assert_eq!((&rows("series")[0], rows("recent").last().unwrap()), (&json!(0), &json!(59_999)));

    drop(served.run.child.stdin.take());
    assert_eq!(served.run.status(), Some(0));
    assert_eq!(std::fs::read_to_string(served.folder.path().join("out.csv")).unwrap().lines().count(), 60_001);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_follows_a_run_and_says_when_it_has_ended() {
    // The script asks for the next step by a file, since it cannot feed the run itself.
    let script = "const signal = (name) => require('fs').writeFileSync(`${folder}/${name}`, '');
        const wait = (text) => page.waitForFunction((text) => document.body.innerText.includes(text), text);
        const nodes = () => inside(() => ['surprise', 'sent up', 'advice', 'queue'].map((label) => texts(`td[data-label='${label}']`).join()));
        await wait('waiting for the first row');
        signal('opened');
        await wait('to 1,499');
        const before = await nodes();
        signal('seen');
        await wait('to 2,199');
        const after = await nodes();
        await page.click('.incidents tbody tr:has-text(\"level\")');
        await page.waitForSelector('.caption b');
        const chosen = await inside(() => [texts('.track b')[2], inked('level', 'expected') > 100, texts('.incidents .badge').length]);
        signal('done');
        await wait('no answer');
        return [before[0] !== after[0], before[1] !== after[1], /\\d from .* rows old/.test(after[2]), /^[\\d,]+$/.test(after[3]), chosen];";
    // Only nodes that learn transitions take advice.
    let settings = TempDir::new().unwrap();
    let advised = settings.path().join("advised.toml");
    std::fs::write(&advised, "layers.shape.transitions = 'table'").unwrap();
    for width in [DESKTOP, PHONE] {
        let mut served = Served::start(&format!("--config {}", advised.display()));
        let (folder, address) = (served.folder.path().to_owned(), format!("http://{}/", served.address));
        let script = format!("const folder = {}; {script}", json!(folder));
        let browser = std::thread::spawn(move || visit(&address, width, &script));
        let signalled = |name| until(|| folder.join(name).exists() || browser.is_finished());
        signalled("opened");
        served.feed(0..1500);
        signalled("seen");
        served.feed(1500..2200);
        signalled("done");
        drop(served.run.child.stdin.take());
        assert_eq!(browser.join().unwrap(), json!([true, true, true, true, ["level", true, 2]]), "{width}");
    }
}
