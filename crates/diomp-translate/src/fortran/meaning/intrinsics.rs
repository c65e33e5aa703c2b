//! Fortran's intrinsic functions that change nothing.

const ELEMENTAL: &str = "abs acos acosh aimag aint anint asin asinh atan atan2 atanh bessel_j0 \
    bessel_j1 bessel_y0 bessel_y1 btest ceiling cmplx conjg cos cosh dble dcmplx dconjg dim dimag \
    dprod dreal erf erfc erfc_scaled exp exponent floor fraction gamma hypot iand ibclr ibits \
    ibset ieor int ior ishft ishftc isnan leadz log log10 log_gamma logical max merge min mod \
    modulo nearest nint not popcnt poppar real scale shifta shiftl shiftr sign sin sinh spacing \
    sqrt tan tanh trailz alog alog10 amax1 amin1 amod cabs cexp clog csqrt dabs dacos dasin datan \
    datan2 dcos dcosh dexp dfloat dint dlog dlog10 dmax1 dmin1 dmod dnint dsign dsin dsinh dsqrt \
    dtan dtanh float iabs idint idnint ifix isign max0 min0 sngl achar char iachar ichar";
/// They read no element.
const INQUIRIES: &str = "size lbound ubound shape kind len huge tiny epsilon digits precision \
    range bit_size storage_size allocated associated present";
const TRANSFORMATIONAL: &str = "all any count cshift dot_product eoshift findloc matmul maxloc \
    maxval minloc minval norm2 pack product reshape spread sum transfer transpose unpack";

pub fn is_elemental(name: &str) -> bool {
    ELEMENTAL.split_whitespace().any(|it| it == name)
}

pub fn is_inquiry(name: &str) -> bool {
    INQUIRIES.split_whitespace().any(|it| it == name)
}

pub fn is_intrinsic(name: &str) -> bool {
    is_elemental(name)
        || is_inquiry(name)
        || TRANSFORMATIONAL.split_whitespace().any(|it| it == name)
}

/// For a function that can give an integer: how many of its arguments must be integers for that.
pub fn deciding_arguments(name: &str) -> Option<usize> {
    const KINDS: [(usize, &str); 4] = [
        (
            0,
            "ceiling count exponent floor iabs iachar iand ibclr ibits ibset ichar idint idnint \
            ieor ifix int ior ishft ishftc isign kind lbound leadz len max0 min0 nint not popcnt \
            poppar shifta shiftl shiftr size trailz ubound",
        ),
        (1, "abs maxval minval product sum"),
        (2, "dim dot_product merge mod modulo sign"),
        (usize::MAX, "max min"),
    ];
    KINDS.iter().find(|it| it.1.split_whitespace().any(|it| it == name)).map(|it| it.0)
}
