//! What `diomp doctor` says of GPUs, on the doubles.

use crate::hidden::hiding_the_drivers;
use diomp_tests::{Gpu, Run, diomp};

/// With no cache it fails before it compiles its test programs, which take most of its time.
pub fn doctor() -> Run {
    Run::new(diomp())
        .arg("doctor")
        .env("DIOMP_CACHE_DIR", "/dev/null/none")
        .env("DIOMP_INTERFACE", "lo")
}

/// Each of `lines` is the words that one line of the report has.
#[track_caller]
fn says(run: Run, lines: &[&[&str]]) -> String {
    let outcome = run.run();
    assert!(outcome.stdout.contains("\nSettings\n"), "{outcome}");
    for words in lines {
        let has_all = |line: &str| words.iter().all(|word| line.contains(word));
        assert!(outcome.stdout.lines().any(has_all), "no line has {words:?}: {outcome}");
    }
    outcome.stdout
}

fn with_hmem(gpu: Gpu) -> Run {
    doctor().on_doubles(gpu).on_strict_fabric(1).env("STRICT_FABRIC_HMEM", "rdma")
}

#[test]
fn the_driver_the_cards_and_the_routes() {
    for (gpu, driver) in Gpu::ALL.into_iter().zip([["NVIDIA's", "CUDA 12."], ["AMD's", "HIP 5.2"]])
    {
        says(
            doctor().on_doubles(gpu).gpus(2),
            &[
                &driver,
                &["GPU 0", "Test double", gpu.arch(), "2 GiB"],
                &["GPU 1", "Test double"],
                &["between GPUs", "peer-to-peer"],
                &["between ranks", "IPC: one copy"],
                &["between machines", "pinned buffers", "does not offer FI_HMEM"],
            ],
        );
    }
}

#[test]
fn routes_that_the_cards_lack() {
    let run = doctor().on_doubles(Gpu::Cuda).gpus(2).env("GPU_DOUBLE_NO_PEER_ACCESS", "1");
    says(
        run.env("GPU_DOUBLE_NO_IPC", "1"),
        &[&["between GPUs", "through the host"], &["GPU 1: no IPC", "DIOMP_TRANSPORT=fabric"]],
    );
    let run = doctor().on_doubles(Gpu::Hip).env("DIOMP_TRANSPORT", "fabric");
    let report = says(run, &[&["between ranks", "as between machines"]]);
    assert!(!report.contains("between GPUs"), "{report}");
}

#[test]
fn hmem_is_tried_on_the_cards() {
    let report =
        says(with_hmem(Gpu::Cuda).gpus(2), &[&["between machines", "direct, with FI_HMEM"]]);
    let is_staged = |row: &str| row.contains("pinned buffers") && !row.contains("with files");
    assert!(!report.lines().any(is_staged), "{report}");
    says(with_hmem(Gpu::Hip), &[&["direct, with FI_HMEM", "if the kernels communicate"]]);
    let refusing = with_hmem(Gpu::Cuda).env("STRICT_FABRIC_HMEM_LIMIT", "1");
    says(refusing, &[&["between machines", "pinned buffers", "nvidia-peermem"]]);
    let copying = with_hmem(Gpu::Cuda).env("STRICT_FABRIC_HMEM", "copies");
    says(copying, &[&["between machines", "pinned buffers", "GPUDirect RDMA"]]);
}

#[test]
fn no_driver_no_device_and_an_old_driver() {
    let folder = hiding_the_drivers();
    let report = says(
        doctor().library_folder(folder.path()),
        &[
            &["cannot load the CUDA driver", "Install NVIDIA's driver"],
            &["cannot load the HIP driver", "Install ROCm's HIP runtime"],
        ],
    );
    assert!(!report.contains("Transfers with"), "{report}");
    says(doctor().on_doubles(Gpu::Cuda).gpus(0), &[&["NO_DEVICE", "CUDA_VISIBLE_DEVICES"]]);
    says(doctor().on_doubles(Gpu::Hip).gpus(0), &[&["NoDevice", "ROCR_VISIBLE_DEVICES"]]);
    let old = doctor().on_doubles(Gpu::Cuda).env("GPU_DOUBLE_DRIVER", "11020");
    says(old, &[&["it is for CUDA 11.2", "Update the driver"]]);
}
