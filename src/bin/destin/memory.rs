//! Refuses a network that would not fit in memory, which would otherwise abort or be killed without a word.

use indicatif::HumanBytes;

use crate::console::count;
use crate::failure::{Failure, Result};

/// What the default network takes for a channel, with a checkpoint being written.
const BYTES_PER_CHANNEL: u64 = 150_000;
/// The same in a fleet, whose assets have no tasks and are saved one at a time.
const BYTES_IN_FLEET: u64 = 115_000;
/// So many more channels are allowed for each time that a fleet is checked.
const FLEET_STEP: usize = 256;

pub fn check(channels: usize) -> Result<()> {
    let needed = channels as u64 * BYTES_PER_CHANNEL;
    fits(channels, needed, needed)
}

/// For a fleet that is about to have `channels`, with those that are `added`.
pub fn check_fleet(channels: usize, added: usize) -> Result<()> {
    let [all, more] = [channels, added].map(|channels| (channels + FLEET_STEP) as u64 * BYTES_IN_FLEET);
    if channels / FLEET_STEP > (channels - added) / FLEET_STEP { fits(channels, all, more) } else { Ok(()) }
}

/// `more` is the part of what is `needed` that the process does not have yet.
fn fits(channels: usize, needed: u64, more: u64) -> Result<()> {
    // An allocation shows a limit on the address space, and takes no memory until it is written.
    let can_allocate = || {
        usize::try_from(more)
            .is_ok_and(|bytes| std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok())
    };
    if limit().is_none_or(|limit| needed <= limit) && can_allocate() {
        return Ok(());
    }
    let (channels, needed) = (count(channels as u64, "channel"), HumanBytes(needed));
    Err(Failure::Usage(format!(
        "{channels} need about {needed} of memory, which is more than this process may have; choose fewer with --channels or --ignore"
    )))
}

/// On Linux, the least of the machine's memory and the limits of the process's control groups.
fn limit() -> Option<u64> {
    let read = |path: &std::path::Path| std::fs::read_to_string(path).unwrap_or_default();
    let (memory, groups) = (read("/proc/meminfo".as_ref()), read("/proc/self/cgroup".as_ref()));
    let kibibytes =
        |name| memory.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok());
    let machine = kibibytes("MemTotal:")? + kibibytes("SwapTotal:").unwrap_or(0);
    let group =
        format!("/sys/fs/cgroup{}", groups.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or_default());
    let files = std::path::Path::new(&group).ancestors().map(|group| group.join("memory.max"));
    let files = files.chain(["/sys/fs/cgroup/memory/memory.limit_in_bytes".into()]);
    files.filter_map(|file| read(&file).trim().parse().ok()).chain([1024 * machine]).min()
}
