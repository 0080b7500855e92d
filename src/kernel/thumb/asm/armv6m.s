@ Tiles for the Cortex-M0 and M0+, with eight working registers and one unit at a time.
@
@ With halfword weights, the top half of (x0 + x1 * 2^16) * (w1 + w0 * 2^16) is a two-term dot
@ product once ADCS has returned the bottom half's borrow.
@
@ With byte weights, a word holds four maps, and both weights and activations carry an extra 128.
@ Each map sums the word shifted down to its own byte, so the next map's sum is in there 256
@ times over, and is taken out at the end.

.macro gather
    .if {aligned}
        movs r4, #1
        lsls r5, r4, #16
        adds r5, r4
        lsls r6, r5, #7                     @ 0x00800080
        lsls r4, r6, #8
        adds r4, r6                         @ 0x80808080
        lsls r7, r5, #8
        subs r5, r7, r5                     @ 0x00ff00ff
    .endif
    .if {maps_per_word} == 4
        .set .Lcopies_words, {aligned} && ({run} % 4 == 0 || {rows} * {runs} == 1)
        .set .Lfolds_late, .Lcopies_words && {rows} * {runs} * {run} <= 1000
        movs r6, #0
        movs r7, #0
        walk_window {gather_unroll}, bias_quad, bias_bytes
        .if .Lfolds_late
            fold r6
            fold r7
            adds r7, r6
        .endif
        lsls r7, r7, #7
        negs r7, r7
        str r7, [sp, #.Lspare]
    .else
        walk_window {gather_unroll}, gather_quad, gather_rest
    .endif
.endm

@ Adds the halves of a register.
.macro fold register
    lsrs r3, \register, #16
    uxth \register, \register
    adds \register, r3
.endm

@ Copies activations with 128 added, and totals them in r7. Words are totalled in the halves of
@ r6 and r7, as long as those cannot overflow.
.macro bias_bytes count
    .if .Lx < 0 || .Lx + \count > 32 || .Lw + \count > 32
        settle
    .endif
    movs r3, #128
    .rept \count
        ldrb r2, [r0, #.Lx]
        eors r2, r3
        strb r2, [r1, #.Lw]
        adds r7, r2
        .set .Lx, .Lx + 1
        .set .Lw, .Lw + 1
    .endr
.endm

.macro bias_quad
    .if .Lcopies_words
        reach 124
        ldr r2, [r0, #.Lx]
        eors r2, r4
        stm r1!, {{r2}}
        lsrs r3, r2, #8
        ands r2, r5
        ands r3, r5
        .if .Lfolds_late
            adds r6, r3
        .else
            adds r2, r3
            fold r2
        .endif
        adds r7, r2
        .set .Lx, .Lx + 4
    .else
        bias_bytes 4
    .endif
.endm

.macro load_pair pair, low, high
    load_byte \pair, r0, (.Lx+\low)
    load_byte r7, r0, (.Lx+\high)
    lsls r7, r7, #16
    adds \pair, r7
.endm

.macro gather_quad
    reach 124
    .if {aligned}
        ldr r3, [r0, #.Lx]
        eors r3, r4
        movs r2, r3
        ands r2, r5
        subs r2, r6
        lsrs r3, r3, #8
        ands r3, r5
        subs r3, r6
    .else
        load_pair r2, 0, 2
        load_pair r3, 1, 3
    .endif
    stm r1!, {{r2, r3}}
    .set .Lx, .Lx + 4
.endm

.macro gather_rest count
    reach 252
    .if \count == 1
        load_byte r2, r0, .Lx
    .else
        load_pair r2, 0, 1
    .endif
    .if \count == 3
        load_byte r3, r0, (.Lx+2)
        stm r1!, {{r2, r3}}
    .else
        stm r1!, {{r2}}
    .endif
    .set .Lx, .Lx + \count
.endm

.macro multiply
    settle
    .if {maps_per_word} == 4
        walk_run ({rows}*{runs}*{run}), {unroll}, byte_quad, byte_inputs
    .else
        walk_run (2*{pairs}), {unroll}, halfword_quad, halfword_pairs
        .irp map, 5, 6, 7
            .if \map - 5 < .Lmaps
                pick sum, (\map-5), 0
                mov sum, r\map
            .endif
        .endr
    .endif
.endm

.macro byte_inputs count
    .rept \count
        reach 31
        ldrb r2, [r0, #.Lx]
        .if .Lwords == 2
            ldm r1!, {{r4, r5}}
            byte_word r5, 4
        .else
            ldm r1!, {{r4}}
        .endif
        byte_word r4, 0
        .set .Lx, .Lx + 1
    .endr
.endm

.macro byte_word weights, first
    .irp byte, 3, 2, 1
        .if \first + \byte < .Lmaps
            pick sum, (\first+\byte), 0
            lsrs r3, \weights, #8 * \byte
            muls r3, r2, r3
            add sum, r3
        .endif
    .endr
    pick sum, \first, 0
    muls \weights, r2, \weights
    add sum, \weights
.endm

.macro byte_quad
    byte_inputs 4
.endm

@ Up to three sums, in r5-r7. Weights are loaded two words at a time, across the pairs.
.macro halfword_pairs count
    reach 120
    .set .Lleft, \count / 2 * .Lmaps
    .set .Lheld, 0
    .rept \count / 2
        ldr r2, [r0, #.Lx]
        .irp map, 5, 6, 7
            .if \map - 5 < .Lmaps
                .if .Lheld
                    dot r\map, r4
                .elseif .Lleft > 1
                    ldm r1!, {{r3, r4}}
                    dot r\map, r3
                .else
                    ldm r1!, {{r3}}
                    dot r\map, r3
                .endif
                .set .Lheld, 1 - .Lheld
                .set .Lleft, .Lleft - 1
            .endif
        .endr
        .set .Lx, .Lx + 4
    .endr
.endm

.macro dot total, weights
    muls \weights, r2, \weights
    asrs \weights, \weights, #16
    adcs \total, \weights
.endm

.macro halfword_quad
    halfword_pairs 4
.endm

.macro forget_armv6m
    forget gather, fold, bias_bytes, bias_quad, load_pair, gather_quad, gather_rest, multiply
    forget byte_inputs, byte_word, byte_quad, halfword_pairs, dot, halfword_quad
.endm
