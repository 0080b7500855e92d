@ What the ARMv7-M and DSP tiles have in common.

.macro enter
    push {{r4-r11, lr}}
.endm

.macro leave
    pop {{r4-r11, pc}}
.endm

.macro again depth, label
    bne \label
.endm

.macro constant register, value
    .if (\value) < 256
        movs \register, #\value
    .else
        movw \register, #(\value) & 0xffff
        .if (\value) >> 16
            movt \register, #(\value) >> 16
        .endif
    .endif
.endm

.macro plus register, bytes, spare
    .if (\bytes) >= 4096
        constant \spare, \bytes
        add \register, \spare
    .elseif (\bytes) >= 256
        addw \register, \register, #\bytes
    .elseif (\bytes) > 0
        adds \register, #\bytes
    .elseif (\bytes) < 0 && (\bytes) > -4096
        subw \register, \register, #-(\bytes)
    .elseif (\bytes) < 0
        constant \spare, (-(\bytes))
        subs \register, \spare
    .endif
.endm

.macro load_sum base, offset
    ldr sum, [\base, #\offset]
.endm

.macro load_byte register, base, offset
    ldrsb \register, [\base, #\offset]
.endm

.macro mac lane, x, weight
    pick_addend 0, \lane
    mla sum, \x, \weight, other
.endm

@ Keeps the next step's offsets within what a load can encode.
.macro reach
    .if .Lx < 0 || .Lx + {keeps_source} * ({lanes} - 1) * {lane_step} > 4000 || .Lw > 4000
        settle
    .endif
.endm

@ Loads one or two activations into the halves of `pair`. A lone one meets a zero weight above it.
.macro load_pair pair, spare, offset, count
    ldrsb \pair, [r0, #\offset]
    .if \count > 1
        ldrsb \spare, [r0, #\offset + 1]
        join \pair, \spare
    .endif
.endm

@ Widens each lane's window into pairs, with the lanes interleaved a word at a time.
.macro gather
    .if {winograd}
        winograd_gather
    .else
        prepare_widen
        .irp lane, 0, 1, 2
            .if \lane < {lanes}
                ldr r1, [sp, #.Lcolumns]
                seek \lane
                .set .Lx, 0
                .set .Lw, 4 * \lane
                walk_window {gather_unroll}, gather_quad, gather_rest
            .endif
        .endr
    .endif
.endm

.macro gather_quad
    reach
    ldr r3, [r0, #.Lx]
    widen r2, r3
    str r2, [r1, #.Lw]
    str r3, [r1, #.Lw + 4 * {lanes}]
    .set .Lx, .Lx + 4
    .set .Lw, .Lw + 8 * {lanes}
.endm

.macro gather_rest count
    reach
    .if \count == 3
        ldrsb r4, [r0, #.Lx + 2]
    .endif
    load_pair r2, r3, .Lx, \count
    str r2, [r1, #.Lw]
    .if \count == 3
        str r4, [r1, #.Lw + 4 * {lanes}]
    .endif
    .set .Lx, .Lx + \count
    .set .Lw, .Lw + (\count + 1) / 2 * 4 * {lanes}
.endm

.macro multiply
    prepare_multiply
    .if {gathers}
        walk_run (2*{pairs}), {unroll}, wide_quad, wide_pair
    .else
        walk_window {unroll}, direct_quad, direct_rest
    .endif
.endm

.macro wide_quad
    wide_pair 2
    wide_pair 2
.endm

.macro direct_rest count
    .if \count == 3
        direct_pair 2
        direct_pair 1
    .else
        direct_pair \count
    .endif
.endm

@ Loads a map's rounding: r2 = left shift and negative step, r3 = multiplier, r4 = addend, and
@ unless the layer has one right shift, r5 = right shift and zero point.
.macro load_rounding
    .if !{prescaled} || {rounds_negatives}
        ldr r2, [r1, #.Lw]
    .endif
    ldr r3, [r1, #.Lw + 4]
    ldr r4, [r1, #.Lw + 8]
    .if !{shift}
        ldr r5, [r1, #.Lw + 12]
    .endif
    .set .Lw, .Lw + 4 * {rounding_words}
.endm

@ Takes `sum`, which has just been shifted and has set the flags, to an int8.
.macro round
    scale
    .if {rounds_negatives}
        it mi
        submi sum, sum, r2, lsr #8
    .endif
    .if {shift}
        ssat sum, #8, sum, asr #{shift}
    .else
        asr sum, sum, r5
        add sum, sum, r5, asr #24
        ssat sum, #8, sum
    .endif
.endm

@ A load that follows a store waits a cycle, so a map's last store follows the next map's loads.
.macro finish
    .if {keeps_source}
        output .req r7
    .else
        output .req r0
    .endif
    .if .Lw > 4000
        settle
    .endif
    ldr output, [sp, #.Ldestination]
    load_rounding
    .irp map, 0, 1, 2, 3, 4, 5
        .irp lane, 0, 1, 2, 3, 4, 5
            .if \map < .Lmaps && \lane < {lanes}
                pick sum, \map, \lane
                shift_sum \map, \lane
                round
                .if \lane + 1 == {lanes} && \map + 1 < .Lmaps && !{uniform}
                    load_rounding
                .endif
                strb sum, [output, #\lane * {output_lane_step} + \map]
            .endif
        .endr
    .endr
    .if {maps} > {block}
        adds output, #.Lmaps
        str output, [sp, #.Ldestination]
    .endif
    .unreq output
.endm

.macro forget_thumb2
    forget enter, leave, again, constant, plus, load_sum, load_byte, mac, reach, load_pair
    forget gather, gather_quad, gather_rest, multiply, wide_quad, direct_rest, load_rounding
    forget round, finish
.endm
