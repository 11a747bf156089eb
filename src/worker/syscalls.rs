//! Takes away the system calls that would get round the namespaces or the watchdog.

use std::collections::BTreeMap;

use anyhow::Result;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

const REFUSED: [i64; 17] = [
    // A namespace of one's own can mount a file system of any size.
    libc::SYS_unshare,
    libc::SYS_clone3,
    // These hold memory that no process is charged for.
    libc::SYS_memfd_create,
    libc::SYS_memfd_secret,
    libc::SYS_shmget,
    libc::SYS_msgget,
    libc::SYS_semget,
    // The caller's key ring is inherited.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    // These could starve the watchdog, which may run as the same user.
    libc::SYS_setpriority,
    libc::SYS_sched_setscheduler,
    libc::SYS_sched_setattr,
    // No engine or provider needs these large parts of the kernel.
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
];
/// On x86-64 each call has a second number, with this bit set.
const X32: i64 = 0x4000_0000;

/// Binds this thread and whatever it starts. Programs see an older kernel, and fall back.
pub(super) fn restrict() -> Result<()> {
    let new_user = libc::CLONE_NEWUSER as u64;
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> = REFUSED.map(|call| (call, Vec::new())).into();
    rules.insert(
        libc::SYS_clone,
        first_argument(SeccompCmpOp::MaskedEq(new_user), new_user)?,
    );
    // Sockets to a virtual machine's host ignore network namespaces.
    rules.insert(
        libc::SYS_socket,
        first_argument(SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?,
    );
    // A process may set its own resource limits, but not the watchdog's.
    rules.insert(libc::SYS_prlimit64, first_argument(SeccompCmpOp::Ne, 0)?);
    rules.extend(
        rules
            .clone()
            .into_iter()
            .map(|(call, rule)| (call | X32, rule)),
    );
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::ENOSYS as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

fn first_argument(comparison: SeccompCmpOp, value: u64) -> Result<Vec<SeccompRule>> {
    let condition = SeccompCondition::new(0, SeccompCmpArgLen::Dword, comparison, value)?;
    Ok(vec![SeccompRule::new(vec![condition])?])
}

#[cfg(test)]
mod tests {
    use rustix::fs::{MemfdFlags, memfd_create};
    use rustix::io::Errno;

    use super::*;

    #[test]
    fn uncounted_memory_is_refused_and_programs_still_start() {
        let restricted = std::thread::spawn(|| {
            restrict().unwrap();
            assert_eq!(
                memfd_create("x", MemfdFlags::CLOEXEC).err(),
                Some(Errno::NOSYS)
            );
            assert_eq!(
                rustix::process::setpriority_process(None, 19),
                Err(Errno::NOSYS)
            );
            assert!(
                std::process::Command::new("true")
                    .status()
                    .unwrap()
                    .success()
            );
            std::thread::spawn(|| ()).join().unwrap();
        });
        restricted.join().unwrap();
    }
}
