//! Requests must be answered promptly however busy the workers are. A failure here loses only that.
//!
//! Each call holds for the calling thread, and for those that it starts afterwards.

use std::time::Duration;

/// For a server.
pub fn stay_prompt() {
    ask_for_turns_of(Duration::from_micros(200));
}

/// For a worker.
pub(super) fn give_way() {
    let _ = rustix::process::nice(15);
    ask_for_turns_of(Duration::from_millis(4));
}

/// Since Linux 6.12, a thread that wakes interrupts one whose turns are longer than its own.
#[cfg(target_os = "linux")]
fn ask_for_turns_of(length: Duration) {
    let Ok(niceness) = rustix::process::getpriority_process(None) else { return };
    let attributes = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_policy: libc::SCHED_OTHER as u32,
        sched_flags: libc::SCHED_FLAG_KEEP_POLICY as u64,
        sched_nice: niceness,
        sched_priority: 0,
        sched_runtime: length.as_nanos() as u64,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the call only reads the structure, which states its own size.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) };
}

#[cfg(not(target_os = "linux"))]
fn ask_for_turns_of(_: Duration) {}
