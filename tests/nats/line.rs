//! A slow line to the server, which also counts its bytes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::rig::Rig;

pub struct Line {
    pub url: String,
    /// Towards the server, and from it.
    bytes: [Arc<AtomicUsize>; 2],
}

impl Line {
    pub fn new(rig: &Rig, bits_per_second: f64) -> Self {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), rig.url().replace("nats://", ""));
        let line = Self { url: format!("nats://{}", listener.local_addr().unwrap()), bytes: Default::default() };
        let counters = line.bytes.clone();
        std::thread::spawn(move || {
            for (near, far) in listener.incoming().map_while(|near| near.ok().zip(TcpStream::connect(&server).ok())) {
                for ((from, to), bytes) in [(&near, &far), (&far, &near)].into_iter().zip(counters.clone()) {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    std::thread::spawn(move || carry(from, to, bits_per_second, &bytes));
                }
            }
        });
        line
    }

    pub fn bytes(&self) -> [usize; 2] {
        self.bytes.each_ref().map(|bytes| bytes.load(Ordering::Relaxed))
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, bits_per_second: f64, bytes: &AtomicUsize) -> std::io::Result<()> {
    let (mut buffer, mut free_at) = ([0; 256], Instant::now());
    to.set_nodelay(true)?;
    while let count @ 1.. = from.read(&mut buffer)? {
        free_at = free_at.max(Instant::now()) + Duration::from_secs_f64(8.0 * count as f64 / bits_per_second);
        std::thread::sleep(free_at.saturating_duration_since(Instant::now()));
        bytes.fetch_add(count, Ordering::Relaxed);
        to.write_all(&buffer[..count])?;
    }
    to.shutdown(Shutdown::Both)
}
