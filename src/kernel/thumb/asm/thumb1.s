@ The basic steps of the ARMv6-M tiles, and their rounding, which has no long multiplication.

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

.macro forget_thumb1
    forget enter, leave, again, constant, plus, point, denoise, load_sum, load_biases
    forget load_byte, mac, reach, take, drop_half, round, finish, finish_unit
.endm
