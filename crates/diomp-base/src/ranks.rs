use std::fmt;

/// More would bury the message.
const MOST_RUNS: usize = 16;

/// Shows ranks as "rank 2" or "ranks 1, 3, 8-15".
pub struct Ranks(pub Vec<usize>);

impl fmt::Display for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ranks = self.0.clone();
        ranks.sort_unstable();
        ranks.dedup();
        f.write_str(["no rank", "rank ", "ranks "][ranks.len().min(2)])?;
        let mut shown = 0;
        for run in ranks.chunk_by(|a, b| a + 1 == *b).take(MOST_RUNS) {
            f.write_str(if shown > 0 { ", " } else { "" })?;
            match run {
                [first, _, _, .., last] => write!(f, "{first}-{last}")?,
                _ => {
                    f.write_str(&run.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))?
                }
            }
            shown += run.len();
        }
        if shown < ranks.len() { write!(f, " and {} more", ranks.len() - shown) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_stay_short() {
        assert_eq!(Ranks(vec![2, 2]).to_string(), "rank 2");
        assert_eq!(Ranks(vec![9, 1, 2, 6, 7, 8]).to_string(), "ranks 1, 2, 6-9");
        assert!(Ranks((0..100).map(|n| 2 * n).collect()).to_string().ends_with("30 and 84 more"));
    }
}
