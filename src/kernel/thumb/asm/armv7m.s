@ Tiles for the Cortex-M3, which get two products from one MUL.
@
@ The top half of (x0 + x1 * 2^16) * (w1 + w0 * 2^16) is x0 * w0 + x1 * w1, and its bottom half is
@ within 2^14 of zero. So a shift by 14 leaves four times the dot product, less 0 or 1. A sum keeps
@ two spare bits to absorb that, and sets them again after every third step.
@
@ A word of weights is one such pair, or those of two maps in alternate bytes, each plus 128.

.macro denoise
    .if .Lsteps % 3
        .irp index, 0, 1, 2, 3, 4, 5
            .if \index < .Lmaps * {lanes}
                pick sum, 0, \index
                orr sum, sum, #3
            .endif
        .endr
    .endif
    .set .Lsteps, 0
.endm

.macro prepare_widen
    mov r6, #0x00ff00ff
.endm

.macro prepare_multiply
    .if !{gathers}
        prepare_widen
    .endif
.endm

@ From four bytes in `odd`, each plus 128, makes the pairs (0, 2) and (1, 3).
.macro unpack even, odd
    and \even, \odd, r6
    and \odd, r6, \odd, lsr #8
    sub \even, \even, #0x00800080
    sub \odd, \odd, #0x00800080
.endm

.macro widen even, odd
    eor \odd, \odd, #0x80808080
    unpack \even, \odd
.endm

.macro join pair, high
    add \pair, \pair, \high, lsl #16
.endm

.macro dot map, lane, x, weights, product, step=0
    .if \lane < {lanes} && \map < .Lmaps
        pick_addend \map, \lane
        mul \product, \x, \weights
        add sum, other, \product, asr #14
        .if (.Lsteps + \step) % 3 == 2
            orr sum, sum, #3
        .endif
    .endif
.endm

.macro wide_pair count
    reach
    .irp lane, 2, 3, 4
        .if \lane - 2 < {lanes}
            ldr r\lane, [r0, #.Lx + 4 * (\lane - 2)]
        .endif
    .endr
    ldr r5, [r1, #.Lw]
    .if .Lwords == 2
        ldr r6, [r1, #.Lw + 4]
    .elseif .Lmaps == 2
        bic r6, r5, #0x00ff00ff
        subs r5, r5, r6
        lsrs r6, r6, #8
        sub r5, r5, #0x00800080
        sub r6, r6, #0x00800080
    .endif
    .irp lane, 2, 3, 4
        dot 0, (\lane-2), r\lane, r5, r7
        dot 1, (\lane-2), r\lane, r6, r7
    .endr
    .set .Lx, .Lx + 4 * {lanes}
    .set .Lw, .Lw + 4 * .Lwords
    .set .Lsteps, .Lsteps + 1
.endm

.macro apply word, weights, x, step
    .set .Lmap, \word * {maps_per_word}
    .if {maps_per_word} == 2 && .Lmap + 1 < .Lmaps
        unpack r7, \weights
        dot .Lmap, 0, \x, r7, r7, \step
        dot (.Lmap+1), 0, \x, \weights, \weights, \step
    .else
        dot .Lmap, 0, \x, \weights, \weights, \step
    .endif
.endm

.macro direct_quad
    reach
    ldr r3, [r0, #.Lx]
    .irp word, 0, 1, 2, 3, 4, 5
        .if \word < .Lwords
            ldr r4, [r1, #.Lw + 4 * \word]
            ldr r5, [r1, #.Lw + 4 * (.Lwords + \word)]
            .if \word == 0
                widen r2, r3
            .endif
            apply \word, r4, r2, 0
            apply \word, r5, r3, 1
        .endif
    .endr
    .set .Lx, .Lx + 4
    .set .Lw, .Lw + 8 * .Lwords
    .set .Lsteps, .Lsteps + 2
.endm

.macro direct_pair count
    reach
    load_pair r2, r3, .Lx, \count
    .irp word, 0, 1, 2, 3, 4, 5
        .if \word < .Lwords
            ldr r4, [r1, #.Lw + 4 * \word]
            apply \word, r4, r2, 0
        .endif
    .endr
    .set .Lx, .Lx + \count
    .set .Lw, .Lw + 4 * .Lwords
    .set .Lsteps, .Lsteps + 1
.endm

.macro shift_sum map, lane
    .if !{slides}
        asr sum, sum, #2
    .endif
    lsls sum, sum, r2
.endm

.macro scale
    smull r6, sum, sum, r3
    add sum, r4
.endm

.macro forget_armv7m
    forget denoise, prepare_widen, prepare_multiply, unpack, widen, join, dot, wide_pair
    forget apply, direct_quad, direct_pair, shift_sum, scale
.endm
