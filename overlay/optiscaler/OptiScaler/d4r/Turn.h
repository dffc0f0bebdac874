// SPDX-License-Identifier: GPL-3.0-only
#pragma once

#include <windows.h>

namespace d4r {

// Holds a mutex, which its thread may take again. A null one holds nothing.
//
// The holder loads libraries, so it may be waiting for a thread that has the loader lock and wants this turn. After
// `patience` milliseconds that thread goes on without it.
class Turn {
  public:
    Turn(HANDLE mutex, DWORD patience) {
        const DWORD result = mutex != nullptr ? WaitForSingleObject(mutex, patience) : WAIT_FAILED;
        held = result == WAIT_OBJECT_0 || result == WAIT_ABANDONED ? mutex : nullptr;
    }

    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    ~Turn() {
        if (held != nullptr)
            ReleaseMutex(held);
    }

    bool Held() const { return held != nullptr; }

  private:
    HANDLE held;
};

} // namespace d4r
