"""Asking a language model to draft a table's description. Only `add_domain --endpoint` does."""

from collections.abc import Callable
from dataclasses import replace

from dialogue.agents.asides import END_OF_THOUGHT
from dialogue.agents.chat_model import ChatModel
from dialogue.agents.progress import Progress
from dialogue.domains.drafts import request_for, with_draft
from dialogue.domains.proposal import Proposal
from dialogue.errors import InputError, Outage, PartFailure
from trial_site.domains.proposing import Source

_LIMIT_SECS = 300


def drafted(
    source: Source, proposal: Proposal, endpoint: str, model: str, report: Callable[[str], None]
) -> Source:
    """`proposal` is what the source makes without a draft."""
    if source.earlier:
        raise InputError(
            "--update keeps a domain's description. To draft a new one, use --replace."
        )
    chat = ChatModel(endpoint, model)
    messages = [{"role": "user", "content": request_for(proposal)}]
    try:
        report(f"Sending the headings and some cells to {chat.settle_model()} at '{endpoint}'")
        answer = chat.ask_for_all(messages, [], Progress(_LIMIT_SECS, "The model")).text
        choices, notes = with_draft(source.choices, proposal, END_OF_THOUGHT.split(answer)[-1])
    except (InputError, Outage, PartFailure) as error:
        raise InputError(
            f"{error} No domain was made. Leave out --endpoint to go without."
        ) from None
    for note in notes:
        report(note)
    return replace(source, choices=choices)
