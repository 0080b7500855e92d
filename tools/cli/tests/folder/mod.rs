//! A scratch folder in which to run `thumbnet`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub const THUMBNET: &str = env!("CARGO_BIN_EXE_thumbnet");

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn table(&self, name: &str, header: &str, rows: usize, row: impl FnMut(usize) -> String) {
        let rows = Vec::from_iter((0..rows).map(row)).join("\n");
        self.write(name, format!("{header}\n{rows}\n"));
    }

    pub fn file(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command's output, or its error.
    pub fn outcome(&self, command: &mut Command) -> Result<String, String> {
        let output = command.current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.outcome(Command::new(THUMBNET).args(line.split(' '))).expect(line)
    }

    /// Checks that the command fails for this cause, and gives its whole error.
    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) -> String {
        let error = self.outcome(Command::new(THUMBNET).args(line.split(' '))).expect_err(line);
        assert!(error.contains(cause), "{line}: {error}");
        error
    }

    /// The score of the file `model`.
    pub fn eval(&self, data: &str) -> Value {
        serde_json::from_str(&self.run(&format!("eval model {data} --json"))).unwrap()
    }

    /// The second column of what `predict` prints.
    pub fn answers(&self, data: &str) -> Vec<String> {
        let table = self.run(&format!("predict model {data}"));
        table.lines().skip(1).map(|line| line.split(',').nth(1).unwrap().into()).collect()
    }
}

/// A 16-bit WAV file of one channel.
#[allow(dead_code)]
pub fn wav(rate: u32, samples: &[i16]) -> Vec<u8> {
    let data = Vec::from_iter(samples.iter().flat_map(|sample| sample.to_le_bytes()));
    let [whole, length] = [36 + data.len() as u32, data.len() as u32].map(u32::to_le_bytes);
    let format = [16, 0x1_0001, rate, 2 * rate, 0x10_0002].map(u32::to_le_bytes).concat();
    [b"RIFF", &whole[..], b"WAVEfmt ", &format, b"data", &length, &data].concat()
}
