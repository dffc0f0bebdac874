//! The NVAPI that OptiScaler gives a game: an Ada card, with null handles. Each call is logged.

use crate::config::note;

const NO_IMPLEMENTATION: i32 = -3;

extern "C" fn initialise() -> i32 {
    note("NvAPI_Initialize");
    0
}

extern "C" fn list_cards(cards: &mut [usize; 64], count: &mut u32) -> i32 {
    note("NvAPI_EnumPhysicalGPUs");
    (cards[0], *count) = (0, 1);
    0
}

extern "C" fn architecture(_: usize, info: &mut [u32; 4]) -> i32 {
    note("NvAPI_GPU_GetArchInfo");
    [info[1], info[2]] = [0x190, 2];
    0
}

extern "C" fn lacking() -> i32 {
    note("NvAPI: no implementation");
    NO_IMPLEMENTATION
}

#[unsafe(no_mangle)]
extern "C" fn nvapi_QueryInterface(id: u32) -> *const () {
    match id {
        0x0150_E828 => initialise as _,
        0xE5AC_921F => list_cards as _,
        0xD826_5D24 => architecture as _,
        _ => lacking as _,
    }
}
