//! What the kernel says about cores and memory.

use crate::cores::Cores;
use diomp_base::Bytes;
use diomp_device::cpu;
use std::fs;

pub fn cores() -> String {
    match Cores::allowed() {
        Ok(cores) => format!("{} allowed ({} hardware threads)", cores.count(), cores.threads()),
        Err(error) => error.to_string(),
    }
}

pub fn memory() -> String {
    let meminfo = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let field = |name: &str| {
        let rest = meminfo.lines().find_map(|line| line.strip_prefix(name))?;
        Some(Bytes(rest.split_whitespace().next()?.parse::<usize>().ok()? << 10))
    };
    let (Some(total), Some(available)) = (field("MemTotal:"), field("MemAvailable:")) else {
        return "unknown: cannot read /proc/meminfo".into();
    };
    let limit =
        cpu::spare_in_cgroups().map(|spare| format!("; the cgroup allows {} more", Bytes(spare)));
    format!("{available} available of {total}{}", limit.unwrap_or_default())
}

pub fn huge_pages() -> String {
    let policy = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/shmem_enabled").ok();
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    match why_no_huge_pages(&release, policy.as_deref()) {
        None => "available for global memory".into(),
        Some(why) => format!("not available, so a first large map is slower: {why}"),
    }
}

/// The runtime asks for them with `MADV_COLLAPSE`, which ignores every policy but `deny`.
fn why_no_huge_pages(kernel_release: &str, policy: Option<&str>) -> Option<&'static str> {
    let numbers = kernel_release.split(|c: char| !c.is_ascii_digit());
    let version: Vec<u32> = numbers.take(2).filter_map(|number| number.parse().ok()).collect();
    match policy {
        None => Some("the kernel has no transparent huge pages"),
        Some(policy) if policy.contains("[deny]") => {
            Some("write `never` or `advise` to /sys/kernel/mm/transparent_hugepage/shmem_enabled")
        }
        Some(_) if version < vec![6, 1] => Some("they need Linux 6.1 or later"),
        Some(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::why_no_huge_pages;

    #[test]
    fn huge_pages_need_a_recent_kernel_that_does_not_deny_them() {
        let usual = Some("always advise [never] deny");
        assert_eq!(why_no_huge_pages("6.12.3-amd64", usual), None);
        assert!(why_no_huge_pages("5.15.0", usual).unwrap().contains("6.1"));
        assert!(why_no_huge_pages("6.1.0", Some("never [deny]")).is_some());
        assert!(why_no_huge_pages("6.1.0", None).is_some());
    }
}
