"""Figures as bytes that depend on what is drawn, not on the date or on how the libraries were built."""

import io
import re
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import matplotlib as mpl
from matplotlib.animation import Animation
from matplotlib.figure import Figure
from PIL import Image

DPI = 300
OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 0}},
    "pdf": {"metadata": {"CreationDate": None, "Creator": None, "Producer": None}},
    "svg": {"metadata": {"Date": None, "Creator": None}},
}


def render(figure: Figure) -> dict[str, bytes]:
    """The figure as PNG, PDF and SVG, by suffix."""
    files = {}
    with mpl.rc_context({"svg.hashsalt": "cfo"}):
        for suffix, options in OPTIONS.items():
            buffer = io.BytesIO()
            with nullcontext() if suffix == "png" else _python_zlib():
                figure.savefig(buffer, format=suffix, dpi=DPI, **options)
            figure.set_layout_engine("none")  # laid out once, the three agree
            files[suffix] = buffer.getvalue()
    return files | {"png": portable_png(files["png"]), "svg": _portable_svg(files["svg"])}


def _portable_svg(svg: bytes) -> bytes:
    """matplotlib names a clip path after every bit of its corners, and the last ones vary with the CPU."""
    clips = re.findall(rb'<clipPath id="(\w+)">(.*?)</clipPath>', svg, re.DOTALL)
    for number, (name, rounded_shape) in enumerate(clips):
        svg = svg.replace(name, b"clip%d-%08x" % (number, zlib.crc32(rounded_shape)))
    return svg


def portable_png(png: bytes) -> bytes:
    """The same picture without transparency, in bytes that are the same under pip and conda."""
    buffer = io.BytesIO()
    with _python_zlib():
        Image.open(io.BytesIO(png)).convert("RGB").save(buffer, "png", dpi=(DPI, DPI))
    return buffer.getvalue()


@contextmanager
def _python_zlib() -> Iterator[None]:
    """Pillow's compressor differs between pip and conda. It writes the rasters in PDF and SVG files too."""
    Image.preinit()
    pillow = Image.SAVE["PNG"]

    def save(image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
        image.encoderinfo["compress_level"] = 0
        pillow(image, buffer := io.BytesIO(), name)
        file.write(_compressed(buffer))

    Image.register_save("PNG", save)
    try:
        yield
    finally:
        Image.register_save("PNG", pillow)


def _compressed(buffer: io.BytesIO) -> bytes:
    buffer.seek(0)
    signature = buffer.read(8)
    chunks: dict[bytes, list[bytes]] = {}
    while header := buffer.read(8):
        chunks.setdefault(header[4:], []).append(buffer.read(int.from_bytes(header[:4], "big") + 4)[:-4])
    chunks[b"IDAT"] = [zlib.compress(zlib.decompress(b"".join(chunks[b"IDAT"])))]
    return signature + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, (data,) in chunks.items()
    )


def render_animation(animation: Animation) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "animation.gif")
        animation.save(path, writer="pillow", dpi=130)
        return path.read_bytes()
