//! Reaps and kills everything that a job started, however it detached itself.

use diomp_base::Result;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use std::fs;
use std::time::{Duration, Instant};

/// A process can be beyond SIGKILL: another user's, or one stuck in a driver.
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

/// From now on, a descendant whose parent dies becomes a child of this process.
pub fn adopt_orphans() -> Result<()> {
    process::set_child_subreaper(Some(process::getpid())).map_err(super::cannot("adopt orphans"))
}

pub fn children() -> Vec<Pid> {
    if !has_children() {
        return Vec::new();
    }
    let me = process::getpid();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    pids.filter(|&pid| parent_of(pid) == Some(me)).collect()
}

pub fn has_children() -> bool {
    use process::{WaitId, WaitIdOptions as Options};
    process::waitid(WaitId::All, Options::EXITED | Options::NOHANG | Options::NOWAIT).is_ok()
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    // "pid (name) state parent ...", where the name may hold anything.
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    Pid::from_raw(after_name.split_whitespace().nth(1)?.parse().ok()?)
}

/// A child that has ended, if there is one.
pub fn reap() -> Option<(Pid, WaitStatus)> {
    let (pid, status) = process::wait(WaitOptions::NOHANG).ok()??;
    // libomp removes this marker only at a normal exit.
    let (id, user) = (pid.as_raw_nonzero(), process::getuid().as_raw());
    let _ = fs::remove_file(format!("/dev/shm/__KMP_REGISTERED_LIB_{id}_{user}"));
    Some((pid, status))
}

/// Kills a generation at a time: the id of a child that is not yet reaped cannot be reused.
pub fn kill_all(spared: &[Pid]) {
    let start = Instant::now();
    loop {
        while reap().is_some() {}
        let mut left = children();
        left.retain(|pid| !spared.contains(pid));
        let Some(first) = left.first() else { return };
        if start.elapsed() > GIVE_UP_AFTER {
            let id = first.as_raw_nonzero();
            return crate::report(format_args!("process {id} of the job outlived SIGKILL."));
        }
        for &pid in &left {
            let _ = process::kill_process(pid, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
