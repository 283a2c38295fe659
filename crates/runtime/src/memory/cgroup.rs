//! The memory limits of Linux's control groups.
//!
//! Slurm sets its limit on a group above the process's own, and all tasks of the job share it.
//! sysinfo only counts what the process's own group uses.

use std::fs;
use std::path::Path;

/// The names of one version of the interface.
struct Version {
    /// What the process's line in `/proc/self/cgroup` has among its controllers.
    controller: &'static str,
    mount: &'static str,
    limit: &'static str,
    /// The lines of `memory.stat` that count what cannot be reclaimed, unlike the page cache.
    resident: [&'static str; 2],
}

const VERSIONS: [Version; 2] = [
    Version {
        controller: "memory",
        mount: "sys/fs/cgroup/memory",
        limit: "memory.limit_in_bytes",
        resident: ["total_rss", "total_shmem"],
    },
    Version {
        controller: "",
        mount: "sys/fs/cgroup",
        limit: "memory.max",
        resident: ["anon", "shmem"],
    },
];

/// The least room in this process's group and those above it, on the file system at `root`.
pub fn available(root: &Path) -> Option<u64> {
    let groups = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    VERSIONS.iter().filter_map(|version| version.available(root, &groups)).min()
}

impl Version {
    fn available(&self, root: &Path, groups: &str) -> Option<u64> {
        let own = groups.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name| name == self.controller).then_some(Path::new(group))
        })?;
        // A container may see only its own group, as the root.
        own.ancestors().filter_map(|group| self.room_in(&root.join(self.mount).join(group))).min()
    }

    fn room_in(&self, group: &Path) -> Option<u64> {
        let limit: u64 = fs::read_to_string(group.join(self.limit)).ok()?.trim().parse().ok()?;
        let statistics = fs::read_to_string(group.join("memory.stat")).unwrap_or_default();
        let lines = statistics.lines().filter_map(|line| line.split_once(' '));
        let resident = lines.filter(|(name, _)| self.resident.contains(name));
        Some(
            limit.saturating_sub(resident.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available_with(groups: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &Path, text: &str| {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write(&root.path().join("proc/self/cgroup"), groups);
        for (name, text) in files {
            write(&root.path().join("sys/fs/cgroup").join(name), text);
        }
        available(root.path())
    }

    #[test]
    fn the_tasks_of_a_slurm_job_share_its_limit() {
        let files = [
            ("slurm/job_7/memory.max", "4000\n"),
            ("slurm/job_7/memory.stat", "anon 1500\nfile 2400\nanon_thp 900\nshmem 100\n"),
            ("slurm/job_7/task_0/memory.max", "max\n"),
            ("slurm/job_7/task_0/memory.stat", "anon 10\n"),
            ("slurm/job_8/memory.max", "50\n"),
        ];
        assert_eq!(available_with("0::/slurm/job_7/task_0\n", &files), Some(2400));
    }

    #[test]
    fn the_tightest_limit_of_the_first_version_holds() {
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/user.slice/memory.limit_in_bytes", "9000\n"),
            ("memory/user.slice/run.scope/memory.limit_in_bytes", "3000\n"),
            ("memory/user.slice/run.scope/memory.stat", "rss 5\ntotal_rss 1000\n"),
        ];
        let groups = "5:cpu,cpuacct:/\n4:memory:/user.slice/run.scope\n0::/user.slice\n";
        assert_eq!(available_with(groups, &files), Some(2000));
    }

    #[test]
    fn a_container_sees_its_limit_at_the_root() {
        assert_eq!(available_with("0::/\n", &[("memory.max", "700\n")]), Some(700));
        let files = [("memory/memory.limit_in_bytes", "800\n")];
        assert_eq!(available_with("4:memory:/docker/0a1b\n", &files), Some(800));
        assert_eq!(available_with("0::/\n", &[("memory.max", "max\n")]), None);
    }
}
