//! How much more memory this process can take before the kernel starts killing.

use std::fs::read_to_string;
use std::path::Path;

/// Left for page tables, stacks and the rest of the machine.
const MARGIN: usize = 32 << 20;

/// A cgroup version's mount point, limit and usage files, and `memory.stat` prefix.
struct Hierarchy(&'static str, &'static str, &'static str, &'static str);

const V2: Hierarchy = Hierarchy("/sys/fs/cgroup", "memory.max", "memory.current", "");
const V1: Hierarchy =
    Hierarchy("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_");

/// The least that the machine and each enclosing cgroup can give, if any of them says.
pub fn spare_memory() -> Option<usize> {
    let meminfo = read_to_string("/proc/meminfo").unwrap_or_default();
    let machine = field(&meminfo, "MemAvailable:")
        .map(|kib| (kib + field(&meminfo, "SwapFree:").unwrap_or(0)) << 10);
    spare_in_cgroups().into_iter().chain(machine).min().map(|bytes| bytes.saturating_sub(MARGIN))
}

/// None if no enclosing cgroup has a limit.
pub fn spare_in_cgroups() -> Option<usize> {
    let cgroups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limited = cgroups.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let hierarchy = match controllers {
            "" => V2,
            _ if controllers.split(',').any(|name| name == "memory") => V1,
            _ => return None,
        };
        let groups = Path::new(path.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| room(&Path::new(hierarchy.0).join(group), &hierarchy)).min()
    });
    limited.min()
}

fn room(group: &Path, Hierarchy(_, limit, usage, prefix): &Hierarchy) -> Option<usize> {
    let number = |file| read_to_string(group.join(file)).ok()?.trim().parse::<usize>().ok();
    // Version 1 writes "no limit" as a huge number.
    let limit = number(limit).filter(|limit| *limit < 1 << 60)?;
    let stat = read_to_string(group.join("memory.stat")).ok()?;
    let cached = |list| field(&stat, &format!("{prefix}{list}")).unwrap_or(0);
    let reclaimable = cached("active_file") + cached("inactive_file");
    Some((limit + reclaimable).saturating_sub(number(usage)?))
}

fn field(text: &str, key: &str) -> Option<usize> {
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == key).then(|| words.next()?.parse().ok())?
    })
}
