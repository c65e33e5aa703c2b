//! apps/smooth, against a plain sum in NumPy. Pillow writes and reads the images.

use diomp_tests::{Build, Outcome, PythonFolder};

/// `blurred` shifts and adds whole images, where the program keeps running sums in tiles.
const PRELUDE: &str = "
from PIL import Image
def read(name):
    return np.atleast_3d(np.load(name) if name.endswith('.npy') else Image.open(name)).astype(int)
def write(name, pixels):
    Image.fromarray((pixels[..., 0] if pixels.shape[2] == 1 else pixels).astype('u1')).save(name)
def square_sums(pixels, radius):
    height, width, _ = pixels.shape
    padded = np.pad(pixels, [(radius, radius), (radius, radius), (0, 0)], 'edge')
    rows = sum(padded[y:y + height] for y in range(2 * radius + 1))
    return sum(rows[:, x:x + width] for x in range(2 * radius + 1))
def blurred(pixels, radius):
    weights = np.ones_like(pixels)
    if pixels.shape[2] in (2, 4):
        weights[..., :-1] = pixels[..., -1:]
    total = np.maximum(square_sums(weights, radius), 1)
    return (2 * square_sums(pixels * weights, radius) + total) // (2 * total)
";

fn smooth(folder: &PythonFolder, arguments: &str) -> Outcome {
    let program = Build::app("smooth").args(["-O2"]).compile();
    folder.command(program.bare(), arguments).run()
}

#[test]
fn every_pixel_is_the_mean_of_its_square() {
    // Height, width, channels and radius. A tile is 64 x 512.
    let mut cases = vec![[1, 1, 3, 2], [1, 7, 1, 1], [5, 1, 2, 3], [3, 2, 4, 9], [9, 9, 3, 0]];
    cases.extend((1..=4).map(|channels| [67, 531, channels, channels]));
    cases.extend([[66, 1100, 3, 127], [3, 1100, 4, 127]]);
    let folder = PythonFolder::new(PRELUDE);
    folder.python(&format!(
        "
for i, (*shape, _) in enumerate({cases:?}):
    pixels = random.integers(0, 256, shape)
    pixels[:, 20:40, -1] = 0  # wholly transparent, where there is alpha
    pixels[:, 600:1000] = 255  # the largest sums
    write(f'{{i}}.png', pixels)"
    ));
    for (i, [.., radius]) in cases.iter().enumerate() {
        smooth(&folder, &format!("{i}.png out{i}.png --radius {radius}")).success();
    }
    folder.python(&format!(
        "
for i, case in enumerate({cases:?}):
    assert np.array_equal(read(f'out{{i}}.png'), blurred(read(f'{{i}}.png'), case[3])), case"
    ));
}

#[test]
fn formats_mix_and_the_quality_counts() {
    let folder = PythonFolder::new(PRELUDE);
    folder.python(
        "write('in.jpg', np.kron(random.integers(0, 256, (5, 7, 3)), np.ones((16, 16, 1))))",
    );
    smooth(&folder, "in.jpg exact.npy").success();
    smooth(&folder, &format!("exact.npy file://{}/twice.png", folder.path().display())).success();
    smooth(&folder, "in.jpg good.JPG").success();
    smooth(&folder, "--quality 10 in.jpg poor.jpeg").success();
    folder.python(
        "
exact = blurred(read('in.jpg'), 2)
assert np.array_equal(read('exact.npy'), exact)
assert np.array_equal(read('twice.png'), blurred(exact, 2))
good, poor = (abs(read(name) - exact).mean() for name in ['good.JPG', 'poor.jpeg'])
assert good < 3 and 2 * good < poor < 20, (good, poor)",
    );
}

#[test]
fn bad_arguments_get_one_clear_message() {
    let folder = PythonFolder::new(PRELUDE);
    folder.python("write('a.png', np.zeros((2, 2, 4))); np.save('line.npy', np.zeros(9, 'u1'))");
    for (arguments, words) in [
        ("a.png", "expected two images"),
        ("a.png b.png c.png", "unexpected argument 'c.png'"),
        ("a.png b.bmp", "'b.bmp' names no image format"),
        ("a.png b.png --radius 128", "from 0 to 127"),
        ("a.png b.png --radius 1.5", "--radius '1.5'"),
        ("a.png b.jpg --quality 0", "from 1 to 100"),
        ("a.png b.png --radius", "--radius needs a value"),
        ("a.png b.png --sharp", "unknown option '--sharp'"),
        ("line.npy b.npy", "'line.npy' is not an image"),
        ("missing.png b.png", "missing.png"),
        ("a.png b.jpg", "channels"),
    ] {
        let outcome = smooth(&folder, arguments);
        assert!(matches!(outcome.status.code(), Some(1 | 2)), "{outcome}");
        assert!(outcome.stderr.lines().count() == 1 && outcome.stderr.contains(words), "{outcome}");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2, "a failed run left a file");
}
