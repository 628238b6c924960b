//! The `destin` command, as a process.
#![cfg(feature = "cli")]

mod checkpoints;
mod commands;
mod failures;
mod files;
mod fleets;
mod growth;
mod incidents;
mod periods;
mod pipes;
mod process;
mod results;

use std::path::PathBuf;
use std::process::Command;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// A folder to run commands in.
struct Folder(tempfile::TempDir);

impl Folder {
    /// With `in.csv` in it.
    fn with(input: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("in.csv", input);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn command(&self, words: &str) -> Command {
        process::destin(self.0.path(), words)
    }

    fn run(&self, words: &str) -> Done {
        Done::of(&mut self.command(words))
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn out(&self, words: &str) -> String {
        let done = self.run(words);
        assert_eq!(done.status, Some(0), "{}", done.err);
        done.out
    }
}

struct Done {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Done {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), out, err }
    }

    #[track_caller]
    fn assert_fails(&self, status: i32, parts: &[&str]) {
        assert!(
            self.status == Some(status) && parts.iter().all(|part| self.err.contains(part)),
            "{:?} {}",
            self.status,
            self.err
        );
    }
}

const HEADER: &str = "time,flow,heat\n";

/// Flow and heat for each second, switching between two levels every 200 rows.
fn readings(count: usize) -> Vec<[f64; 2]> {
    let mut random = Pcg64::seed_from_u64(7);
    let mut noise = || f64::from(random.random_range(0..1000)) / 1000.0;
    (0..count)
        .map(|row| (row / 200 % 2) as f64)
        .map(|level| [10.0 * level + noise(), 50.0 - 5.0 * level + noise()])
        .collect()
}

/// Those readings as lines below [`HEADER`].
fn rows(range: std::ops::Range<usize>) -> String {
    let lines = readings(range.end).into_iter().enumerate().skip(range.start);
    lines.map(|(second, [flow, heat])| format!("{second},{flow},{heat}\n")).collect()
}

fn table(range: std::ops::Range<usize>) -> String {
    HEADER.to_owned() + &rows(range)
}

/// One column of CSV, as an independent parser reads it.
#[track_caller]
fn column(text: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let at = reader.headers().unwrap().iter().position(|header| header == name).expect(name);
    reader.records().map(|record| record.unwrap()[at].to_owned()).collect()
}
