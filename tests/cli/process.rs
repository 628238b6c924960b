//! Runs the command as a user would.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

/// Only a test that is going to fail waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The command with these words, to be run in `folder`.
pub fn destin(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_destin"));
    command.args(words.split_whitespace()).current_dir(folder);
    command
}

/// A command that is still running. It is killed when dropped.
pub struct Running {
    pub child: Child,
    pub out: Receiver<String>,
    err: Receiver<String>,
    /// What has been read of standard error.
    pub said: String,
}

/// The pipe is closed soon after the receiver is dropped, and fills up if the receiver is not read.
fn lines_of(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = sync_channel(64);
    std::thread::spawn(move || {
        BufReader::new(pipe).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}

#[allow(dead_code, reason = "two test binaries share this, and each uses a part")]
impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (out, err) = (lines_of(child.stdout.take().unwrap()), lines_of(child.stderr.take().unwrap()));
        Self { child, out, err, said: String::new() }
    }

    pub fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        self.out
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| panic!("no output: {:?}", self.err.try_iter().collect::<Vec<_>>()))
    }

    /// Reads standard error up to a line that holds `words`.
    #[track_caller]
    pub fn hear(&mut self, words: &str) {
        loop {
            let line = self.err.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no {words:?} in: {}", self.said));
            self.said += &format!("{line}\n");
            if line.contains(words) {
                return;
            }
        }
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for the exit status, leaving standard input open.
    pub fn status(&mut self) -> Option<i32> {
        let _input = self.child.stdin.take();
        self.said.extend(std::iter::from_fn(|| self.err.recv_timeout(PATIENCE).ok()).map(|line| line + "\n"));
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Waits until something has happened.
#[track_caller]
pub fn until(mut happened: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !happened() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}
