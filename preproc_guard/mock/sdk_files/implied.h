/* What a board's headers include in passing, and a PC's newer ones do not. Only for a file that fails without it. */
#include <stdint.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>
#ifdef __cplusplus
#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <iostream>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>
#endif
#ifdef PREPROC_GUARD_IMPLIES_FLOAT16
typedef __fp16 float16_t;
#endif
