"""What Hugging Face `datasets` needs to load an export, and the calls that do it.

Left to guess types from a file's first lines, it fails on a field that is null in all of them.
"""

import glob
import json
from typing import Any

from dialogue.acts import NAME
from trial_site.exports.both_sides import STEREO
from trial_site.exports.folder import Folder
from trial_site.exports.recordings import RECORDINGS
from trial_site.exports.records import FIELDS
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned

TYPES = "features.json"
# Of sound files, by their names in `datasets`: what counts them, their file, and their record.
LISTINGS = {
    "recordings": ("recordings", RECORDINGS, "recording"),
    "stereo": ("stereo recordings", STEREO, "stereo"),
}
Records = dict[str, dict[str, list[str]]]


def records_of(study: Study) -> Records:
    """A note's fields are the columns of the study's table, or its scenarios' questions."""
    if domain := Pinned(study).table():
        asked = [NAME, *domain.requestable]
    else:
        asked = [key for each in Pinned(study).scenarios().values() for key in each.answers]
    # `datasets` cannot load a record with no field.
    return FIELDS | {"note": {name: ["string", ""] for name in asked or [NAME]}}


def front_matter(folder: Folder, listings: list[str], records: Records) -> str:
    """For the data card, where `datasets` looks in a folder. JSON is YAML too."""
    parts = {"default": ("calls.jsonl", "call")}
    parts |= {name: LISTINGS[name][1:] for name in listings}
    configs = [
        {"config_name": name, "data_files": folder.name(file)} for name, (file, _) in parts.items()
    ]
    info = [
        {"config_name": name, "features": _card_features(record, records)}
        for name, (_, record) in parts.items()
    ]
    return f"---\nconfigs: {json.dumps(configs)}\ndataset_info: {json.dumps(info)}\n---\n"


def _card_features(record: str, records: Records) -> list[dict[str, Any]]:
    def typed(kind: str) -> dict[str, Any]:
        item = kind.strip("[]")
        if item not in records:
            return {"dtype" if item == kind else "list": item}
        return {"struct" if item == kind else "list": _card_features(item, records)}

    return [{"name": name} | typed(kind) for name, (kind, _) in records[record].items()]


def features(records: Records, kind: str = "call") -> object:
    """As `Features.from_dict` reads them, for an export that has no folder of its own."""
    if kind.startswith("["):
        return [features(records, kind.strip("[]"))]
    if kind in records:
        return {name: features(records, own) for name, (own, _) in records[kind].items()}
    return {"_type": "Value", "dtype": kind}


def example(folder: Folder, name: str, listings: list[str]) -> str:
    """Python that runs in the folder where the export `name` lies."""
    if folder.path(TYPES).exists():
        types, calls = (
            json.dumps(each, ensure_ascii=False) for each in (folder.name(TYPES), glob.escape(name))
        )
        lines = [
            "import json",
            "from datasets import Features, load_dataset",
            f"with open({types}) as file:",
            "    features = Features.from_dict(json.load(file))",
            f'calls = load_dataset("json", data_files={calls}, features=features, split="train")',
        ]
    else:
        path = json.dumps(f"./{name}", ensure_ascii=False)
        lines = [
            "from datasets import load_dataset",
            f'calls = load_dataset({path}, split="train")',
        ]
        lines += [f'{each} = load_dataset({path}, "{each}", split="train")' for each in listings]
    return "\n".join(["```python", *lines, "```"])
