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
    -march=arm* | -mcpu=* | -mtune=cortex* | -mfpu=* | -mfloat-abi=* | -mfp16-format=* | -mabi=* | -marm | -mthumb* | \
        -mlittle-endian | -m*outline-atomics | -m*unaligned-access | --sysroot=*) [ "$for_pc" ] && continue ;;
    -I*) [ "$first" ] && set -- "$@" "$first" && first= ;;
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
exec "$@" ${first:+"$first"} -g -idirafter "$sdk/include"
