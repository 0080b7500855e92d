@ Tiles for the Cortex-M0 and M0+, with eight working registers and one unit at a time.
@
@ With halfword weights, the top half of (x0 + x1 * 2^16) * (w1 + w0 * 2^16) is a two-term dot
@ product once ADCS has returned the bottom half's borrow.
@
@ With byte weights, a word holds four maps, and both weights and activations carry an extra 128.
@ Each map sums the word shifted down to its own byte, so the next map's sum is in there 256
@ times over, and is taken out at the end.

.macro enter
    push {{r4-r7, lr}}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {{r4-r7}}
.endm

.macro leave
    pop {{r4-r7}}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    pop {{r4-r7, pc}}
.endm

@ The outer loops can be too long for B, and hold no sum in lr.
.macro again depth, label
    beq 9f
    .if \depth <= 3
        bl \label
    .else
        b \label
    .endif
9:
.endm

.macro constant register, value
    .if (\value) < 256
        movs \register, #\value
    .else
        constant \register, ((\value)>>8)
        lsls \register, \register, #8
        .if (\value) & 255
            adds \register, #(\value) & 255
        .endif
    .endif
.endm

.macro plus register, bytes, spare
    .if (\bytes) >= 256
        constant \spare, \bytes
        adds \register, \spare
    .elseif (\bytes) > 0
        adds \register, #\bytes
    .elseif (\bytes) < 0
        constant \spare, (-(\bytes))
        subs \register, \spare
    .endif
.endm

.macro point register, base, bytes
    constant \register, \bytes
    adds \register, \base
.endm

.macro denoise
.endm

.macro load_sum base, offset
    ldr r2, [\base, #\offset]
    mov sum, r2
.endm

@ LDM is the cheaper load, where the biases come in the stream and fill whole register lists.
.macro load_biases
    .if .Lmaps == 8 && !{unit_biases}
        ldm r1!, {{r2-r5}}
        mov lr, r2
        mov r12, r3
        mov r11, r4
        mov r10, r5
        ldm r1!, {{r3-r6}}
        mov r9, r3
        mov r8, r4
        movs r7, r5
    .elseif {maps_per_word} == 1 && .Lmaps == 3 && !{unit_biases}
        ldm r1!, {{r5-r7}}
    .else
        load_each_bias
        .irp map, 5, 6, 7
            .if {maps_per_word} == 1 && \map - 5 < .Lmaps
                pick sum, (\map-5), 0
                mov r\map, sum
            .endif
        .endr
    .endif
.endm

.macro load_byte register, base, offset
    constant \register, \offset
    ldrsb \register, [\base, \register]
.endm

.macro mac lane, x, weight
    copy_biases
    pick sum, 0, \lane
    movs r7, \x
    muls r7, \weight, r7
    add sum, r7
.endm

.macro reach limit
    .if .Lx < 0 || .Lx > \limit
        settle
    .endif
.endm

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

@ Sums 6 and 7 have gone to the frame, to free their registers.
.macro take register, index
    .if \index < 6
        pick sum, 0, \index
        mov \register, sum
    .else
        ldr \register, [sp, #.Lspill + 4 * (\index - 6)]
    .endif
.endm

.macro drop_half register
    .if {rounds_negatives}
        asrs \register, \register, #16
    .else
        lsrs \register, \register, #16
    .endif
.endm

@ Takes the sum in r2 to an int8 in r4. r7 is the left shift and negative step, r5 and r6 are the
@ halves of the multiplier, and `other` is free. The halves are signed only if sums can be.
.macro round
    .if {rounds_negatives}
        .if .Laddend_is_held
            mov r4, r12
        .else
            ldr r4, [r1, #.Lw + 8]
        .endif
        lsls r2, r7
        bpl 8f
        lsrs r3, r7, #8
        subs r4, r3
8:
        mov other, r4
        sxth r3, r2
        subs r2, r3
    .else
        movs r4, #128
        lsls r2, r7
        bmi 9f
        uxth r3, r2
    .endif
    asrs r2, r2, #16
    movs r4, r3
    muls r4, r5, r4
    drop_half r4
    muls r3, r6, r3
    adds r4, r3
    movs r3, r2
    muls r3, r5, r3
    adds r4, r3
    drop_half r4
    muls r2, r6, r2
    adds r4, r2
    .if {rounds_negatives}
        add r4, other
    .elseif .Laddend_is_held
        add r4, r12
    .else
        ldr r2, [r1, #.Lw + 8]
        adds r4, r2
    .endif
    .if {shift}
        asrs r4, r4, #{shift}
    .else
        ldr r2, [r1, #.Lw + 12]
        asrs r4, r2
        asrs r2, r2, #24
        adds r4, r2
    .endif
    .if {rounds_negatives}
        sxtb r2, r4
        cmp r2, r4
        beq 9f
        asrs r2, r4, #31
        movs r4, #127
        eors r4, r2
    .else
        cmp r4, #127
        ble 9f
        movs r4, #127
    .endif
9:
.endm

@ If the second word reaches sums 6 and 7, it is separated first, while those are in registers.
.macro finish
    settle
    .if .Lmaps > 6
        mov r4, r8
        lsls r3, r4, #8
        negs r3, r3
        add r9, r3
        lsls r3, r7, #8
        subs r4, r3
        mov r8, r4
        .if .Lmaps == 8
            lsls r3, r6, #8
            subs r7, r3
            str r6, [sp, #.Lspill + 4]
        .endif
        str r7, [sp, #.Lspill]
    .endif
    ldr r0, [sp, #.Ldestination]
    .if {maps} > {block} && {lanes} > 1
        adds r2, r0, #.Lmaps
        str r2, [sp, #.Ldestination]
    .endif
    .irp map, 0, 1, 2, 3, 4, 5, 6, 7
        .if \map < .Lmaps
            .if \map == 0 || !{uniform}
                ldr r7, [r1, #.Lw]
                ldr r6, [r1, #.Lw + 4]
                .if {rounds_negatives}
                    sxth r5, r6
                .else
                    uxth r5, r6
                .endif
                lsrs r6, r6, #16
            .endif
            .irp lane, 0, 1, 2, 3, 4, 5
                .if \lane < {lanes}
                    finish_unit \map, \lane
                .endif
            .endr
            .if \map + 1 == .Lmaps || !{uniform}
                .set .Lw, .Lw + 4 * {rounding_words}
            .endif
        .endif
    .endr
    .if {maps} > {block} && {lanes} == 1
        adds r0, #.Lmaps
        str r0, [sp, #.Ldestination]
    .endif
    settle
.endm

.macro finish_unit map, lane
    .if \lane > 0
        plus r0, {output_lane_step}, r2
    .endif
    take r2, (\map*{lanes}+\lane)
    .if {maps_per_word} == 4 && !{slides}
        .if \map % 4 < 3 && \map + 1 < .Lmaps && (\map < 4 || .Lmaps <= 6)
            take r3, (\map+1)
            lsls r3, r3, #8
            subs r2, r3
        .endif
        .if \map == 0 || (\map == 1 && {rounds_negatives})
            ldr r3, [sp, #.Lspare]
            mov lr, r3
        .endif
        add r2, lr
    .endif
    .if \map < 6
        pick other, \map, \lane
    .endif
    .set .Laddend_is_held, {uniform} && .Lmaps > 4 && \map >= 2
    .if .Laddend_is_held && \map == 2
        ldr r3, [r1, #.Lw + 8]
        mov r12, r3
    .endif
    round
    strb r4, [r0, #\map]
.endm

.macro forget_armv6m
    forget enter, leave, again, constant, plus, point, denoise, load_sum, load_biases
    forget load_byte, mac, reach, gather, fold, bias_bytes, bias_quad, load_pair, gather_quad
    forget gather_rest, multiply, byte_inputs, byte_word, byte_quad, halfword_pairs, dot
    forget halfword_quad, take, drop_half, round, finish, finish_unit
.endm
