"""From a paper's claim and our runs to a verdict.

Runs under other readings come in one table, with the columns `reading` and `seeds`. Every reading is run on
"screen" seeds. Since one of many readings may agree by luck, the closest are run again on "fresh" ones.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd

from cfo_lib.study.stats import Evidence

VERDICTS = {
    "holds": "under the primary reading",
    "conditional": "only under a named other reading, confirmed on fresh seeds",
    "not-reproduced": "under none of the readings tried",
    "refuted": "an exact argument or counterexample shows that it cannot be so",
    "untestable": "nothing that we can measure decides it",
}


@dataclass(frozen=True)
class Verdict:
    """A row of the ledger. `ours`, between `low` and `high`, is always the primary reading's value."""

    id: str
    paper: str
    claim: str
    published: str
    ours: str
    low: str = ""
    high: str = ""
    verdict: str = ""
    reading: str = ""
    note: str = ""

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f"verdict must be one of {list(VERDICTS)}, not {self.verdict!r}")


@dataclass(frozen=True)
class Claim:
    """`judge` weighs the runs of one reading. It returns None if they have no bearing on the claim."""

    id: str
    paper: str
    claim: str
    published: str
    judge: Callable[[pd.DataFrame], Evidence | None]

    def evidence(self, others: pd.DataFrame, seeds: str = "screen") -> dict[str, Evidence]:
        """Each reading's evidence, the closest first."""
        by_reading = others[others.seeds == seeds].groupby("reading", sort=False)
        found = {str(reading): one for reading, runs in by_reading if (one := self.judge(runs))}
        return dict(sorted(found.items(), key=lambda item: (not item[1].agrees, item[1].distance)))

    def decide(self, primary: pd.DataFrame, others: pd.DataFrame | None = None) -> Verdict:
        found = self.judge(primary)
        if found is None:
            found = Evidence(False, "", note="these runs do not include it")
            verdict, reading, tally = "untestable", "", ""
        elif found.agrees:
            verdict, reading, tally = "holds", "primary", ""
        elif others is None:
            verdict, reading, tally = "not-reproduced", "primary", ""
        else:
            verdict, reading, tally = self._under_others(others)
        about = self.id, self.paper, self.claim, self.published
        # Beside another reading's name, the note must say which runs it describes.
        whose = "primary: " if tally and found.note else ""
        note = whose + "; ".join(filter(None, [found.note, tally]))
        return Verdict(*about, found.ours, found.low, found.high, verdict, reading, note)

    def _under_others(self, others: pd.DataFrame) -> tuple[str, str, str]:
        screened, fresh = self.evidence(others), self.evidence(others, "fresh")
        agreeing = [reading for reading, found in screened.items() if found.agrees]
        rerun = [reading for reading in fresh if reading in agreeing]
        confirmed = [reading for reading in rerun if fresh[reading].agrees]
        tally = f"{len(agreeing)} of {len(screened)} readings agree"
        if agreeing:
            tally += f", {len(confirmed)} of {len(rerun)} rerun on fresh seeds"
        if confirmed:
            return "conditional", confirmed[0], f"{tally} (this one gives {fresh[confirmed[0]].ours})"
        return "not-reproduced", "all tried", tally


def to_confirm(claims: Iterable[Claim], others: pd.DataFrame, most: int = 3) -> dict[str, list[str]]:
    """For each claim's id, the closest readings that agree on the screen seeds."""
    return {
        claim.id: [reading for reading, found in claim.evidence(others).items() if found.agrees][:most]
        for claim in claims
    }


def tally(verdicts: Iterable[str]) -> str:
    """For example "2 hold, 1 is conditional and 5 are not reproduced"."""
    words = list(verdicts)
    phrases = []
    for word in VERDICTS:
        if n := words.count(word):
            state = f"{'is' if n == 1 else 'are'} {word.replace('-', ' ')}"
            phrases.append(f"{n} {('holds' if n == 1 else 'hold') if word == 'holds' else state}")
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
