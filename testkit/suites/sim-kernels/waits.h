// Each family's waits, as text for inline assembly.
#pragma once

#ifdef __GFX11__
#define WAIT_LOADS(count) "s_waitcnt vmcnt(" count ")\n"
#define WAIT_LDS(count) "s_waitcnt lgkmcnt(" count ")\n"
#define WAIT_SCALAR WAIT_LDS
#else
#define WAIT_LOADS(count) "s_wait_loadcnt " count "\n"
#define WAIT_LDS(count) "s_wait_dscnt " count "\n"
#define WAIT_SCALAR(count) "s_wait_kmcnt " count "\n"
#endif
