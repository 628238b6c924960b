//! The `destin` command as a whole process on one core, from its start to its exit.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use flate2::{Compression, write::GzEncoder};

use crate::measure::{header, round, side_by_side};
use crate::{Result, broker, data, memory, sensors};

const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];
const CHANNELS: usize = 8;
const SIDE: usize = 32;

/// A name, the command, and the most rows that are worth its time and disk. Some read what the one before them wrote.
const DOORS: &[(&str, &str, usize)] = &[
    ("CSV", "run in.csv", 1_000_000),
    ("CSV, gzipped", "run in.csv.gz", 1_000_000),
    ("JSON Lines in and out", "run in.jsonl --format jsonl", 1_000_000),
    ("one reading to a line", "run long.csv", 1_000_000),
    ("the same with `--period`", "run long.csv --period 1s", 1_000_000),
    ("`--forecast`", "run in.csv --forecast", 1_000_000),
    ("`--label`", "run labelled.csv --label kind", 1_000_000),
    ("`--beliefs`", "run in.csv --beliefs", 100_000),
    ("`--save`", "run in.csv --save model", 1_000_000),
    ("`--load`", "run in.csv --load model", 1_000_000),
    ("`--trace`", "run in.csv --trace trace", 1_000_000),
    ("`destin trace`", "trace trace", 1_000_000),
    ("`--record`", "run in.csv --record recording", 1_000_000),
    ("`destin replay`", "replay recording", 1_000_000),
    ("`--report`", "run in.csv --report report.html", 1_000_000),
    ("`destin simulate`", "simulate scenario.toml in.csv", 100_000),
    ("Y4M, 32 x 32 pixels", "run in.y4m", 100_000),
];

const SCENARIO: &str = r#"
rate = "50Hz"
hosts.board = { nodes = ["leaves"], update = "100us" }
hosts.cloud = { nodes = ["rest"] }
links = [{ between = ["board", "cloud"], latency = "40ms", jitter = "10ms" }]
"#;

/// A release build of the command, and a folder to run it in.
pub struct Destin {
    program: PathBuf,
    pub folder: tempfile::TempDir,
}

impl Destin {
    pub fn build() -> Result<Self> {
        // Together with this program, so that the two share their dependencies.
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args("build --quiet --release --package destin --package destin-benches".split(' '));
        if !cargo.current_dir(env!("CARGO_MANIFEST_DIR")).status()?.success() {
            return Err("the command does not build".into());
        }
        Ok(Self { program: crate::program()?.with_file_name("destin"), folder: tempfile::tempdir()? })
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(words.split(' ')).current_dir(&self.folder);
        command
    }

    /// The seconds that a command takes, on the wall's clock.
    pub fn time(&self, words: &str) -> Result<f64> {
        let start = Instant::now();
        let done = self.command(words).stdout(Stdio::null()).output()?;
        if !done.status.success() {
            return Err(format!("destin {words}: {}", String::from_utf8_lossy(&done.stderr)).into());
        }
        Ok(start.elapsed().as_secs_f64())
    }

    /// The most memory that a command has held when it is last seen running, in MiB.
    pub fn peak(&self, words: &str) -> Result<f64> {
        let (mut child, mut peak) = (self.command(words).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?, 0.0);
        while child.try_wait()?.is_none() {
            peak = memory::high_water_mark(child.id()).unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(5));
        }
        if child.wait()?.success() { Ok(peak) } else { Err(format!("destin {words} failed").into()) }
    }

    pub fn write(&self, name: &str, head: &str, lines: impl Iterator<Item: AsRef<[u8]>>) -> Result {
        let file = File::create(self.folder.path().join(name))?;
        let gzipped = name.ends_with(".gz");
        let file: Box<dyn Write> =
            if gzipped { Box::new(GzEncoder::new(file, Compression::fast())) } else { Box::new(file) };
        let mut file = BufWriter::new(file);
        writeln!(file, "{head}")?;
        lines.into_iter().try_for_each(|line| file.write_all(line.as_ref()))?;
        Ok(file.flush()?)
    }

    pub fn write_table(&self, name: &str, channels: usize, rows: usize) -> Result {
        let head = format!("time,{}", data::names(channels).join(","));
        self.write(name, &head, cells(channels, rows).map(|(time, cells)| format!("{time},{}\n", cells.join(","))))
    }

    fn write_inputs(&self, rows: usize) -> Result {
        let (names, table) = (data::names(CHANNELS), || cells(CHANNELS, rows));
        self.write_table("in.csv", CHANNELS, rows)?;
        self.write_table("in.csv.gz", CHANNELS, rows)?;
        let labelled =
            table().zip(0..).map(|((time, cells), row)| format!("{time},{},k{}\n", cells.join(","), row / 500 % 4));
        self.write("labelled.csv", &format!("time,{},kind", names.join(",")), labelled)?;
        self.write("in.jsonl", "", table().map(|(time, cells)| object(&time, &cells) + "\n"))?;
        let long = |(time, cells): (String, Vec<String>)| -> String {
            names.iter().zip(cells).map(|(name, cell)| format!("{time},{name},{cell}\n")).collect()
        };
        self.write("long.csv", "time,channel,value", table().map(long))?;
        let frames = data::film(SIDE).take(rows.min(SIZES[1])).map(|frame| [b"FRAME\n", &frame[..]].concat());
        self.write("in.y4m", &format!("YUV4MPEG2 W{SIDE} H{SIDE} F25:1 Cmono"), frames)?;
        self.write("scenario.toml", SCENARIO, std::iter::empty::<&str>())
    }
}

/// Rows a second apart, with four decimals.
pub fn cells(channels: usize, rows: usize) -> impl Iterator<Item = (String, Vec<String>)> {
    data::machine(channels).take(rows).zip(0..).map(|(row, second)| {
        let (day, hour) = (1 + second / 86_400, second / 3600 % 24);
        let time = format!("2024-01-{day:02} {hour:02}:{:02}:{:02}", second / 60 % 60, second % 60);
        (time, row.iter().map(|value| format!("{value:.4}")).collect())
    })
}

fn object(time: &str, cells: &[String]) -> String {
    let members = data::names(cells.len()).into_iter().zip(cells).map(|(name, cell)| format!(",\"{name}\":{cell}"));
    format!("{{\"time\":\"{time}\"{}}}", members.collect::<String>())
}

/// Runs `work` on a thread that stays on one core, as do the processes that it starts.
pub fn on_one_core(work: impl FnOnce() -> Result + Send) -> Result {
    let pinned = || {
        let core = core_affinity::get_core_ids().and_then(|cores| cores.last().copied());
        if core.is_some_and(core_affinity::set_for_current) { work() } else { Err("cannot pin a thread here".into()) }
    };
    std::thread::scope(|scope| scope.spawn(pinned).join()).map_err(|_| "the measurement panicked")?
}

/// From a CSV file with timestamps to a CSV file, beside `krcf` on numbers that are already in memory.
pub fn against_forest() -> Result {
    let destin = Destin::build()?;
    header(&["channels", "destin run, rows/s", "krcf, rows/s", "ratio", "target"]);
    on_one_core(|| {
        for channels in sensors::WIDTHS {
            let rows = 2_000_000 / (channels + 3);
            destin.write_table("in.csv", channels, rows)?;
            let mut run = || Ok(rows as f64 / destin.time("run in.csv --output out.csv")?);
            let [ours, theirs] = side_by_side([&mut run, &mut || sensors::forest(channels)])?;
            println!("| {channels} | {} | {} | {:.1} | 10 |", round(ours), round(theirs), ours / theirs);
        }
        Ok(())
    })
}

/// Every way in and out of the command on 8 channels, one run at each size.
pub fn doors() -> Result {
    let destin = Destin::build()?;
    let names = DOORS.iter().map(|&(name, ..)| name).chain(["MQTT, with broker and sender on the same core"]);
    let mut lines: Vec<String> = names.map(|name| format!("| {name} |")).collect();
    on_one_core(|| {
        for rows in SIZES {
            destin.write_inputs(rows)?;
            let timed = DOORS.iter().map(|&(_, words, most)| (rows <= most).then(|| destin.time(words)).transpose());
            let messages = cells(CHANNELS, rows).map(|(time, cells)| object(&time, &cells));
            let by_broker = std::iter::once_with(|| {
                if rows <= SIZES[1] { broker::time(&destin, messages.collect()) } else { Ok(None) }
            });
            for (line, seconds) in lines.iter_mut().zip(timed.chain(by_broker)) {
                *line += &format!(" {} |", seconds?.map_or_else(String::new, |seconds| round(rows as f64 / seconds)));
            }
        }
        Ok(())
    })?;
    header(&["rows/s through", "10,000 rows", "100,000 rows", "1,000,000 rows"]);
    println!("{}", lines.join("\n"));
    Ok(())
}
