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

.macro point register, base, bytes
    .if (\bytes) < 4096
        addw \register, \base, #\bytes
    .else
        constant \register, \bytes
        add \register, \base
    .endif
.endm

.macro load_sum base, offset
    ldr sum, [\base, #\offset]
.endm

.macro load_biases
    load_each_bias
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
.macro load_pair pair, spare, offset, count, base=r0
    ldrsb \pair, [\base, #\offset]
    .if \count > 1
        ldrsb \spare, [\base, #\offset + 1]
        join \pair, \spare
    .endif
.endm

@ Widens the lanes' windows into pairs, interleaved a word at a time. r0, r8, r9 and lr read them.
.macro gather
    .if {winograd}
        winograd_gather
    .else
        .if {lanes} > 1
            seek r8, 1
        .endif
        .if {lanes} > 2
            seek r9, 2
        .endif
        .if {lanes} > 3
            seek lr, 3
        .endif
        prepare_widen
        .set .Llane_pointers, {lanes}
        walk_window {gather_unroll}, gather_quad, gather_rest
        .set .Llane_pointers, 1
    .endif
.endm

.macro each_lane action, count=4
    \action 0, r0, r2, r3, \count
    .if {lanes} > 1
        \action 1, r8, r4, r5, \count
    .endif
    .if {lanes} > 2
        \action 2, r9, r10, r11, \count
    .endif
    .if {lanes} > 3
        \action 3, lr, r6, r7, \count
    .endif
.endm

.macro load_lane lane, base, first, second, count
    .if \count == 4
        ldr \second, [\base, #.Lx]
    .else
        load_pair \first, \second, .Lx, \count, \base
        .if \count == 3
            ldrsb \second, [\base, #.Lx + 2]
        .endif
    .endif
.endm

.macro store_lane lane, base, first, second, count
    .if \count == 4
        widen \first, \second
    .endif
    str \first, [r1, #.Lw + 4 * \lane]
    .if \count > 2
        str \second, [r1, #.Lw + 4 * ({lanes} + \lane)]
    .endif
.endm

.macro gather_rest count
    reach
    each_lane load_lane, \count
    each_lane store_lane, \count
    .set .Lx, .Lx + \count
    .set .Lw, .Lw + (\count + 1) / 2 * 4 * {lanes}
.endm

.macro gather_quad
    gather_rest 4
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
.macro load_rounding is_last=0
    .if !{prescaled} || {rounds_negatives}
        ldr r2, [r1, #.Lw]
    .endif
    ldr r3, [r1, #.Lw + 4]
    .if \is_last && .Lends_blocks
        ldr r4, [r1, #.Lw + 8]!
        ldr r5, [sp, #.Lcounts + 4 * 3]
        .set .Lw, -8
    .else
        ldr r4, [r1, #.Lw + 8]
    .endif
    .if !{shift}
        ldr r5, [r1, #.Lw + 12]
    .endif
    .set .Lw, .Lw + 4 * {rounding_words}
.endm

@ Takes `sum` to an int8. Unless it is prescaled, it has just been shifted and has set the flags.
.macro round
    scale
    .if {rounds_negatives} && {prescaled}
        cmp sum, r4
        it lt
        sublt sum, sum, r2, lsr #8
    .elseif {rounds_negatives}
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
    @ Short offsets make short instructions, and a block has to stay within the flash cache.
    .if .Lw > 124 + 80 * .Lends_blocks
        settle
    .endif
    ldr output, [sp, #.Ldestination]
    load_rounding (.Lmaps==1||{uniform})
    .set .Lmoved, 0
    .irp map, 0, 1, 2, 3, 4, 5
        .irp lane, 0, 1, 2, 3, 4, 5
            .if \map < .Lmaps && \lane < {lanes}
                pick sum, \map, \lane
                shift_sum \map, \lane
                round
                .if \lane + 1 == {lanes} && \map + 1 < .Lmaps && !{uniform}
                    load_rounding (\map+2==.Lmaps)
                .endif
                .if .Lends_blocks && !.Lmoved
                    strb sum, [output], #.Lmaps
                    .set .Lmoved, .Lmaps
                .else
                    strb sum, [output, #\lane * {output_lane_step} + \map - .Lmoved]
                .endif
            .endif
        .endr
    .endr
    .if {maps} > {block}
        plus output, (.Lmaps-.Lmoved), r2
        str output, [sp, #.Ldestination]
    .endif
    .unreq output
.endm

.macro forget_thumb2
    forget enter, leave, again, constant, plus, point, load_sum, load_biases, load_byte, mac
    forget reach, load_pair, gather, each_lane, load_lane, store_lane, gather_rest
    forget gather_quad, multiply, wide_quad, direct_rest, load_rounding, round, finish
.endm
