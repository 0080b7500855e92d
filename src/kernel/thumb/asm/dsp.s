@ Tiles for the DSP extension, where SMLAD multiplies two pairs of halfwords.
@
@ A halfword of weights can hold two maps, as 256 * odd + even. One SMLAD takes it raw, and a
@ second takes it after SXTB16 has left only the even map. The odd map's sum is the difference over
@ 256. That must fit in 24 bits, or else be carried into the frame after every 512 inputs.

@ Under LTO, a library's assembly is read again knowing only the target, and not -Ctarget-cpu.
.if {optional_dsp}
    .cpu cortex-m33
.endif

.set .Lx_lags, 0
.set .Lw_lags, 0
.set .Lloaded_ahead, 0

.macro denoise
.endm

.macro prepare_widen
.endm

@ From four bytes in `odd`, makes the pairs (0, 2) and (1, 3).
.macro widen even, odd
    sxtb16 \even, \odd
    sxtb16 \odd, \odd, ror #8
.endm

.macro join pair, high
    pkhbt \pair, \pair, \high, lsl #16
.endm

.macro dot map, lane, x, weights
    .if \lane < {lanes}
        pick_addend \map, \lane
        smlad sum, \x, \weights, other
    .endif
.endm

@ Applies a word of weights to one or two lanes.
.macro apply word, weights, x0, x1=r0
    .set .Lmap, \word * {maps_per_word}
    .if \word < .Lwords
        .if {maps_per_word} == 2 && .Lmap + 1 < .Lmaps
            dot (.Lmap+1), 0, \x0, \weights
            dot (.Lmap+1), 1, \x1, \weights
            sxtb16 \weights, \weights
        .endif
        dot .Lmap, 0, \x0, \weights
        dot .Lmap, 1, \x1, \weights
    .endif
.endm

.macro load_weights register, word, pair=0
    .set .Lat, .Lw + 4 * (\pair * .Lwords + \word)
    .if \word >= .Lwords
    .elseif .Lw_lags && .Lat == .Lw_lags
        ldr \register, [r1, #.Lat]!
        .set .Lw, .Lw - .Lat
        .set .Lw_lags, 0
    .else
        ldr \register, [r1, #.Lat]
    .endif
.endm

.macro load_x register, offset=0
    .set .Lat, .Lx + \offset
    .if .Lx_lags && .Lat == .Lx_lags
        ldr \register, [r0, #.Lat]!
        .set .Lx, .Lx - .Lat
        .set .Lx_lags, 0
    .else
        ldr \register, [r0, #.Lat]
    .endif
.endm

@ Calls `action` with `sum` and `other` naming each odd map's sum and its even neighbour's.
.macro each_odd_sum action
    .irp map, 1, 3, 5
        .irp lane, 0, 1, 2
            .if \map < .Lmaps && \lane < {lanes}
                pick sum, \map, \lane
                pick other, (\map-1), \lane
                \action (.Lspill+4*(\map/2*{lanes}+\lane))
            .endif
        .endr
    .endr
.endm

.macro park slot
    str sum, [sp, #\slot]
    mov sum, other
.endm

.macro carry_one slot
    ldr r2, [sp, #\slot]
    sub sum, sum, other
    add sum, r2, sum, asr #8
    park \slot
.endm

.macro carry
    each_odd_sum carry_one
.endm

.macro prepare_multiply
    .if {long_sums}
        copy_biases
        each_odd_sum park
    .endif
.endm

@ A pair of inputs, for four lanes that are `step` apart and for up to two maps.
.macro four_lanes step
    .irp lane, 0, 2
        load_x r2, (\lane*\step)
        .if \lane == 0
            load_weights r4, 0
        .endif
        load_x r3, ((\lane+1)*\step)
        .if \lane == 0
            load_weights r5, 1
        .endif
        dot 0, \lane, r2, r4
        dot 0, (\lane+1), r3, r4
        .if .Lmaps > 1
            dot 1, \lane, r2, r5
            dot 1, (\lane+1), r3, r5
        .endif
    .endr
.endm

.macro two_lanes
    load_x r2
    load_weights r4, 0
    .if {lanes} > 1
        load_x r3, 4
    .endif
    load_weights r5, 1
    apply 0, r4, r2, r3
    apply 1, r5, r2, r3
.endm

.macro wide_pair count
    reach
    .if {lanes} == 4
        four_lanes 4
    .else
        two_lanes
    .endif
    .set .Lx, .Lx + 4 * {lanes}
    .set .Lw, .Lw + 4 * .Lwords
.endm

@ The whole blocks of a wide tile, which are short enough for their loop to matter. It ends where
@ their outputs do. r1 stays a word behind, so that `finish` can move both pointers for free.
.macro wide_blocks
    ldr r2, [sp, #.Ldestination]
    plus r2, ({group_maps}/{block}*{block}), r3
    str r2, [sp, #.Lcounts + 4 * 3]
    mov r5, r2
    subs r1, #4
    .set .Lw, 4
    .set .Lends_blocks, 1
3:
    block {block}
    cmp r0, r5
    bne 3b
    .set .Lends_blocks, 0
    .set .Lw, 0
    adds r1, #4
.endm

@ With several lanes, a block has one word of weights: raw in `raw`, and widened in `even`.
.macro apply_held lane, x, raw, even
    .if .Lmaps == 2
        dot 1, \lane, \x, \raw
        dot 0, \lane, \x, \even
    .else
        dot 0, \lane, \x, \raw
    .endif
.endm

.macro load_quad lane, x
    .if \lane < {lanes}
        load_x \x, (\lane*{lane_step})
    .endif
.endm

.macro apply_quad lane, x
    .if \lane < {lanes}
        widen r2, \x
        apply_held \lane, r2, r4, r6
        apply_held \lane, \x, r5, r7
    .endif
.endm

@ Three words of weights leave too few registers to load a step at once. Each group of loads costs
@ a cycle, so a step loads the start of the next, and two steps take three groups.
.macro direct_six
    .if .Lloaded_ahead
        sxtb16 r3, r2
        apply 0, r6, r3
        apply 1, r7, r3
        load_weights r4, 2, 0
        load_weights r5, 0, 1
        load_weights r6, 1, 1
        load_weights r7, 2, 1
        apply 2, r4, r3
        sxtb16 r2, r2, ror #8
        apply 0, r5, r2
        apply 1, r6, r2
        apply 2, r7, r2
        .set .Lloaded_ahead, 0
    .else
        load_weights r4, 0, 0
        load_x r3
        load_weights r5, 1, 0
        load_weights r6, 2, 0
        load_weights r7, 0, 1
        widen r2, r3
        apply 0, r4, r2
        apply 1, r5, r2
        apply 2, r6, r2
        apply 0, r7, r3
        load_weights r4, 1, 1
        load_weights r5, 2, 1
        .if .Lfollows
            load_x r2, 4
            load_weights r6, 0, 2
            load_weights r7, 1, 2
        .endif
        apply 1, r4, r3
        apply 2, r5, r3
        .set .Lloaded_ahead, .Lfollows
    .endif
.endm

.macro direct_quad
    .if !.Lloaded_ahead
        reach
    .endif
    .if .Lwords == 3
        direct_six
    .elseif {lanes} == 1
        load_weights r4, 0, 0
        load_x r3
        load_weights r5, 0, 1
        load_weights r6, 1, 0
        load_weights r7, 1, 1
        widen r2, r3
        apply 0, r4, r2
        apply 0, r5, r3
        apply 1, r6, r2
        apply 1, r7, r3
    .elseif .Lmaps == 2
        load_weights r4, 0, 0
        load_weights r5, 0, 1
        .irp lane, 0, 1, 2
            load_quad \lane, r3
            .if \lane == 0
                sxtb16 r6, r4
                sxtb16 r7, r5
            .endif
            apply_quad \lane, r3
        .endr
    .else
        load_weights r4, 0, 0
        load_weights r5, 0, 1
        .irp lane, 0, 3
            load_quad \lane, r3
            load_quad (\lane+1), r6
            load_quad (\lane+2), r7
            apply_quad \lane, r3
            apply_quad (\lane+1), r6
            apply_quad (\lane+2), r7
        .endr
    .endif
    .set .Lx, .Lx + 4
    .set .Lw, .Lw + 8 * .Lwords
.endm

.macro direct_pair count
    reach
    load_weights r4, 0
    .if {lanes} == 1
        load_weights r5, 1
        load_weights r6, 2
        load_pair r2, r3, .Lx, \count
        apply 0, r4, r2
        apply 1, r5, r2
        apply 2, r6, r2
    .else
        .irp lane, 0, 1, 2, 3, 4, 5
            .if \lane < {lanes}
                load_pair r2, r3, (.Lx+\lane*{lane_step}), \count
                .if \lane == 0 && .Lmaps == 2
                    sxtb16 r6, r4
                .endif
                apply_held \lane, r2, r4, r6
            .endif
        .endr
    .endif
    .set .Lx, .Lx + \count
    .set .Lw, .Lw + 4 * .Lwords
.endm

@ Two activations of a sliding tile. If they lie under adjacent taps they are joined, and each lane
@ that uses both needs one multiplication. Lanes are first touched in ascending order.
.macro slide_two low, high
    .set .Ljoined, 0
    .if \high < .Lslot && {stride} == 1 && .Lcount > 1
        .set .Ljoined, {dilation} == 1
    .endif
    .if \low < .Lslot
        .irp tap, 2, 1, 0
            .if !.Ljoined || \tap + 1 == .Lcount
                slide_one \low, \tap
            .endif
        .endr
    .endif
    .if .Ljoined
        join r\low, r\high
        .irp weights, 3, 2
            find_lane .Lheld\low, (\weights-2)
            .if .Llane >= 0 && \weights - 1 < .Lcount
                dot 0, .Llane, r\low, r\weights
            .endif
        .endr
    .endif
    .if \high < .Lslot
        .irp tap, 2, 1, 0
            .if !.Ljoined || \tap == 0
                slide_one \high, \tap
            .endif
        .endr
    .endif
.endm

.macro slide_one slot, tap
    find_lane .Lheld\slot, \tap
    .if .Llane >= 0
        pick_addend 0, .Llane
        .if \tap == 0
            smlabb sum, r\slot, r2, other
        .elseif \tap == 1
            smlabt sum, r\slot, r2, other
        .else
            smlabt sum, r\slot, r3, other
        .endif
    .endif
.endm

@ An odd map's sum is recovered while its even neighbour's is still whole. It comes out 256 times
@ too large, so it is shifted right where the others are shifted left.
.macro shift_sum map, lane
    .if {prescaled}
        @ Its weights and bias have the shift in them.
    .elseif {maps_per_word} != 2 || ({long_sums} && \map % 2 == 0)
        lsls sum, sum, r2
    .elseif {long_sums}
        ldr sum, [sp, #.Lspill + 4 * (\map / 2 * {lanes} + \lane)]
        lsls sum, sum, r2
    .elseif \map % 2 == 0
        .if \map + 1 < .Lmaps
            pick other, (\map+1), \lane
            sub other, other, sum
        .endif
        lsls sum, sum, r2
    .elseif {uniform}
        asr sum, sum, #8
        lsls sum, sum, r2
    .else
        asrs sum, sum, r2
    .endif
.endm

.macro scale
    smmla sum, sum, r3, r4
.endm

.macro forget_dsp
    forget denoise, prepare_widen, widen, join, dot, apply, load_weights, load_x, each_odd_sum
    forget park, carry_one, carry, prepare_multiply, wide_pair, apply_held, load_quad
    forget apply_quad, direct_six, direct_quad, direct_pair, slide_two, slide_one, shift_sum
    forget four_lanes, two_lanes, wide_blocks, scale
.endm
