//! Merges the ranks' streams into one without mixing their lines. No I/O here.
//!
//! Complete lines pass at once. An unfinished line is shown when it looks like a prompt or grows
//! too long to hold. Its rank then has the floor until the line ends, and the others wait. They
//! wait only so long, because that rank may be waiting for them.

use std::time::Duration;

/// The most that is held for one rank. Beyond it, the rank's writes block.
const HOLD_MAX: usize = 256 << 10;
/// The silence after which an unfinished line is shown.
const PROMPT_DELAY: Duration = Duration::from_millis(100);
/// How long another rank's lines wait for the floor.
const PATIENCE: Duration = Duration::from_secs(5);
/// The same when that rank is blocked.
const PATIENCE_WHEN_FULL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
struct Stream {
    held: Vec<u8>,
    /// How many of the held bytes are complete lines.
    complete: usize,
    /// How long the oldest held byte has waited.
    age: Duration,
    is_closed: bool,
}

impl Stream {
    fn is_full(&self) -> bool {
        self.held.len() >= HOLD_MAX
    }

    /// How much longer it lets another rank keep the floor. `None` is for ever.
    fn patience_left(&self) -> Option<Duration> {
        let has_lines = self.complete > 0;
        let patience = if self.is_full() { PATIENCE_WHEN_FULL } else { PATIENCE };
        (self.is_full() || has_lines).then(|| patience.saturating_sub(self.age))
    }
}

pub struct Merger {
    streams: Vec<Stream>,
    /// The stream whose unfinished line ends the output so far.
    floor: Option<usize>,
}

impl Merger {
    pub fn new(streams: usize) -> Self {
        Self { streams: vec![Stream::default(); streams], floor: None }
    }

    pub fn has_room(&self, stream: usize) -> bool {
        !self.streams[stream].is_full()
    }

    pub fn push(&mut self, stream: usize, bytes: &[u8]) {
        let stream = &mut self.streams[stream];
        if let Some(last) = bytes.iter().rposition(|&byte| byte == b'\n') {
            stream.complete = stream.held.len() + last + 1;
        }
        stream.held.extend_from_slice(bytes);
    }

    pub fn close(&mut self, stream: usize) {
        self.streams[stream].is_closed = true;
    }

    /// Counts time spent waiting for the ranks. A slow reader's time is not held against them.
    pub fn waited(&mut self, time: Duration) {
        self.streams.iter_mut().filter(|s| !s.held.is_empty()).for_each(|s| s.age += time);
    }

    /// How long until `take` has more to give, if nothing arrives.
    pub fn timeout(&self) -> Option<Duration> {
        let holding = self.streams.iter().filter(|stream| !stream.held.is_empty());
        match self.speaker() {
            Some(_) => holding.filter_map(Stream::patience_left).min(),
            None => holding.map(|stream| PROMPT_DELAY.saturating_sub(stream.age)).min(),
        }
    }

    /// What may be written now.
    pub fn take(&mut self) -> Vec<u8> {
        let mut out = Vec::new();
        if let Some(speaker) = self.floor {
            let Stream { held, complete, .. } = &self.streams[speaker];
            self.emit(speaker, if *complete > 0 { *complete } else { held.len() }, &mut out);
        }
        let is_overdue = |stream: &Stream| stream.patience_left() == Some(Duration::ZERO);
        if self.speaker().is_some() && !self.streams.iter().any(is_overdue) {
            return out;
        }
        for index in 0..self.streams.len() {
            let Stream { held, complete, is_closed, .. } = &self.streams[index];
            self.emit(index, if *is_closed { held.len() } else { *complete }, &mut out);
        }
        // The one that has waited longest, or the last ranks would never get a turn.
        let full = (0..self.streams.len()).filter(|&index| self.streams[index].is_full());
        let full = full.min_by_key(|&index| std::cmp::Reverse(self.streams[index].age));
        let prompt = self.streams.iter().position(|stream| stream.age >= PROMPT_DELAY);
        if let Some(index) = full.or(prompt.filter(|_| self.speaker().is_none())) {
            self.emit(index, self.streams[index].held.len(), &mut out);
        }
        out
    }

    /// Ends the unfinished line that the output stops in, if there is one.
    pub fn end_line(&mut self, out: &mut Vec<u8>) {
        out.extend(self.floor.take().map(|_| b'\n'));
    }

    /// The stream that has the floor and may yet use it.
    fn speaker(&self) -> Option<usize> {
        self.floor.filter(|&index| !self.streams[index].is_closed)
    }

    fn emit(&mut self, index: usize, count: usize, out: &mut Vec<u8>) {
        if count == 0 {
            return;
        }
        if self.floor != Some(index) {
            self.end_line(out);
        }
        let stream = &mut self.streams[index];
        out.extend(stream.held.drain(..count));
        (stream.complete, stream.age) = (0, Duration::ZERO);
        self.floor = (out.last() != Some(&b'\n')).then_some(index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(merger: &mut Merger, time: Duration) -> String {
        merger.waited(time);
        String::from_utf8(merger.take()).unwrap()
    }

    /// Stream 0 has shown "name? ", and stream 1 has a line waiting.
    fn at_a_prompt() -> Merger {
        let mut merger = Merger::new(2);
        merger.push(0, b"name? ");
        assert_eq!(after(&mut merger, Duration::ZERO), "");
        assert_eq!(merger.timeout(), Some(PROMPT_DELAY));
        assert_eq!(after(&mut merger, PROMPT_DELAY), "name? ");
        merger.push(1, b"other\n");
        assert_eq!(after(&mut merger, PROMPT_DELAY), "");
        merger
    }

    #[test]
    fn others_wait_for_the_end_of_a_shown_line() {
        let mut merger = at_a_prompt();
        merger.push(0, b"Ada\nnext");
        assert_eq!(after(&mut merger, Duration::ZERO), "Ada\nother\n");
    }

    #[test]
    fn others_do_not_wait_for_ever() {
        let mut merger = at_a_prompt();
        let timeout = merger.timeout().unwrap();
        assert_eq!(after(&mut merger, timeout), "\nother\n");
        assert_eq!(merger.timeout(), None);
    }

    #[test]
    fn a_full_stream_is_paused_then_served() {
        let mut merger = at_a_prompt();
        merger.push(1, &vec![b'x'; HOLD_MAX]);
        assert!(!merger.has_room(1));
        assert_eq!(after(&mut merger, PATIENCE_WHEN_FULL).len(), "\nother\n".len() + HOLD_MAX);
        assert!(merger.has_room(1));
    }

    #[test]
    fn the_full_stream_that_waited_longest_goes_first() {
        let mut merger = Merger::new(2);
        merger.push(1, &vec![b'1'; HOLD_MAX]);
        merger.waited(PROMPT_DELAY);
        merger.push(0, &vec![b'0'; HOLD_MAX]);
        assert_eq!(merger.take()[0], b'1');
    }

    #[test]
    fn last_lines_without_a_newline_stay_apart() {
        let mut merger = Merger::new(2);
        for (stream, text) in [b"a", b"b"].into_iter().enumerate() {
            merger.push(stream, text);
            merger.close(stream);
        }
        assert_eq!(after(&mut merger, Duration::ZERO), "a\nb");
    }
}
