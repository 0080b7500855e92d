//! Reports that could show one mistake many times, or hide who the model fails.

use thumbnet::random::Random;

use crate::folder::Folder;

impl Folder {
    /// The text of a section of `page.html`, with a space for each tag.
    pub fn section(&self, title: &str) -> String {
        let page = String::from_utf8(self.file("page.html")).unwrap();
        let (_, rest) = page.split_once(&format!("<h2>{title}</h2>")).expect(title);
        let parts = rest.split("</section>").next().unwrap().split(['<', '>']).step_by(2);
        Vec::from_iter(parts.flat_map(str::split_whitespace)).join(" ")
    }
}

#[test]
fn a_wrong_stretch_is_one_mistake_of_one_person() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    for (name, glitch) in [("clean.csv", 0..0), ("faulty.csv", 420..460)] {
        folder.table(name, "x,who,label", 600, |row| {
            let (who, class) = (["ann", "bo", "<b>cy"][row / 200], row / 100 % 2);
            let x = (class + usize::from(glitch.contains(&row))) as f32 + 0.05 * random.normal();
            format!("{x},{who},{}", ["off", "on"][class])
        });
    }
    folder.run("train logistic clean.csv --window 20 --group who --out model");
    folder.run("eval model faulty.csv --stride 20 --report page.html");
    assert!(folder.section("The worst mistakes").contains("2 of 2"));
    assert!(folder.section("Each group's score").contains("&lt;b&gt;cy 10 80.00% ann 10 100.00%"));

    folder.run("eval model faulty.csv --stride 4 --report page.html");
    let mistakes = folder.section("The worst mistakes");
    assert_eq!(mistakes.matches("off read as on").count(), 1, "{mistakes}");
    assert!(mistakes.contains("rows 414 to 469 (10 windows)"), "{mistakes}");
    assert!(folder.section("Cycles").contains("modelled"));
}

#[test]
fn a_detectors_misses_stand_against_its_false_alarms() {
    let folder = Folder::empty();
    let usual = |row: usize| (row * 37 % 100) as f32 / 100.0;
    folder.table("normal.csv", "x", 300, |row| usual(row).to_string());
    folder.table("test.csv", "x,label", 24, |row| match row {
        0 => "0.5,fault".into(),
        1..4 => "9,fault".into(),
        4 => "5,ok".into(),
        _ => format!("{},ok", 0.2 + 0.6 * usual(row)),
    });
    folder.run("train gmm:1 normal.csv --out model");
    folder.run("eval model test.csv --report page.html");
    assert!(folder.section("Misses against false alarms").contains("(the model's) 25.00% 5.00%"));
    let mistakes = folder.section("The worst mistakes");
    assert!(
        ["2 of 2", "row 6 ok flagged", "row 2 fault passed"].iter().all(|it| mistakes.contains(it))
    );
}
