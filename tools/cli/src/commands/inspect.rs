//! `thumbnet inspect`.

use std::path::PathBuf;

use anyhow::Context;
use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Value, json};
use thumbnet_build::compile::{Channel, LayerRows, Port, Program};
use thumbnet_build::graph::{Cost, Graph};
use thumbnet_build::{Model, Task};
use thumbnet_firmware::Cpu;

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    /// The core to plan memory for
    #[arg(long, default_value = "m4")]
    cpu: Cpu,
    /// Print JSON in place of the tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    plan: crate::plan::PlanArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = args.import.open(&args.model)?;
    let program = model
        .compile(args.cpu.backend(), args.plan.options())
        .with_context(|| args.model.display().to_string())?;
    if args.json {
        println!("{:#}", as_json(&model, &program, args.cpu));
        return Ok(());
    }
    print_interface(&model, &program);
    println!("\n{}\n\n{}\n", layers(&model.graph), steps(&program));
    if !program.layer_rows().is_empty() {
        println!("{}\n", layer_rows(&model.graph, &program));
    }
    if let Some(stream) = program.stream() {
        let macs: usize = program.steps().iter().map(|step| step.macs).sum();
        println!(
            "stream      a window of {} rows and a hop of {}, with {macs} MACs in each hop",
            stream.window(),
            stream.hop()
        );
    }
    if let Some(listening) = program.listening() {
        println!("front end   {}", listening.front);
        println!(
            "listener    an answer about {} frames after every {}",
            listening.window, listening.every
        );
        if listening.has_events() {
            println!(
                "events      {}",
                printable(&model.about.events.clone().unwrap_or_default().to_string())
            );
        }
    }
    let Cost { parameters, links, macs } = model.graph.cost();
    println!("parameters  {parameters}\nlinks       {links}\nMACs        {macs}");
    println!(
        "constants   {} bytes of flash on {}, without code",
        program.constant_bytes(),
        args.cpu
    );
    println!(
        "arena       {} bytes of RAM on {}, without the stack",
        program.arena_bytes(),
        args.cpu
    );
    println!(
        "limits      it fits --flash {} and --ram {}, which allow for code and stack",
        program.flash_bytes(),
        program.ram_bytes()
    );
    if let Some(stored) = &model.about.expanded_weights {
        println!(
            "weights     expanded from {stored} to f32; `thumbnet quantize` makes an f32 model int8"
        );
    }
    if program.state_bytes() > 0 {
        println!("state       {} bytes of RAM, kept between runs", program.state_bytes());
    }
    Ok(())
}

fn print_interface(model: &Model, program: &Program) {
    for (role, ports) in [("input", program.inputs()), ("output", program.outputs())] {
        for port @ Port { name, shape, element, .. } in ports {
            let domain = if port.is_standardised() { ", after standardisation" } else { "" };
            let scale = element.quantization().map_or(String::new(), |quantization| {
                format!(", scale {}, zero point {}", quantization.scale, quantization.zero_point)
            });
            let (shape, name) = (dimensions(shape), printable(name));
            println!("{role:12}{shape} {}{scale}{domain}  {name}", element.name());
        }
    }
    let list = |title: &str, names: &[String]| {
        let names: Vec<String> = names.iter().map(|name| printable(name)).collect();
        println!("{title:12}{}", names.join(", "));
    };
    if !model.about.features.is_empty() {
        list("features", &model.about.features);
    }
    match &model.about.task {
        Task::Classify(names) => list("classes", names),
        Task::Regress(names) => list("targets", names),
        Task::Anomaly { threshold } => println!("threshold   {threshold}"),
        Task::Unknown | Task::Cluster => {}
    }
}

fn layers(graph: &Graph) -> Table {
    let mut layers = table(["node", "op", "name", "output", "parameters", "links", "MACs"]);
    for (index, node) in graph.nodes.iter().enumerate() {
        let Cost { parameters, links, macs } = graph.node_cost(node);
        let shape = dimensions(&graph[node.output()].shape);
        let text = [index.to_string(), node.op.name().into(), printable(&node.name), shape];
        layers.add_row(text.into_iter().chain([parameters, links, macs].map(|n| n.to_string())));
    }
    right_aligned(layers)
}

fn steps(program: &Program) -> Table {
    let mut steps = table([
        "step",
        "does",
        "kernel",
        "nodes",
        "constants",
        "scratch",
        "RAM in use",
        "output at",
    ]);
    for (index, step) in program.steps().iter().enumerate() {
        let nodes: Vec<String> = step.nodes.iter().map(usize::to_string).collect();
        let kernel = step.kernel.unwrap_or_default().into();
        let turns = if step.turns > 1 { format!(", {} times", step.turns) } else { String::new() };
        let text = [index.to_string(), step.kind.clone() + &turns, kernel, nodes.join(" ")];
        let bytes = [step.constant_bytes, step.scratch_bytes, step.live_bytes, step.output.start];
        steps.add_row(text.into_iter().chain(bytes.map(|n| n.to_string())));
    }
    right_aligned(steps)
}

fn layer_rows(graph: &Graph, program: &Program) -> Table {
    let mut layers = table(["nodes", "op", "streams"]);
    for LayerRows { nodes, rows, .. } in program.layer_rows() {
        let ops: Vec<_> = nodes.iter().map(|&node| graph.nodes[node].op.name()).collect();
        let nodes: Vec<String> = nodes.iter().map(usize::to_string).collect();
        let streams = match rows {
            Ok((computed, all)) => format!("yes: {computed} of its {all} rows at a time"),
            Err(obstacle) => format!("no: {obstacle}"),
        };
        layers.add_row([nodes.join(" "), ops.join(" + "), streams]);
    }
    layers
}

fn as_json(Model { graph, about }: &Model, program: &Program, cpu: Cpu) -> Value {
    let channel = |channel: &Channel| json!({ "scale": channel.scale, "offset": channel.offset });
    let port = |port: &Port| {
        let quantization = port.element.quantization();
        json!({
            "name": port.name,
            "shape": port.shape,
            "type": port.element.name(),
            "scale": quantization.map(|q| q.scale),
            "zero_point": quantization.map(|q| q.zero_point),
            "channels": Vec::from_iter(port.channels.iter().map(channel)),
        })
    };
    let layers = graph.nodes.iter().map(|node| {
        let Cost { parameters, links, macs } = graph.node_cost(node);
        json!({
            "op": node.op.name(),
            "name": node.name,
            "shape": graph[node.output()].shape,
            "parameters": parameters,
            "links": links,
            "macs": macs,
        })
    });
    let Cost { parameters, links, macs } = graph.cost();
    json!({
        "inputs": program.inputs().iter().map(port).collect::<Vec<_>>(),
        "outputs": program.outputs().iter().map(port).collect::<Vec<_>>(),
        "layers": layers.collect::<Vec<_>>(),
        "parameters": parameters,
        "links": links,
        "macs": macs,
        "weights_expanded_from": about.expanded_weights,
        "front": about.front,
        "events": about.events,
        "cpu": cpu.to_string(),
        "constant_bytes": program.constant_bytes(),
        "arena_bytes": program.arena_bytes(),
        "state_bytes": program.state_bytes(),
        "most_flash_bytes": program.flash_bytes(),
        "most_ram_bytes": program.ram_bytes(),
        "streaming": Vec::from_iter(program.layer_rows().iter().map(|layer| json!({
            "nodes": layer.nodes,
            "rows_at_a_time": layer.rows.ok().map(|rows| rows.0),
            "obstacle": layer.rows.err(),
        }))),
    })
}

/// A table with no rules.
pub fn table<const N: usize>(header: [&str; N]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table
}

/// Aligns the numbers that follow four columns of text.
fn right_aligned(mut table: Table) -> Table {
    table
        .column_iter_mut()
        .skip(4)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}

/// A shape such as `1x16x16x1`.
pub fn dimensions(shape: &[usize]) -> String {
    let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
    if sizes.is_empty() { "1".into() } else { sizes.join("x") }
}

/// The end of a name from a model file, with nothing that a terminal would act on.
pub fn printable(name: &str) -> String {
    const WIDTH: usize = 40;
    let extra = name.chars().count().saturating_sub(WIDTH);
    let end: String = name.chars().skip(extra).collect();
    format!("{}{}", if extra > 0 { "…" } else { "" }, end.escape_debug())
}
