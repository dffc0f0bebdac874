//! A list's current state, as deep copies with references held. Its size does not depend on the list's length.

use super::root::Root;
use super::sparse::Sparse;
use super::{Call, Pipe, RootKind, Setting, Value};

/// The last arguments of one setting's method.
struct Stored<O> {
    /// When it was set; 0 for never.
    time: u64,
    object: Option<O>,
    numbers: [u32; 3],
    bytes: Vec<u8>,
}

/// All that a draw or dispatch can see of earlier calls.
pub struct State<O> {
    clock: u64,
    settings: [Stored<O>; Setting::ALL.len()],
    heaps: Vec<Option<O>>,
    roots: [Root<O>; 2],
    vertex_buffers: Sparse<[u64; 2]>,
    stream_outputs: Sparse<[u64; 3]>,
}

impl<O> Default for State<O> {
    fn default() -> Self {
        Self {
            clock: 0,
            settings: Setting::ALL.map(|_| Stored { time: 0, object: None, numbers: [0; 3], bytes: Vec::new() }),
            heaps: Vec::new(),
            roots: Default::default(),
            vertex_buffers: Sparse::default(),
            stream_outputs: Sparse::default(),
        }
    }
}

impl<O: Clone + PartialEq> State<O> {
    /// Releases every reference, but keeps the storage.
    pub(super) fn clear(&mut self) {
        Setting::ALL.into_iter().for_each(|setting| self.forget(setting));
        self.heaps.clear();
        self.forget_roots();
        self.vertex_buffers.clear();
        self.stream_outputs.clear();
    }

    pub(super) fn forget(&mut self, setting: Setting) {
        let stored = &mut self.settings[setting as usize];
        (stored.time, stored.object) = (0, None);
    }

    pub(super) fn forget_roots(&mut self) {
        self.roots.iter_mut().for_each(Root::clear);
    }

    /// Whether what a call rests on is part of this state.
    pub(super) fn supports(&self, call: &Call<'_, O>) -> bool {
        match *call {
            Call::Root(_, _, RootKind::Table, _) if self.heaps.is_empty() => false,
            Call::Root(pipe, ..) | Call::Constants(pipe, ..) => self.roots[pipe as usize].has_signature(),
            _ => true,
        }
    }

    /// Inlined, so that each hook keeps only its own arm.
    #[inline(always)]
    pub(super) fn apply(&mut self, call: Call<'_, O>) {
        match call {
            Call::Set(setting, value) => {
                self.clock += 1;
                let stored = &mut self.settings[setting as usize];
                (stored.time, stored.numbers) = (self.clock, value.numbers);
                if stored.object.as_ref() != value.object {
                    stored.object = value.object.cloned();
                }
                stored.bytes.clear();
                stored.bytes.extend_from_slice(value.bytes);
            }
            Call::Heaps(heaps) => self.set_heaps(heaps),
            Call::Signature(pipe, signature) => self.roots[pipe as usize].set_signature(signature),
            Call::Root(pipe, index, kind, value) => self.roots[pipe as usize].set_view(index, kind, value),
            Call::Constants(pipe, index, offset, words) => {
                self.roots[pipe as usize].set_constants(index, offset, words)
            }
            Call::VertexBuffers(first, views) => self.vertex_buffers.write(first, views),
            Call::StreamOutputs(first, views) => self.stream_outputs.write(first, views),
        }
    }

    fn set_heaps(&mut self, heaps: &[Option<O>]) {
        if heaps.len() != self.heaps.len() || !heaps.iter().all(|heap| self.heaps.contains(heap)) {
            // A bundle's first heaps only repeat those of the list that runs it.
            if !self.heaps.is_empty() {
                self.roots.iter_mut().for_each(Root::drop_tables);
            }
            self.heaps.clear();
            self.heaps.extend_from_slice(heaps);
        }
    }

    pub(super) fn inherit(&mut self, bundle: &Self) {
        self.roots.iter_mut().zip(&bundle.roots).for_each(|(own, bundled)| own.make_way_for(bundled));
        bundle.replay(|call| self.apply(call));
    }

    /// The calls that give a fresh list this state.
    pub fn replay(&self, mut emit: impl FnMut(Call<'_, O>)) {
        // Heaps come first: a signature that indexes them directly needs that, and so does every table.
        if !self.heaps.is_empty() {
            emit(Call::Heaps(&self.heaps));
        }
        self.roots[Pipe::Graphics as usize].replay(Pipe::Graphics, &mut emit);
        self.roots[Pipe::Compute as usize].replay(Pipe::Compute, &mut emit);
        self.vertex_buffers.runs(|first, views| emit(Call::VertexBuffers(first, views)));
        self.stream_outputs.runs(|first, views| emit(Call::StreamOutputs(first, views)));

        // Settings overlap: a pipeline resets the depth bias, and one stencil call overrides the other. Keeping the
        // game's order settles all such cases without knowing them.
        let mut order = Setting::ALL;
        order.sort_unstable_by_key(|&setting| self.settings[setting as usize].time);
        for setting in order {
            let Stored { time, object, numbers, bytes } = &self.settings[setting as usize];
            if *time != 0 {
                emit(Call::Set(setting, Value { object: object.as_ref(), numbers: *numbers, bytes }));
            }
        }
    }
}
