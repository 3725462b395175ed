# Sums Nsight Compute's source page for each kernel. It may list a kernel twice.
BEGIN { FS = "\",\""; print "# kernel, warp instructions, shuffles and wavefronts, as Nsight Compute counts them" }
/^"Kernel Name"/ { split($2, part, "\""); kernel = part[1]; if (!seen[kernel]++) order[++n] = kernel }
/^"Address"/ {
    wavefronts_at = 0
    for (i = 1; i <= NF; i++) {
        if ($i ~ /^inst_executed/) executed_at = i
        if ($i ~ /^memory_l1_wavefronts_shared/) wavefronts_at = i
    }
}
/^"0x/ && seen[kernel] == 1 {
    all[kernel] += $executed_at
    if ($2 ~ /SHFL/) shuffles[kernel] += $executed_at
    else if (wavefronts_at) wavefronts[kernel] += $wavefronts_at
}
END { for (i = 1; i <= n; i++) print order[i], all[order[i]], shuffles[order[i]] + 0, wavefronts[order[i]] + 0 }
