//! The state of each subresource: as one list leaves it, and as all submitted lists do.
//!
//! A barrier does not say how many levels or slices its resource has, and asking would cost a call. So ranges are kept
//! as the game gave them, each with a time, and are resolved only for the few subresources that an evaluation uses.

use rustc_hash::FxHashMap;

/// The state of one subresource, in D3D12's own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceState {
    /// `D3D12_RESOURCE_STATES`.
    Legacy(u32),
    /// What an enhanced barrier left.
    Enhanced {
        /// `D3D12_BARRIER_LAYOUT`.
        layout: u32,
        /// `D3D12_BARRIER_ACCESS`.
        access: u32,
    },
}

impl ResourceState {
    /// What NGX asks of an input: `NON_PIXEL_SHADER_RESOURCE`.
    pub const NGX_INPUT: Self = Self::Legacy(0x40);
    /// What NGX asks of the output: `UNORDERED_ACCESS`.
    pub const NGX_OUTPUT: Self = Self::Legacy(0x8);

    /// The layout that NGX's state for an input or the output corresponds to. Any other state stays as it is.
    pub fn as_ngx_layout(self) -> Self {
        match self {
            Self::NGX_INPUT => Self::Enhanced { layout: 6, access: 0x80 },
            Self::NGX_OUTPUT => Self::Enhanced { layout: 3, access: 0x10 },
            other => other,
        }
    }
}

/// What the last barrier left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// A finished barrier's state.
    In(ResourceState),
    /// A split barrier has begun and not ended.
    Midway,
}

/// A resource's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceId(pub usize);

/// A first index and a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span(pub u32, pub u32);

impl Span {
    fn contains(self, index: u32) -> bool {
        index.checked_sub(self.0).is_some_and(|offset| offset < self.1)
    }
}

/// The subresources that a barrier names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subresources {
    /// One by its index, or all of them for `u32::MAX`.
    Index(u32),
    /// Mip levels, array slices and planes.
    Range(Span, Span, Span),
}

impl Subresources {
    /// The whole resource.
    pub const ALL: Self = Self::Index(u32::MAX);

    fn contains(self, one: &Subresource) -> bool {
        match self {
            Self::Index(index) => self == Self::ALL || index == one.index,
            Self::Range(levels, slices, planes) => {
                let (level_count, slice_count) = (one.levels.max(1), one.slices.max(1));
                levels.contains(one.index % level_count)
                    && slices.contains(one.index / level_count % slice_count)
                    && planes.contains(one.index / level_count / slice_count)
            }
        }
    }
}

/// One subresource, with enough of its resource's shape to place it in a range.
#[derive(Clone, Copy, Debug)]
pub struct Subresource {
    /// The resource.
    pub resource: ResourceId,
    /// The subresource's index.
    pub index: u32,
    /// The resource's count of mip levels.
    pub levels: u32,
    /// Its count of array slices.
    pub slices: u32,
}

/// A condition, and when it was reached.
type Timed = (u64, Condition);

fn latest<'a>(entries: impl Iterator<Item = (&'a Subresources, &'a Timed)>, one: &Subresource) -> Option<Condition> {
    entries.filter(|(range, _)| range.contains(one)).map(|(_, timed)| timed).max_by_key(|timed| timed.0).map(|t| t.1)
}

/// The last barrier of one list on each range.
#[derive(Clone, Default)]
pub struct Transitions {
    clock: u64,
    entries: FxHashMap<(ResourceId, Subresources), Timed>,
}

impl Transitions {
    pub(super) fn clear(&mut self) {
        self.clock = 0;
        self.entries.clear();
    }

    #[inline]
    pub(super) fn note(&mut self, resource: ResourceId, subresources: Subresources, after: Condition) {
        self.clock += 1;
        self.entries.insert((resource, subresources), (self.clock, after));
    }

    pub(super) fn last(&self, one: &Subresource) -> Option<Condition> {
        let own = self.entries.iter().filter(|(key, _)| key.0 == one.resource);
        latest(own.map(|(key, timed)| (&key.1, timed)), one)
    }
}

/// The last barrier on each range, over all lists in the order of their submission.
#[derive(Default)]
pub struct Ledger {
    clock: u64,
    resources: FxHashMap<ResourceId, FxHashMap<Subresources, Timed>>,
    initial: FxHashMap<ResourceId, ResourceState>,
}

impl Ledger {
    /// Enters a list's barriers. Returns the resources that are new, which the caller must [`Self::forget`] when they
    /// are destroyed, since their addresses are then used again.
    pub fn enter(&mut self, transitions: &Transitions) -> Vec<ResourceId> {
        let mut new = Vec::new();
        for (&(resource, range), &(time, condition)) in &transitions.entries {
            let ranges = self.resources.entry(resource).or_insert_with(|| {
                new.push(resource);
                FxHashMap::default()
            });
            ranges.insert(range, (self.clock + time, condition));
        }
        self.clock += transitions.clock;
        new
    }

    /// Notes the state that a resource starts in. Returns whether it is new, as for [`Self::enter`].
    pub fn create(&mut self, resource: ResourceId, state: ResourceState) -> bool {
        let is_new = !self.resources.contains_key(&resource);
        if is_new {
            self.resources.insert(resource, FxHashMap::default());
            self.initial.insert(resource, state);
        }
        is_new
    }

    /// What [`Self::create`] was told.
    pub fn initial(&self, resource: ResourceId) -> Option<ResourceState> {
        self.initial.get(&resource).copied()
    }

    /// Drops all that is known of a resource.
    pub fn forget(&mut self, resource: ResourceId) {
        self.resources.remove(&resource);
        self.initial.remove(&resource);
    }

    /// `None` if no barrier has named the subresource.
    pub fn last(&self, one: &Subresource) -> Option<Condition> {
        latest(self.resources.get(&one.resource)?.iter(), one)
    }
}
