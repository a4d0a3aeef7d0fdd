# The rest of cc and c++ beside it. "$@" is the real compiler, and what the project gave it.
sdk=$(cd "${0%/*}/.." && pwd)
links=yes
case ${0##*/} in cc | c++) for_pc=yes ;; *) for_pc= ;; esac
first=${for_pc:+-I$sdk/include/first}
for word; do
    shift
    case $word in
    -c | -E | -S | -M | -MM | -v | --version | -dump*) links= ;;
    -s | -Wl,-s | -Wl,--strip-all | -static) continue ;; # Findings need the lines, and the mocks a loader.
    -o[0-3]) continue ;; # A slip for -O, which an older compiler let pass.
    -march=arm* | -mcpu=* | -mtune=cortex* | -mfpu=* | -mfloat-abi=* | -mfp16-format=* | -mabi=* | -marm | -mthumb* | \
        -mlittle-endian | -m*outline-atomics | -m*unaligned-access | --sysroot=*) [ "$for_pc" ] && continue ;;
    -I*)
        [ "$first" ] && set -- "$@" "$first" && first=
        # SDK 1.0 to 1.2 have the mock's calls, with shorter structs.
        header=${word#-I}/rknn_api.h
        if [ -f "$header" ] && grep -q rknn_init_extend "$header" && ! grep -qw h_stride "$header"; then
            set -- "$@" -D_RKNN_API_H -include "$sdk/include/rknn_api.h"
        fi
        ;;
    -W*) ;;
    */librknn*rt.* | */librknn_api.* | -lrknnrt | -lrknnmrt | -lrknn_api) word=$sdk/lib/librknnrt.so ;;
    */librga.* | -lrga) word=$sdk/lib/librga.so ;;
    esac
    set -- "$@" "$word"
done
[ "$links" ] && set -- "$@" "-Wl,-rpath,$sdk/lib"
# On ARM a plain char is unsigned, and pixels are often held in one.
[ "$for_pc" ] && [ "$(uname -m)" = x86_64 ] && set -- "$@" -funsigned-char -D__fp16=_Float16
# Projects name these by their place on the board. One that is named keeps its place in the order, and so
# CMake, which asks with -v, must not take it for one of the compiler's own.
for folder in /usr/include/opencv4 /usr/include/eigen3 /usr/include/libdrm /usr/include/stb; do
    case "$* " in *"$folder "* | *" -v "*) continue ;; esac
    [ "$for_pc" ] && set -- "$@" -idirafter $folder
done
set -- "$@" ${first:+"$first"} -g -idirafter "$sdk/include"
# CMake's own trials must fail where they would.
case $for_pc:$links:$PWD in :* | *:yes:* | */CMakeTmp* | */CMakeScratch/*) exec "$@" ;; esac
case "$* " in *" -c "*) ;; *) exec "$@" ;; esac
if errors=$("$@" 2>&1); then
    [ -z "$errors" ] || printf '%s\n' "$errors" >&2
    exit 0
fi
# The board's compiler and headers are older, and let more pass.
case $errors in *float16_t*) set -- "$@" -DPREPROC_GUARD_IMPLIES_FLOAT16 ;; esac
case ${0##*/} in c++) set -- "$@" -fpermissive -Wno-narrowing ;; esac
exec "$@" -Wno-error -include "$sdk/include/implied.h"
