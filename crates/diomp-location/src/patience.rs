use std::time::Duration;

/// How long to wait for a pipe or a server, and how often to ask a server again.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Bounds each wait without progress (`DIOMP_IO_TIMEOUT`).
    pub timeout: Option<Duration>,
    /// Further attempts after a failure, counted anew after progress (`DIOMP_IO_RETRIES`).
    pub retries: u32,
}

impl Patience {
    /// The timeout, within what sockets accept and clocks can add.
    pub(crate) fn wait(self) -> Option<Duration> {
        let (shortest, longest) = (Duration::from_millis(1), Duration::from_secs(1 << 30));
        self.timeout.map(|timeout| timeout.clamp(shortest, longest))
    }
}
