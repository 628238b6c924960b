//! A pipe that turns out to hold an export which only a file's rules can read, such as one with its newest row first.
//!
//! Rows that have been handed on cannot be taken back, so this is decided on the pipe's start. It only ever replaces an error
//! with the rows of the file, so a pipe's speed changes no result.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};

/// How long a pipe may pause, how long it is read, and for how many bytes.
struct Patience {
    pause: Duration,
    time: Duration,
    bytes: usize,
}

/// For a start that leaves a doubt. A live stream's first result waits this long at most.
const START: Patience = Patience { pause: Duration::from_millis(250), time: Duration::from_secs(2), bytes: 16 << 20 };
/// For the end of a pipe that would otherwise stop with an error.
const END: Patience = Patience { pause: Duration::from_secs(3), time: Duration::from_secs(60), bytes: 1 << 30 };
const CHUNK: usize = 64 << 10;

/// Clones read the same pipe.
#[derive(Clone)]
pub(super) struct Pipe(Arc<Mutex<State>>);

struct State {
    input: Box<dyn Read + Send>,
    /// All that has been read, until the decision is made or there is too much.
    start: Option<Vec<u8>>,
}

impl Pipe {
    pub fn new(input: Box<dyn Read + Send>) -> Self {
        Self(Arc::new(Mutex::new(State { input, start: Some(Vec::new()) })))
    }

    /// The whole pipe in a temporary file, if its start `needs_file`. That start is what has been read and up to so many
    /// `lines` more. Without a file, the pipe goes on where it was.
    pub fn into_file(self, lines: usize, needs_file: impl Fn(&[u8]) -> bool) -> Option<File> {
        let mut state = self.lock();
        let mut start = state.start.take().filter(|start| lines > 0 || needs_file(whole_lines(start)))?;
        let (used, mut rest) = (start.len(), Arrivals::new(std::mem::replace(&mut state.input, Box::new(io::empty()))));
        let has_ended = rest.copy(&mut start, &START, lines);
        let spool = needs_file(if has_ended { &start } else { whole_lines(&start) }).then(|| spool(&start).ok());
        let Some(mut file) = spool.flatten() else {
            state.input = Box::new(Cursor::new(start.split_off(used)).chain(rest));
            return None;
        };
        let is_whole = rest.copy(&mut file, &END, usize::MAX);
        rest.failure = rest.failure.or(file.seek(SeekFrom::Start(if is_whole { 0 } else { used as u64 })).err());
        if is_whole && rest.failure.is_none() {
            return Some(file);
        }
        state.input = Box::new(file.chain(rest));
        None
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.lock();
        let count = state.input.read(buffer)?;
        state.start.take_if(|start| start.len() > START.bytes);
        state.start.iter_mut().for_each(|start| start.extend_from_slice(&buffer[..count]));
        Ok(count)
    }
}

/// A temporary file with these bytes, open at its end.
fn spool(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes).map(|()| file)
}

fn whole_lines(text: &[u8]) -> &[u8] {
    &text[..memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1)]
}

/// An input that is read on a thread of its own, since only that can be waited for with a limit.
struct Arrivals {
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    /// It comes after all that has been copied.
    failure: Option<io::Error>,
}

impl Arrivals {
    fn new(mut input: Box<dyn Read + Send>) -> Self {
        let (arrived, chunks) = crossbeam_channel::bounded(1);
        let reading = std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; CHUNK];
            let reads = std::iter::from_fn(|| match input.read(&mut buffer) {
                Ok(0) => None,
                read => Some(read.map(|count| buffer[..count].to_vec())),
            });
            let is_interrupted =
                |read: &io::Result<_>| read.as_ref().is_err_and(|it| it.kind() == ErrorKind::Interrupted);
            reads.filter(|read| !is_interrupted(read)).try_for_each(|read| arrived.send(read).ok())
        });
        Self { chunks, current: Cursor::default(), failure: reading.err() }
    }

    /// Copies at least so many `lines`, as far as patience lasts, and returns whether the input has ended.
    fn copy(&mut self, to: &mut impl Write, patience: &Patience, mut lines: usize) -> bool {
        let (deadline, mut room) = (Instant::now() + patience.time, patience.bytes);
        while lines > 0 && room > 0 && self.failure.is_none() && Instant::now() < deadline {
            match self.chunks.recv_timeout(patience.pause) {
                Ok(Ok(chunk)) => {
                    lines = lines.saturating_sub(memchr::memchr_iter(b'\n', &chunk).count());
                    (room, self.failure) = (room.saturating_sub(chunk.len()), to.write_all(&chunk).err());
                }
                Ok(Err(error)) => self.failure = Some(error),
                Err(error) => return error == RecvTimeoutError::Disconnected,
            }
        }
        false
    }
}

impl Read for Arrivals {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.chunks.recv().unwrap_or(Ok(Vec::new()))?);
        }
        self.current.read(buffer)
    }
}
