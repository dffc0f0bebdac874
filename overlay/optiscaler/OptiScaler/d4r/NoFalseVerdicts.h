// SPDX-License-Identifier: GPL-3.0-only
// HookNgxApi makes NGX call every adapter supported. Several files call it, so it is guarded here once for all.
//
// Include this after that function's definition and after Backend.h. It declares nothing, so it may stand anywhere.
#pragma once

#define HookNgxApi(library) (d4r::ExternalBackend().Active() ? void() : HookNgxApi(library))
