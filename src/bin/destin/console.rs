//! Words for the person at the terminal.

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use crossbeam_channel::Sender;

pub use crate::text::{count, duration, list, shown, table};

/// Writes a line to standard error. Control characters, which may come from the input, are spelled out.
pub fn say(line: impl Display) {
    // With standard error closed there is nobody to tell.
    std::io::stderr().write_all((printable(&line.to_string()) + "\n").as_bytes()).ok();
}

/// Like [`say`], for a run that has to go on and heed signals even if nothing reads standard error. Lines then wait, up to
/// a limit.
pub fn say_without_stalling(line: impl Display) {
    const PATIENCE: Duration = Duration::from_millis(200);
    const MAX_WAITING: usize = 1024;
    static LINES: LazyLock<Sender<(String, Sender<()>)>> = LazyLock::new(|| {
        let (lines, waiting) = crossbeam_channel::bounded(MAX_WAITING);
        std::thread::spawn(move || waiting.iter().for_each(|(line, _done)| say(line)));
        lines
    });
    let ((done, is_done), is_stalled) = (crossbeam_channel::bounded(0), !LINES.is_empty());
    if LINES.try_send((line.to_string(), done)).is_ok() && !is_stalled {
        is_done.recv_timeout(PATIENCE).ok();
    }
}

/// Lines of text with their control characters written as escapes.
pub fn printable(text: &str) -> String {
    text.split('\n').map(shown).collect::<Vec<_>>().join("\n")
}
