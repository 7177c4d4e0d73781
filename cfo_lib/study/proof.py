"""Bookkeeping for the two proof notebooks, which hold all of the mathematics.

The three provers answer True only when sympy has shown the statement for every value of its symbols.
False means "not shown", so calling a statement false takes a witness.
"""

from collections.abc import Callable

import pandas as pd
import sympy as sp

HOLDS = "holds"
MENDED = "holds once mended"
ASSUMED = "holds under an assumption"
FAILS = "fails"
OPEN = "not established"


def identical(left: sp.Expr | sp.Matrix, right: sp.Expr | sp.Matrix) -> bool:
    """Whether two expressions, or two matrices, are the same function of their symbols."""
    differences = (sp.expand(entry) for entry in sp.Matrix([left - right]))
    return all(sp.expand(sp.numer(sp.together(difference))) == 0 for difference in differences)


def positive(expression: sp.Expr) -> bool:
    """Whether the factors of an expression show that it is above zero."""
    return sp.factor(expression).is_positive is True


def nonnegative(expression: sp.Expr) -> bool:
    """Whether the factors of an expression show that it is never below zero."""
    return sp.factor(expression).is_nonnegative is True


class Audit:
    """The steps of an argument, each with the outcome that its checks earn."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self.say = say
        self.rows: dict[str, dict[str, str]] = {}

    def step(
        self,
        label: str,
        statement: str,
        *,
        proved: bool = False,
        mended: bool = False,
        assumed: bool = False,
        witness: bool | None = None,
        remark: str = "",
        basis: str = "exact",
    ) -> None:
        """Record and announce a step.

        The checks say whether it was `proved` as stated, proved once a misprint is `mended`, proved with
        something more `assumed`, and whether the `witness` offered against it really is a counterexample.
        """
        if proved:
            outcome = OPEN if witness else HOLDS
        elif witness is not None and not witness:
            outcome = OPEN
        else:
            outcome = MENDED if mended else ASSUMED if assumed else FAILS if witness else OPEN
        if outcome == OPEN:
            remark = "The checks do not settle it."
        self.rows[label] = {"statement": statement, "outcome": outcome, "remark": remark, "basis": basis}
        self.say(f"> **{label}** {statement}: **{outcome}** ({basis}). {remark}".rstrip())

    def __getitem__(self, label: str) -> str:
        return self.rows[label]["outcome"]

    def labels(self, outcome: str) -> list[str]:
        """The steps that ended with this outcome, in order."""
        return [label for label in self.rows if self[label] == outcome]

    def verdict(self, *labels: str) -> str:
        """The ledger's word for a claim that these steps attack or rescue. One witness refutes it."""
        outcomes = {self[label] for label in labels}
        if ASSUMED in outcomes:
            return "conditional"
        if FAILS in outcomes:
            return "refuted"
        return "not-reproduced" if OPEN in outcomes else "holds"

    def remarks(self, *labels: str) -> str:
        return " ".join(self.rows[label]["remark"] for label in labels)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame([{"step": label, **row} for label, row in self.rows.items()])
