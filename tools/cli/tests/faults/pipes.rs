//! A reader that leaves early, as `head` does, costs a command nothing.

use std::process::Command;

use crate::Folder;
use crate::folder::THUMBNET;

#[test]
fn a_closed_pipe_is_no_failure_and_loses_no_file() {
    let folder = Folder::empty();
    folder.easy();
    for line in [
        "select logistic easy.csv --out model --report page.html",
        "train logistic easy.csv --out other",
        "quantize model easy.csv --out int8",
        "eval int8 easy.csv",
        "predict other easy.csv",
        "inspect model",
        "completions bash",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(THUMBNET);
        command.args(line.split(' ')).stdout(writer.try_clone().unwrap()).stderr(writer);
        folder.outcome(&mut command).expect(line);
    }
    assert!(folder.file("page.html").ends_with(b"</html>"));
}
