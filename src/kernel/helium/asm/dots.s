@ Sums of products over whole windows, 16 values at a time.
@
@ VMLADAV adds only to even registers, so all eight hold sums. r1 and r3 walk the windows of two
@ pixels, r5 the constants, and r7 the results. r9 counts the inner loop.

@ Runs `action` on each chunk of a window, with .Lfirst and .Llast set, and .Lmove the distance to
@ the next chunk. The last leads to the window `onward` bytes on.
.macro each_chunk action, onward
    .set .Lrun, 0
    .set .Lfirst, 1
    .rept {rows} * {runs}
        .set .Llast, 0
        .set .Lmove, 16
        .set .Lplain, {run_chunks} - 1
        .if {overlap}
            .set .Lplain, .Lplain - 1
        .endif
        .if .Lfirst && .Lplain
            \action
            .set .Lfirst, 0
            .set .Lplain, .Lplain - 1
        .endif
        .if .Lplain >= 2 * {unroll}
            constant r9, (.Lplain/{unroll})
        1:
            .rept {unroll}
                \action
            .endr
            subs r9, #1
            bne 1b
            .set .Lplain, .Lplain % {unroll}
        .endif
        .rept .Lplain
            \action
        .endr
        .if {overlap}
            .set .Lmove, 16 - {overlap}
            \action
            .set .Lfirst, 0
        .endif
        step_after .Lrun, {rows}, {runs}, (\onward)
        .set .Lmove, .Lstep - 16 * ({run_chunks} - 1) + {overlap}
        .set .Lrun, .Lrun + 1
        .set .Llast, .Lrun / ({rows} * {runs})
        \action
        .set .Lfirst, 0
    .endr
.endm

.macro dot map, sum, values, weights
    .if \map < {block} && .Lfirst
        vmlav.s8 \sum, \values, \weights
    .elseif \map < {block}
        vmlava.s8 \sum, \values, \weights
    .endif
.endm

.macro load_weights map, weights
    .if \map < {block}
        vldrw.32 \weights, [r5], #16
    .endif
.endm

.macro one_pixel_map map, sum, weights
    load_weights \map, \weights
    dot \map, \sum, q0, \weights
.endm

.macro one_pixel_chunk
    then_advance vldrb.8, q0, r1, .Lmove
    one_pixel_map 0, r0, q1
    one_pixel_map 1, r2, q2
    one_pixel_map 2, r4, q1
    one_pixel_map 3, r6, q2
    one_pixel_map 4, r8, q1
    one_pixel_map 5, r10, q2
    one_pixel_map 6, r12, q1
    one_pixel_map 7, lr, q2
.endm

@ All the blocks of one pixel, from their sums to the output.
.macro one_pixel_blocks
    ldr r1, [sp, #.Lsource]
    ldr r7, [sp, #.Ldestination]
    load_limits r3
    constant r11, {blocks}
2:
    each_chunk one_pixel_chunk, 0
    .if {block} == 8
        finish_both_quads
    .else
        finish_registers 0, r0, r2, r4, r6
        finish_registers 1, r8, r10, r12, lr
    .endif
    adds r7, #{block}
    .if {block_overlap}
        cmp r11, #2
        it eq
        subeq r7, #{block_overlap}
    .endif
    .if {blocks} > 1
        subs r11, #1
        bne 2b
    .endif
    .if {groups} > 1
        str r7, [sp, #.Ldestination]
    .endif
.endm

@ The last weights of a block lead back to the first, if the load itself can move so far.
.macro cycle_weights map, weights
    .if .Llast && \map == {block} - 1 && .Lweights_wrap
        vldrw.32 \weights, [r5], #16 - {weight_bytes}
    .else
        load_weights \map, \weights
    .endif
.endm

@ q0 and q1 hold the two pixels' values, and q2 to q5 weights. q0 and q2 are loaded a chunk early.
.macro two_pixel_chunk
    dot 0, r0, q0, q2
    cycle_weights 1, q3
    dot 1, r2, q0, q3
    cycle_weights 2, q4
    dot 2, r4, q0, q4
    cycle_weights 3, q5
    dot 3, r6, q0, q5
    then_advance vldrb.8, q1, r3, .Lmove
    dot 0, r8, q1, q2
    .if .Llast
        .if !.Lcompares_early
            cmp r7, r11
        .endif
        strd r0, r2, [r7], #32
        dot 1, r10, q1, q3
        strd r4, r6, [r7, #-24]
        dot 2, r12, q1, q4
        .if !.Lweights_wrap
            advance r5, -{weight_bytes}
        .endif
        load_weights 0, q2
        dot 3, lr, q1, q5
    .else
        load_ahead q0, r1, .Lmove
        dot 1, r10, q1, q3
        load_weights 0, q2
        dot 2, r12, q1, q4
        .if .Lfirst && .Lcompares_early
            cmp r7, r11
        .endif
        dot 3, lr, q1, q5
    .endif
.endm

@ Points r1 at the first window, and r7 at the first sums.
.macro start_sums
    ldr r7, [sp, #.Lscratch]
    .if {gathered}
        mov r1, r7
        advance r1, {windows}
    .else
        ldr r1, [sp, #.Lsource]
    .endif
    advance r7, {sums}
.endm

@ The sums of one block, for every unit of the patch. r11 is where a line's last tile stores. Between
@ tiles, r1 is .Lbehind short of the next window. The comparison goes where an issue slot is free,
@ unless an inner loop would spoil its flags.
.macro two_pixel_sums
    .set .Ltiles, ({pixels} + 1) / 2
    .set .Lweights_wrap, {block} > 1 && {weight_bytes} <= 512
    .set .Lcompares_early, {run_chunks} <= 2 * {unroll}
    step_after ({rows}*{runs}), {rows}, {runs}, (2*{pixel_step})
    .set .Lbehind, .Lstep - 16 * ({run_chunks} - 1) + {overlap}
    load_weights 0, q2
    start_sums
    count_in .Llines, {lines}
2:
    mov r3, r1
    advance r3, {pixel_step}
    advance r1, (0-.Lbehind)
    mov r11, r7
    advance r11, (32*.Ltiles-32)
3:
    load_ahead q0, r1, .Lbehind
    each_chunk two_pixel_chunk, (2*{pixel_step})
    strd r8, r10, [r7, #-16]
    strd r12, lr, [r7, #-8]
    bne 3b
    .if {lines} > 1
        advance r1, (.Lbehind+{line_step}-2*.Ltiles*{pixel_step})
        advance r7, (-16*({pixels}%2))
        count_down .Llines
        bne 2b
    .endif
    advance r5, ({weight_bytes}-16)
.endm

@ The same for windows of one chunk, whose weights stay in their registers. Half of a pixel's sums
@ are stored during the next, so the first stores junk in the slot ahead.
.macro one_chunk_sums
    .set .Lfirst, 1
    load_weights 0, q2
    constant r8, {lines}
    load_weights 1, q3
    constant r9, {pixels}
    load_weights 2, q4
    start_sums
    load_weights 3, q5
2:
    dls lr, r9
3:
    then_advance vldrb.8, q0, r1, {pixel_step}
    dot 0, r0, q0, q2
    strd r4, r6, [r7, #-8]
    dot 1, r2, q0, q3
    dot 2, r4, q0, q4
    strd r0, r2, [r7], #16
    dot 3, r6, q0, q5
    le lr, 3b
    .if {lines} > 1
        advance r1, ({line_step}-{pixels}*{pixel_step})
        subs r8, #1
        bne 2b
    .endif
    strd r4, r6, [r7, #-8]
.endm

@ Copies the runs of each window end to end. A copy may be too long, and the next covers the excess.
.macro gather
    ldr r1, [sp, #.Lsource]
    ldr r3, [sp, #.Lscratch]
    advance r3, {windows}
    constant r2, {source_lines}
    constant r4, {source_pixels}
    .set .Lcopies, ({source_run} + 15) / 16
    .set .Llast_copy, 16 * (.Lcopies - 1) - {source_overlap}
2:
    dls lr, r4
3:
    .set .Lrun, 0
    .rept {source_rows} * {source_runs}
        .set .Lcopy, 1
        .rept .Lcopies - 1
            .set .Lcopy, .Lcopy + 1
            .set .Lmove, 16 - .Lcopy / .Lcopies * {source_overlap}
            vldrb.8 q0, [r1], #.Lmove
            vstrb.8 q0, [r3], #.Lmove
        .endr
        step_after .Lrun, {source_rows}, {source_runs}, {source_pixel_step}
        then_advance vldrb.8, q0, r1, (.Lstep-.Llast_copy)
        .set .Lrun, .Lrun + 1
        .set .Lmove, {source_run} - .Llast_copy
        .if .Lrun == {source_rows} * {source_runs}
            .set .Lmove, .Lmove + {pixel_step} - .Lrun * {source_run}
        .endif
        vstrb.8 q0, [r3], #.Lmove
    .endr
    le lr, 3b
    advance r1, ({source_line_step}-{source_pixels}*{source_pixel_step})
    subs r2, #1
    bne 2b
.endm

.macro forget_dots
    .irp name, each_chunk, dot, load_weights, one_pixel_map, one_pixel_chunk, one_pixel_blocks
        .purgem \name
    .endr
    .irp name, cycle_weights, two_pixel_chunk, start_sums, two_pixel_sums, one_chunk_sums, gather
        .purgem \name
    .endr
.endm
