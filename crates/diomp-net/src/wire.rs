//! How ranks write to each other: little-endian words and raw bytes.

#[derive(Clone, Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn words(words: impl IntoIterator<Item = u64>) -> Self {
        let mut writer = Self(Vec::with_capacity(64));
        words.into_iter().for_each(|word| writer.word(word));
        writer
    }

    pub fn word(&mut self, word: u64) {
        self.0.extend_from_slice(&word.to_le_bytes());
    }

    /// Bytes that [`Reader::counted`] reads back.
    pub fn counted(&mut self, bytes: &[u8]) {
        self.word(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    /// # Safety
    /// `address` is readable for `bytes`.
    pub unsafe fn memory(&mut self, address: usize, bytes: usize) {
        if bytes > 0 {
            // SAFETY: the caller's contract.
            self.0.extend_from_slice(unsafe { std::slice::from_raw_parts(address as _, bytes) });
        }
    }
}

/// Past the end it gives zeros and short slices. Both sides are the same release, and every
/// address is checked where it is used.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn word(&mut self) -> u64 {
        self.bytes(8).try_into().map_or(0, u64::from_le_bytes)
    }

    pub fn size(&mut self) -> usize {
        self.word() as usize
    }

    pub fn words<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.word())
    }

    pub fn bytes(&mut self, count: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(count.min(self.0.len()));
        taken
    }

    pub fn counted(&mut self) -> &'a [u8] {
        let count = self.size();
        self.bytes(count)
    }

    pub fn text(&mut self) -> String {
        String::from_utf8_lossy(self.counted()).into_owned()
    }
}
