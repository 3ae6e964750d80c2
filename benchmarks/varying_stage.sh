#!/bin/sh
# A simulation: one stage of nvcc is wrapped so that the host compiler gives an ordinary error on one run in twenty.
# Prints the stage that deice names, and its diff. Usage: varying_stage.sh before|inside
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
echo '__global__ void scale(float *p) { *p *= 2; }' >k.cu

# A toolkit of links, in which a stage can be replaced.
real=$(nvcc --dryrun -c k.cu 2>&1 | sed -n 's/^#\$ _HERE_=//p' | tail -n 1)
mkdir -p cuda/bin
ln -s "$real"/../include "$real"/../lib* "$real"/../nvvm cuda
ln -s "$real"/* cuda/bin
cp --remove-destination "$real/nvcc" cuda/bin/nvcc
coin="echo >>$work/count; [ \$((\$(wc -l <$work/count) % 20)) = 7 ]"
printf '#!/bin/sh\nexec g++ "$@"\n' >g++
if [ "$1" = before ]; then
    rm cuda/bin/cudafe++
    cat >cuda/bin/cudafe++ <<END
#!/bin/sh
$real/cudafe++ "\$@" || exit
while [ "\$1" != --gen_c_file_name ]; do shift; done
if $coin; then echo 'Selected applied;' >>"\$2"; fi
END
    chmod +x cuda/bin/cudafe++
else
    cat >g++ <<END
#!/bin/sh
case "\$*" in *cudafe1.cpp*) if $coin; then echo "k.cu:1:1: error: 'Selected' does not name a type" >&2; exit 1; fi ;; esac
exec g++ "\$@"
END
fi
chmod +x g++

deice capture --out case --runs 100 --match 'Selected.* does not name a type' -- \
    "$work/cuda/bin/nvcc" -ccbin "$work/g++" -c k.cu
cat case/variation/diff.txt
