@ The loops over the groups and blocks of a patch. r5 walks the constants throughout.

@ The frame. The first three are the arguments, and the next three the header of the constants.
.set .Lsource, 0
.set .Ldestination, 4
.set .Lscratch, 8
.set .Lzero_point, 12
.set .Llimits, 16
.set .Lgroups, 24
.set .Lblocks, 28
.set .Llines, 32

.macro move_field field, bytes
    ldr r1, [sp, #\field]
    advance r1, (\bytes)
    .if {block_overlap}
        it eq
        subeq r1, #{block_overlap}
    .endif
    str r1, [sp, #\field]
.endm

.macro each_block
    count_in .Lblocks, {blocks}
8:
    .if {channelwise}
        channel_sums
    .elseif {chunks} == 1
        one_chunk_sums
    .else
        two_pixel_sums
    .endif
    .if {pool}
        pool_slots
    .endif
    load_limits r3
    finish_slots 0
    finish_slots 1
    .if {blocks} > 1
        count_down .Lblocks
    .endif
    .if {block_overlap}
        cmp r0, #1
    .endif
    move_field .Ldestination, {block}
    .if {channelwise}
        move_field .Lsource, {block}
    .endif
    .if {block_overlap}
        cmp r0, #0
    .endif
    .if {blocks} > 1
        bne 8b
    .endif
.endm

.macro patch
    push {{r4-r11, lr}}
    vpush {{d8-d15}}
    sub sp, #12
    ldm r2, {{r4-r6}}
    push {{r0, r1, r3-r6}}
    add r5, r2, #{header_bytes}
    count_in .Lgroups, {groups}
9:
    .if {gathered}
        gather
    .endif
    .if {one_pixel}
        one_pixel_blocks
    .else
        each_block
    .endif
    .if {groups} > 1
        ldr r1, [sp, #.Lsource]
        advance r1, {group_channels}
        str r1, [sp, #.Lsource]
        count_down .Lgroups
        bne 9b
    .endif
    add sp, #36
    vpop {{d8-d15}}
    pop {{r4-r11, pc}}
.endm

.macro forget_patch
    .irp name, move_field, each_block, patch
        .purgem \name
    .endr
.endm
