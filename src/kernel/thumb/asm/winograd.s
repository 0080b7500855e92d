@ Winograd's F(4, 3) down the rows, exact in integers: six products give four rows of a window
@ that is three rows high. A tile is 4 rows by 4 units. The weights are scaled by 24.
@
@ The columns buffer holds six planes of halfwords, one for each product.

.set .Lplane, 2 * (3 * {lane_step} + {run})

.macro winograd_gather
    repeat 7, (.Lplane/8), 1, transform_quad
.endm

@ Adding 128 makes every value positive, so that one plain shift scales both halves of a word.
.macro transform_quad
    .irp row, 0, 1, 2, 3, 4, 5
        pick sum, 0, (\row+2)
        ldr sum, [r0, #\row * {row_step}]
    .endr
    .irp register, r11, r10, r9, r8, r7, r6
        eor \register, \register, #0x80808080
    .endr
    transform_pair 0, 0
    transform_pair 4, 8
    .set .Lx, 4
    .set .Lw, 8
.endm

@ Rows 0 to 5 are in r11 down to r6.
.macro transform_pair at, rotation
    uxtb16 r2, r9, ror #\rotation
    uxtb16 r4, r7, ror #\rotation
    uxtb16 r3, r11, ror #\rotation
    add r3, r4, r3, lsl #2
    add r5, r2, r2, lsl #2
    ssub16 r3, r3, r5
    str r3, [r1, #\at]                      @ 4 d0 - 5 d2 + d4
    ssub16 lr, r4, r2                       @ d4 - d2
    lsls r2, r2, #2
    ssub16 r4, r4, r2                       @ d4 - 4 d2
    uxtb16 r2, r10, ror #\rotation
    uxtb16 r3, r8, ror #\rotation
    ssub16 r5, r3, r2
    sadd16 r5, r5, r5                       @ 2 d3 - 2 d1
    sadd16 lr, lr, r5
    str lr, [r1, #\at + 3 * .Lplane]        @ -2 d1 - d2 + 2 d3 + d4
    sadd16 r5, r5, r5
    ssub16 lr, lr, r5
    str lr, [r1, #\at + 4 * .Lplane]        @ 2 d1 - d2 - 2 d3 + d4
    lsls r2, r2, #2
    ssub16 r5, r3, r2                       @ d3 - 4 d1
    sadd16 lr, r4, r5
    str lr, [r1, #\at + .Lplane]            @ -4 d1 - 4 d2 + d3 + d4
    ssub16 lr, r4, r5
    str lr, [r1, #\at + 2 * .Lplane]        @ 4 d1 - 4 d2 - d3 + d4
    uxtb16 r4, r6, ror #\rotation
    add r2, r4
    add r3, r3, r3, lsl #2
    ssub16 r2, r2, r3
    str r2, [r1, #\at + 5 * .Lplane]        @ 4 d1 - 5 d3 + d5
.endm

.macro winograd_pair
    four_lanes (2*{lane_step})
    .set .Lx, .Lx + 4
    .set .Lw, .Lw + 4 * .Lwords
.endm

.macro winograd_quad
    winograd_pair
    winograd_pair
.endm

@ The loop's counter, from 6 down to 1, also picks the row of the frame that takes the sums.
.macro winograd_product
    movs r6, #0
    .irp register, r7, r8, r9, r10, r11, r12, lr
        mov \register, r6
    .endr
    repeat 7, ({run}/4), {unroll}, winograd_quad
    .set .Lx, .Lx + .Lplane - 2 * {run}
    ldr r2, [sp, #.Lcounts + 4 * 4]
    add r2, sp, r2, lsl #5
    stmdb r2, {{r6-r12, lr}}
.endm

@ Four rows of one unit. Dividing by 3 is a multiplication by its inverse, which r12 holds.
.macro winograd_outputs map
    .irp product, 0, 1, 2, 3, 4, 5
        pick sum, 0, (\product+2)
        ldr sum, [r1, #32 * (5 - \product)]
    .endr
    add r10, r9                             @ m1 + m2
    sub r9, r10, r9, lsl #1                 @ m1 - m2
    add r8, r7                              @ m3 + m4
    sub r7, r8, r7, lsl #1                  @ m3 - m4
    add r11, r10
    add r11, r8
    add r6, r9
    add r6, r6, r7, lsl #3
    add r9, r9, r7, lsl #1
    add r10, r10, r8, lsl #2
    .set .Lrow, 0
    .irp register, r11, r9, r10, r6
        .unreq sum
        sum .req \register
        mla sum, sum, r12, lr
        lsls sum, sum, r2
        round
        .if {output_row} < 1360
            strb sum, [r0, #.Lrow + \map]
        .else
            constant r7, .Lrow
            add r7, r0
            strb sum, [r7, #\map]
        .endif
        .set .Lrow, .Lrow + {output_row}
    .endr
.endm

.macro winograd_block
    ldr r0, [sp, #.Lcolumns]
    repeat 4, 6, 1, winograd_product
    .irp map, 0, 1
        .if \map < .Lmaps
            ldr r0, [sp, #.Ldestination]
            ldr lr, [r1]
            .set .Lw, 4
            load_rounding
            adds r1, #.Lw
            str r1, [sp, #.Lspare]
            mov r12, #0xaaaaaaaa
            add r12, #1
            add r1, sp, #28 - 16 * \map
8:
            winograd_outputs \map
            plus r0, {output_lane_step}, r7
            subs r1, #4
            add r7, sp, #16 - 16 * \map
            cmp r1, r7
            bhs 8b
            ldr r1, [sp, #.Lspare]
        .endif
    .endr
    .set .Lw, 0
    advance .Ldestination, .Lmaps
.endm

.macro forget_winograd
    forget winograd_gather, transform_quad, transform_pair, winograd_pair, winograd_quad
    forget winograd_product, winograd_outputs, winograd_block
.endm
