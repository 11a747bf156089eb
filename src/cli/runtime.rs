//! Runs a command on a deep stack, and unwinds it when the process is told to stop.

use crate::system::stop;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;

/// HCL is parsed by recursion. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;
const HELPER_STACK_BYTES: usize = 16 << 20;
/// GitHub's runner kills a cancelled job ten seconds after it first asks.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(8);
const TIME_TO_ANSWER: Duration = Duration::from_secs(3);
const TERMINATED: u8 = 128 + libc::SIGTERM as u8;
const TIME_FOR_HELPERS: Duration = Duration::from_secs(3);

pub(super) enum Ended<T> {
    Finished(T),
    /// With the exit status that shells give for the signal.
    Signalled(u8),
}

pub(super) fn until_signalled<T: Send + 'static, F: Future<Output = Result<T>>>(
    command: impl FnOnce() -> F + Send + 'static,
) -> Result<Ended<T>> {
    #[cfg(target_env = "gnu")]
    give_back_large_buffers();
    std::thread::Builder::new()
        .name("flow".into())
        .stack_size(STACK_BYTES)
        .spawn(|| block_on(command()))
        .context("starting a thread")?
        .join()
        .map_err(|_| anyhow!("tfsleuth crashed; please report this, with the message above"))?
}

/// glibc would otherwise keep a freed decompression window for each thread that has unpacked a package.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code)]
fn give_back_large_buffers() {
    // SAFETY: the call takes no pointer, and takes the allocator's own lock.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20) };
}

fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<Ended<T>> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(HELPER_STACK_BYTES)
        .enable_all()
        .build()
        .context("starting the runtime")?;
    let ended = runtime.block_on(async {
        let signalled = watch_signals().context("listening for signals")?;
        let mut command = std::pin::pin!(command);
        tokio::select! {
            // Ctrl-C reaches child processes too, and their deaths are not a result.
            biased;
            Ok(status) = signalled => {
                if status == TERMINATED && stop::ask() {
                    drop(tokio::time::timeout(TIME_TO_ANSWER, command).await);
                }
                Ok(Ended::Signalled(status))
            }
            result = &mut command => result.map(Ended::Finished),
        }
    });
    runtime.shutdown_timeout(TIME_FOR_HELPERS);
    ended
}

fn watch_signals() -> std::io::Result<oneshot::Receiver<u8>> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
    let mut signals = kinds
        .map(signal)
        .into_iter()
        .collect::<Result<Vec<Signal>, _>>()?;
    let (tell, told) = oneshot::channel();
    tokio::spawn(async move {
        let (_, which, _) = select_all(signals.iter_mut().map(|one| Box::pin(one.recv()))).await;
        let status = 128 + kinds[which].as_raw_value() as u8;
        let _ = tell.send(status);
        // The command may be deep in work that never yields.
        std::thread::spawn(move || {
            std::thread::sleep(TIME_TO_CLEAN_UP);
            std::process::exit(status.into());
        });
    });
    Ok(told)
}
