@ The body of a tile: loops over the tiles of a patch, the groups of a tile, and the blocks of a
@ group. A block is `lanes` units by .Lmaps maps, with one register for each sum. Each core's files
@ supply the steps: `gather`, `load_biases`, `multiply` and `finish`.
@
@ The frame holds, from SP up: sums that wait, a count for each depth of loop, three working words,
@ the four register arguments, the saved registers, and the two stack arguments.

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
@ A wide tile on a DSP core keeps its pointer to the columns a word behind: see `open`.
.set .Lcolumns_lag, 4 * {free_writeback} * {gathers} * (1 - {winograd})
.if {has_table}
    .set .Lsource, .Lspare + 4
    .set .Ldestination, .Lspare + 8
.else
    .set .Lsource, .Linput
    .set .Ldestination, .Loutput
.endif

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
        .set .Lx, .Lcolumns_lag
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
        .set .Lw, .Lcolumns_lag
        gather
        mov r1, r12
        .set .Lx, 0
        .set .Lw, 0
    .endif
    .if .Lcolumns_lag && {shift} && {group_maps} / {block} > 1
        wide_blocks
    .else
        loop 3, ({group_maps}/{block})
        open 3
        block {block}
        close 3
    .endif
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
    plus r3, (-.Lcolumns_lag), r4
    push {{r0-r3}}
    sub sp, #.Llocals
    .if {rolls}
        roll_patch
    .else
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
    .endif
    add sp, #.Llocals + 16
    leave
.endm

.macro forget_patch
    forget advance, start_sums, load_each_bias, block, seek, group, start_tile, patch
.endm
