"""Matrix products on tensor cores, to a chosen number of bits.

Tensor cores multiply short numbers. Triton's default for float32 is to cut each input to TF32's 11 bits, which turns a
reflection into a slow drift. Here a matrix is instead a sum of bfloat16 *pieces*, each of which holds the next 8 bits,
and a product of matrices is a sum of products of pieces. Three pieces hold all of a float32, and a bfloat16 input is
its own single piece. Cards with no bfloat16 multiply in IEEE float32, which is asked for as zero pieces.
"""

import triton
import triton.language as tl

INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)


@triton.jit
def _leading(x):
    """A float32 rounded to its first 8 bits. Converting there and back would take a slow instruction a number."""
    return ((x.to(tl.uint32, bitcast=True) + 0x8000) & 0xFFFF0000).to(tl.float32, bitcast=True)


@triton.jit
def _piece(x):
    """The nearest bfloat16. The interpreter would truncate to that type, and cannot multiply it."""
    if INTERPRETED:
        return tl.where(x.to(tl.float32) == x.to(tl.float32), _leading(x.to(tl.float32)), float("nan"))
    else:
        return x.to(tl.bfloat16)


@triton.jit
def split(x, PIECES: tl.constexpr):
    """A tuple of matrices that sum to x, the largest first."""
    if PIECES == 0:
        return (x.to(tl.float32),)
    elif PIECES == 1 or x.dtype == tl.bfloat16:
        return (_piece(x),)
    else:
        first = _leading(x.to(tl.float32))
        rest = x.to(tl.float32) - first
        if PIECES == 2 or x.dtype == tl.float16:
            return _piece(first), _piece(rest)
        else:
            second = _leading(rest)
            return _piece(first), _piece(second), _piece(rest - second)


@triton.jit
def transposed(pieces):
    if len(pieces) == 1:
        return (tl.trans(pieces[0]),)
    elif len(pieces) == 2:
        return tl.trans(pieces[0]), tl.trans(pieces[1])
    else:
        return tl.trans(pieces[0]), tl.trans(pieces[1]), tl.trans(pieces[2])


@triton.jit
def _add_corrections(a, b, total):
    """The products of all pieces but the two largest, smallest first, down to the size of the last piece."""
    for order in tl.static_range(2, 0, -1):
        for i in tl.static_range(order + 1):
            if (order < len(a) or order < len(b)) and (i < len(a) and order - i < len(b)):
                total = tl.dot(a[i], b[order - i], total, input_precision="ieee")
    return total


@triton.jit
def product(a, b, total=None):
    """total + a b, in float32, for matrices that have been split."""
    if total is None:
        total = tl.zeros((a[0].shape[0], b[0].shape[1]), tl.float32)
    return tl.dot(a[0], b[0], _add_corrections(a, b, total), input_precision="ieee")


@triton.jit
def unbiased_product(a, b):
    """a b, for a key's length: an error in that is an error in the eigenvalue, and adds up at every step.

    Tensor cores round their sums towards zero. The largest pieces have so few bits that their sum, on its own, needs
    next to no rounding; the corrections are then added outside the tensor core.
    """
    if len(a) == 1 and len(b) == 1:
        return product(a, b)
    else:
        largest = tl.dot(a[0], b[0], input_precision="ieee")
        corrections = _add_corrections(a, b, tl.zeros_like(largest))
        return tl.fma(corrections, 1.0, largest)  # the compiler would move a plain sum back into the product
