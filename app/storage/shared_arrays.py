"""The arrays of an `.npz` archive, in memory that the processes of one machine share.

The archive is unpacked, and is not mapped itself: a file that is overwritten or cut short under
a mapping would change answers or kill the process, and a zip file does not align its members.
"""

import math
import mmap
import os
import shutil
from itertools import accumulate
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray


def shared_arrays(file: IO[bytes], checksum: str) -> dict[str, NDArray[Any]]:
    """The memory is held for as long as any one of the arrays is."""
    if not hasattr(os, "memfd_create"):  # outside Linux, each process has its own copy
        with np.load(file) as arrays:
            return dict(arrays)

    from app.storage.shared_memory import shared_block

    with ZipFile(file) as archive:
        members = archive.infolist()
        sizes = (member.file_size + -member.file_size % npy.ARRAY_ALIGN for member in members)
        places = list(zip(members, accumulate(sizes, initial=0), strict=False))

        def unpack(block: IO[bytes]) -> None:
            for member, offset in places:
                block.seek(offset)
                with archive.open(member) as packed:
                    shutil.copyfileobj(packed, block, 1 << 20)

        memory = shared_block(checksum, unpack)
    return {member.filename.removesuffix(".npy"): _array_at(memory, at) for member, at in places}


def _array_at(memory: mmap.mmap, offset: int) -> NDArray[Any]:
    """A view of the `.npy` file that starts here. Its header is padded, so its data is aligned."""
    memory.seek(offset)
    npy.read_magic(memory)
    shape, is_fortran, dtype = npy.read_array_header_1_0(memory)
    flat = np.frombuffer(memory, dtype, math.prod(shape), memory.tell())
    return flat.reshape(shape, order="F" if is_fortran else "C")
