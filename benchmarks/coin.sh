#!/bin/sh
# A simulation: a steady crash, and then the same crash on one run in five. The other runs stop after the front end.
# Prints the size of each result and the number of runs that it took.
set -eu
cases=$(cd "$(dirname "$0")/cases" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$cases"/clang13-m68k-isel/src/* .

for sides in ${1:-1 5}; do
    mkdir "$sides"
    cat >"$sides/clang-13" <<END
#!/bin/sh
case " \$* " in *" --version "* | *" -E "* | *" -v "*) exec clang-13 "\$@" ;; esac
echo >>"$work/$sides/runs"
[ \$((\$(od -An -N2 -tu2 /dev/urandom) % $sides)) = 0 ] && exec clang-13 "\$@"
exec clang-13 "\$@" -fsyntax-only
END
    chmod +x "$sides/clang-13"
    deice capture --out "$sides/case" -- "$sides/clang-13" --target=m68k-linux-gnu -ffreestanding -O2 -w -c ./*.c >/dev/null
    deice reduce --jobs 1 "$sides/case" | grep -E '^(Failure|Reduced):'
    echo "one run in $sides: $(wc -l <"$sides/runs") runs"
done
