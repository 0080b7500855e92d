//! Inputs on which a careless tool gives a wrong or flattering answer, beside innocent ones that
//! look like them.

mod clocks;
mod detectors;
#[path = "../folder/mod.rs"]
mod folder;
mod inputs;
mod outputs;
mod pictures;
mod pipes;
mod quantizing;
mod ranges;
mod reports;
mod scores;
mod tables;
mod windows;

use thumbnet::random::Random;
use thumbnet_build::Model;

use self::folder::Folder;

impl Folder {
    /// Copies a file of the repository, given from its root, to `name`.
    fn copy(&self, source: &str, name: &str) {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
        self.write(name, std::fs::read(format!("{root}/{source}")).unwrap());
    }

    /// The file `model`.
    fn model(&self) -> Model {
        Model::open(self.path("model")).unwrap()
    }

    /// Saves an array as NumPy does, with an `element` such as `<f4`.
    fn npy(&self, name: &str, element: &str, axes: &[usize], body: &[u8]) {
        let shape = String::from_iter(axes.iter().map(|size| format!("{size},")));
        let header =
            format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({shape}), }}");
        let header = format!("{header:117}\n");
        self.write(name, [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), body].concat());
    }

    fn floats(&self, name: &str, axes: &[usize], values: impl IntoIterator<Item = f32>) {
        self.npy(name, "<f4", axes, bytemuck::cast_slice(&Vec::from_iter(values)));
    }

    /// Writes `easy.csv`, whose `x` tells its two classes apart.
    fn easy(&self) {
        let mut random = Random::new(1);
        self.table("easy.csv", "x,label", 100, |row| {
            format!("{},{}", (row % 2) as f32 + 0.1 * random.normal(), ["off", "on"][row % 2])
        });
    }
}
