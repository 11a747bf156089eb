"""A failure to bisect: a folder with main.tf, perhaps step2.tf, and truth.json."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    configurations: list[str]
    provider: str
    engine_version: str
    reported: str
    stage: str
    failure: str

    @classmethod
    def read(cls, folder: Path) -> "Case":
        truth = json.loads((folder / "truth.json").read_text())
        engine, engine_version = truth["engine"].split()
        stage = "apply" if truth["stage"] == "update" else truth["stage"]
        if engine != "terraform" or stage not in ("validate", "plan", "apply"):
            raise SystemExit(f"{folder}: the baseline runs Terraform's validate, plan or apply")
        files = [folder / "main.tf", folder / "step2.tf"]
        return cls(
            name=folder.resolve().name,
            configurations=[file.read_text() for file in files if file.exists()],
            provider=truth["provider"],
            engine_version=engine_version,
            reported=truth["reported"],
            stage=stage,
            failure=truth["failure"].removeprefix("panic: "),
        )

    @property
    def provider_name(self) -> str:
        return self.provider.split("/")[-1]


@dataclass(frozen=True)
class Search:
    """One timed bisection."""

    seconds: float
    probes: int
    # Last good, first bad, fixed in.
    boundaries: tuple[str | None, str | None, str | None]
    peak_bytes: int = 0
