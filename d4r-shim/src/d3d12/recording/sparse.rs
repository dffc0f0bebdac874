//! An array of up to 64 places, of which only some have been set: root constants, or buffer slots.

#[derive(Default)]
pub(super) struct Sparse<T> {
    /// A bit for each place that holds a value.
    set: u64,
    values: Vec<T>,
}

impl<T: Copy + Default> Sparse<T> {
    pub fn clear(&mut self) {
        self.set = 0;
    }

    /// A range past the 64th place is invalid in D3D12 too, and changes nothing.
    #[inline(always)]
    pub fn write(&mut self, first: u32, values: &[T]) {
        let (first, end) = (first as usize, first as usize + values.len());
        if values.is_empty() || end > 64 {
            return;
        }
        if self.values.len() < end {
            self.values.resize(end, T::default());
        }
        match values {
            // The usual case is worth keeping from `memcpy`.
            [only] => self.values[first] = *only,
            _ => self.values[first..end].copy_from_slice(values),
        }
        self.set |= (u64::MAX >> (64 - values.len())) << first;
    }

    /// Each stretch of set places, with its first index.
    pub fn runs(&self, mut visit: impl FnMut(u32, &[T])) {
        let mut left = self.set;
        while left != 0 {
            let first = left.trailing_zeros();
            let end = first + (left >> first).trailing_ones();
            visit(first, &self.values[first as usize..end as usize]);
            left &= u64::MAX.checked_shl(end).unwrap_or(0);
        }
    }
}
