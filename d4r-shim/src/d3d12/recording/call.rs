//! The calls that set a list's state. The same form goes in when the game records and comes out on replay.

/// A 32-bit root constant. Games pass them at any alignment.
pub type Word = [u8; 4];

/// A list has separate root signatures and arguments for each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pipe {
    /// Draws and mesh dispatches.
    Graphics,
    /// Dispatches, rays and work graphs.
    Compute,
}

/// What a 64-bit root argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootKind {
    /// A descriptor table's handle.
    Table,
    /// A constant buffer's address.
    Cbv,
    /// A read-only buffer's address.
    Srv,
    /// A writable buffer's address.
    Uav,
}

/// A piece of state that one method replaces whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is named after its method")]
pub enum Setting {
    Pipeline,
    StateObject,
    Program,
    Topology,
    IndexBuffer,
    StripCut,
    Viewports,
    Scissors,
    DepthBias,
    ShadingRate,
    ShadingRateImage,
    SamplePositions,
    ViewInstanceMask,
    RenderTargets,
    BlendFactor,
    StencilRef,
    FrontAndBackStencilRef,
    DepthBounds,
}

impl Setting {
    /// Every setting, in the order of declaration.
    pub const ALL: [Self; 18] = {
        use Setting::*;
        [
            Pipeline,
            StateObject,
            Program,
            Topology,
            IndexBuffer,
            StripCut,
            Viewports,
            Scissors,
            DepthBias,
            ShadingRate,
            ShadingRateImage,
            SamplePositions,
            ViewInstanceMask,
            RenderTargets,
            BlendFactor,
            StencilRef,
            FrontAndBackStencilRef,
            DepthBounds,
        ]
    };
}

/// The arguments of a [`Setting`]'s method. What they mean is the COM edge's business.
pub struct Value<'a, O> {
    /// The object that it binds.
    pub object: Option<&'a O>,
    /// The bits of its scalars.
    pub numbers: [u32; 3],
    /// The array or structure that it points to; empty for a null pointer.
    pub bytes: &'a [u8],
}

/// A call that sets state. It borrows the game's arguments.
pub enum Call<'a, O> {
    /// Replaces a setting.
    Set(Setting, Value<'a, O>),
    /// Binds the descriptor heaps.
    Heaps(&'a [Option<O>]),
    /// Binds a root signature.
    Signature(Pipe, Option<&'a O>),
    /// Sets the root parameter of this index.
    Root(Pipe, u32, RootKind, u64),
    /// Sets constants of the root parameter of this index, from an offset.
    Constants(Pipe, u32, u32, &'a [Word]),
    /// Sets vertex buffer views, from a slot.
    VertexBuffers(u32, &'a [[u64; 2]]),
    /// Sets stream output views, from a slot.
    StreamOutputs(u32, &'a [[u64; 3]]),
}

/// A binding that a command signature sets, and that is therefore zero after `ExecuteIndirect`.
#[derive(Clone, Copy, Debug)]
pub enum Overwritten {
    /// The vertex buffer in this slot.
    VertexBuffer(u32),
    /// The index buffer.
    IndexBuffer,
    /// The root view of this index.
    Root(Pipe, u32, RootKind),
    /// Root constants: the parameter's index, an offset and a count.
    Constants(Pipe, u32, u32, u32),
}

impl Overwritten {
    pub(super) fn zeroing<'a, O>(self) -> Call<'a, O> {
        static ZEROS: [Word; 64] = [[0; 4]; 64];
        match self {
            Self::VertexBuffer(slot) => Call::VertexBuffers(slot, &[[0; 2]]),
            Self::IndexBuffer => Call::Set(Setting::IndexBuffer, Value { object: None, numbers: [0; 3], bytes: &[] }),
            Self::Root(pipe, index, kind) => Call::Root(pipe, index, kind, 0),
            Self::Constants(pipe, index, offset, count) => {
                Call::Constants(pipe, index, offset, &ZEROS[..ZEROS.len().min(count as usize)])
            }
        }
    }
}

/// One query of a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    /// The heap's address.
    pub heap: usize,
    /// `D3D12_QUERY_TYPE`.
    pub kind: i32,
    /// Its place in the heap.
    pub index: u32,
}
