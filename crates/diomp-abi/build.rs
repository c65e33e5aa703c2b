fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libdiomp.so");
    // Its threads and exit handler outlive any dlclose.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
