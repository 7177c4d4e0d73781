"""Figures as bytes that depend on what is drawn, not on the date or on how the libraries were built."""

import io
import struct
import tempfile
import zlib
from pathlib import Path
from typing import Any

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
            figure.savefig(buffer, format=suffix, dpi=DPI, **options)
            figure.set_layout_engine("none")  # laid out once, the three agree
            files[suffix] = buffer.getvalue()
    return files | {"png": portable_png(files["png"])}


def portable_png(png: bytes) -> bytes:
    """Compress with Python's zlib, because pip's and conda's Pillow each bring a different one."""
    buffer = io.BytesIO()
    Image.open(io.BytesIO(png)).convert("RGB").save(buffer, "png", compress_level=0, dpi=(DPI, DPI))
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
