@ The rolling tile, for small filters that read one channel. A map's weights and rounding stay in
@ registers while its whole patch goes by, a column of the window at a time. Each column is added
@ to every unit that covers it, and the oldest of those is then done.
@
@ It reads the input where it lies. Taps on padding are left out, so each kind of edge has its own
@ code and its own bias. A patch spans the layer's width.
@
@ r0 reads and r1 writes, and .Lx and .Lw are how far past them the next column and unit lie. r2 and
@ up take a column. Then come the open sums, oldest first, the bias, and the weights. r12 is the
@ multiplier and lr the addend.
@
@ The first two rows of the window have a word of weights for each tap. A row without a partner
@ has a halfword, after one that holds the map's right shift and, negated, its step for ties.

.set .Lweights, 12 - {weight_words}
.set .Lsingles, .Lweights + ({rows} / 2) * {taps}
.set .Lsums, .Lweights - 1 - {open_sums}
.set .Lcolumn_kinds, {left_units} + 1 + {right_units}
.set .Lfirst_right, {left_units} + {middle_units}
.set .Lmiddle_rows, {patch_rows} - {top_rows} - {bottom_rows}
.set .Lcompares_rows, {has_table} || ({row_unroll} == 1 && .Lmiddle_rows > 1)
.set .Lrows_end, .Lspare
.set .Ledges, .Lspare + 4
.set .Lstream_end, .Lspare + 8

.macro name alias, number
    .unreq \alias
    .irp register, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
        .if \register == \number
            \alias .req r\register
        .endif
    .endr
.endm

@ A row that a load cannot reach gets an address of its own, ahead of the loads.
.macro aim register, row, ahead=0
    .set .Lat, .Lx + \row * {row_step} + \ahead
    .if .Lat >> 12
        add \register, r0, #.Lat & ~4095
    .endif
.endm

.macro fetch register, row, ahead=0
    .set .Lat, .Lx + \row * {row_step} + \ahead
    .if .Lat >> 12
        ldrsb \register, [\register, #.Lat & 4095]
    .else
        ldrsb \register, [r0, #.Lat]
    .endif
.endm

@ The units of the left edge all start at the first column, from biases of their own.
.macro load_left_biases
    .set .Lunit, 0
    .rept {left_units} * !.Lcolumn
        name sum, (.Lsums+.Lunit)
        ldr sum, [sp, #.Lspill + 4 * .Lunit]
        .set .Lunit, .Lunit + 1
    .endr
.endm

.macro fetch_two upper, lower, ahead=0
    aim r2, \upper
    aim r3, \lower, \ahead
    load_left_biases
    fetch r2, \upper
    fetch r3, \lower, \ahead
.endm

@ Leaves a pair, or the second row alone, in r2, and the row without a partner in register .Lsingle.
.macro load_column
    .set .Lsingle, 3
    .if .Lloaded_ahead
        .set .Lloaded_ahead, 0
    .elseif {rows} == 1 && .Lmore
        fetch_two 0, 0, {column_step}
        .set .Lsingle, 2
        .set .Lloaded_ahead, 1
    .elseif {rows} == 1
        aim r3, 0
        load_left_biases
        fetch r3, 0
    .elseif .Lskips_first
        fetch_two 1, 2
    .elseif .Lhas_single && .Lsums > 4
        aim r4, 2
        fetch_two 0, 1
        fetch r4, 2
        join r2, r3
        .set .Lsingle, 4
    .else
        fetch_two 0, 1
        join r2, r3
        .if .Lhas_single
            aim r3, 2
            fetch r3, 2
        .endif
    .endif
.endm

@ Makes `sum` the column's products at tap .Ltap, plus `other`.
.macro add_column
    .if {rows} > 1
        name factor, (.Lweights+.Ltap)
        .if .Lskips_first
            smlabt sum, r2, factor, other
        .else
            smlad sum, r2, factor, other
        .endif
        name other, .Lsum
    .endif
    .if .Lhas_single
        name factor, (.Lsingles+(.Ltap+1)/2)
        name value, .Lsingle
        .if .Ltap % 2
            smlabb sum, value, factor, other
        .else
            smlabt sum, value, factor, other
        .endif
    .endif
.endm

.macro finish_unit
    name factor, .Lsingles
    smmla sum, sum, r12, lr
    .if {rounds_negatives}
        cmp sum, lr
        it lt
        sxtablt sum, sum, factor, ror #8
    .endif
    .if {shift}
        ssat sum, #8, sum, asr #{shift}
    .else
        asr sum, sum, factor
        ssat sum, #8, sum
    .endif
    strb sum, [r1, #.Lw]
    .set .Lw, .Lw + {maps}
.endm

@ Adds the column to unit .Lunit. The sums after one that is done each move down a register.
.macro roll_unit
    .set .Ltap, .Lcolumn + {left_padding} - .Lunit * {stride}
    .set .Lsum, .Lsums + .Lunit - .Loldest - .Ldone
    name sum, .Lsum
    .if .Lunit < {left_units} || (.Ltap > 0 && .Lcolumn > 0)
        name other, (.Lsum+.Ldone)
    .elseif .Lunit < .Lfirst_right
        name other, (.Lweights-1)
    .else
        ldr sum, [sp, #.Lspill + 4 * (.Lunit - {middle_units} + 1)]
        name other, .Lsum
    .endif
    add_column
    .if .Ltap == {taps} - 1 || .Lcolumn == {read_columns} - 1
        finish_unit
        .set .Ldone, .Ldone + 1
    .endif
.endm

.macro roll_columns count, follows
    .set .Lend, .Lcolumn + \count
    .rept \count
        .set .Lmore, .Lcolumn + 1 < .Lend || \follows
        .set .Lat, ({rows} - 1) * {row_step}
        .if !.Lloaded_ahead && (.Lx < 0 || .Lw > 4095 - 2 * {taps} * {maps} || (.Lx + .Lat) >> 12 != .Lat >> 12)
            settle
        .endif
        load_column
        .set .Loldest, 0
        .if .Lcolumn + {left_padding} >= {taps}
            .set .Loldest, (.Lcolumn + {left_padding} - {taps}) / {stride} + 1
        .endif
        .set .Lunit, .Loldest
        .set .Ldone, 0
        .rept (.Lcolumn + {left_padding}) / {stride} + 1 - .Loldest
            .if .Lunit < .Lfirst_right + {right_units}
                roll_unit
            .endif
            .set .Lunit, .Lunit + 1
        .endr
        .set .Lcolumn, .Lcolumn + 1
        .set .Lx, .Lx + {column_step}
    .endr
.endm

.macro roll_step
    roll_columns {stride}, .Lfollows
.endm

.macro roll_row skips_first=0, skips_last=0, unroll={unroll}
    .set .Lskips_first, \skips_first
    .set .Lhas_single, {rows} % 2 - \skips_last
    .set .Lcolumn, 0
    roll_columns {head_columns}, 0
    repeat 5, {steady_steps}, \unroll, roll_step
    .set .Lcolumn, {head_columns} + {steady_steps} * {stride}
    .set .Ltail, {read_columns} - .Lcolumn
    roll_columns .Ltail, 0
    .set .Lx, .Lx + {row_stride} * {row_step} - {read_columns} * {column_step}
.endm

@ Loads the biases of one kind of row: the middle's into its register, and the edges' into the frame.
.macro load_row_biases kind
    ldr r2, [sp, #.Lstream]
    .set .Lat, 4 * \kind * .Lcolumn_kinds
    name sum, (.Lweights-1)
    ldr sum, [r2, #.Lat + 4 * {left_units}]
    .set .Lunit, 0
    .rept .Lcolumn_kinds - 1
        .set .Lleft, .Lunit < {left_units}
        .set .Lright, .Lunit < {right_units}
        .set .Lfar, 4 * ({left_units} + 1 + .Lunit)
        .if .Lleft
            ldr r3, [r2, #.Lat + 4 * .Lunit]
        .endif
        .if .Lright
            ldr r4, [r2, #.Lat + .Lfar]
            str r4, [sp, #.Lspill + .Lfar]
        .endif
        .if .Lleft
            str r3, [sp, #.Lspill + 4 * .Lunit]
        .endif
        .set .Lunit, .Lunit + 1
    .endr
.endm

@ The top or the bottom row of the layer, if the table says that this patch has it.
.macro edge_row bit, kind, skips_first, skips_last
    .if {has_table}
        ldr r2, [sp, #.Ledges]
        lsls r2, #31 - \bit
        bpl 9f
    .endif
    load_row_biases \kind
    roll_row \skips_first, \skips_last, {edge_unroll}
    .if {has_table}
        settle
    .endif
9:
.endm

.macro roll_patch
    value .req r2
    factor .req r2
    .if {has_table}
        point r3, r1, ({patch_rows}*{output_row})
        ldr r4, [sp, #.Ltable]
        ldr r4, [r4]
        str r4, [sp, #.Ledges]
        lsrs r4, #1
        constant r5, {output_row}
        mls r3, r4, r5, r3
        str r3, [sp, #.Lrows_end]
    .elseif .Lcompares_rows
        point r3, r1, (({patch_rows}-{bottom_rows})*{output_row})
        str r3, [sp, #.Lrows_end]
    .endif
    point r3, r2, (4*{tile_words})
    str r3, [sp, #.Lstream_end]
    plus r0, (-{top_rows}*{row_step}), r3
1:
    name sum, .Lweights
    ldm r2!, {{sum-r12, lr}}
    str r2, [sp, #.Lstream]
    .if {top_rows}
        edge_row 0, 0, 1, 0
    .endif
    load_row_biases {top_rows}
    .if .Lcompares_rows
        settle
2:
        roll_row
        settle
        @ r1 is less than a row past the start of its row, whichever map this is.
        ldr r2, [sp, #.Lrows_end]
        cmp r1, r2
        blo 2b
    .else
        repeat 4, .Lmiddle_rows, {row_unroll}, roll_row
    .endif
    .if {bottom_rows}
        edge_row 1, ({top_rows}+1), 0, 1
    .endif
    .set .Lx, .Lx + 1 / {group_maps} - {patch_rows} * {row_stride} * {row_step}
    .set .Lw, .Lw + 1 - {patch_rows} * {output_row}
    settle
    ldr r2, [sp, #.Lstream]
    ldr r3, [sp, #.Lstream_end]
    adds r2, #4 * ({top_rows} + 1 + {bottom_rows}) * .Lcolumn_kinds
    cmp r2, r3
    bne 1b
    .unreq value
    .unreq factor
.endm

.macro forget_roll
    forget name, aim, fetch, load_left_biases, fetch_two, load_column, add_column, finish_unit
    forget roll_unit, roll_columns, roll_step, roll_row, load_row_biases, edge_row, roll_patch
.endm
