"""Put measured tables into docs/performance.md, each between two comments that name it."""

import re
from pathlib import Path

import pandas as pd

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def publish(name: str, content: list[dict[str, str]] | str) -> None:
    text = (
        content
        if isinstance(content, str)
        else pd.DataFrame(content).to_markdown(index=False, disable_numparse=True)
    )
    print(text, end="\n\n", flush=True)
    block = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    PAGE.write_text(block.sub(lambda _: f"\n{text}\n\n", PAGE.read_text(encoding="utf-8")), encoding="utf-8")
