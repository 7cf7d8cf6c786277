"""From a user's table to what is proposed, shown and made. It needs no Django, so it runs apart."""

from dataclasses import dataclass
from pathlib import Path

from dialogue.domains.importing import domain_of, write_domain
from dialogue.domains.naming import label_of
from dialogue.domains.proposal import Choices, Proposal, propose
from dialogue.domains.updating import propose_update
from dialogue.errors import InputError
from dialogue.pipeline.simulation.preview import preview
from policy.baselines import HandWritten
from trial_site.store.apart import Allowance

READING_TABLE = Allowance(secs=120, megabytes=2500, at_once=1)
_MOST_NOTES, _EXAMPLES = 500, 4


@dataclass(frozen=True)
class Source:
    name: str
    table: Path
    choices: Choices
    # The folder of the domain that it updates.
    earlier: Path | None = None

    def proposal(self) -> Proposal:
        if self.earlier:
            return propose_update(self.earlier, self.table, self.choices)
        return propose(self.name, self.table, self.choices)


def build(source: Source, folder: Path) -> None:
    write_domain(source.proposal(), folder)


def described(source: Source) -> dict[str, object]:
    """For the page of columns. They are shown even if they make no domain, to be corrected."""
    proposal = source.proposal()
    table, notes = proposal.table, proposal.notes
    shown = {
        "rows": len(table.rows),
        "first_name": table.rows[0]["name"],
        "name_heading": table.headings.get("name"),
        "notes": notes[:_MOST_NOTES],
        "note_count": len(notes),
        "columns": [_column(proposal, key) for key in proposal.columns],
        "noun": next(iter(proposal.specification.nouns), ""),
    }
    try:
        return shown | {"preview": preview(domain_of(source.name, proposal), HandWritten())}
    except InputError as error:
        return shown | {"error": str(error)}


def _column(proposal: Proposal, key: str) -> dict[str, object]:
    specification, column = proposal.specification, proposal.columns[key]
    wording = specification.slots[key]
    order = (wording.get("order") or column.in_order()) if column.kind == "scale" else ()
    return {
        "name": key,
        "heading": proposal.table.headings.get(key, key),
        "kind": column.kind,
        "search": key in specification.search,
        "ask": key in (specification.ask or ()),
        "spoken": wording["yes_no"]["holds"] if "yes_no" in wording else label_of(key, wording),
        "order": " < ".join(order),
        "value_count": len(column.values),
        "examples": [value[:100] for value in list(column.values)[:_EXAMPLES]],
        "missing": len(column.cells) - len(column.filled),
    }
