//! The C header of an exported model.

use thumbnet_build::compile::{Channel, Port, Program, Stream};
use thumbnet_build::{About, Task};

use super::{CLibrary, FloatAbi, listener, suffixes};

pub fn write(library: &CLibrary, program: &Program, about: &About) -> String {
    let (name, upper) = (&library.name, library.name.to_uppercase());
    let flags = library.compiler_flags();
    let (wrong_abi, this, other) = match library.abi() {
        FloatAbi::Hard => ("!defined(__ARM_PCS_VFP)", "hard", "soft"),
        FloatAbi::Soft => ("defined(__ARM_PCS_VFP)", "soft", "hard"),
    };

    let (mut body, owner) = match (program.listening(), program.stream()) {
        (Some(listening), _) => (listener::header(name, program, listening), "listener"),
        (None, Some(stream)) => (of_stream(name, program, stream), "stream"),
        (None, None) => (of_arena(name, program), "arena"),
    };
    for (port, n) in program.outputs().iter().zip(suffixes()) {
        let (facts, stored) = describe(port, &format!("{upper}_OUTPUT{n}"));
        body += &format!(
            "{facts}/* The stored values, which last until more input is written. */
const {stored} *{name}_output{n}(const {name}_{owner} *{owner});
/* Gives the real values that they stand for. */
void {name}_real_output{n}(const {name}_{owner} *{owner}, float real[{upper}_OUTPUT{n}_LEN]);

"
        );
    }
    body += &meanings(&upper, about);

    format!(
        r#"/* Written by `thumbnet export`. Compile with {flags} and link lib{name}.a. */
#ifndef THUMBNET_{upper}_H
#define THUMBNET_{upper}_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__arm__) && {wrong_abi}
#error "lib{name}.a has the {this} float ABI: compile with -mfloat-abi={this}, or export with --float-abi {other}"
#endif

#ifdef __cplusplus
extern "C" {{
#endif

{body}#ifdef __cplusplus
}}
#endif

#endif
"#
    )
}

fn of_arena(name: &str, program: &Program) -> String {
    let (upper, bytes) = (name.to_uppercase(), program.arena_bytes());
    let mut body = format!(
"/* All the RAM that the model needs, but for any state and the stack. It needs no initialisation. */
#define {upper}_ARENA_BYTES {bytes}
typedef struct {{
    uint32_t words[{upper}_ARENA_BYTES / 4];
}} {name}_arena;

");
    for (port, n) in program.inputs().iter().zip(suffixes()) {
        let (facts, stored) = describe(port, &format!("{upper}_INPUT{n}"));
        let facts = facts + &channels(port, &format!("{upper}_INPUT{n}"));
        body += &format!(
            "{facts}/* The stored values, to be written before each run. */
{stored} *{name}_input{n}({name}_arena *arena);
/* Scales and stores real values. Returns how many saturated or were not finite. */
size_t {name}_set_input{n}({name}_arena *arena, const float real[{upper}_INPUT{n}_LEN]);
"
        );
        if port.element.quantization().is_some() {
            body += &format!(
                "/* The same from whole numbers, with no floats. In channel c, per_unit[c] of them make one real
   unit: 1000 for millivolts if the model reads volts. */
size_t {name}_set_readings{n}({name}_arena *arena, const int32_t readings[{upper}_INPUT{n}_LEN],
    const uint32_t per_unit[{upper}_INPUT{n}_CHANNELS]);
"
            );
        }
        body += "\n";
    }
    let state_parameter = match program.state_bytes() {
        0 => String::new(),
        bytes => {
            body += &format!(
                "/* What the model remembers from one run to the next. It starts as all zeros. */
#define {upper}_STATE_BYTES {bytes}
typedef struct {{
    uint32_t words[{upper}_STATE_BYTES / 4];
}} {name}_state;
/* Forgets every run so far. */
void {name}_reset({name}_state *state);

"
            );
            format!(", {name}_state *state")
        }
    };
    body += &format!(
        "/* Runs the model, overwriting its inputs. */
void {name}_run({name}_arena *arena{state_parameter});

"
    );
    if let Some(cycles) = program.slice_cycles() {
        body += &format!(
            "#define {upper}_SLICE_CYCLES {cycles}
/* How far a run has got. All zeros is one that has not started. */
typedef struct {{
    uint32_t words[3];
}} {name}_progress;
/* Works for at most SLICE_CYCLES, and returns whether the run is done. The call after that starts
   another. Until then, leave the arena and any state alone. */
bool {name}_resume({name}_progress *progress, {name}_arena *arena{state_parameter});

"
        );
    }
    body
}

fn of_stream(name: &str, program: &Program, stream: Stream) -> String {
    let (upper, row) = (name.to_uppercase(), &program.inputs()[0]);
    let (window, hop, bytes) =
        (stream.window(), stream.hop(), program.arena_bytes() + program.state_bytes());
    let (facts, stored) = describe(row, &format!("{upper}_ROW"));
    let (pushed, filled) =
        (format!("const {stored} row[{upper}_ROW_LEN]"), format!("{stored} row[{upper}_ROW_LEN]"));
    let mut body = format!(
        "/* All the RAM that the model needs, but for the stack. It starts as all zeros. */
#define {upper}_STREAM_BYTES {bytes}
typedef struct {{
    uint32_t words[{upper}_STREAM_BYTES / 4];
}} {name}_stream;

#define {upper}_WINDOW {window} /* the rows that an answer is about */
#define {upper}_HOP {hop} /* the rows from one answer to the next */
{facts}/* Takes the next row, and returns whether there is an answer: when the window first fills, and
   again after every hop. */
bool {name}_push({name}_stream *stream, {pushed});
/* Forgets every row so far. */
void {name}_reset({name}_stream *stream);

"
    );
    if let Some(cycles) = program.slice_cycles() {
        body += &format!(
            "#define {upper}_SLICE_CYCLES {cycles}
/* What is left to do for a row. */
typedef struct {{
    uint32_t words[7];
}} {name}_progress;
/* Takes the next row, and returns whether it leaves work. If so, resume that until it is done. */
bool {name}_begin({name}_stream *stream, {pushed}, {name}_progress *progress);
/* Works for at most SLICE_CYCLES. Returns whether it is done, and says whether there is an answer. */
bool {name}_resume({name}_stream *stream, {name}_progress *progress, bool *answers);

"
        );
    }
    if row.has_whole_channels() {
        body += &channels(row, &format!("{upper}_ROW"));
        body += &format!(
            "/* Scales and stores real values. Returns how many saturated or were not finite. */
size_t {name}_encode_row(const float real[{upper}_ROW_LEN], {filled});
"
        );
        if row.element.quantization().is_some() {
            body += &format!(
                "/* The same from whole numbers, with no floats. In channel c, per_unit[c] of them make one real
   unit: 1000 for millivolts if the model reads volts. */
size_t {name}_encode_row_readings(const int32_t readings[{upper}_ROW_LEN],
    const uint32_t per_unit[{upper}_ROW_CHANNELS], {filled});
"
            );
        }
        body += "\n";
    }
    body
}

/// A port's constants, and its C type.
fn describe(port: &Port, prefix: &str) -> (String, &'static str) {
    let shape = &port.shape;
    let mut facts = format!("#define {prefix}_LEN {} /* {shape:?}, row-major */\n", port.values());
    if let Some(quantization) = port.element.quantization() {
        // One scale would be untrue of channels that are standardised.
        if !port.is_standardised() {
            facts += &format!(
                "#define {prefix}_SCALE {:e}f /* real = SCALE * (stored - ZERO_POINT) */\n",
                quantization.scale
            );
        }
        facts += &format!("#define {prefix}_ZERO_POINT ({})\n", quantization.zero_point);
    }
    (facts, port.element.c_type())
}

/// What an input's stored values stand for, channel by channel.
fn channels(port: &Port, prefix: &str) -> String {
    let list = |field: fn(&Channel) -> f64| {
        let literals = port.channels.iter().map(|channel| format!("{:e}f", field(channel) as f32));
        literals.collect::<Vec<_>>().join(", ")
    };
    let formula = match port.element.quantization() {
        Some(_) => "(stored - ZERO_POINT)",
        None if port.is_standardised() => "stored",
        None => return String::new(),
    };
    format!(
        "/* Value i is of channel c = i % CHANNELS, and real = OFFSETS[c] + SCALES[c] * {formula}. */
#define {prefix}_CHANNELS {}
#define {prefix}_SCALES {{{}}}
#define {prefix}_OFFSETS {{{}}}
",
        port.channels.len(),
        list(|channel| channel.scale),
        list(|channel| channel.offset),
    )
}

fn meanings(upper: &str, about: &About) -> String {
    let names = |what: &str, comment: &str, names: &[String]| {
        let literals: Vec<_> = names.iter().map(|name| literal(name)).collect();
        format!("/* {comment} */\n#define {upper}_{what} {{{}}}\n\n", literals.join(", "))
    };
    let mut text = String::new();
    if !about.features.is_empty() {
        text += &names("FEATURES", "The columns of the input, in order.", &about.features);
    }
    text + &match &about.task {
        Task::Classify(classes) => names("CLASSES", "The class of each output value.", classes),
        Task::Regress(targets) => names("TARGETS", "The name of each output value.", targets),
        Task::Anomaly { threshold } => {
            format!(
                "/* The largest normal score. */\n#define {upper}_THRESHOLD ({threshold:e}f)\n\n"
            )
        }
        Task::Unknown | Task::Cluster => String::new(),
    }
}

/// A C string of any text. Octal escapes have a fixed length, and `?` could start a trigraph.
pub fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_stay_text() {
        assert_eq!(super::literal("a\"\\\n??/é1"), r#""a\042\134\012\077\077/\303\2511""#);
    }
}
