//! What `--serve` costs a run, and how large the exports of a trace are.

use std::io::{BufRead, BufReader, Write, copy, sink};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::command::{Destin, on_one_core};
use crate::measure::{header, quantile, round};
use crate::{Result, sensors};

const ROUNDS: usize = 5;
/// Where `/proc/PID/stat` has the CPU time of a process, and that of its children.
const OWN: usize = 11;
const CHILDREN: usize = 13;

/// A run that serves and one that does not share a core at the same time, so that a slow spell of the machine hits both.
pub fn cost() -> Result {
    let destin = Destin::build()?;
    header(&["channels", "rows a CPU second", "serving adds, median", "least", "most", "target"]);
    on_one_core(|| {
        for channels in sensors::WIDTHS {
            let rows = 12_000_000 / (channels + 5);
            destin.write_table("in.csv", channels, rows)?;
            let times = (0..ROUNDS).map(|_| both(&destin)).collect::<Result<Vec<_>>>()?;
            let (mut rates, mut costs): (Vec<_>, Vec<_>) =
                times.iter().map(|[plain, served]| (rows as f64 / plain, 100.0 * (served / plain - 1.0))).unzip();
            let [median, least, most] = [0.5, 0.0, 1.0].map(|share| quantile(&mut costs, share));
            let rate = round(quantile(&mut rates, 0.5));
            println!("| {channels} | {rate} | {median:+.1}% | {least:+.1}% | {most:+.1}% | 3% |");
        }
        Ok(())
    })
}

/// The CPU seconds of a run without a server, and of one with a server and its clients.
fn both(destin: &Destin) -> Result<[f64; 2]> {
    let start = |words| destin.command(words).stderr(Stdio::piped()).spawn();
    let (plain, mut served) = (start("run in.csv -o plain.csv")?, start("run in.csv -o served.csv --serve 0")?);
    let mut said = BufReader::new(served.stderr.take().ok_or("no pipe")?).lines();
    let first = said.next().ok_or("the run said nothing")??;
    let address = first.split('/').nth(2).ok_or("the run does not serve")?;
    // The page asks once a second, and the scraper as often. The run shares its core, so those are seconds of its own.
    let (mut asked, mut unanswered) = (0.0, 0);
    while let Ok(used) = account(&served.id().to_string(), OWN) {
        if used >= asked {
            asked += 1.0;
            let answered = ["/data", "/metrics"].into_iter().try_for_each(|path| get(address, path));
            // Only a run that is about to end may fail to answer.
            unanswered += usize::from(answered.is_err());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    if unanswered > 1 {
        return Err("the server does not answer".into());
    }
    Ok([cpu_seconds(plain)?, cpu_seconds(served)?])
}

fn get(address: &str, path: &str) -> Result {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
    Ok(copy(&mut stream, &mut sink()).map(drop)?)
}

/// The time of all of a child's threads goes to its parent's account when it is waited for.
fn cpu_seconds(mut child: Child) -> Result<f64> {
    let before = account("self", CHILDREN)?;
    if child.wait()?.success() { Ok(account("self", CHILDREN)? - before) } else { Err("a run failed".into()) }
}

/// The user and system seconds in a running process's `stat`, from the field `at` after its name.
fn account(process: &str, at: usize) -> Result<f64> {
    let text = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
    let fields: Vec<_> = text.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
    if fields[0] == "Z" {
        return Err("the process has ended".into());
    }
    fields[at..at + 2].iter().map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}

/// 5,000 rows of 38 channels. Lag 1 makes a message of every frame, and so the most events.
pub fn exports() -> Result {
    let destin = Destin::build()?;
    destin.write_table("in.csv", 38, 5000)?;
    header(&["lag", "trace, MB", "Perfetto, all rows", "by default", "one row", "OTLP, one row"]);
    for lag in [32, 1] {
        std::fs::write(destin.folder.path().join("lag.toml"), format!("lag = {lag}"))?;
        let commands = [
            "run in.csv --config lag.toml --trace trace",
            "trace trace --rows all --perfetto export",
            "trace trace --perfetto export",
            "trace trace --frame 3000 --perfetto export",
            "trace trace --frame 3000 --otlp export",
        ];
        let size = |words: &str| {
            destin.time(words)?;
            let file = destin.folder.path().join(words.rsplit(' ').next().unwrap_or_default());
            Ok(round(file.metadata()?.len() as f64 / 1e6))
        };
        println!("| {lag} | {} |", commands.into_iter().map(size).collect::<Result<Vec<_>>>()?.join(" | "));
    }
    Ok(())
}
