//! The PIX events that are open in a list. A split ends them in the prefix and begins them again in the suffix.

/// A stack of events, each with its metadata word and a copy of its data.
#[derive(Default)]
pub struct Events {
    /// The metadata, and where the data lies in `data`.
    open: Vec<(u32, std::ops::Range<usize>)>,
    data: Vec<u8>,
}

impl Events {
    pub(super) fn clear(&mut self) {
        self.open.clear();
        self.data.clear();
    }

    /// `BeginEvent`.
    #[inline]
    pub fn begin(&mut self, metadata: u32, data: &[u8]) {
        self.open.push((metadata, self.data.len()..self.data.len() + data.len()));
        self.data.extend_from_slice(data);
    }

    /// `EndEvent`. The event may have begun in another list.
    #[inline]
    pub fn end(&mut self) {
        if let Some((_, range)) = self.open.pop() {
            self.data.truncate(range.start);
        }
    }

    /// The open events, outermost first.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &[u8])> {
        self.open.iter().map(|(metadata, range)| (*metadata, &self.data[range.clone()]))
    }
}
