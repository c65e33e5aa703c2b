use crate::Run;
use serde_json::Value;
use tempfile::TempDir;

/// diomp's own counters, which each rank writes as it exits.
pub struct Stats {
    folder: TempDir,
}

impl Default for Stats {
    fn default() -> Self {
        Self { folder: TempDir::new().expect("create a folder for the counters") }
    }
}

impl Stats {
    /// In the order of the ranks.
    #[track_caller]
    pub fn ranks(&self) -> Vec<Value> {
        let files = std::fs::read_dir(&self.folder).expect("list the counters").count();
        assert!(files > 0, "no rank wrote its counters");
        let read = |rank: usize| {
            let text = std::fs::read(self.folder.path().join(rank.to_string()));
            serde_json::from_slice(&text.expect("read a rank's counters")).expect("parse them")
        };
        (0..files).map(read).collect()
    }

    /// The sum over all ranks.
    #[track_caller]
    pub fn total(&self, key: &str) -> u64 {
        let count = |rank: &Value| rank[key].as_u64().unwrap_or_else(|| panic!("no count {key}"));
        self.ranks().iter().map(count).sum()
    }
}

impl Run {
    pub fn stats(self, stats: &Stats) -> Self {
        self.env("DIOMP_STATS", stats.folder.path().join("%r"))
    }
}
