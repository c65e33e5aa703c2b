//! Pairs of items that one directive cannot serve as they are written.

use super::item::{Item, Place};
use diomp_base::ranges::overlap;
use diomp_base::{Error, Result};
use diomp_storage::Load;

const SPLIT: &str = "Give each a directive of its own";

/// The files are open, and the pointers set.
pub fn check(items: &[Item]) -> Result<()> {
    for (index, item) in items.iter().enumerate() {
        for earlier in &items[..index] {
            check_pair(earlier, item).map_err(|error| item.blame(error))?;
        }
    }
    Ok(())
}

fn check_pair(earlier: &Item, item: &Item) -> Result<()> {
    let (ours, theirs, other) = (item.loaded(), earlier.loaded(), &earlier.file.text);
    if overlap(&ours, &theirs) {
        let cause = format!("it overlaps `{other}`, which is loaded too");
        return Err(Error::argument(cause, "Give each location a section of its own"));
    }
    let is_on_host = |item: &Item| item.file.place == Place::Host;
    let reads_on = |item: &Item| item.load.as_ref().is_some_and(Load::is_stream);
    let writes_on = |item: &Item| item.file.stores && item.file.request.offset.is_none();
    let both_read = reads_on(earlier) && item.file.loads;
    let reason = match (is_on_host(earlier), is_on_host(item)) {
        _ if both_read && !reads_on(item) => "the whole stream is read first to find its size",
        (false, true) if both_read => "a `hostonly` item is loaded first",
        (true, false) if writes_on(earlier) && writes_on(item) => {
            "a `hostonly` item is stored last"
        }
        _ => return Ok(()),
    };
    match earlier.shares_location(item) {
        true => {
            Err(Error::argument(format!("it cannot follow `{other}` there, as {reason}"), SPLIT))
        }
        false => Ok(()),
    }
}
