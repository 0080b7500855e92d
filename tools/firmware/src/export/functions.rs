//! The functions that a C library defines, as Rust source.

use thumbnet_build::compile::Program;

use super::{listener, suffixes};

/// The name of a function after its prefix, and the rest of its definition.
type Function = (String, String);

pub fn all(program: &Program) -> Vec<Function> {
    let (mut functions, owner, holder) = match (program.listening(), program.stream()) {
        (Some(listening), _) => {
            (owned(listener::functions(listening)), "model::Listener", "owner.stream()")
        }
        (None, Some(_)) => (of_stream(program), "model::Stream", "owner"),
        (None, None) => (of_arena(program), "model::Arena", "owner"),
    };
    for (port, n) in program.outputs().iter().zip(suffixes()) {
        let real = format!("real: &mut [f32; {}]", port.values());
        let pointer = format!("{holder}.output{n}().as_ptr().cast()");
        functions.extend([
            (format!("output{n}"), format!("(owner: &{owner}) -> *const u8 {{ {pointer} }}")),
            (
                format!("real_output{n}"),
                format!("(owner: &{owner}, {real}) {{ {holder}.real_output{n}(real) }}"),
            ),
        ]);
    }
    functions
}

fn of_arena(program: &Program) -> Vec<Function> {
    let arena = "arena: &mut model::Arena";
    let (mut functions, mut memory, mut arguments) = (Vec::new(), arena.to_owned(), "arena");
    if program.state_bytes() > 0 {
        (memory, arguments) = (memory + ", state: &mut model::State", "arena, state");
        functions.push(("reset".into(), "(state: &mut model::State) { state.reset(); }".into()));
    }
    functions.push(("run".into(), format!("({memory}) {{ model::run({arguments}); }}")));
    if program.slice_cycles().is_some() {
        let rest = format!(
            "(run: &mut model::Run, {memory}) -> bool {{ run.resume({arguments}).is_some() }}"
        );
        functions.push(("resume".into(), rest));
    }
    for (port, n) in program.inputs().iter().zip(suffixes()) {
        let real = format!("real: &[f32; {}]", port.values());
        let pointer = format!("arena.input{n}_mut().as_mut_ptr().cast()");
        functions.extend([
            (format!("input{n}"), format!("({arena}) -> *mut u8 {{ {pointer} }}")),
            (
                format!("set_input{n}"),
                format!("({arena}, {real}) -> usize {{ arena.set_input{n}(real) }}"),
            ),
        ]);
        if port.element.quantization().is_some() {
            let (len, channels) = (port.values(), port.channels.len());
            let rest = format!(
                "({arena}, readings: &[i32; {len}], per_unit: &[u32; {channels}]) -> usize \
                 {{ arena.set_readings{n}(readings, per_unit) }}"
            );
            functions.push((format!("set_readings{n}"), rest));
        }
    }
    functions
}

fn of_stream(program: &Program) -> Vec<Function> {
    let row = &program.inputs()[0];
    let mut functions = vec![
        ("reset", "(stream: &mut model::Stream) { stream.reset(); }"),
        (
            "push",
            "(stream: &mut model::Stream, row: &model::Row) -> bool { stream.push(row).is_some() }",
        ),
    ];
    if program.slice_cycles().is_some() {
        functions.extend([
            (
                "begin",
                "(stream: &mut model::Stream, row: &model::Row, push: &mut core::mem::MaybeUninit<model::Push>) -> bool \
                 { stream.begin(row).map(|work| push.write(work)).is_some() }",
            ),
            (
                "resume",
                "(stream: &mut model::Stream, push: &mut model::Push, answers: &mut bool) -> bool \
                 { *answers = false; stream.resume(push).map(|output| *answers = output.is_some()).is_ready() }",
            ),
        ]);
    }
    if row.has_whole_channels() {
        let rest = "(real: &[f32; model::INPUT_LEN], row: &mut model::Row) -> usize { model::encode_row(real, row) }";
        functions.push(("encode_row", rest));
        functions.extend(row.element.quantization().map(|_| {
            (
                "encode_row_readings",
                "(readings: &[i32; model::INPUT_LEN], per_unit: &[u32; model::INPUT_CHANNELS], row: &mut model::Row) -> usize \
                 { model::encode_row_readings(readings, per_unit, row) }",
            )
        }));
    }
    owned(functions)
}

fn owned(functions: Vec<(&str, &str)>) -> Vec<Function> {
    functions.into_iter().map(|(name, rest)| (name.into(), rest.into())).collect()
}
