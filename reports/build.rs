//! Takes plotly.js out of the `plotly` crate, so that a site needs no network.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "site")]
    {
        // The crate gives it only as the first of some script elements.
        let elements = plotly::Plot::offline_js_sources();
        let first = elements.split_once('>').and_then(|(_, rest)| rest.split_once("</script>"));
        let script = first.map(|(script, _)| script).filter(|it| it.contains("plotly.js v"));
        let folder = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
        std::fs::write(folder.join("plotly.js"), script.expect("the first script is plotly.js"))
            .expect("the build folder can be written");
    }
}
