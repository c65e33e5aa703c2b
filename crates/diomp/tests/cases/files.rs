//! They lie in the working folder, which all ranks share.

use crate::{refused, ring};
use diomp::ErrorKind::{Argument, Range, System};
use diomp::{Buffer, DataFile, Device, Format, Result, world};

pub fn all(device: Device) -> Result<()> {
    ranks_share_a_raw_file(device)?;
    if world().rank() == 0 {
        arrays(device)?;
        images(device)?;
        elements_span_whole_axes(device)?;
        a_load_checks_the_shape(device)?;
    }
    Ok(())
}

fn ranks_share_a_raw_file(device: Device) -> Result<()> {
    let [rank, ranks, next, _] = ring();
    let at = |rank: usize| DataFile::new("parts.data").offset(4 * rank as u64);
    at(rank).store(&Buffer::from_view(device, &[rank as u16; 2])?)?;
    world().barrier()?;
    let mut part = Buffer::<u16>::zeroed(device, 2)?;
    at(next).load_into(&mut part)?;
    assert_eq!(part.to_vec()?, [next as u16; 2]);
    assert_eq!(at(rank).metadata::<u16>()?.shape(), [2 * (ranks - rank)]);
    let bytes = (0..ranks as u8).flat_map(|rank| [rank, 0, rank, 0]);
    assert!(std::fs::read("parts.data").unwrap().into_iter().eq(bytes));
    refused(at(ranks).load_into(&mut part), Range, "too short");
    refused(at(ranks - 1).load::<u64>(device), Range, "no whole number of 8-byte elements");
    Ok(())
}

fn arrays(device: Device) -> Result<()> {
    let (file, values) = (DataFile::new("array").format(Format::Npy), [1i16, -2, 3, -4, 5, -6]);
    file.clone().shape(&[3, 1, 2]).store(&Buffer::from_view(device, &values)?)?;
    let header = String::from_utf8_lossy(&std::fs::read("array").unwrap()).into_owned();
    assert!(header.contains("'<i2'") && header.contains("(3, 1, 2)"), "{header}");
    let (loaded, metadata) = file.load::<i16>(device)?;
    assert_eq!((loaded.to_vec()?, loaded.device()), (values.into(), device));
    assert_eq!((metadata.shape(), metadata.count()), (&[3, 1, 2][..], 6));
    refused(file.load::<u16>(device), Argument, "wrongly typed");
    refused(file.load_into(&mut [0i16; 2]), Range, "expected 4 bytes");
    refused(file.clone().shape(&[4]).store(&values), Range, "Make the shape and the source agree");
    refused(file.clone().shape(&[1; 9]).store(&[0u8]), Argument, "up to 8 extents");
    assert_eq!(file.metadata::<i16>()?, metadata);

    DataFile::new("empty.npy").store(&[0.0; 0])?;
    assert!(DataFile::new("empty.npy").load::<f64>(device)?.0.is_empty());
    refused(DataFile::new("absent.npy").load::<f64>(device), System, "absent.npy");

    std::fs::write("bases", ">one\nAC\nGT\n").unwrap();
    let bases = DataFile::new("bases").format(Format::Fasta).load::<u8>(device)?.0;
    assert_eq!(bases.to_vec()?, b"ACGT");
    Ok(())
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct Three<T>([T; 3]);

// SAFETY: it is an array of `T`.
unsafe impl<T: diomp::Pod> bytemuck::Zeroable for Three<T> {}
// SAFETY: as above.
unsafe impl<T: diomp::Pod> diomp::Pod for Three<T> {}

fn elements_span_whole_axes(device: Device) -> Result<()> {
    let (png, npy, wrong) =
        (DataFile::new("typed.png"), DataFile::new("typed.npy"), "wrongly typed");
    for channels in [1, 4] {
        png.clone().shape(&[2, 3, channels]).store(&vec![0u8; 6 * channels])?;
        refused(png.load::<[u8; 3]>(device), Argument, wrong);
        refused(png.metadata::<Three<u8>>(), Argument, wrong);
        refused(png.load_into(&mut vec![[0u8; 3]; 2 * channels]), Argument, wrong);
    }
    assert_eq!(png.load::<[u8; 4]>(device)?.0.len(), 6);
    refused(png.load::<[f32; 3]>(device), Argument, wrong);
    refused(png.load::<[u16; 2]>(device), Argument, wrong);
    refused(png.clone().shape(&[2, 3, 4]).store(&[[0u8; 3]; 8]), Argument, wrong);
    refused(png.clone().shape(&[2, 3, 4]).store(&[Three([0u8; 3]); 8]), Argument, wrong);
    refused(png.store(&[[0u8; 3]; 8]), Argument, "needs a width");

    npy.store(&[[1.5f32; 3]; 4])?;
    assert_eq!(npy.metadata::<f32>()?.shape(), [4, 3]);
    assert_eq!(npy.load::<[f32; 3]>(device)?.0.to_vec()?, [[1.5; 3]; 4]);
    assert_eq!(npy.clone().offset(12).metadata::<Three<f32>>()?.count(), 3);
    refused(npy.load::<[f64; 3]>(device), Argument, wrong);
    refused(npy.load::<Three<f64>>(device), Argument, wrong);
    refused(npy.load::<[i32; 3]>(device), Argument, wrong);
    refused(npy.load::<[f32; 2]>(device), Argument, wrong);
    refused(npy.clone().shape(&[6, 2]).store(&[[0f32; 3]; 4]), Argument, wrong);
    npy.clone().shape(&[4]).store(&[[[0u16; 3]; 2]; 4])?;
    assert_eq!(npy.metadata::<u16>()?.shape(), [4, 2, 3]);
    npy.store(&[Three([7u8; 3]); 2])?;
    assert_eq!(npy.load::<Three<u8>>(device)?.1.shape(), [2]);
    Ok(())
}

fn a_load_checks_the_shape(device: Device) -> Result<()> {
    let npy = |shape: &[usize]| DataFile::new("shaped.npy").shape(shape);
    let (raw, mut six) = (|shape: &[usize]| DataFile::new("shaped").shape(shape), [0u8; 6]);
    npy(&[2, 3]).store(&six)?;
    npy(&[2, 3]).load_into(&mut six)?;
    npy(&[2]).load::<[u8; 3]>(device)?;
    refused(npy(&[2]).load::<u8>(device), Range, "expected the shape [2], but found [2, 3]");
    refused(npy(&[3, 2]).load_into(&mut six), Range, "expected the shape [3, 2]");
    raw(&[2, 3]).store(&six)?;
    raw(&[3, 2]).load::<u8>(device)?;
    raw(&[2, 2]).load_into(&mut six[..4])?;
    refused(raw(&[2, 2]).load::<u8>(device), Range, "is not that of 6 bytes");
    refused(raw(&[2, 2]).load_into(&mut six), Range, "is not that of 6 bytes");
    refused(raw(&[2, 2]).store(&six), Range, "is not that of 6 bytes");
    Ok(())
}

fn images(device: Device) -> Result<()> {
    let pixels: Vec<_> =
        (0..16 * 24).map(|at| [at / 24 * 4, at % 24 * 4, 99].map(|x| x as u8)).collect();
    let source = Buffer::from_view(device, &pixels)?;
    for (name, tolerance) in [("ramp.png", 0), ("ramp.jpg", 8)] {
        DataFile::new(name).shape(&[16, 24]).store(&source)?;
        let (loaded, metadata) = DataFile::new(name).load::<u8>(device)?;
        assert_eq!(metadata.shape(), [16, 24, 3]);
        let mut pairs = loaded.to_vec()?.into_iter().zip(pixels.as_flattened());
        assert!(pairs.all(|(a, b)| a.abs_diff(*b) <= tolerance), "{name}");
    }
    DataFile::new("poor").format(Format::Jpeg).quality(5).shape(&[16, 24]).store(&source)?;
    let size = |name| std::fs::metadata(name).unwrap().len();
    assert!(size("poor") < size("ramp.jpg"));
    DataFile::new("grey").format(Format::Png).shape(&[1, 2]).store(&[1u8, 2])?;
    assert_eq!(DataFile::new("grey").format(Format::Png).metadata::<u8>()?.shape(), [1, 2, 1]);
    assert_eq!(
        DataFile::new("ramp.png").format(Format::Raw).load::<u8>(device)?.0.len() as u64,
        size("ramp.png")
    );

    // libjpeg reports this by unwinding, which the panic hook must not take for a panic.
    let jpeg = std::fs::read("ramp.jpg").unwrap();
    std::fs::write("cut.jpg", &jpeg[..jpeg.len() - 20]).unwrap();
    refused(DataFile::new("cut.jpg").load::<u8>(device), Argument, "cut.jpg");
    Ok(())
}
