//! The tables in the `.def` files under `kernels/`, which describe the networks. Each is one expression that is both
//! Rust and C++; `kernels/common/rows.h` is this module's twin.

/// Enough for the regions of the widest layer.
const CAPACITY: usize = 80;

#[derive(Clone, Copy)]
pub struct Rows<Row> {
    all: [Option<Row>; CAPACITY],
    count: usize,
}

pub const fn rows<Row: Copy>() -> Rows<Row> {
    Rows { all: [None; CAPACITY], count: 0 }
}

impl<Row: Copy> Rows<Row> {
    pub const fn row(mut self, row: Row) -> Self {
        self.all[self.count] = Some(row);
        self.count += 1;
        self
    }

    pub fn repeat(self, times: impl Into<usize>, more: Self) -> Self {
        more.to_vec().repeat(times.into()).into_iter().fold(self, Self::row)
    }

    pub fn to_vec(self) -> Vec<Row> {
        self.all.into_iter().flatten().collect()
    }

    pub const fn to_array<const N: usize>(self) -> [Row; N] {
        assert!(self.count == N, "the table has another number of rows");
        let mut array = [self.all[0].expect("a table is not empty"); N];
        let mut index = 0;
        while index < N {
            array[index] = self.all[index].expect("rows have no gaps");
            index += 1;
        }
        array
    }
}
