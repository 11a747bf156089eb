//! Measures a sandbox from inside, where `/proc` lists its processes and no others.

use std::io;
use std::time::Duration;

use crate::model::Limits;
use crate::sandbox::layout::WRITABLE;
use crate::sandbox::limit::Limit;

/// Roughly what the kernel keeps for a file, so that empty files are not free.
const BYTES_PER_FILE: u64 = 1024;

pub(super) fn exceeded(limits: &Limits) -> io::Result<Option<Limit>> {
    if scratch_bytes()? > limits.probe_scratch {
        return Ok(Some(Limit::Scratch));
    }
    if kernel_killed_for_memory() {
        return Ok(Some(Limit::Memory));
    }
    match exceeded_by_processes(limits)? {
        // Between fork and exec a child shows all of its parent's memory, so look again.
        Some(Limit::Memory) => {
            std::thread::sleep(Duration::from_millis(30));
            exceeded_by_processes(limits)
        }
        other => Ok(other),
    }
}

fn scratch_bytes() -> io::Result<u64> {
    WRITABLE
        .into_iter()
        .map(|folder| {
            let space = rustix::fs::statvfs(folder)?;
            let blocks = space.f_blocks.saturating_sub(space.f_bfree);
            let files = space.f_files.saturating_sub(space.f_ffree);
            Ok(blocks * space.f_frsize + files * BYTES_PER_FILE)
        })
        .sum()
}

/// Only a container has a control group of its own, in the second version's layout or the first's.
fn kernel_killed_for_memory() -> bool {
    [
        "/sys/fs/cgroup/memory.events",
        "/sys/fs/cgroup/memory/memory.oom_control",
    ]
    .into_iter()
    .filter_map(|path| std::fs::read_to_string(path).ok())
    .any(|events| field(&events, "oom_kill") > 0)
}

fn exceeded_by_processes(limits: &Limits) -> io::Result<Option<Limit>> {
    let (mut tasks, mut memory) = (0, 0);
    for entry in std::fs::read_dir("/proc")? {
        let entry = entry?;
        if !entry
            .file_name()
            .as_encoded_bytes()
            .iter()
            .all(u8::is_ascii_digit)
        {
            continue;
        }
        // A process may end at any moment, and its name need not be UTF-8.
        let status = std::fs::read(entry.path().join("status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        tasks += field(&status, "Threads:").max(1);
        memory += memory_bytes(&status);
        // Stopping early matters: a fork bomb makes processes faster than they can be read.
        if tasks > limits.probe_tasks {
            return Ok(Some(Limit::Tasks));
        }
        if memory > limits.probe_memory {
            return Ok(Some(Limit::Memory));
        }
    }
    Ok(None)
}

/// Leaves out reserved address space, of which Go takes a great deal, and mapped programs.
fn memory_bytes(status: &str) -> u64 {
    ["RssAnon:", "RssShmem:", "VmSwap:"]
        .into_iter()
        .map(|name| field(status, name) * 1024)
        .sum()
}

fn field(text: &str, name: &str) -> u64 {
    text.lines()
        .find_map(|line| {
            let mut words = line.split_ascii_whitespace();
            (words.next()? == name).then(|| words.next()?.parse().ok())?
        })
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_what_a_process_holds_and_not_what_it_reserves() {
        let status = "Name:\tRssAnon: 9\nVmSize:\t 9000000 kB\nRssAnon:\t 100 kB\nRssFile:\t 700000 kB\nRssShmem:\t 20 kB\nVmSwap:\t 3 kB\n";
        assert_eq!(memory_bytes(status), 123 * 1024);
    }

    #[test]
    fn a_field_is_not_confused_with_a_longer_name() {
        assert_eq!(
            field("oom_kill_disable 1\nunder_oom 0\noom_kill 2\n", "oom_kill"),
            2
        );
    }
}
