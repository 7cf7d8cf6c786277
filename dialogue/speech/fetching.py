"""Downloading and converting pretrained models."""

import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from tqdm import tqdm

from dialogue.errors import InputError
from dialogue.speech.models import (
    FINGERPRINT,
    PIPER_VOICES,
    WHISPERS,
    SpeechModels,
    fingerprint_of,
    fingerprint_of_source,
    piper_path,
)
from dialogue.speech.vocabulary import Vocabulary

FETCHABLE = ("whisper", "encoder", "vosk", *PIPER_VOICES)
VOSK_URL = "https://alphacephei.com/vosk/models/vosk-model-small-en-us-0.15.zip"
_ENCODER = "Xenova/all-MiniLM-L6-v2"


def fetch(models: SpeechModels, name: str, source: str = VOSK_URL) -> None:
    """Fill the folder `name`. For Vosk, `source` is a folder, a zip file or the URL of one."""
    models.root.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=models.root, prefix=".fetching-") as scratch:
        folder, fingerprint = Path(scratch, name), ""
        try:
            if name == "vosk":
                _fetch_vosk(source, folder)
            elif name in WHISPERS:
                fingerprint = _fetch_whisper(WHISPERS[name], folder)
            elif name == "encoder":
                files = {
                    "model.onnx": "onnx/model_quantized.onnx",
                    "tokenizer.json": "tokenizer.json",
                }
                _fetch_files(_ENCODER, files, folder)
            else:
                files = {f"voice{end}": piper_path(name) + end for end in (".onnx", ".onnx.json")}
                _fetch_files("rhasspy/piper-voices", files, folder)
        except InputError:
            raise
        except Exception as error:  # The hub's client and the converter raise many kinds.
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise InputError(f"Could not fetch the {name} model: {cause}") from error
        (folder / FINGERPRINT).write_text(fingerprint or fingerprint_of(folder), encoding="ascii")
        if (models.root / name).exists():
            (models.root / name).rename(Path(scratch, "replaced"))
        folder.rename(models.root / name)


def _fetch_whisper(repository: str, folder: Path) -> str:
    """Returns its fingerprint, in which the converter has no part."""
    from huggingface_hub import snapshot_download

    original = snapshot_download(repository, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(original, copy_files=["tokenizer.json"])
    converter.convert(str(folder), quantization="int8")
    return fingerprint_of_source(Path(original))


def _fetch_files(repository: str, files: dict[str, str], folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    folder.mkdir()
    for name, path in files.items():
        shutil.copyfile(hf_hub_download(repository, path), folder / name)


def _fetch_vosk(source: str, folder: Path) -> None:
    from dialogue.speech.kaldi import Vosk

    given, unpacked = Path(source), folder.with_name("unpacked")
    if source.startswith(("http://", "https://")):
        given = folder.with_name("model.zip")
        _download(source, given)
    if not given.is_dir():
        with zipfile.ZipFile(given) as archive:
            archive.extractall(unpacked)
        given = unpacked
    # Vosk's older models have all their files in one folder, with no am/.
    found = {
        file.parent.parent if file.parent.name == "am" else file.parent
        for pattern in ("final.mdl", "*/final.mdl", "*/am/final.mdl")
        for file in given.glob(pattern)
    }
    if len(found) != 1:
        raise InputError(
            f"{source} should hold one Vosk model, with a file final.mdl or am/final.mdl."
        )
    shutil.copytree(found.pop(), folder)
    Vosk(folder, Vocabulary((), ()))


def _download(url: str, path: Path) -> None:
    with requests.get(url, stream=True, timeout=30) as response, path.open("wb") as file:
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0)) or None
        with tqdm(total=size, unit="B", unit_scale=True, desc="vosk") as progress:
            for chunk in response.iter_content(1 << 16):
                progress.update(file.write(chunk))
