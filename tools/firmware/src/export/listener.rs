//! The C interface of a model with a front end.

use thumbnet_build::compile::Program;
use thumbnet_build::signal::{Channel, Front, Listening};

use super::header::literal;

/// The name of each function after its prefix, and the rest of its definition in Rust.
pub fn functions(listening: &Listening) -> Vec<(&'static str, &'static str)> {
    let mut functions = vec![
        ("reset", "(listener: &mut model::Listener) { listener.reset(); }"),
        (
            "next",
            "(listener: &mut model::Listener, samples: &mut *const i16, count: &mut usize) -> bool {
                if *count == 0 { return false; }
                // SAFETY: the header asks for so many samples.
                let mut rest = unsafe { core::slice::from_raw_parts(*samples, *count) };
                let answers = listener.next(&mut rest).is_some();
                (*samples, *count) = (rest.as_ptr(), rest.len());
                answers
            }",
        ),
    ];
    if listening.has_events() {
        functions.extend([
            (
                "decide",
                "(listener: &mut model::Listener, event: &mut core::mem::MaybeUninit<model::Event>) -> bool \
                 { listener.decide().map(|found| event.write(found)).is_some() }",
            ),
            (
                "listen",
                "(listener: &mut model::Listener, samples: *const i16, count: usize,
                    on_event: extern \"C\" fn(&model::Event, *mut u8), context: *mut u8) {
                    if count == 0 { return; }
                    // SAFETY: the header asks for so many samples.
                    let samples = unsafe { core::slice::from_raw_parts(samples, count) };
                    listener.push(samples, |event| on_event(&event, context));
                }",
            ),
        ]);
    }
    if let Front::Sensor(_) = listening.front {
        functions.extend([
            (
                "samples_from_real",
                "(real: &[f32; model::SAMPLE_CHANNELS], samples: &mut [i16; model::SAMPLE_CHANNELS]) \
                 { *samples = model::samples_from_real(real); }",
            ),
            (
                "samples_from_readings",
                "(readings: &[i32; model::SAMPLE_CHANNELS], per_unit: &[u32; model::SAMPLE_CHANNELS], samples: &mut [i16; model::SAMPLE_CHANNELS]) \
                 { *samples = model::samples_from_readings(readings, per_unit); }",
            ),
        ]);
    }
    functions
}

/// Their declarations.
pub fn header(name: &str, program: &Program, listening: &Listening) -> String {
    let (upper, front) = (name.to_uppercase(), &listening.front);
    let (bytes, channels) = (program.arena_bytes() + program.state_bytes(), front.channels());
    let rate = front
        .rate()
        .map(|rate| format!("#define {upper}_RATE {rate:?}f /* readings in a second */\n"));
    let mut body = format!(
        "/* All the RAM that the model and its front end need, but for the stack. It starts as all zeros. */
#define {upper}_LISTENER_BYTES {bytes}
typedef struct {{
    uint32_t words[{upper}_LISTENER_BYTES / 4];
}} {name}_listener;

#define {upper}_SAMPLE_CHANNELS {channels} /* interleaved in the samples, each of which counts */
{}/* Takes samples until they lead to an answer, and returns whether they did. It moves `samples` and
   `count` past those that it took. */
bool {name}_next({name}_listener *listener, const int16_t **samples, size_t *count);
/* Forgets every sample so far. */
void {name}_reset({name}_listener *listener);

",
        rate.unwrap_or_default()
    );
    if listening.has_events() {
        body += &format!(
            "typedef struct {{
    size_t class_index; /* in CLASSES; 0 for an anomaly */
    float score;        /* its smoothed probability, or anomaly score */
}} {name}_event;
/* Takes any number of samples, and calls on_event, with your context, for each event that they start. */
void {name}_listen({name}_listener *listener, const int16_t *samples, size_t count,
    void (*on_event)(const {name}_event *event, void *context), void *context);
/* Returns whether an answer of {name}_next starts an event, and gives it. Call it once for each. */
bool {name}_decide({name}_listener *listener, {name}_event *event);

"
        );
    }
    if let Front::Sensor(sensor) = front {
        let list = |text: fn(&Channel) -> String| {
            Vec::from_iter(sensor.channels.iter().map(text)).join(", ")
        };
        body += &format!(
            "/* In channel c, a sample q stands for OFFSETS[c] + STEPS[c] * q, in the units of the recordings. */
#define {upper}_SAMPLE_NAMES {{{}}}
#define {upper}_SAMPLE_STEPS {{{}}}
#define {upper}_SAMPLE_OFFSETS {{{}}}
/* Gives the samples for one reading. Those out of range saturate. */
void {name}_samples_from_real(const float real[{upper}_SAMPLE_CHANNELS], int16_t samples[{upper}_SAMPLE_CHANNELS]);
/* The same from whole numbers, with no floats. In channel c, per_unit[c] of them make one real unit. */
void {name}_samples_from_readings(const int32_t readings[{upper}_SAMPLE_CHANNELS],
    const uint32_t per_unit[{upper}_SAMPLE_CHANNELS], int16_t samples[{upper}_SAMPLE_CHANNELS]);

",
            list(|channel| literal(&channel.name)),
            list(|channel| format!("{:e}f", channel.step)),
            list(|channel| format!("{:e}f", channel.offset)),
        );
    }
    body
}
