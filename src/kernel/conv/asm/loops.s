@ The loops that every tile shares: over the tiles of a patch, the groups of a tile, and the blocks
@ of a group. A block is `lanes` units by `n` maps, with one register for each sum.
@
@ r0 reads activations, r1 reads the stream of constants, and r2 is free between steps. Both
@ pointers move lazily: .Lx and .Lw are how far past them the next value lies.

.set .Lspill, 0
.set .Lcounts, {spill_bytes} - 4
.set .Lspare, .Lcounts + 32
.set .Llocals, .Lspare + 12
.set .Linput, .Llocals
.set .Loutput, .Llocals + 4
.set .Lstream, .Llocals + 8
.set .Lcolumns, .Llocals + 12
.set .Ltable, .Llocals + 52
.set .Lbiases, .Llocals + 56
.if {has_table}
    .set .Lsource, .Lspare + 4
    .set .Ldestination, .Lspare + 8
.else
    .set .Lsource, .Linput
    .set .Ldestination, .Loutput
.endif
.set .Lx, 0
.set .Lw, 0
.set .Lsumming, 0
.set .Lsteps, 0
.set .Lfresh, 0
.set .Llane_pointers, 1

@ Makes `name` an alias of the register that holds a sum.
.macro pick name, map, lane
    .unreq \name
    .set .Lindex, 0
    .irp register, lr, r12, r11, r10, r9, r8, r7, r6
        .if .Lindex == (\map) * {lanes} + (\lane)
            \name .req \register
        .endif
        .set .Lindex, .Lindex + 1
    .endr
.endm

@ Only the last lane of a map loads its bias. The others are fresh, a bit each in .Lfresh, until
@ their first product is added to that lane's. This picks `sum`, and as `other` what it adds to.
.macro pick_addend map, lane
    pick sum, \map, \lane
    .set .Lbit, 1 << ((\map) * {lanes} + (\lane))
    .if .Lfresh & .Lbit
        pick other, \map, ({lanes}-1)
    .else
        pick other, \map, \lane
    .endif
    .set .Lfresh, .Lfresh & ~.Lbit
.endm

.macro copy_biases
    .irp index, 0, 1, 2, 3, 4, 5, 6
        .if .Lfresh & (1 << \index)
            pick_addend (\index/{lanes}), (\index%{lanes})
            mov sum, other
        .endif
    .endr
.endm

@ Brings the registers up to date.
.macro settle
    .if .Lfresh
        copy_biases
    .endif
    denoise
    .irp lane, 1, 2
        .if \lane < .Llane_pointers
            pick other, 0, (6-\lane)
            plus other, .Lx, r2
        .endif
    .endr
    plus r0, .Lx, r2
    plus r1, .Lw, r2
    .set .Lx, 0
    .set .Lw, 0
.endm

@ Sets up a loop of `count` steps with `unroll` in each pass. The caller then writes .Lcopies steps,
@ each between `open` and `close`. The assembler's limit on nested macros rules out a callback.
.macro loop depth, count, unroll=1
    .set .Lunroll\depth, \unroll
    .if .Lunroll\depth == 0
        .set .Lunroll\depth, 1
    .endif
    .set .Lpasses\depth, (\count) / .Lunroll\depth
    .set .Lcopy\depth, 0
    .set .Lcopies, \count
    .if .Lpasses\depth > 1
        .set .Lcopies, .Lunroll\depth + (\count) % .Lunroll\depth
    .endif
.endm

@ The innermost loop of the sums ends where its weights do, which is cheaper than a count.
.macro open depth
    .if .Lpasses\depth > 1 && .Lcopy\depth == 0
        settle
        .if \depth == 7 && .Lsumming
            point r2, r1, (.Lpasses7*.Lunroll7*.Lstep_bytes)
        .else
            constant r2, .Lpasses\depth
        .endif
        str r2, [sp, #.Lcounts + 4 * \depth]
\depth:
    .endif
.endm

.macro close depth
    .set .Lcopy\depth, .Lcopy\depth + 1
    .if .Lpasses\depth > 1 && .Lcopy\depth == .Lunroll\depth
        settle
        ldr r2, [sp, #.Lcounts + 4 * \depth]
        .if \depth == 7 && .Lsumming
            cmp r1, r2
        .else
            subs r2, #1
            str r2, [sp, #.Lcounts + 4 * \depth]
        .endif
        again \depth, \depth\()b
    .endif
.endm

.macro repeat depth, count, unroll, step
    loop \depth, \count, \unroll
    .rept .Lcopies
        open \depth
        \step
        close \depth
    .endr
.endm

@ Visits `len` adjacent values: four at a time with `quad`, then the last few with `rest`.
.macro walk_run len, unroll, quad, rest
    .set .Lcarries, {long_sums} && .Lsumming
    loop 6, (.Lcarries*(\len)/512)
    .rept .Lcopies
        open 6
        repeat 7, 128, \unroll, \quad
        carry
        close 6
    .endr
    .set .Llast, (\len) - .Lcarries * (\len) / 512 * 512
    repeat 7, (.Llast/4), \unroll, \quad
    .if .Llast % 4
        \rest (.Llast%4)
    .endif
    .if .Lcarries && .Llast
        carry
    .endif
.endm

@ Visits the input of one filter.
.macro walk_window unroll, quad, rest
    loop 4, {rows}, ((\unroll)/({runs}*(({run}+3)/4)))
    .rept .Lcopies
        open 4
        loop 5, {runs}, ((\unroll)/(({run}+3)/4))
        .rept .Lcopies
            open 5
            walk_run {run}, \unroll, \quad, \rest
            .set .Lx, .Lx + {tap_step} - {run}
            close 5
        .endr
        .set .Lx, .Lx + {row_step} - {runs} * {tap_step}
        close 4
    .endr
.endm

@ Adds to a pointer in the frame.
.macro advance slot, bytes
    ldr r2, [sp, #\slot]
    plus r2, \bytes, r3
    str r2, [sp, #\slot]
.endm

@ Starts the sums of a block from their biases, and points r0 at their activations.
.macro start_sums
    .if {unit_biases}
        ldr r3, [sp, #.Lbiases]
    .endif
    .if {gathers}
        ldr r0, [sp, #.Lcolumns]
    .elseif !{keeps_source}
        ldr r0, [sp, #.Lsource]
    .endif
    load_biases
.endm

.macro load_each_bias
    .irp map, 0, 1, 2, 3, 4, 5, 6, 7
        .irp lane, 0, 1, 2, 3, 4, 5
            .if \map < .Lmaps && \lane < {lanes}
                pick sum, \map, \lane
                .if {unit_biases}
                    load_sum r3, (4*(\map*{lanes}+\lane))
                .elseif \lane == {lanes} - 1
                    load_sum r1, (.Lw+4*\map)
                .else
                    .set .Lfresh, .Lfresh | (1 << (\map * {lanes} + \lane))
                .endif
            .endif
        .endr
    .endr
    .if {unit_biases}
        adds r3, #4 * .Lmaps * {lanes}
        str r3, [sp, #.Lbiases]
    .else
        .set .Lw, .Lw + 4 * .Lmaps
    .endif
.endm

.macro block maps
    .set .Lmaps, \maps
    .set .Lwords, (.Lmaps + {maps_per_word} - 1) / {maps_per_word}
    .set .Lstep_bytes, 8 * .Lwords * (1 + {maps_per_word} / 4)
    .set .Lsumming, 1
    .if {winograd}
        winograd_block
    .else
        start_sums
        .if {slides}
            repeat 4, {rows}, {unroll}, slide_row
            .set .Lw, .Lw + {slide_padding}
        .else
            multiply
        .endif
        .set .Lx, {keeps_source} * (.Lx - {rows} * {row_step})
        .set .Lsteps, 0
        finish
    .endif
.endm

@ Points a register at the window of one lane. r2 holds the tile's entry, and r3 the source.
.macro seek register, lane
    .if \lane == 0
        ldr r3, [sp, #.Lsource]
        .if {has_table}
            ldr r2, [sp, #.Ltable]
        .endif
        ldr r1, [sp, #.Lcolumns]
    .endif
    .if {has_table}
        ldrh \register, [r2, #2 + 2 * \lane]
        add \register, r3
    .else
        mov \register, r3
    .endif
.endm

.macro group
    .if {gathers}
        mov r12, r1
        .set .Lsumming, 0
        seek r0, 0
        gather
        mov r1, r12
        .set .Lx, 0
        .set .Lw, 0
    .endif
    loop 3, ({group_maps}/{block})
    open 3
    block {block}
    close 3
    .if {group_maps} % {block}
        block ({group_maps}%{block})
    .endif
    .if {keeps_source}
        .set .Lx, .Lx + {group_channels}
    .elseif {groups} > 1
        advance .Lsource, {group_channels}
    .endif
.endm

.macro start_tile
    ldr r0, [sp, #.Ltable]
    ldr r4, [sp, #.Loutput]
    ldr r5, [sp, #.Linput]
    .if !{local}
        ldr r1, [sp, #.Lstream]
    .endif
    ldrh r2, [r0]
    .if !{gathers}
        ldrh r3, [r0, #2]
        adds r5, r3
        adds r0, #{entry_bytes}
        str r0, [sp, #.Ltable]
    .endif
    adds r4, r2
    str r4, [sp, #.Ldestination]
    .if {keeps_source}
        mov r0, r5
    .else
        str r5, [sp, #.Lsource]
    .endif
.endm

.macro patch
    enter
    push {{r0-r3}}
    sub sp, #.Llocals
    mov r1, r2
    loop 1, {tiles}
    open 1
        .if {has_table}
            start_tile
        .endif
        loop 2, {groups}, {group_unroll}
        .rept .Lcopies
            open 2
            group
            close 2
        .endr
        .if {has_table} && {gathers}
            advance .Ltable, {entry_bytes}
        .endif
        .set .Lx, 0
        .set .Lw, {local} * .Lw
    close 1
    add sp, #.Llocals + 16
    leave
.endm

.macro forget_loops
    forget pick, pick_addend, copy_biases, settle, loop, open, close, repeat, walk_run
    forget walk_window, advance, start_sums, load_each_bias, block, seek, group, start_tile
    forget patch
.endm

@ Macros outlive the function, and the next tile defines them afresh.
.macro forget names:vararg
    .irp name, \names
        .purgem \name
    .endr
.endm
