fn main() {
    // The embedding macro tracks the files that it found, but would miss a new one.
    println!("cargo::rerun-if-changed=locales");
}
