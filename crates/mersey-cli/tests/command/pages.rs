//! The pages, in headless Chromium.

use super::*;

/// Opens a page with a script at its end, and gives the title that the script leaves.
fn title_after(folder: &Folder, page: &str, script: &str) -> String {
    let probe = format!(
        "<script>const all = it => [...document.querySelectorAll(it)]; document.title = (() => \
         {{ {script} }})();</script>"
    );
    folder.write("out/probe.html", [folder.read(page), probe.into()].concat());
    let output = Command::new("chromium")
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--dump-dom",
        ])
        .arg(format!(
            "--user-data-dir={}",
            folder.path("profile").display()
        ))
        .arg(folder.path("out/probe.html"))
        .output()
        .unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    dom.split(['<', '>'])
        .skip_while(|&it| it != "title")
        .nth(1)
        .unwrap()
        .into()
}

#[test]
fn pointing_at_an_instruction_lights_what_it_became() {
    let folder = Folder::new();
    folder.write("double.s", DOUBLE);
    folder.call("compile double.s --emit html --out-dir out", 0);
    let script = r#"
        all(".guest [data-at]").find(it => it.textContent.includes("v_add_f32")).dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
        all(".output button").at(-1).click();
        const lit = pane => all(`${pane} .view:not([hidden]) .lit`).map(it => it.textContent).join();
        return [lit(".flow"), /fadd/.test(lit(".ir")), /store/.test(lit(".ir")), /OpFAdd/.test(lit(".output"))];"#;
    assert_eq!(
        title_after(&folder, "out/double.html", script),
        "block0,true,false,true"
    );
}

#[test]
fn the_index_sorts_and_filters_and_names_stay_text() {
    let folder = Folder::new();
    folder.write("in/<img src=x>#é.bin", code(DOUBLE));
    folder.write(
        "in/small.bin",
        code("exp mrt0 v0, v0, v0, v0 done vm\ns_endpgm"),
    );
    folder.write("in/void.bin", "");
    folder.call("compile in --emit html --out-dir out", 1);
    let script = r#"
        const shown = () => all("tbody tr:not([hidden])").map(it => it.cells[1].textContent || "none").join(" ");
        const seen = [shown(), all("img").length, all("a")[0].getAttribute("href")];
        all("th")[2].click();
        seen.push(shown());
        all("select")[1].value = "failed";
        all("select")[1].dispatchEvent(new Event("input", { bubbles: true }));
        return [...seen, shown()];"#;
    assert_eq!(
        title_after(&folder, "out/index.html", script),
        "comp frag none,0,%3Cimg%20src%3Dx%3E%23%C3%A9.html,none frag comp,none"
    );
    assert_eq!(
        title_after(
            &folder,
            "out/<img src=x>#é.html",
            "return all('img').length;"
        ),
        "0"
    );
}
