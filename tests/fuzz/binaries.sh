#!/usr/bin/env bash
# Compiles the indexer's seeds into the folder `made`, in a folder that has the tests' fixtures.
set -euo pipefail

readonly small=(-w -g -nostdlib '-Wl,--build-id,-z,max-page-size=16,-z,noseparate-code,-z,norelro')
readonly library=("${small[@]}" -O2 -shared -fPIC)
readonly program=("${small[@]}" -O2 -static -fno-pic '-Wl,-e,0')

# Makes one seed of these files.
keep() { cat "$@" >"$(mktemp made/XXXXXX)"; }

# Each source for each CPU, by turns with each compiler and version of DWARF.
turn=0
for source in {casts,globals,inference,instructions,members,precedents,scopes}.c \
  {strides,thread_local,tracking,unions,vectorized}.c classes.cpp; do
  for cpu in x86_64 aarch64 powerpc64le; do
    compiler=("$cpu-linux-gnu-gcc")
    ((++turn % 2)) || compiler=(clang-19 "--target=$cpu-linux-gnu")
    level=-O2
    ((turn % 7)) || level=-O0
    "${compiler[@]}" "${library[@]}" "$level" "-gdwarf-$((4 + turn / 2 % 2))" "$source" -o a
    keep a
  done
done

for cpu in x86_64 aarch64 powerpc64le; do
  "$cpu-linux-gnu-gcc" -O2 -g -fno-pic -c driver.c -o a && keep a
done
gcc "${program[@]}" kernel.c -o a && keep a
aarch64-linux-gnu-gcc "${program[@]}" kernel.c -o a && keep a
gcc "${library[@]}" -g0 locations.S -o a && keep a
gcc "${library[@]}" -fdebug-types-section -gdwarf-4 shop.cc -o a && keep a
gcc "${library[@]}" -fno-exceptions -fdebug-types-section classes.cpp -o a && keep a

readonly units=("${library[@]}" whole_binary*.c)
for flags in -gdwarf-2 -gdwarf64 -flto -gz -fno-asynchronous-unwind-tables -m32 \
  -Wl,-z,pack-relative-relocs; do
  gcc "${units[@]}" "$flags" -o a && keep a
done
gcc "${units[@]}" -gsplit-dwarf -gdwarf-4 -o a && dwp -e a && keep a a.dwp
clang-19 "${units[@]}" -gsplit-dwarf -o a && llvm-dwp-19 -e a -o a.dwp && keep a a.dwp

gcc "${units[@]}" -o whole
keep whole
for method in zlib-gnu zstd; do
  objcopy "--compress-debug-sections=$method" whole a && keep a
done
cp whole a && cp a b && dwz -m alt a b && keep a alt
cp whole a && cp a b && dwz --dwarf-5 -m alt a b && keep a alt
objcopy --only-keep-debug whole debug && strip whole -o a && keep a debug
strip --strip-debug debug && xz -f debug && objcopy --add-section .gnu_debugdata=debug.xz a && keep a
